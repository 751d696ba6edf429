//! Mutated manifests: the reader never panics, and no message holds a Secret's value.

use haproxy_preflight::render::render;
use haproxy_preflight::source::manifests::Error;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use crate::render_support::{BACKEND, BASE, SECRET, read, seeded};

/// The Secret's value repeats this text, so a message that shows even a part of it is caught.
const CANARY: &str = "QQQQ";

const TOKENS: [&str; 44] = [
    "\n",
    "\r",
    "\t",
    " ",
    "  ",
    "---\n",
    "...\n",
    ": ",
    "- ",
    "? ",
    "[",
    "]",
    "{",
    "}",
    ",",
    "\"",
    "'",
    "#",
    "|",
    ">-",
    "|9",
    "&a ",
    "*a",
    "*base",
    "<<: ",
    "!!binary ",
    "!!int ",
    "!x!y ",
    "%TAG ",
    "%YAML 1.1\n",
    "\\",
    "\\u",
    "\\ud83d",
    "\u{feff}",
    "\u{85}",
    "é",
    "~",
    "0x",
    "1e999",
    "-0",
    "kind: List\n",
    "items: ",
    "metadata: ",
    "null",
];

#[derive(Clone, Debug)]
enum Mutation {
    Insert(Index, &'static str),
    Overwrite(Index, u8),
    Delete(Index, usize),
    /// Moves no text of the Secret, which would be no secret in another place.
    CopyLine(Index, Index),
    Truncate(Index),
}

fn mutation() -> impl Strategy<Value = Mutation> {
    let place = any::<Index>;
    prop_oneof![
        8 => (place(), select(&TOKENS[..])).prop_map(|(at, token)| Mutation::Insert(at, token)),
        2 => (place(), any::<u8>()).prop_map(|(at, byte)| Mutation::Overwrite(at, byte)),
        3 => (place(), 1..12_usize).prop_map(|(at, length)| Mutation::Delete(at, length)),
        3 => (place(), place()).prop_map(|(from, to)| Mutation::CopyLine(from, to)),
        1 => place().prop_map(Mutation::Truncate),
    ]
}

fn apply(mutation: &Mutation, text: &mut Vec<u8>) {
    let length = text.len();
    let span =
        |at: &Index, count: usize| at.index(length + 1)..length.min(at.index(length + 1) + count);
    let (range, bytes) = match mutation {
        Mutation::Insert(at, token) => (span(at, 0), token.as_bytes().to_vec()),
        Mutation::Overwrite(at, byte) => (span(at, 1), vec![*byte]),
        Mutation::Delete(at, count) => (span(at, *count), Vec::new()),
        Mutation::Truncate(at) => (span(at, length), Vec::new()),
        Mutation::CopyLine(from, to) => {
            let lines: Vec<_> = text.split(|byte| *byte == b'\n').collect();
            let start = lines[..to.index(lines.len())].iter().map(|line| line.len() + 1).sum();
            let line = from.get(&lines).iter().filter(|byte| **byte != b'Q');
            (start..start, line.chain(b"\n").copied().collect())
        }
    };
    text.splice(range, bytes);
}

fn originals() -> Vec<String> {
    let value = CANARY.repeat(4);
    let block =
        format!("{BASE}{BACKEND}{SECRET}stringData:\n  ca.crt: |\n    {value}\n    {value}\n");
    let backend =
        BACKEND.replace("- name: a", "- &base\n    name: a") + "  - {<<: *base, name: b}\n";
    let anchored = format!("{BASE}{backend}{SECRET}data: {{ca.crt: {value}}}\n");
    let objects: Vec<_> =
        read(&block).unwrap().documents().iter().map(|it| it.json.clone()).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let stream = objects.iter().map(|it| format!("{it}\n")).collect();
    vec![block, anchored, stream, format!("{list:#}"), serde_saphyr::to_string(&list).unwrap()]
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_reader_survives(original in select(originals()), mutations in prop::collection::vec(mutation(), 1..4)) {
        let mut text = original.into_bytes();
        mutations.iter().for_each(|mutation| apply(mutation, &mut text));
        let shown = String::from_utf8_lossy(&text);
        let lines = shown.split(['\n', '\r']).count() as u32;

        let message = match read(&text).and_then(|it| Ok((it.inputs(None)?, it))) {
            Ok((inputs, manifests)) => match render(&inputs) {
                Ok(rendered) => format!("{:?}", rendered.warnings),
                Err(error) => {
                    let location = manifests.locate(inputs.namespace(), error.finding());
                    prop_assert!(location.is_some(), "{error} has no place in:\n{shown}");
                    error.to_string()
                }
            },
            Err(Error::Malformed { at, problem }) => {
                prop_assert!((1..=lines + 1).contains(&at.line), "{at}: {problem} in:\n{shown}");
                problem
            }
            Err(error) => error.to_string(),
        };
        prop_assert!(!message.contains(CANARY), "{message} in:\n{shown}");
    }
}
