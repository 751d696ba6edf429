//! Bytes that may be secret.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

/// The bytes of a file or variable. Cheap to clone, and `Debug` shows only their length.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Content(Arc<[u8]>);

impl Content {
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

impl fmt::Debug for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} bytes>", self.0.len())
    }
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl From<&[u8]> for Content {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        text.into_bytes().into()
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

/// For `#[serde(with)]`. `Content` has no `Serialize`, so that nothing prints it by accident.
pub(crate) mod in_base64 {
    use std::collections::BTreeMap;

    use k8s_openapi::ByteString;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Content;

    type Keys = BTreeMap<String, Content>;

    pub fn serialize<S: Serializer>(keys: &Keys, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(keys.iter().map(|(key, it)| (key, ByteString(it.bytes().to_vec()))))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Keys, D::Error> {
        let keys = BTreeMap::<String, ByteString>::deserialize(from)?;
        Ok(keys.into_iter().map(|(key, bytes)| (key, bytes.0.into())).collect())
    }
}
