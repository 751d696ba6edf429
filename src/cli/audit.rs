//! `audit`: would each running config survive a restart, or another image?

use std::collections::BTreeSet;

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::Serialize;
use serde_json::json;

use super::connection::{Connection, Session};
use super::output::{self, Format};
use super::report::{self, CheckReport};
use super::validations::{self, ValidationRequest};
use super::{Exit, Failure};
use crate::api::{ConfigValidationSpec, Finding, Kind, Reason, Running, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    #[command(flatten)]
    options: validations::Options,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Serialize)]
struct Row<'a> {
    namespace: &'a str,
    kind: Kind,
    name: &'a str,
    image: Option<&'a str>,
    verdict: Verdict,
    reason: Reason,
    message: &'a str,
    findings: Vec<&'a Finding>,
}

pub async fn run(args: Args, connection: Connection) -> Result<Exit, Failure> {
    let session = args.connection.or(connection).open().await?;
    let subjects = subjects(&session, args.all_namespaces).await?;
    if subjects.is_empty() {
        // In a pipeline, a wrong namespace must not pass for a clean audit.
        let scope = session.scope(args.all_namespaces);
        return Err(Failure::usage(format!("there is no ConfigGate or Instance in {scope}")));
    }
    let requests: Vec<_> =
        subjects.into_iter().flat_map(|it| args.options.for_each_image(it)).collect();
    let reports = validations::ask(&session.client, &requests, &args.options).await?;
    let rows: Vec<_> = requests.iter().zip(&reports).filter_map(row).collect();
    let verdict = report::worst(&reports);
    args.output.print(&json!({"verdict": verdict, "checks": rows}), || table(&rows))?;
    Ok(verdict.into())
}

/// Every gate, and every Instance that has none.
async fn subjects(session: &Session, everywhere: bool) -> Result<Vec<ValidationRequest>, Failure> {
    let gates = session.list(Kind::ConfigGate, everywhere).await?;
    let instance_of = |gate: &DynamicObject| {
        Some((
            gate.namespace(),
            gate.data["spec"]["source"]["instance"]["name"].as_str()?.to_owned(),
        ))
    };
    let gated: BTreeSet<_> = gates.iter().filter_map(instance_of).collect();
    let mut instances = session.list(Kind::Instance, everywhere).await?;
    instances.retain(|instance| !gated.contains(&(instance.namespace(), instance.name_any())));

    let gates = gates.iter().map(|gate| request(Kind::ConfigGate, gate));
    let mut all: Vec<_> =
        gates.chain(instances.iter().map(|it| request(Kind::Instance, it))).collect();
    all.sort_by(|a, b| a.namespace.cmp(&b.namespace));
    Ok(all)
}

fn request(kind: Kind, object: &DynamicObject) -> ValidationRequest {
    let (namespace, name) = (object.namespace().unwrap_or_default(), object.name_any());
    let subject = format!("{kind} {namespace}/{name}");
    let spec = ConfigValidationSpec { running: Some(Running { kind, name }), ..Default::default() };
    ValidationRequest { subject, namespace, spec }
}

fn row<'a>((request, report): (&'a ValidationRequest, &'a CheckReport)) -> Option<Row<'a>> {
    let Running { kind, name } = request.spec.running.as_ref()?;
    Some(Row {
        namespace: &request.namespace,
        kind: *kind,
        name,
        image: report.checked_with.as_deref(),
        verdict: report.verdict,
        reason: report.reason,
        message: &report.message,
        findings: report.findings.iter().map(|located| &located.finding).collect(),
    })
}

fn table(rows: &[Row]) -> String {
    let mut lines = vec![output::heading(&["NAMESPACE", "NAME", "IMAGE", "VERDICT", "DETAIL"])];
    lines.extend(rows.iter().map(|row| {
        let (name, image) = (format!("{}/{}", row.kind, row.name), row.image.unwrap_or("-"));
        let cells =
            vec![row.namespace.into(), name, image.into(), row.verdict.to_string(), detail(row)];
        (output::style_of(row.verdict), cells)
    }));
    let count = |verdict| rows.iter().filter(|row| row.verdict == verdict).count();
    let [valid, invalid, unchecked] =
        [Verdict::Valid, Verdict::Invalid, Verdict::Unchecked].map(count);
    format!("{}\n{valid} valid, {invalid} invalid, {unchecked} unchecked\n", output::table(&lines))
}

fn detail(row: &Row) -> String {
    let first = row.findings.iter().min_by_key(|finding| finding.severity);
    let more = match row.findings.len() {
        0 | 1 => String::new(),
        all => format!(" (and {} more)", all - 1),
    };
    match (row.verdict, first) {
        (Verdict::Valid, None) => String::new(),
        (Verdict::Valid, Some(first)) => format!("warning: {first}{more}"),
        (Verdict::Invalid, Some(first)) => format!("{first}{more}"),
        _ => format!("{}: {}", row.reason, row.message),
    }
}
