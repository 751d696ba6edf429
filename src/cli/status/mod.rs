//! `status`: why is my change not live?

mod pending;
mod screen;
mod summary;

use k8s_openapi::jiff::Timestamp;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use serde_json::json;

use super::connection::{Connection, Session};
use super::output::Format;
use super::{Exit, Failure};
use crate::api::{ConfigGate, Kind, Mode, Verdict};
use crate::cluster::{ServingPod, last_edit};
use crate::source::running;
use summary::GateSummary;

#[derive(clap::Args)]
pub struct Args {
    /// A ConfigGate, or its Instance [default: the only gate, or a table of all]
    name: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Show every finding and the whole diff
    #[arg(long)]
    full: bool,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args, connection: Connection) -> Result<Exit, Failure> {
    let session = args.connection.or(connection).open().await?;
    let gates = session.gates(args.name.as_deref(), args.all_namespaces).await?;
    let in_detail = args.name.is_some() || (gates.len() == 1 && !args.all_namespaces);
    let mut summaries = Vec::new();
    for stored in gates {
        let mut summary = GateSummary::of(&stored);
        if let Some(gate) = stored.try_parse().ok().filter(|_| in_detail) {
            add_details(&session, &gate, &mut summary).await;
        }
        summaries.push(summary);
    }
    args.output.print(&json!({"gates": summaries}), || match in_detail {
        true => {
            summaries.iter().map(|it| screen::detail(it, args.full)).collect::<Vec<_>>().join("\n")
        }
        false => screen::overview(&summaries),
    })?;
    Ok(Verdict::worst(summaries.iter().map(|it| it.state.verdict())).into())
}

/// A failed read is not an error, so a user who can't read Secrets still sees all but the diff.
async fn add_details(session: &Session, gate: &ConfigGate, summary: &mut GateSummary) {
    let reader = session.reader(&summary.namespace);
    summary.applied_image = running::applied_image(&reader, gate).await.ok().flatten();
    if gate.spec.mode == Mode::Guard {
        return;
    }
    summary.secret = Some(gate.secret_name());
    let secret = reader.metadata(Kind::Secret, &summary.namespace, &gate.secret_name()).await;
    summary.is_secret_gone = matches!(secret, Ok(None));
    let written = secret.ok().flatten().and_then(|it| last_edit(&it)?.time);
    let promoted = summary.revisions.first().map(|it| it.time.clone()).or(written);
    if let Some(promoted) = promoted.filter(|_| gate.spec.rollout.is_none()) {
        summary.older_pods = pods_started_before(session, gate, promoted.0).await;
    }
    match pending::diff(&reader, gate).await {
        Ok(diff) => summary.diff = Some(diff),
        Err(cause) => summary.diff_unavailable = Some(cause),
    }
}

/// The pods that mount the runtime Secret, and whose containers have not all started since.
async fn pods_started_before(
    session: &Session,
    gate: &ConfigGate,
    promoted: Timestamp,
) -> Option<Vec<String>> {
    let api = Api::<ServingPod>::namespaced(session.client.clone(), &gate.namespace()?);
    let pods = api.list(&ListParams::default()).await.ok()?.into_iter();
    let serving = pods.filter(|it| it.kind.is_some() && it.secrets.contains(&gate.secret_name()));
    Some(serving.filter(|pod| pod.has_run_since_before(promoted)).map(|it| it.name_any()).collect())
}
