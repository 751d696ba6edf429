//! Cuts a file into its documents, so that each can be read on its own.

use serde::de::IgnoredAny;

use super::error::Fault;

/// To kubectl, though not to YAML, `---#` is a separator and a comment. Only the comment is kept.
pub fn yaml_documents(text: &str) -> Vec<&str> {
    let (mut parts, mut start) = (Vec::new(), 0);
    for (index, _) in text.match_indices("---#") {
        if index == 0 || text[..index].ends_with('\n') {
            parts.extend(cut_at_markers(&text[start..index]));
            start = index + "---".len();
        }
    }
    parts.extend(cut_at_markers(&text[start..]));
    parts
}

/// Cuts before each `---`, which YAML allows nowhere else at the start of a line.
fn cut_at_markers(text: &str) -> Vec<&str> {
    // A directive belongs to the document after it.
    if text.starts_with('%') || text.contains("\n%") {
        return vec![text];
    }
    let (mut parts, mut start) = (Vec::new(), 0);
    for (index, marker) in text.match_indices("\n---") {
        if text[index + marker.len()..].starts_with([' ', '\r', '\n']) {
            parts.push(&text[start..=index]);
            start = index + 1;
        }
    }
    parts.push(&text[start..]);
    parts
}

/// JSON is YAML, but several values in a row, as jq prints them, are not.
///
/// Text that is no JSON may still be YAML. If it is neither but began as JSON, the fault is JSON's.
pub fn json_values(text: &str) -> Result<Vec<&str>, Option<Fault>> {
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
