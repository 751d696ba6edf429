//! Reconciles a `ConfigGate`.

mod announce;
mod checks;
mod decide;
mod dependencies;
mod direct;
mod expiry;
mod finalizer;
mod history;
mod memory;
mod operator;
mod phases;
mod refresh;
mod report;
mod status;
mod target;

use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use kube::runtime::controller::Action;
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};
use tracing::{Instrument, info_span, warn};

pub use memory::Memories;
pub use phases::withdraw_errors;

use super::StoredGate;
use super::context::Context;
use super::driver::AFTER_CONFLICT;
use super::triggers::GateRef;
use super::watches::SERVING_PODS;
use crate::api::{ConfigGate, Kind, Mode, Reason};
use crate::check::CheckHistory;
use crate::cluster::ApiError;
use crate::source::{Reader, Stored};
use report::{Health, Report, Stop};

/// One reconcile of one gate.
struct Pass<'a> {
    context: &'a Context,
    gate: &'a ConfigGate,
    reader: &'a Reader,
    ledger: CheckHistory<'a>,
}

pub async fn reconcile(stored: Arc<StoredGate>, context: Arc<Context>) -> Result<Action, ApiError> {
    let span = info_span!("gate", namespace = stored.namespace(), gate = stored.name_any());
    async {
        if let Some(action) = finalizer::settle(&context, &stored).await? {
            return Ok(action);
        }
        let gate = match &stored.0 {
            Ok(gate) => gate,
            Err(invalid) => return status::report_undecodable(&context, invalid).await,
        };
        let key = ObjectRef::from_obj(&*stored);
        let reader = reader(&context, gate, key.clone());
        let result = run(&context, gate, &reader).await;
        context.inputs.replace(&key, reader.take_inputs());
        result
    }
    .instrument(span)
    .await
}

fn reader(context: &Arc<Context>, gate: &ConfigGate, key: GateRef) -> Reader {
    let (index, watches) = (context.clone(), context.clone());
    let reader = context
        .reader(&gate.namespace().unwrap_or_default())
        .announcing(move |input| index.inputs.add(&key, input));
    match gate.spec.mode {
        Mode::Direct => reader,
        // Its render decides nothing, and a change that it misses starts the next reconcile.
        Mode::Operator => reader.listing_from(move |kind| watches.versions.of(kind)),
    }
}

async fn run(context: &Context, gate: &ConfigGate, reader: &Reader) -> Result<Action, ApiError> {
    reader.depend_on(SERVING_PODS, &gate.secret_name());
    let ledger = context.records.ledger(gate, Timestamp::now());
    let mut pass = Pass { context, gate, reader, ledger };

    // A failure reaches the status too.
    let (mut report, failure) = match advance(&mut pass).await {
        Ok(report) => (report, None),
        Err(Stop::Reported(report)) => (*report, None),
        Err(Stop::Failed(_, error)) if error.is_conflict() => return Err(error),
        Err(Stop::Failed(reason, error)) => {
            (Report::new(Health::Retrying, reason, error.to_string()), Some(error))
        }
    };
    let chores = [
        expiry::note(&pass, &mut report).await,
        phases::write(&pass, &mut report).await,
        history::prune(&mut pass, &report).await,
    ];
    let next = status::derive(&pass.ledger, &report);
    if gate.status.as_ref() != Some(&next) {
        if !context.write_status(gate, &next).await? {
            return Ok(Action::requeue(AFTER_CONFLICT));
        }
        announce::transitions(&pass, &report, &next).await;
    }
    match failure.or(chores.into_iter().find_map(Result::err)) {
        Some(error) => Err(error),
        None => Ok(Action::requeue(report.next_look(&pass.ledger))),
    }
}

async fn advance(pass: &mut Pass<'_>) -> Result<Report, Stop> {
    let dependencies = dependencies::check(pass).await?;
    let mut report = match (&dependencies, pass.gate.spec.mode) {
        _ if pass.gate.spec.suspend => Report::new(
            Health::Suspended,
            Reason::Suspended,
            "nothing new is checked, promoted or admitted",
        ),
        (Some(unmet), _) if !unmet.holds => dependencies::report(unmet),
        (_, Mode::Direct) => direct::advance(pass).await.or_else(Stop::into_report)?,
        (_, Mode::Operator) => operator::advance(pass).await.or_else(Stop::into_report)?,
    };
    let is_paused = pass.gate.spec.suspend || dependencies.as_ref().is_some_and(|it| !it.holds);
    report.notes.extend(dependencies);
    match pass.gate.spec.mode {
        Mode::Direct if is_paused => direct::tell_of_pause(pass, &mut report).await?,
        Mode::Operator if is_paused => operator::tell_of_pause(pass, &mut report).await?,
        _ => {}
    }
    if pass.gate.spec.mode == Mode::Operator {
        report.notes.push(operator::enforcement_note(pass));
    }
    Ok(report)
}

impl Pass<'_> {
    /// As it was when this reconcile first read it.
    async fn runtime_secret(&self) -> Result<Option<Stored>, ApiError> {
        self.reader.stored(Kind::Secret, &self.gate.secret_name()).await
    }
}

/// A gate has no finalizer for this, since one would hang every uninstall.
pub fn on_deleted(context: &Arc<Context>, stored: &StoredGate) {
    context.forget(stored.meta());
    context.memories.forget(stored.meta());
    context.inputs.replace(&ObjectRef::from_obj(stored), Vec::new());
    if let Some(gate) = stored.0.clone().ok().filter(|_| context.is_leading()) {
        let context = context.clone();
        tokio::spawn(async move {
            if let Err(error) = withdraw_errors(&context, &gate).await {
                warn!(%error, gate = gate.name_any(), "a deleted gate's errors may remain");
            }
        });
    }
}
