//! Runs a check without a cluster: with this machine's `haproxy`, or through docker or podman.

mod container;
mod host;
mod mounts;

use std::path::PathBuf;

use k8s_openapi::jiff::Timestamp;

use super::error::Fault;
pub use super::process::find_program;
use crate::api::Reason;
use crate::candidate::Candidate;
use crate::check::{
    Command, Outcome, Run, Stage, commands, judge_runs, observations, requests, second_look,
};
use crate::diagnose::{excess_of_variables, redact, with_stubbed_names};
use crate::routing::{Observation, Plan};
use mounts::Mounts;

#[derive(Clone, Debug)]
pub enum Runner {
    /// An `haproxy` program.
    Host(PathBuf),
    /// A `docker` or `podman` program.
    Container(PathBuf),
}

impl Runner {
    /// The first of docker and podman whose engine answers.
    pub async fn working_engine() -> Option<Self> {
        for engine in ["docker", "podman"].into_iter().filter_map(find_program) {
            if container::answers(&engine).await {
                return Some(Self::Container(engine));
            }
        }
        None
    }

    /// Such as `3.0.11`, for a program on this machine.
    pub async fn version(&self) -> Option<String> {
        match self {
            Self::Host(program) => host::version(program).await,
            Self::Container(_) => None,
        }
    }

    pub async fn check(&self, candidate: &Candidate) -> Outcome {
        // Unlike a check's Pod, a program on this machine has no limit on its memory.
        if let Some(cause) = excess_of_variables(candidate.bundle(), candidate.setting()) {
            return Outcome::unchecked(Reason::BundleTooLarge, cause);
        }
        let first = self.until_sure(candidate).await;
        let names = second_look::hiding_names(&first, candidate, true);
        if names.is_empty() {
            return first;
        }
        second_look::with_names(
            self.until_sure(&with_stubbed_names(candidate, true).0).await,
            names,
        )
    }

    /// A crash counts only if it repeats.
    async fn until_sure(&self, candidate: &Candidate) -> Outcome {
        let first = self.attempt(candidate, false).await;
        let result = match first {
            Ok(outcome) if outcome.reason == Reason::Crashed => self.attempt(candidate, true).await,
            other => other,
        };
        result
            .unwrap_or_else(|(reason, cause)| Outcome::unchecked(reason, redact(&cause, candidate)))
    }

    async fn attempt(&self, candidate: &Candidate, crashed_before: bool) -> Result<Outcome, Fault> {
        let commands = commands(candidate);
        let mounts = self.mounts(candidate, &commands)?;
        let mut runs = Vec::new();
        for command in &commands {
            let run = self.run(command, &mounts, candidate).await?;
            if runs.push_mut((command.stage, run)).1.exit_code != 0 {
                break;
            }
        }
        Ok(judge_runs(candidate, &runs, crashed_before, Timestamp::now()))
    }

    /// Sends requests through a config that has passed its check. The error is redacted.
    pub(crate) async fn observe(
        &self,
        candidate: &Candidate,
        plan: &Plan,
    ) -> Result<Vec<Observation>, String> {
        let commands = [requests(plan, candidate)];
        let run =
            async { self.run(&commands[0], &self.mounts(candidate, &commands)?, candidate).await };
        let run = run.await.map_err(|(_, cause)| redact(&cause, candidate))?;
        observations(&run, plan.requests.len(), candidate)
    }

    fn mounts(&self, candidate: &Candidate, commands: &[Command]) -> Result<Mounts, Fault> {
        Mounts::new(candidate, commands, matches!(self, Self::Host(_))).map_err(|error| {
            (Reason::MountFailed, format!("can't write the files to a temporary folder: {error}"))
        })
    }

    async fn run(
        &self,
        command: &Command,
        mounts: &Mounts,
        candidate: &Candidate,
    ) -> Result<Run, Fault> {
        let Command { stage, argv, .. } = command;
        match (self, stage) {
            (Self::Host(program), Stage::Requests) => {
                host::send(program, argv, mounts, candidate).await
            }
            (Self::Host(program), _) => host::run(program, *stage, argv, mounts, candidate).await,
            (Self::Container(engine), Stage::Requests) => {
                container::send(engine, argv, mounts, candidate).await
            }
            (Self::Container(engine), _) => {
                container::run(engine, &[], argv, mounts, candidate).await
            }
        }
    }
}
