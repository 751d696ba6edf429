//! A unified diff that shows nothing secret.

use std::collections::BTreeSet;

use clap::builder::styling::AnsiColor;
use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use super::escape;
use super::output::paint;
use crate::candidate::{Bundle, CONFIG_FILE};
use crate::diagnose::{REDACTED, redact_config};

const CONTEXT: usize = 2;

/// A line and its redacted form. The diff compares both, so a changed secret shows as a change.
type Line = (String, String);

/// Each side has a label, which stands before the names of its files.
pub fn between((from, old): (&str, &Bundle), (to, new): (&str, &Bundle)) -> String {
    let names = old.files().keys().chain(new.files().keys());
    let changed = names.filter(|name| old.get(name) != new.get(name));
    let config_first: BTreeSet<_> = changed.map(|name| (name != CONFIG_FILE, name)).collect();
    let of_file = |(_, name): (bool, &String)| {
        let side = |bundle: &Bundle, label| match bundle.get(name) {
            Some(_) => format!("{label}/{name}"),
            None => "/dev/null".to_owned(),
        };
        let hunks = hunks(&lines(old, name), &lines(new, name));
        format!("--- {}\n+++ {}\n{hunks}", side(old, from), side(new, to))
    };
    config_first.into_iter().map(of_file).collect()
}

pub fn coloured(line: &str) -> String {
    // Escape a config's own colour codes now. The printer can't tell them from ours, and keeps all.
    let line = &escape::within_lines(line, false);
    match line.chars().next() {
        Some('+') => paint(line, AnsiColor::Green.on_default()),
        Some('-') => paint(line, AnsiColor::Red.on_default()),
        _ => line.to_owned(),
    }
}

fn lines(bundle: &Bundle, file: &str) -> Vec<Line> {
    let text = bundle.get(file).map(|content| content.text()).unwrap_or_default();
    let shown = redact_config(bundle, file);
    text.split_inclusive('\n')
        .zip(shown.lines())
        .map(|(raw, shown)| (raw.into(), shown.into()))
        .collect()
}

fn hunks(old: &[Line], new: &[Line]) -> String {
    let mut shown: Vec<String> = Vec::new();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Myers, old, new), CONTEXT) {
        let Some(first) = hunk.first() else { continue };
        shown.push(format!(
            "@@ -{} +{} @@\n",
            first.old_range().start + 1,
            first.new_range().start + 1
        ));
        for (tag, in_old, in_new) in hunk.iter().map(|change| change.as_tag_tuple()) {
            let sides = match tag {
                DiffTag::Equal => [(' ', &old[in_old]), (' ', &[][..])],
                _ => [('-', &old[in_old]), ('+', &new[in_new])],
            };
            for (mark, lines) in sides {
                shown.extend(lines.iter().map(|(_, line)| format!("{mark}{line}\n")));
            }
        }
    }
    // Collapse a run of redacted lines, such as a private key, into one.
    shown.dedup_by(|next, previous| next == previous && next[1..].trim_end() == REDACTED);
    shown.concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::{Culprit, Kind};
    use crate::candidate::Origin;

    fn between(running: &Bundle, fresh: &Bundle) -> String {
        super::between(("running", running), ("fresh", fresh))
    }

    fn bundle(files: &[(&str, Kind, &str)]) -> Bundle {
        let mut bundle = Bundle::default();
        for (name, kind, text) in files {
            let origin = Origin::verbatim(Culprit::new(*kind, "source"));
            bundle.insert(name, (*text).into(), [(1, origin)]).unwrap();
        }
        bundle
    }

    #[test]
    fn a_changed_password_shows_as_a_change_and_no_more() {
        let with = |password| {
            let config = format!("userlist staff\n  user ann insecure-password {password}\n");
            bundle(&[(CONFIG_FILE, Kind::ConfigMap, &config)])
        };
        assert_eq!(
            between(&with("first"), &with("second")),
            "--- running/haproxy.cfg\n+++ fresh/haproxy.cfg\n@@ -1 +1 @@\n userlist staff\n\
             -  user ann insecure-password <redacted>\n+  user ann insecure-password <redacted>\n"
        );
        assert_eq!(between(&with("first"), &with("first")), "");
    }

    #[test]
    fn a_config_sets_no_colour_of_its_own() {
        assert_eq!(coloured(" a\x1b[8mb"), r" a\u{1b}[8mb");
    }

    #[test]
    fn a_new_file_from_a_secret_is_one_hidden_line() {
        let fresh = bundle(&[("hosts.map", Kind::Secret, "a one\nb two\nc three")]);
        let expected = "--- /dev/null\n+++ fresh/hosts.map\n@@ -1 +1 @@\n+<redacted>\n";
        assert_eq!(between(&Bundle::default(), &fresh), expected);
    }
}
