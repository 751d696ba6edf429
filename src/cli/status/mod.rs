//! `status`: why is my change not live?

mod diff;
mod pending;
mod screen;
mod summary;

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde_json::json;

use super::connection::{Connection, Session};
use super::output::Format;
use super::{Exit, Failure};
use crate::api::{ConfigGate, Kind, Mode, Verdict};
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
    let mut gates = session.list(Kind::ConfigGate, args.all_namespaces).await?;
    if let Some(name) = &args.name {
        keep_named(&mut gates, name);
    }
    if gates.is_empty() {
        let named =
            args.name.map(|name| format!(" named {name}, or for an Instance of that name,"));
        let (named, scope) = (named.unwrap_or_default(), session.scope(args.all_namespaces));
        return Err(Failure::usage(format!("there is no ConfigGate{named} in {scope}")));
    }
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

fn keep_named(gates: &mut Vec<DynamicObject>, name: &str) {
    if gates.iter().any(|gate| gate.name_any() == name) {
        gates.retain(|gate| gate.name_any() == name);
    } else {
        gates.retain(|gate| gate.data["spec"]["source"]["instance"]["name"] == name);
    }
}

/// A failed read is not an error, so a user who can't read Secrets still sees all but the diff.
async fn add_details(session: &Session, gate: &ConfigGate, summary: &mut GateSummary) {
    let reader = session.reader(&summary.namespace);
    summary.applied_image = running::applied_image(&reader, gate).await.ok().flatten();
    if gate.spec.mode == Mode::Guard {
        return;
    }
    summary.secret = Some(gate.secret_name());
    summary.is_secret_gone =
        matches!(reader.stored(Kind::Secret, &gate.secret_name()).await, Ok(None));
    match pending::diff(&reader, gate).await {
        Ok(diff) => summary.diff = Some(diff),
        Err(cause) => summary.diff_unavailable = Some(cause),
    }
}
