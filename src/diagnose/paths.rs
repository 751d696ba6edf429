//! The paths that a config names.

use super::blame::Place;
use super::parsed::ParsedCandidate;
use super::served::{crt_list, from_base};
use crate::api::Culprit;
use crate::candidate::{Candidate, absolute};

/// Each path, the word or converter before it, and the object that has a file there.
pub(crate) fn files_read_by(candidate: &Candidate) -> Vec<(String, String, Option<Culprit>)> {
    let parsed = &ParsedCandidate::of(candidate);
    let mut found = Vec::new();
    for line in &parsed.config.lines {
        let lists = line.values("crt-list").filter_map(|it| parsed.file_of(it));
        let entries: Vec<_> = lists.flat_map(|list| crt_list(&list)).collect();
        let mut named = Vec::from_iter(entries.iter().map(|it| ("crt".to_owned(), it.1.clone())));
        for words in entries.iter().map(|it| &it.2.0.words).chain([&line.words]) {
            for pair in words.windows(2) {
                let Some(text) = parsed.env.expand(&pair[1]) else { continue };
                let arguments =
                    regex!(r#"(\w+)\((?:[^,()]*,)?["']?(/[^,()"']+)"#).captures_iter(&text);
                named.extend(arguments.map(|it| (it[1].to_owned(), it[2].to_owned())));
                let option =
                    if line.keyword() == "errorfile" { line.keyword() } else { &pair[0].text };
                named.push((option.to_owned(), text));
            }
        }
        for (option, path) in named {
            let path = match option.as_str() {
                "crt" | "default-crt" => from_base("crt-base", &path, line, parsed),
                "key" => from_base("key-base", &path, line, parsed),
                "ca-file" | "crl-file" | "ca-verify-file" => {
                    from_base("ca-base", &path, line, parsed)
                }
                _ => path,
            };
            let origin = parsed.file(&path).and_then(|file| Place::File(file.name).origin(parsed));
            found.extend(
                path.starts_with('/')
                    .then(|| (absolute("/", &path), option, origin.map(|it| it.object))),
            );
        }
    }
    found
}
