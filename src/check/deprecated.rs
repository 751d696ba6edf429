//! The released names of items that were renamed or moved.

use k8s_openapi::jiff::Timestamp;
use kube::Client;
use kube::api::ObjectMeta;

use super::{Attempt, CheckHistory, CheckState, GateCaches, NotStarted, Refusal};
use crate::api::{ConditionType, ConfigGate};
use crate::candidate::Candidate;
use crate::cluster::ApiError;

#[deprecated(note = "renamed to `CheckHistory`")]
pub type Ledger<'a> = CheckHistory<'a>;

#[deprecated(note = "renamed to `CheckState`")]
pub type Standing<'a> = CheckState<'a>;

#[deprecated(note = "renamed to `GateCaches`")]
pub type Records = GateCaches;

#[deprecated(note = "moved to `runner::start_attempt`")]
pub async fn start(
    client: &Client,
    history: &CheckHistory<'_>,
    candidate: &Candidate,
) -> Result<Attempt, NotStarted> {
    crate::runner::start_attempt(client, history, candidate).await
}

#[deprecated(note = "moved to `cluster::automatic_gate`")]
pub async fn automatic_gate(
    client: &Client,
    instance: &ObjectMeta,
) -> Result<ConfigGate, ApiError> {
    crate::cluster::automatic_gate(client, instance).await
}

#[allow(deprecated)]
pub use runners::*;

/// The items that are now in `runner`, and those that assume exactly two stages.
#[deprecated(note = "see `check::commands`, `check::judge_runs` and the module `runner`")]
#[allow(deprecated)]
mod runners {
    use k8s_openapi::api::batch::v1::Job;
    use k8s_openapi::api::core::v1::{Event, Pod, PodSpec, PodTemplateSpec};
    use kube::api::ObjectMeta;

    use crate::api::{ConfigValidation, Reason};
    use crate::candidate::Candidate;
    use crate::check::Stage::{ConfigCheck, TrialStart};
    use crate::runner::job as moved;

    pub const CHECK_CONTAINER: &str = ConfigCheck.name();
    pub const TRIAL_CONTAINER: &str = TrialStart.name();
    pub type JobPolicy = crate::runner::JobPolicy;

    #[derive(Debug, PartialEq)]
    pub enum Progress {
        Running,
        Exited(Exits),
        Failed(Reason, String),
    }

    #[derive(Debug, PartialEq)]
    pub struct Exits {
        pub check: i32,
        pub trial: Option<i32>,
        pub image_id: String,
    }

    pub fn progress(job: &Job, pod: Option<&Pod>, events: &[Event]) -> Progress {
        match moved::progress(job, pod, events) {
            Ok(None) => Progress::Running,
            Ok(Some(moved::Exits { codes, image_id })) => {
                let trial = codes.iter().find(|it| it.0 == TrialStart).map(|it| it.1);
                Progress::Exited(Exits { check: codes[0].1, trial, image_id })
            }
            Err((reason, message)) => Progress::Failed(reason, message),
        }
    }

    pub fn job(
        name: &str,
        validation: &ConfigValidation,
        candidate: &Candidate,
        secret: &ObjectMeta,
        policy: JobPolicy,
    ) -> Job {
        moved::job(name, validation, candidate, secret, policy)
    }

    pub fn template(check_id: &str, candidate: &Candidate, policy: JobPolicy) -> PodTemplateSpec {
        moved::template(check_id, candidate, policy)
    }

    pub fn pod_of(job: &Job) -> Option<&PodSpec> {
        moved::pod_of(job)
    }

    pub fn does_the_same(actual: &PodSpec, ours: &PodSpec) -> bool {
        moved::does_the_same(actual, ours)
    }

    pub fn had_a_pod(job: &Job) -> bool {
        moved::had_a_pod(job)
    }

    pub fn timed_out(job: &Job) -> (Reason, String) {
        moved::timed_out(job)
    }

    pub mod local {
        pub use crate::runner::local::{Runner, find_program};
    }

    pub mod command {
        use super::{Candidate, TrialStart};
        pub use crate::check::SUPPORT_DIR;

        #[derive(Clone, Debug, PartialEq)]
        pub struct Plan {
            pub check: Vec<String>,
            pub trial: Option<Vec<String>>,
            pub support: Vec<(&'static str, &'static str)>,
        }

        pub fn plan(candidate: &Candidate) -> Plan {
            let commands = crate::check::commands(candidate);
            let support = commands.iter().flat_map(|it| it.support.clone()).collect();
            let trial = commands.iter().find(|it| it.stage == TrialStart).map(|it| it.argv.clone());
            Plan { check: commands[0].argv.clone(), trial, support }
        }
    }

    pub mod judge {
        use super::{Candidate, ConfigCheck, TrialStart};
        pub use crate::check::{OUTPUT_LIMIT, Run};

        pub fn judge(
            candidate: &Candidate,
            check: &Run,
            trial: Option<&Run>,
            crashed_before: bool,
            now: k8s_openapi::jiff::Timestamp,
        ) -> crate::check::Outcome {
            let mut runs = vec![(ConfigCheck, check.clone())];
            runs.extend(trial.map(|run| (TrialStart, run.clone())));
            crate::check::judge_runs(candidate, &runs, crashed_before, now)
        }
    }
}

impl GateCaches {
    #[deprecated(note = "renamed to `history`")]
    pub fn ledger<'a>(&self, gate: &'a ConfigGate, now: Timestamp) -> CheckHistory<'a> {
        self.history(gate, now)
    }
}

impl CheckHistory<'_> {
    #[deprecated(note = "renamed to `state`")]
    pub fn standing(&self, candidate: &Candidate) -> CheckState<'_> {
        self.state(candidate)
    }

    #[deprecated(note = "renamed to `state_of`")]
    pub fn standing_of(&self, digest: &str) -> CheckState<'_> {
        self.state_of(digest)
    }
}

impl Refusal {
    #[deprecated(note = "it goes by the gate's status; the webhook reads the dependencies itself")]
    pub fn of_gate(gate: &ConfigGate) -> Option<Self> {
        let ready = gate.condition(ConditionType::DependenciesReady).is_some_and(|condition| {
            condition.is_true() && condition.observed_generation == gate.metadata.generation
        });
        let is_waiting = !gate.spec.depends_on.is_empty() && !ready;
        gate.spec.suspend.then(Self::suspended).or(is_waiting.then(Self::dependencies_not_ready))
    }
}
