//! The operator puts the lines of earlier crt-lists into later ones, and takes the lists in an
//! order that changes with each reconcile. So one edit can give several different candidates.

use std::collections::BTreeSet;

use super::{CONFIG_DIR, CONFIG_FILE, Candidate, Content, Digest};

impl Candidate {
    /// A digest that is equal for candidates which differ only in that order. With fewer than two
    /// crt-lists, it is the candidate's own digest.
    pub fn change(&self) -> Digest {
        let config = self.bundle.get(CONFIG_FILE).map(Content::text).unwrap_or_default();
        let paths = config.split(" crt-list ").skip(1).filter_map(|s| s.split_whitespace().next());
        let lists: BTreeSet<_> =
            paths.filter_map(|path| path.strip_prefix(CONFIG_DIR)?.strip_prefix('/')).collect();
        if lists.len() < 2 {
            return self.digest.clone();
        }
        let mut files = self.bundle.files().clone();
        let texts: Vec<_> = lists.iter().filter_map(|list| self.bundle.get(list)).collect();
        let lines: BTreeSet<_> =
            texts.iter().flat_map(|text| text.bytes().split(|byte| *byte == b'\n')).collect();
        let pooled = Content::from(Digest::of(lines).as_str());
        for (_, content) in files.iter_mut().filter(|(name, _)| lists.contains(name.as_str())) {
            *content = pooled.clone();
        }
        Digest::of_candidate(&files, &self.setting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::candidate::{Bundle, Setting};

    fn candidate(lists: &[&str]) -> Candidate {
        let (mut bundle, mut config) = (Bundle::default(), String::new());
        for (n, lines) in lists.iter().enumerate() {
            config += &format!("  bind :{n} ssl crt-list {CONFIG_DIR}/{n}.map\n");
            bundle.insert(&format!("{n}.map"), (*lines).into(), []).unwrap();
        }
        bundle.insert(CONFIG_FILE, config.into(), []).unwrap();
        Candidate::new(bundle, Setting::new("haproxy:3.0"))
    }

    #[test]
    fn variants_share_a_name_that_another_line_changes() {
        let [one, other] = [["a\n", "a\nb\n"], ["a\nb\n", "b\n"]].map(|lists| candidate(&lists));
        assert_ne!(one.digest(), other.digest());
        assert_eq!(one.change(), other.change());
        assert_ne!(one.change(), candidate(&["a\n", "a\nc\n"]).change());
    }

    #[test]
    fn a_single_list_has_no_variants() {
        let single = candidate(&["a\n"]);
        assert_eq!(&single.change(), single.digest());
    }
}
