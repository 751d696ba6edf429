//! Every golden case of the operator, byte for byte.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use haproxy_preflight::api::Reason;
use haproxy_preflight::render;
use similar::TextDiff;

use crate::check_support::{entries, shared};
use crate::render_support::{inputs_of, rendered_cases};

#[test]
fn every_file_matches() {
    let mut failures = Vec::new();
    for case in rendered_cases() {
        let bundle = match render::render(&inputs_of(&case)) {
            Ok(rendered) => rendered.bundle,
            Err(error) => {
                failures.push(format!("{case:?} is refused: {error}"));
                continue;
            }
        };
        let name = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
        let expected = entries(&case.join("expected")).into_iter();
        let expected: BTreeMap<_, _> =
            expected.map(|it| (name(&it), fs::read(it).unwrap())).collect();
        if !expected.keys().eq(bundle.files().keys()) {
            failures.push(format!("{case:?} has {:?}", bundle.files().keys()));
            continue;
        }
        for ((name, expected), actual) in expected.iter().zip(bundle.files().values()) {
            if expected != actual.bytes() {
                let (expected, actual) = (String::from_utf8_lossy(expected), actual.text());
                let diff = TextDiff::from_lines(&*expected, &*actual).unified_diff().to_string();
                failures.push(format!("{case:?}, {name}:\n{diff}"));
            }
        }
    }
    assert!(failures.is_empty(), "{} differ:\n{}", failures.len(), failures.join("\n"));
}

/// A part of the operator's message, and the end of the field that ours must name for it.
const FIELDS: [(&str, &str); 20] = [
    ("return_content_format", "return.content.format"),
    ("forwardfor.enabled", "forwardFor.enabled"),
    ("section already exists", "metadata.name"),
    ("already used by", "metadata.name"),
    ("'inspect-delay'", "timeout"),
    ("unsupported action", "action"),
    ("action in body", "action"),
    ("keylog", "tune.ssl.keylog"),
    ("not found in HTTP static", "configMapKeyRef"),
    ("regex not found", "hostRegex"),
    ("not found", "Ref"),
    ("port in body", "port"),
    ("server_timeout", "timeouts.server"),
    ("at least one listen", "selector"),
    ("one proxy protocol", "SendProxyV2"),
    ("one cookie mode", "cookie.mode"),
    ("one redirect type", "type"),
    ("valid config key", "name"),
    ("verify in body", "ssl.verify"),
    ("name in body", "name"),
];

#[test]
fn every_refusal_names_its_resource_and_field() {
    for case in shared("operator/golden") {
        let Ok(theirs) = fs::read_to_string(case.join("refused.txt")) else { continue };
        let Err(error) = render::render(&inputs_of(&case)) else { panic!("{case:?} is rendered") };
        let field = render::field_of(error.finding()).unwrap();
        assert!(error.culprit().is_some(), "{case:?}: {error}");
        if let Some((_, expected)) = FIELDS.iter().find(|(part, _)| theirs.contains(part)) {
            assert!(field.ends_with(expected), "{case:?}: {error}");
        }
        let reason = match field {
            _ if field.ends_with("Ref") => Reason::SourceNotFound,
            _ if theirs.contains("at least one listen") => Reason::NothingSelected,
            _ if theirs.contains("valid config key") => Reason::InvalidFileName,
            _ => Reason::RenderFailed,
        };
        assert_eq!(error.reason(), reason, "{case:?}: {error}");
    }
}
