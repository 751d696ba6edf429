//! `audit`: would each running config survive a restart, or another image?

mod subjects;

use serde::Serialize;
use serde_json::json;

use super::connection::Connection;
use super::output::{self, Format};
use super::report::CheckReport;
use super::validations::{self, ValidationRequest};
use super::{Exit, Failure};
use crate::api::{Finding, Reason, Running, Verdict, Workload};

#[derive(clap::Args)]
pub struct Args {
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Also every Deployment, StatefulSet and DaemonSet that runs HAProxy without a gate
    #[arg(long)]
    workloads: bool,
    #[command(flatten)]
    options: validations::Options,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

#[derive(PartialEq, Serialize)]
struct Row<'a> {
    namespace: &'a str,
    kind: String,
    name: &'a str,
    image: Option<&'a str>,
    verdict: Verdict,
    reason: Reason,
    message: &'a str,
    findings: Vec<&'a Finding>,
}

pub async fn run(args: Args, connection: Connection) -> Result<Exit, Failure> {
    let session = args.connection.or(connection).open().await?;
    let (everywhere, workloads) = (args.all_namespaces, args.workloads);
    let scope = subjects::Scope { everywhere, workloads, older_pods: !args.options.has_images() };
    let subjects = subjects::list(&session, &scope).await?;
    if subjects.is_empty() {
        // In a pipeline, a wrong namespace must not pass for a clean audit.
        let scope = session.scope(everywhere);
        let more = if workloads { ", and no workload that runs HAProxy," } else { "" };
        return Err(Failure::usage(format!("there is no ConfigGate or Instance{more} in {scope}")));
    }
    let requests: Vec<_> =
        subjects.into_iter().flat_map(|it| args.options.for_each_image(it)).collect();
    let reports = validations::ask(&session.client, &requests, &args.options).await?;
    let mut rows = Vec::new();
    // During a rollout the newest pods are checked twice, for the gate and as pods. Show them once.
    for row in requests.iter().zip(&reports).filter_map(row) {
        if !rows.contains(&row) {
            rows.push(row);
        }
    }
    // A workload that we can't check must not fail the rest.
    let counted = requests.iter().zip(&reports).filter(|(request, report)| {
        request.spec.running.is_some() || report.verdict != Verdict::Unchecked
    });
    let counted: Vec<_> = counted.map(|(_, report)| report.verdict).collect();
    let verdict = if counted.is_empty() { Verdict::Unchecked } else { Verdict::worst(counted) };
    args.output.print(&json!({"verdict": verdict, "checks": rows}), || table(&rows))?;
    Ok(verdict.into())
}

fn row<'a>((request, report): (&'a ValidationRequest, &'a CheckReport)) -> Option<Row<'a>> {
    let (kind, name) = match &request.spec.running {
        Some(Running { kind, name, .. }) => (kind.to_string(), name),
        None => {
            let Workload { kind, name, .. } = request.spec.source.as_ref()?.workload.as_ref()?;
            (kind.to_string(), name)
        }
    };
    Some(Row {
        namespace: &request.namespace,
        kind,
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
