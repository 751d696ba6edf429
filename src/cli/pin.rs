//! `rollback` pins an earlier revision, and `resume` lifts the pin.

use std::time::Duration;

use kube::api::{Patch, PatchParams};
use kube::runtime::wait::await_condition;
use kube::{Api, ResourceExt};
use serde_json::json;

use super::connection::{Connection, Session};
use super::history::{not_stored, revisions};
use super::output::print_text;
use super::{Exit, Failure};
use crate::api::names::annotation;
use crate::api::{Condition, ConditionType, ConfigGate, Reason};
use crate::cluster::During;

#[derive(clap::Args)]
pub struct RollbackArgs {
    /// A ConfigGate, or its Instance
    name: String,
    /// The revision to serve [default: the one before that in service]
    #[arg(long, value_name = "REVISION")]
    to: Option<u32>,
    /// How long to wait until it is in the runtime Secret
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = super::duration)]
    timeout: Duration,
    #[command(flatten)]
    connection: Connection,
}

#[derive(clap::Args)]
pub struct ResumeArgs {
    /// A ConfigGate, or its Instance
    name: String,
    #[command(flatten)]
    connection: Connection,
}

pub async fn rollback(args: RollbackArgs, connection: Connection) -> Result<Exit, Failure> {
    let session = args.connection.or(connection).open().await?;
    let gate = session.gate(&args.name).await?;
    let (name, number) = (gate.name_any(), choose(&gate, args.to)?);
    let api = set_pin(&session, &gate, Some(number)).await?;
    let is_answered =
        |gate: Option<&ConfigGate>| gate.is_none_or(|it| outcome(it, number).is_some());
    let answered = tokio::time::timeout(args.timeout, await_condition(api, &name, is_answered));
    let gate = answered.await.ok().and_then(|answer| answer.ok().flatten());
    match gate.and_then(|gate| outcome(&gate, number)) {
        Some(Ok(())) => say(format!(
            "ConfigGate {name} is pinned to revision {number}, which is now in its runtime Secret.\n\
             No other change goes live until `kubectl preflight resume {name}`."
        )),
        Some(Err(message)) => Err(Failure::new(Exit::Invalid, message)),
        None => Err(Failure::new(
            Exit::Unchecked,
            format!(
                "the pin is set, but revision {number} is not in service yet: `status` says why"
            ),
        )),
    }
}

pub async fn resume(args: ResumeArgs, connection: Connection) -> Result<Exit, Failure> {
    let session = args.connection.or(connection).open().await?;
    let gate = session.gate(&args.name).await?;
    let suspended = if gate.spec.suspend { " It is still suspended by spec.suspend." } else { "" };
    if gate.pin().is_none() {
        return say(format!("ConfigGate {} has no pin.{suspended}", gate.name_any()));
    }
    set_pin(&session, &gate, None).await?;
    say(format!("ConfigGate {} follows its inputs again.{suspended}", gate.name_any()))
}

fn choose(gate: &ConfigGate, asked: Option<u32>) -> Result<u32, Failure> {
    let (name, all) = (gate.name_any(), revisions(gate));
    if gate.spec.suspend {
        return Err(Failure::usage(format!(
            "ConfigGate {name} is suspended, so it would write nothing"
        )));
    }
    if let Some(waiting) =
        gate.condition(ConditionType::DependenciesReady).filter(|it| !it.is_true())
    {
        let cause = &waiting.message;
        return Err(Failure::usage(format!(
            "ConfigGate {name} writes nothing until its dependsOn is met or removed: {cause}"
        )));
    }
    let mut numbers = all.iter().map(|it| it.number);
    let in_service = all.first().map(|newest| newest.restores.unwrap_or(newest.number));
    match asked {
        Some(asked) => numbers.find(|it| *it == asked).ok_or_else(|| not_stored(gate, asked)),
        None => numbers.find(|it| Some(*it) < in_service).ok_or_else(|| {
            Failure::usage(format!("ConfigGate {name} has no revision before the one in service"))
        }),
    }
}

/// `None` until the gate has served this pin, or has found that it can't.
fn outcome(gate: &ConfigGate, number: u32) -> Option<Result<(), String>> {
    let pin = gate.status.as_ref()?.pin.as_ref().filter(|pin| pin.revision == number)?;
    let is_refusal = |it: &&Condition| it.reason == Reason::Pinned;
    let refusal = gate.condition(ConditionType::Stalled).filter(is_refusal);
    if pin.served { Some(Ok(())) } else { refusal.map(|it| Err(it.message.clone())) }
}

async fn set_pin(
    session: &Session,
    gate: &ConfigGate,
    number: Option<u32>,
) -> Result<Api<ConfigGate>, Failure> {
    let api = Api::namespaced(session.client.clone(), &session.namespace);
    let annotations = json!({annotation::PIN: number.map(|it| it.to_string())});
    let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
    // Flux removes what a manager named kubectl has added.
    let params = PatchParams { field_manager: Some("preflight-pin".into()), ..Default::default() };
    api.patch_metadata(&gate.name_any(), &params, &patch).await.during("annotate the gate")?;
    Ok(api)
}

fn say(text: String) -> Result<Exit, Failure> {
    print_text(&(text + "\n")).map(|()| Exit::Valid)
}
