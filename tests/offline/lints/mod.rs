//! Each lint names a fault that a real request shows, and is silent once its advice is followed.

mod certificates;
mod levels;
mod quiet;
mod rules;
mod servers;

use haproxy_preflight::api::Kind;
use haproxy_preflight::candidate::EnvValue;

use crate::check_support::{Haproxy, candidate, config};

/// Two backends that answer with their names.
const BACKENDS: &str = "\nbackend a\n http-request return status 200 content-type text/plain string a\n\
    backend b\n http-request return status 200 content-type text/plain string b";

/// After `---`, the text is that of the file `list`.
fn files(text: &str) -> Vec<(&'static str, String)> {
    let (rules, list) = text.split_once("\n---\n").unwrap_or((text, ""));
    vec![("haproxy.cfg", config(&format!("{rules}{BACKENDS}"))), ("list", format!("{list}\n"))]
}

/// The codes of our findings. HAProxy itself must accept the files.
fn codes(haproxy: &Haproxy, files: &[(&str, String)]) -> Vec<String> {
    let outcome = haproxy.judge(&candidate(files, Some(Kind::ConfigMap), |setting| {
        setting.env.insert("SET".into(), EnvValue::literal("b"));
    }));
    assert_eq!(outcome.exit_code, Some(0), "{} {files:?}: {outcome:#?}", haproxy.branch);
    outcome.findings.into_iter().filter_map(|finding| finding.code).collect()
}
