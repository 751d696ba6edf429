//! Reads a file's text as kubectl does: as JSON values in a row, or else as YAML documents.

use std::sync::Arc;

use serde::de::IgnoredAny;

use super::document::{self, Document};
use super::error::{Error, Fault};
use super::files::line_after;
use super::limits::Budget;
use super::yaml;

/// Returns the objects of a file.
pub fn parse(text: &str, file: &Arc<str>, budget: &mut Budget) -> Result<Vec<Document>, Error> {
    // kubectl reads `---#` as a separator and a comment. YAML needs a space between them.
    let text = regex!("(?m)^---#").replace_all(text, "--- #");
    let (parts, json_fault) = match json_values(&text) {
        Ok(parts) => (parts, None),
        Err(fault) => (vec![&*text], fault),
    };
    let (mut documents, mut line) = (Vec::new(), 1);
    for part in parts {
        for root in yaml::documents(part, line, json_fault.as_ref(), budget) {
            documents.extend(document::unpack(root.map_err(|fault| fault.in_file(file))?, file)?);
        }
        line += line_after(part) - 1;
    }
    Ok(documents)
}

/// Splits JSON values in a row, as jq prints them. Each is valid YAML, but the row is not.
///
/// Text that is not JSON may still be YAML. If it began like JSON, the error holds the fault to
/// report in case it is not YAML either.
fn json_values(text: &str) -> Result<Vec<&str>, Option<Fault>> {
    let inside = text.trim_start().strip_prefix(['{', '[']).ok_or(None)?;
    let is_meant = inside.trim_start().starts_with(['"', '{']) && !text.contains("\n---");
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut parts, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        value.map_err(|error| {
            is_meant.then(|| Fault::new(error.line() as u32, format!("invalid JSON: {error}")))
        })?;
        parts.push(&text[start..values.byte_offset()]);
        start = values.byte_offset();
    }
    Ok(parts)
}
