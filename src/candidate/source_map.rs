//! Which object each line of each file came from.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use serde::{Deserialize, Serialize};

use crate::api::{Culprit, Kind};

/// An object's annotations may total 256 KiB, and others need room too.
const ENCODED_LIMIT: usize = 192 * 1024;
const DECODED_LIMIT: usize = 16 * 1024 * 1024;
const FORMAT: &str = "1:";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub object: Culprit,
    /// The line in the object's own text, if the file contains that text verbatim.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Origin {
    pub fn rendered(object: Culprit) -> Self {
        Self { object, line: None }
    }

    /// The object's own text, from its first line on.
    pub fn verbatim(object: Culprit) -> Self {
        Self { object, line: Some(1) }
    }

    /// The object that all these spans come from, if there is only one. Its lines may have moved.
    pub(crate) fn sole<'a>(spans: impl Iterator<Item = &'a (u32, Self)>) -> Option<Self> {
        let mut objects: Vec<_> = spans.map(|(_, origin)| origin.object.clone()).collect();
        objects.dedup();
        if objects.len() > 1 {
            objects.iter_mut().for_each(|object| object.key = None);
            objects.dedup();
        }
        objects.pop().filter(|_| objects.is_empty()).map(Self::rendered)
    }

    pub fn is_secret(&self) -> bool {
        self.object.kind == Kind::Secret
    }
}

/// For each file, its origins in order, each with the line where it starts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceMap(BTreeMap<String, Vec<(u32, Origin)>>);

impl SourceMap {
    pub fn set(&mut self, file: &str, origins: impl IntoIterator<Item = (u32, Origin)>) {
        self.0.insert(file.to_owned(), origins.into_iter().collect());
    }

    /// Empty for a file of unknown origin. Callers must treat such a file as secret.
    pub fn spans(&self, file: &str) -> &[(u32, Origin)] {
        self.0.get(file).map_or(&[], Vec::as_slice)
    }

    /// The object that a line came from, and the line's number in that object.
    pub fn origin(&self, file: &str, line: u32) -> Option<Origin> {
        let (start, origin) = self.span_at(file, line)?;
        let line = origin.line.map(|first| first.saturating_add(line - start));
        Some(Origin { object: origin.object.clone(), line })
    }

    /// A line of unknown origin counts as secret.
    pub fn is_secret(&self, file: &str, line: u32) -> bool {
        self.span_at(file, line).is_none_or(|(_, origin)| origin.is_secret())
    }

    fn span_at(&self, file: &str, line: u32) -> Option<&(u32, Origin)> {
        let spans = self.spans(file);
        spans[..spans.partition_point(|span| span.0 <= line)].last()
    }

    /// The value of an annotation. A map too large for one is left out.
    pub fn encode(&self) -> Option<String> {
        let packed = compress_to_vec(&serde_json::to_vec(self).ok()?, 3);
        Some(format!("{FORMAT}{}", BASE64_STANDARD.encode(packed)))
            .filter(|text| text.len() <= ENCODED_LIMIT)
    }

    pub fn decode(text: &str) -> Option<Self> {
        let packed = BASE64_STANDARD.decode(text.strip_prefix(FORMAT)?).ok()?;
        serde_json::from_slice(&decompress_to_vec_with_limit(&packed, DECODED_LIMIT).ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_fragments() -> SourceMap {
        let fragment = |name| Origin::verbatim(Culprit::new(Kind::ConfigMap, name));
        let mut map = SourceMap::default();
        map.set("haproxy.cfg", [(1, fragment("a")), (11, fragment("b"))]);
        map
    }

    #[test]
    fn a_line_has_its_own_number_in_its_origin() {
        let found =
            |line| two_fragments().origin("haproxy.cfg", line).map(|o| (o.object.name, o.line));
        assert_eq!(found(10), Some(("a".into(), Some(10))));
        assert_eq!(found(13), Some(("b".into(), Some(3))));
        assert_eq!(found(0), None);
    }

    #[test]
    fn survives_an_annotation() {
        let encoded = two_fragments().encode().unwrap();
        assert_eq!(SourceMap::decode(&encoded), Some(two_fragments()));
        assert_eq!(SourceMap::decode("1:edited"), None);
    }

    #[test]
    fn twenty_thousand_backends_fit() {
        let backend = |n| Origin::rendered(Culprit::new(Kind::Backend, format!("backend-{n}")));
        let mut map = SourceMap::default();
        map.set("haproxy.cfg", (0..20_000).map(|n| (n * 4 + 1, backend(n))));
        assert!(map.encode().is_some());
    }
}
