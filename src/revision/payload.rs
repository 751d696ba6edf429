//! A revision's files and ingredients, as deflated JSON. Its record has the format's version.

use std::collections::BTreeMap;

use miniz_oxide::deflate::compress_to_vec;
use miniz_oxide::inflate::decompress_to_vec_with_limit;
use serde::{Deserialize, Serialize};

use super::Record;
use crate::candidate::{Bundle, Content, Digest, SourceMap, in_base64};
use crate::source::Ingredients;

/// If the payload exceeds either limit, the ingredients are left out.
const PACKED_LIMIT: usize = 8_000_000;
const UNPACKED_LIMIT: usize = 64 * 1024 * 1024;

#[derive(Clone, Debug)]
pub struct Revision {
    pub files: Bundle,
    /// Unknown for bytes that we have not rendered, such as a hand edit.
    pub ingredients: Option<Ingredients>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Payload {
    #[serde(with = "in_base64")]
    files: BTreeMap<String, Content>,
    source_map: SourceMap,
    ingredients: Option<Ingredients>,
}

impl Revision {
    pub(super) fn pack(&self) -> Vec<u8> {
        let json = |ingredients| {
            let (files, source_map) = (self.files.files().clone(), self.files.source_map.clone());
            serde_json::to_vec(&Payload { files, source_map, ingredients }).unwrap_or_default()
        };
        let whole = json(self.ingredients.as_ref().map(|it| it.trimmed_to(&self.files)));
        let packed = (whole.len() <= UNPACKED_LIMIT).then(|| compress_to_vec(&whole, 3));
        let packed = packed.filter(|packed| packed.len() <= PACKED_LIMIT);
        packed.unwrap_or_else(|| compress_to_vec(&json(None), 3))
    }

    /// `None` unless both digests of the record match.
    pub(super) fn unpack(packed: &[u8], record: &Record) -> Option<Self> {
        if Digest::of([packed]).as_str() != record.payload_digest {
            return None;
        }
        let json = decompress_to_vec_with_limit(packed, UNPACKED_LIMIT).ok()?;
        let Payload { files, source_map, ingredients } = serde_json::from_slice(&json).ok()?;
        let files = Bundle::from_secret(files, source_map);
        (files.digest().as_str() == record.files_digest).then_some(Self { files, ingredients })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    /// A revision in format 1, which every later release must open.
    const STORED: &str = r#"{"files": {"haproxy.cfg": "Z2xvYmFsCg=="}, "sourceMap": {}, "ingredients": [
      [{"kind": "ConfigGate", "name": "edge"}, {"labels": {}, "body": {"spec": {"files": [
        {"name": "haproxy.cfg", "secret": {"name": "config"}}]}}}],
      [{"kind": "ConfigMap", "name": "part"}, {"labels": {"a": "b"}, "body": {"fragment": {}},
        "group": "g", "manager": "helm", "edited": "2026-01-01T00:00:00Z"}],
      [{"kind": "Secret", "name": "config"}, {"labels": {}, "body": {"named":
        {"haproxy.cfg": "Z2xvYmFsCg==", "unnamed": "Z2xvYmFs", "token": "aHVudGVyMg=="}}}]]}"#;

    fn record(packed: &[u8], config: &str) -> Record {
        from_value(json!({
            "number": 1, "digest": "", "time": "2026-01-01T00:00:00Z", "parts": 1,
            "filesDigest": Digest::of(["haproxy.cfg", config]).as_str(),
            "payloadDigest": Digest::of([packed]).as_str(),
        }))
        .unwrap()
    }

    #[test]
    fn format_1_opens_only_with_its_own_digests() {
        let packed = compress_to_vec(STORED.as_bytes(), 3);
        let revision = Revision::unpack(&packed, &record(&packed, "global\n")).unwrap();
        assert_eq!(revision.ingredients.unwrap().source().unwrap().1.files.len(), 1);
        assert!(Revision::unpack(&packed, &record(&packed, "other")).is_none());
        assert!(Revision::unpack(&packed, &record(b"other", "global\n")).is_none());
    }

    #[test]
    fn of_a_secret_only_the_keys_in_the_files_are_stored() {
        let packed = compress_to_vec(STORED.as_bytes(), 3);
        let again = Revision::unpack(&packed, &record(&packed, "global\n")).unwrap().pack();
        let json = decompress_to_vec_with_limit(&again, 10_000).unwrap();
        let json = String::from_utf8(json).unwrap();
        assert!(json.contains(r#"{"named":{"haproxy.cfg":"Z2xvYmFsCg=="}}"#), "{json}");
    }
}
