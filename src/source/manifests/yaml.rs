//! A file's text to its objects: each document by the fast reader, or else by the full parser.

use std::sync::Arc;

use super::document::{self, Document};
use super::error::{Error, Fault};
use super::files::line_after;
use super::limits::Budget;
use super::{full, plain, split};
use crate::render::parallel;

/// How many documents are read at once.
const BATCH: usize = 8192;

/// Appends the objects of a file to `documents`.
pub fn parse(
    text: &str,
    file: &Arc<str>,
    budget: &mut Budget,
    documents: &mut Vec<Document>,
) -> Result<(), Error> {
    let (parts, json_fault) = match split::json_values(text) {
        Ok(parts) => (parts, None),
        Err(fault) => (split::yaml_documents(text), fault),
    };
    let mut next_line = 1;
    for batch in parts.chunks(BATCH) {
        let numbered = batch.iter().map(|part| {
            let line = next_line;
            next_line += line_after(part.as_bytes()) - 1;
            (*part, line)
        });
        let batch: Vec<_> = numbered.collect();
        // Each document gets its share of the values that are left. The full parser has the rest.
        let share =
            |part: &str| budget.values_left().saturating_mul(part.len()) / text.len().max(1);
        let results = parallel::map(&batch, |(part, line)| {
            let (root, values) = plain::parse(part, *line, share(part))?;
            Some((document::unpack(root, file), values))
        });
        for ((part, line), result) in batch.into_iter().zip(results) {
            if let Some((objects, values)) = result {
                budget.values(values).map_err(|problem| Fault::new(line, problem).in_file(file))?;
                documents.extend(objects?);
                continue;
            }
            let roots = full::parse(part, line, json_fault.as_ref(), budget);
            for root in roots.map_err(|fault| fault.in_file(file))? {
                documents.extend(document::unpack(root, file)?);
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::source::manifests::tree::Node;

    fn fully(text: &str) -> Option<Vec<Node>> {
        full::parse(text, 1, None, &mut Budget::default()).ok()
    }

    #[test]
    fn ordinary_manifests_take_the_fast_way() {
        for text in [
            "--- # c\r\na: b c\r\n\r\nd:\r\n- e: 'f' # c\r\n  g: [1, {h: http://i}]\r\n- - no\r\nj:\r\n",
            "\n{\n  \"a\": [1, null],\n  \"b\":{}\n}\n",
        ] {
            assert_eq!(Some(vec![plain::parse(text, 1, 100).unwrap().0]), fully(text));
        }
    }

    /// Lines that are mostly YAML, so that many texts get far into the fast reader.
    fn near_yaml() -> impl Strategy<Value = String> {
        let odd = r#"[-:#,?&*!|>%@'"\\\[\]{}~.<\t\r\n é]|---|\.\.\.|<<"#;
        let word = format!(r#"(a|b|c|a|b|c|1|no|-1|a b|a:b|'a'|"b"|""|a({odd})|({odd})a?)"#);
        let gap = "( | | | |\n|)";
        let flow = format!(
            r"(\[{word}?(,{gap}{word})?{gap}\]|\{{{gap}{word}:{gap}({word}|\[\])(, b: c)?\}})"
        );
        let line = format!(
            "((| |  |  |    )(- )?(- )?({word}:( {word}| {flow})?|[a-c]:|{word}|{flow}|)( #c| ||||)\n)"
        );
        prop::string::string_regex(&format!("(---\n)?(a:\n)?{line}{{1,4}}")).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: std::env::var("FUZZ_ROUNDS").map_or(5000, |rounds| rounds.parse().unwrap()),
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_fast_reader_agrees_or_gives_up(text in near_yaml()) {
            if let Some((root, _)) = plain::parse(&text, 1, 100) {
                prop_assert_eq!(Some(vec![root]), fully(&text));
            }
        }
    }
}
