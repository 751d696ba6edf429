//! Asks a standby about one gate's config, before a write and after it.

use k8s_openapi::jiff::Timestamp;
use tokio::task::spawn_blocking;

use super::review::Write;
use super::state::Applies;
use crate::api::ConfigGate;
use crate::candidate::{Candidate, Setting};
use crate::check::trace_runs;
use crate::diagnose::{Traced, compare, redact};
use crate::policy::apply::{Examined, Opinion, Side, changes_nothing};
use crate::runner::standby::Question;
use crate::source::{Reader, Salvaged};

/// How often HAProxy runs again without the faults that it has found.
const MOST_RERUNS: usize = 5;

impl Applies {
    /// `None` if the object is no input of the gate.
    pub(super) async fn examine(&self, gate: &ConfigGate, write: &Write) -> Option<Opinion> {
        let applied = &write.applied;
        let reader =
            Reader::new(&self.events.client, applied.namespace(), self.cross_namespace_secrets);
        let [before, after] = match Salvaged::around(&reader, gate, applied).await {
            Ok(sides) => sides,
            Err(error) => return Some(Opinion::unchecked(error.message)),
        };
        if changes_nothing(applied, &before, &after) {
            return None;
        }
        let old = askable(&before, None);
        let new = askable(&after, old.as_ref().ok());
        let mut found = self.run(write, &new, Examined::default()).await;
        // If the write leaves no finding, the earlier config needs no run.
        let mut known = Ok(Examined::default());
        if found.as_ref().is_ok_and(|it| !it.findings.is_empty()) {
            known = self.run(write, &old, Examined::default()).await;
            known = self.rerun_masked(write, &old, known, None).await;
            let excused = known.as_ref().map_or(&[][..], |it| &it.findings);
            found = self.rerun_masked(write, &new, found, Some(excused)).await;
            // A new error that does not refuse the write may hide one that does.
            if let Some(found) = found.as_mut().ok().filter(|it| !it.has_final_error(excused)) {
                let behind = self.rerun_masked(write, &new, Ok(found.clone()), None).await;
                behind.into_iter().for_each(|behind| found.add_final_errors(behind));
            }
        }
        let before = Side { built: &before, examined: known };
        Some(Opinion::of(applied, &before, &Side { built: &after, examined: found }))
    }

    /// Runs HAProxy again for as long as masking errors lets it read further. With `known`, only
    /// those errors are masked. Earlier findings are kept.
    async fn rerun_masked(
        &self,
        write: &Write,
        candidate: &Result<Candidate, String>,
        examined: Result<Examined, String>,
        known: Option<&[Traced]>,
    ) -> Result<Examined, String> {
        let mut examined = examined?;
        for _ in 0..MOST_RERUNS {
            if !examined.mask_errors(known) {
                break;
            }
            match self.run(write, candidate, examined.clone()).await {
                Ok(further) => examined = further,
                Err(_) => break,
            }
        }
        Ok(examined)
    }

    async fn run(
        &self,
        write: &Write,
        candidate: &Result<Candidate, String>,
        mut examined: Examined,
    ) -> Result<Examined, String> {
        let candidate = candidate.clone()?;
        let question = Question::of(&candidate, &examined.mask)?;
        let asked =
            self.standbys.ask(write.applied.namespace(), &candidate, &question, !write.dry_run);
        let runs = asked.await.map_err(|cause| redact(&cause, &candidate))?;
        let traced = spawn_blocking(move || trace_runs(&candidate, &runs, Timestamp::now())).await;
        examined.add_run(traced.map_err(|_| "HAProxy's output could not be read")??);
        Ok(examined)
    }
}

/// The candidate without its trial start, and with its certificates compared to those of `earlier`.
fn askable(built: &Salvaged, earlier: Option<&Candidate>) -> Result<Candidate, String> {
    let obstacle = || built.obstacles.last().map(|it| it.message.clone()).unwrap_or_default();
    let candidate = built.candidate.as_ref().ok_or_else(obstacle)?;
    let compared = earlier.map(|it| compare(candidate, it.bundle(), None, Timestamp::now()));
    let comparison = compared.unwrap_or_default();
    let setting = Setting { trial_start: false, comparison, ..candidate.setting().clone() };
    Ok(Candidate::new(candidate.bundle().clone(), setting))
}
