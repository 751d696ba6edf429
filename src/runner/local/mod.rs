//! Runs a check without a cluster: with this machine's `haproxy`, or through docker or podman.

mod container;
mod host;
mod mounts;
mod process;

use std::path::PathBuf;

use k8s_openapi::jiff::Timestamp;
pub use process::find_program;

use super::error::Fault;
use crate::api::Reason;
use crate::candidate::Candidate;
use crate::check::{Command, Outcome, commands, judge_runs, second_look};
use crate::diagnose::{excess_of_variables, redact, with_stubbed_names};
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
        let mounts = Mounts::new(candidate, &commands, matches!(self, Self::Host(_)));
        let mounts = mounts.map_err(|error| {
            (Reason::MountFailed, format!("can't write the files to a temporary folder: {error}"))
        })?;
        let mut runs = Vec::new();
        for Command { stage, argv, .. } in commands {
            let run = match self {
                Self::Host(program) => host::run(program, stage, &argv, &mounts, candidate).await?,
                Self::Container(engine) => {
                    container::run(engine, &argv, &mounts, candidate).await?
                }
            };
            if runs.push_mut((stage, run)).1.exit_code != 0 {
                break;
            }
        }
        Ok(judge_runs(candidate, &runs, crashed_before, Timestamp::now()))
    }
}
