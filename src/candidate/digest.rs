//! The hash that identifies a candidate.

use std::collections::BTreeMap;
use std::fmt;

use sha2::{Digest as _, Sha256};

use super::Content;
use crate::api::names::hex;

const PREFIX: &str = "sha256:";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(String);

impl Digest {
    /// Hashes each part with its length, so that `ab`, `c` differs from `a`, `bc`.
    pub fn of<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Self {
        let mut hash = Sha256::new();
        for part in parts {
            hash.update((part.as_ref().len() as u64).to_be_bytes());
            hash.update(part);
        }
        Self(format!("{PREFIX}{}", hex(&hash.finalize())))
    }

    pub(super) fn of_files(files: &BTreeMap<String, Content>) -> Self {
        Self::of(files.iter().flat_map(|(name, content)| [name.as_bytes(), content.bytes()]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The first ten digits, which are enough to tell one gate's digests apart.
    pub fn short(digest: &str) -> &str {
        let hex = digest.strip_prefix(PREFIX).unwrap_or(digest);
        hex.get(..10).unwrap_or(hex)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::time::Duration;

    use k8s_openapi::api::core::v1::Volume;

    use super::*;
    use crate::api::LintLevel;
    use crate::candidate::{Bundle, EnvValue, Setting};

    fn digest(change: impl FnOnce(&mut Bundle, &mut Setting)) -> Digest {
        let (mut bundle, mut setting) = (Bundle::default(), Setting::new("haproxy:3.0"));
        bundle.insert("haproxy.cfg", "global".into(), []).unwrap();
        change(&mut bundle, &mut setting);
        Digest::of_candidate(bundle.files(), &setting)
    }

    fn volumes(names: [&str; 2]) -> Vec<Volume> {
        names.map(|name| Volume { name: name.into(), ..Volume::default() }).into()
    }

    #[test]
    fn all_that_can_change_a_verdict_changes_the_digest() {
        let digests = [
            digest(|_, _| ()),
            digest(|b, _| b.insert("haproxy.cfg", "defaults".into(), []).unwrap()),
            digest(|b, _| b.insert("a", "bc".into(), []).unwrap()),
            digest(|b, _| b.insert("ab", "c".into(), []).unwrap()),
            digest(|_, s| s.image = "haproxy:2.6".into()),
            digest(|_, s| s.env = [("A".into(), EnvValue::literal("B"))].into()),
            digest(|_, s| s.env = [("B".into(), EnvValue::literal("A"))].into()),
            digest(|_, s| s.env = [("A".into(), EnvValue::Secret("1".into()))].into()),
            digest(|_, s| s.env = [("A".into(), EnvValue::Secret("2".into()))].into()),
            digest(|_, s| s.args = vec!["-dW".into()]),
            digest(|_, s| s.strict = true),
            digest(|_, s| s.lints = [("duplicate-bind".into(), LintLevel::Off)].into()),
            digest(|_, s| s.refuse_new_warnings = true),
            digest(|_, s| s.trial_start = true),
            digest(|_, s| s.pod.volumes = volumes(["a", "b"])),
            digest(|_, s| s.pod.hostname = Some("edge-0".into())),
            digest(|_, s| s.mounted = [("Secret/tls/tls.crt".into(), "1".into())].into()),
        ];
        assert_eq!(digests.iter().collect::<BTreeSet<_>>().len(), digests.len());
    }

    #[test]
    fn a_stored_digest_keeps_its_meaning() {
        let pinned = digest(|_, s| s.env = [("A".into(), EnvValue::literal("B"))].into());
        assert_eq!(
            pinned.as_str(),
            "sha256:da11e1c2fbf4c12f2e49f1b845de75a062fcba41e9ab300b136cea9b5ee4da99"
        );
    }

    #[test]
    fn order_and_timeout_do_not() {
        let one = digest(|_, s| s.pod.volumes = volumes(["a", "b"]));
        let other = digest(|_, s| {
            s.pod.volumes = volumes(["b", "a"]);
            s.timeout = Duration::from_secs(5);
        });
        assert_eq!(one, other);
    }
}
