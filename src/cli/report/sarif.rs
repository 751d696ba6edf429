//! SARIF 2.1.0.

use serde_json::{Value, json};

use super::{CheckReport, Located, Position};
use crate::api::{Code, Severity, Verdict};

const ERROR_RULE: &str = "config-error";
const WARNING_RULE: &str = "config-warning";

pub fn log(reports: &[CheckReport]) -> Value {
    let results =
        reports.iter().flat_map(|r| r.findings.iter().map(move |located| result(r, located)));
    let unchecked: Vec<_> = reports.iter().filter(|r| r.verdict == Verdict::Unchecked).collect();
    let notice = |level, text: &str| json!({"level": level, "message": {"text": text}});
    let troubles =
        unchecked.iter().map(|r| notice("error", &format!("{}: {}", r.subject, r.message)));
    let caveats = reports.iter().flat_map(|r| &r.caveats).map(|caveat| notice("warning", caveat));
    let rule = |id, text| json!({"id": id, "shortDescription": {"text": text}});
    let of_haproxy = [
        rule(ERROR_RULE, "HAProxy would not run this config"),
        rule(WARNING_RULE, "HAProxy would run this config, but perhaps not as meant"),
    ];
    let rules =
        of_haproxy.into_iter().chain(Code::ALL.iter().map(|it| rule(it.name(), it.summary())));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": unchecked.is_empty(),
                "toolExecutionNotifications": troubles.chain(caveats).collect::<Vec<_>>(),
            }],
            "results": results.collect::<Vec<_>>(),
        }],
    })
}

fn result(report: &CheckReport, located: &Located) -> Value {
    let (rule, level) = match located.finding.severity {
        Severity::Error => (ERROR_RULE, "error"),
        Severity::Warning => (WARNING_RULE, "warning"),
    };
    let rule = located.finding.code.as_deref().unwrap_or(rule);
    let locations: Vec<_> = report.position_of(located).map(location).into_iter().collect();
    json!({"ruleId": rule, "level": level, "message": {"text": located.finding.message}, "locations": locations})
}

fn location(position: &Position) -> Value {
    let path = position.in_repository();
    let encode = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri = format!("{scheme}{}", path.bytes().map(encode).collect::<String>());
    // Code scanning needs a line.
    let region = json!({"startLine": position.line.unwrap_or(1)});
    json!({"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}})
}
