//! The lints on configs that others have written, and that are known to work.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use haproxy_preflight::candidate::{Candidate, Setting};
use haproxy_preflight::diagnose::Diagnosis;
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use crate::check_support::{candidate, config, entries, shared};
use crate::render_support::{file, rendered, with_backend};

/// These are about the day of the run, or about what only the case's pod has.
const ELSEWHERE: [&str; 3] = ["certificate-expired", "certificate-expiring", "empty-variable"];

fn lints_of(folder: &Path) -> BTreeSet<String> {
    let files = entries(folder).into_iter().filter(|path| path.is_file());
    let files: Vec<_> = files
        .map(|it| (it.file_name().unwrap().to_str().unwrap().to_owned(), fs::read(it).unwrap()))
        .collect();
    let files = Vec::from_iter(files.iter().map(|(name, bytes)| (name.as_str(), bytes)));
    lints_of_candidate(&candidate(&files, None, |_| ()))
}

fn lints_of_candidate(candidate: &Candidate) -> BTreeSet<String> {
    let mut diagnosis = Diagnosis::new(candidate);
    diagnosis.add_lints(Timestamp::now());
    let codes = diagnosis.findings().into_iter().filter_map(|finding| finding.code);
    codes.filter(|code| !ELSEWHERE.contains(&code.as_str())).collect()
}

#[test]
fn the_valid_cases_and_the_golden_renders_draw_only_true_findings() {
    let is_valid = |case: &Path| {
        fs::read_to_string(case.join("case.json")).is_ok_and(|it| it.contains(r#""kind": "valid""#))
    };
    let valid =
        shared("cases").into_iter().filter(|case| is_valid(case)).map(|case| case.join("files"));
    let golden = shared("operator/golden").into_iter().map(|case| case.join("expected"));
    let folders = Vec::from_iter(valid.chain(golden).filter(|it| it.join("haproxy.cfg").exists()));
    let mut found = BTreeMap::new();
    for code in folders.iter().flat_map(|folder| lints_of(folder)) {
        *found.entry(code).or_insert(0) += 1;
    }
    if !folders.is_empty() {
        let expected = TRUE_FINDINGS.map(|(code, count)| (code.to_owned(), count));
        assert_eq!((folders.len(), found), (175, expected.into()));
    }
}

/// How many of the configs have each fault, by model-labelled review. Most golden renders come from
/// random resources, with an address for a path or a rule after an unconditional `deny`.
const TRUE_FINDINGS: [(&str, u32); 8] = [
    ("acl-never-matches", 12),
    ("comment-cuts-value", 1),
    ("dead-list-entry", 3),
    ("duplicate-bind", 16),
    ("init-addr-without-resolvers", 1),
    ("shadowed-rule", 15),
    ("unknown-backend", 1),
    ("unquoted-variable", 21),
];

#[test]
fn a_short_time_that_the_operator_writes_needs_no_unit() {
    for parameters in ["", "defaults named"] {
        let mut inputs = with_backend(json!({"timeouts": {"connect": "50ms"}}));
        inputs.instance.spec["configuration"]["defaults"]["additionalParameters"] =
            parameters.into();
        assert!(file(&inputs, "haproxy.cfg").contains("timeout connect 50\n"));
        let candidate = Candidate::new(rendered(&inputs).bundle, Setting::new("haproxy:3.0"));
        assert!(!lints_of_candidate(&candidate).contains("timeout-without-unit"), "{parameters}");
    }
}

#[test]
fn the_root_folder_can_hold_the_configs() {
    let candidate = candidate(&[("a.cfg", config("timeout client 5"))], None, |setting| {
        setting.config_files = vec!["/".into()];
        setting.mount_path = Some("/".into());
    });
    assert!(lints_of_candidate(&candidate).contains("timeout-without-unit"));
}
