//! The files of one config.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Content, Digest, Origin, SourceMap};
use crate::api::Reason;

/// Where a check mounts the files, unless a workload or `check.mountPath` says otherwise.
pub const CONFIG_DIR: &str = "/usr/local/etc/haproxy";
pub const CONFIG_FILE: &str = "haproxy.cfg";
/// What the values of a Secret may total.
pub const SIZE_LIMIT: usize = 1024 * 1024;
/// Bounds memory, since a small resource can refer to one large Secret ten thousand times. It is
/// far above a Secret's limit, so that the usual error can still name the largest files.
pub(crate) const SIZE_CEILING: usize = 64 * SIZE_LIMIT;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bundle {
    files: BTreeMap<String, Content>,
    pub source_map: SourceMap,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BundleError {
    #[error(
        "a Secret can't hold a file named {0:?}: use up to 253 letters, digits, '-', '_' and '.', \
         and don't start with '..'"
    )]
    InvalidName(String),
    #[error(
        "the files total {total} bytes, and a Secret holds {SIZE_LIMIT}; the largest are {largest}"
    )]
    TooLarge { total: usize, largest: String },
}

impl BundleError {
    pub(crate) fn too_large(total: usize, mut sizes: Vec<(&String, usize)>) -> Self {
        sizes.sort_by_key(|&(_, size)| Reverse(size));
        let largest: Vec<_> =
            sizes.iter().take(3).map(|(name, size)| format!("{name} ({size})")).collect();
        Self::TooLarge { total, largest: largest.join(", ") }
    }

    pub fn reason(&self) -> Reason {
        match self {
            Self::InvalidName(_) => Reason::InvalidFileName,
            Self::TooLarge { .. } => Reason::BundleTooLarge,
        }
    }
}

impl Bundle {
    /// The keys of a Secret, whose names the API server has checked.
    pub fn from_secret(files: BTreeMap<String, Content>, source_map: SourceMap) -> Self {
        Self { files, source_map }
    }

    /// Adds or replaces a file. Each origin comes with the file's line, from 1, where it starts.
    pub fn insert(
        &mut self,
        name: &str,
        content: Content,
        origins: impl IntoIterator<Item = (u32, Origin)>,
    ) -> Result<(), BundleError> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let fits = (1..=253).contains(&name.len()) && name.chars().all(allowed);
        if !fits || name == "." || name.starts_with("..") {
            return Err(BundleError::InvalidName(name.to_owned()));
        }
        self.files.insert(name.to_owned(), content);
        self.source_map.set(name, origins);
        Ok(())
    }

    pub fn files(&self) -> &BTreeMap<String, Content> {
        &self.files
    }

    pub fn get(&self, name: &str) -> Option<&Content> {
        self.files.get(name)
    }

    /// The digest of the names and bytes alone.
    pub fn digest(&self) -> Digest {
        Digest::of_files(&self.files)
    }

    /// Fails unless the files and `extra` more bytes fit into a Secret.
    pub fn check_size(&self, extra: usize) -> Result<(), BundleError> {
        let sizes: Vec<_> =
            self.files.iter().map(|(name, content)| (name, content.bytes().len())).collect();
        let total = extra + sizes.iter().map(|(_, size)| size).sum::<usize>();
        if total <= SIZE_LIMIT { Ok(()) } else { Err(BundleError::too_large(total, sizes)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leads_out_of_the_bundle() {
        for name in ["", ".", "..", "..data", "a/b", "../x", "a b", "a:b", "é", &"x".repeat(254)] {
            let result = Bundle::default().insert(name, "".into(), []);
            assert_eq!(result, Err(BundleError::InvalidName(name.to_owned())));
        }
        assert_eq!(Bundle::default().insert(".a_B-1..pem", "".into(), []), Ok(()));
    }

    #[test]
    fn one_byte_too_many_names_the_largest_files() {
        let mut bundle = Bundle::default();
        bundle.insert("a.cfg", "1".into(), []).unwrap();
        bundle.insert("big.map", vec![0; SIZE_LIMIT - 1].into(), []).unwrap();
        assert_eq!(bundle.check_size(0), Ok(()));
        let message = bundle.check_size(1).unwrap_err().to_string();
        assert!(message.ends_with("big.map (1048575), a.cfg (1)"), "{message}");
    }
}
