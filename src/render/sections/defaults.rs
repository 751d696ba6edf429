//! The Instance's own proxies: `defaults`, and the frontend for metrics.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::json;

use super::common::{self, ErrorPage, Timeout};
use crate::api::operator::{Configuration, Metrics, Mode};
use crate::render::global::values::words;
use crate::render::scope::{ALWAYS, Scope};
use crate::render::{Error, templates};

const TIMEOUTS: [&str; 10] = [
    "http-request",
    "check",
    "connect",
    "client",
    "client-fin",
    "queue",
    "server",
    "server-fin",
    "tunnel",
    "http-keep-alive",
];

#[derive(Serialize)]
struct View {
    name: String,
    mode: Option<Mode>,
    log: bool,
    http_log: bool,
    tcp_log: bool,
    redispatch: bool,
    timeouts: Vec<Timeout>,
    retries: Option<i64>,
    error_files: Vec<ErrorPage>,
}

pub fn defaults(configuration: &Configuration, at: &Scope) -> Result<String, Error> {
    let defaults = &configuration.defaults;
    let at = at.field("configuration.defaults");
    let name = match &*defaults.additional_parameters {
        "" => last_name(&configuration.global.additional_parameters),
        own => last_name(&format!("defaults\n{own}")),
    };
    let problem = "holds a NUL or a stray carriage return";
    at.require(!name.contains(['\r', '\0']), "additionalParameters", problem)?;
    let mut lines = defaults.additional_parameters.lines().map(words);
    let has_parameters = lines.any(|words| !matches!(words[..], [] | ["defaults", _]));
    at.ignored(ALWAYS, &[("additionalParameters", has_parameters)]);
    if !defaults.error_files.is_empty() {
        at.warn("errorFiles", "the operator names these files, but does not store them");
    }
    let view = View {
        name,
        mode: defaults.mode,
        log: defaults.logging.enabled,
        http_log: defaults.logging.http_log,
        tcp_log: defaults.logging.tcp_log,
        redispatch: defaults.options.redispatch,
        retries: defaults.retries,
        timeouts: common::timeouts(&defaults.timeouts, &TIMEOUTS, &[], &at)?,
        error_files: common::error_pages(&defaults.error_files, &at)?,
    };
    templates::section("defaults.cfg", &view)
}

/// The operator's library names the section after the last `defaults` line that it has read.
fn last_name(parameters: &str) -> String {
    let mut unnamed = (1_u64..).map(|number| format!("unnamed_defaults_{number}"));
    let (mut taken, mut last) = (HashSet::new(), None);
    for words in parameters.lines().map(words) {
        last = match words[..] {
            ["defaults"] => unnamed.find(|name| !taken.contains(name)),
            ["defaults", name, ..] => Some(name.to_owned()),
            _ => continue,
        };
        taken.extend(last.clone());
    }
    last.or_else(|| unnamed.next()).unwrap_or_default()
}

pub fn metrics(metrics: &Metrics) -> Result<String, Error> {
    let endpoint = common::endpoint(&metrics.address, metrics.port);
    templates::section("metrics.cfg", &json!({ "endpoint": endpoint }))
}
