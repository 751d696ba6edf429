//! The pods that run another image or env than the one that their workload asks for.

use k8s_openapi::jiff::Timestamp;
use serde_json::Value;

use crate::candidate::{Candidate, Setting};
use crate::cluster::PodKind;

#[derive(Clone, Default)]
pub(crate) struct Rollout {
    /// The same files, for each older kind of pod that has been ready.
    pub older: Vec<Candidate>,
    /// Whether those pods are not about to be replaced.
    pub is_stalled: bool,
    /// Whether the pods of the workload's own template are stuck, and have never been ready.
    pub template_never_ran: bool,
}

impl Rollout {
    /// `kinds` has the setting in which each kind of pod would start the files of `of_template`.
    pub fn of(of_template: &Candidate, kinds: Vec<(&PodKind, Setting)>, now: Timestamp) -> Self {
        let mut rollout = Self::default();
        for (kind, setting) in kinds {
            let candidate = Candidate::new(of_template.bundle().clone(), setting);
            if candidate.digest() == of_template.digest() {
                rollout.is_stalled |= kind.is_stuck(now);
                rollout.template_never_ran = kind.is_stuck(now) && !kind.has_been_ready;
            } else if !kind.has_been_ready {
                rollout.is_stalled |= kind.is_stuck(now);
            } else {
                rollout.is_stalled |= kind.is_foreign;
                let is_new = rollout.older.iter().all(|known| known.digest() != candidate.digest());
                rollout.older.extend(is_new.then_some(candidate));
            }
        }
        rollout.is_stalled &= !rollout.older.is_empty();
        rollout
    }

    /// Orders the candidates as `check::answer` takes them: one for each kind of pod that may
    /// restart, and then the newest. `candidates` has the one for the workload's template, and then
    /// the one for the template that is about to replace it, if any.
    pub fn line_up(&self, candidates: &[Candidate]) -> Vec<Candidate> {
        if self.older.is_empty() {
            return candidates.to_vec();
        }
        let template = candidates.first().filter(|_| !self.template_never_ran);
        self.older.iter().chain(template).chain(candidates.last()).cloned().collect()
    }
}

/// What a workload's own spec and status say of its pods.
#[derive(Clone, Debug, Default)]
pub(crate) struct WorkloadState {
    pub desired: usize,
    pub available: usize,
    /// Whether its controller has seen its latest spec.
    pub is_observed: bool,
    /// Why the workload does not replace its pods by itself, if it doesn't.
    pub halt: Option<&'static str>,
    /// Whether it has tried to replace its pods, and failed.
    pub is_failing: bool,
}

impl WorkloadState {
    pub fn of(workload: &Value) -> Self {
        let (spec, status) = (&workload["spec"], &workload["status"]);
        let strategy = &spec["updateStrategy"];
        let count = |one: &Value, other: &Value| one.as_u64().or(other.as_u64()).unwrap_or(0) as _;
        let halts = [
            (spec["paused"] == true, "is paused"),
            (strategy["type"] == "OnDelete", "has the update strategy OnDelete"),
            (strategy["rollingUpdate"]["partition"].as_i64() > Some(0), "has a partition"),
        ];
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        Self {
            desired: count(&spec["replicas"], &status["desiredNumberScheduled"]),
            available: count(&status["availableReplicas"], &status["numberAvailable"]),
            is_observed: status["observedGeneration"] == workload["metadata"]["generation"],
            halt: halts.into_iter().find_map(|(applies, halt)| applies.then_some(halt)),
            is_failing: conditions.any(|it| {
                (it["type"] == "Progressing" && it["status"] == "False")
                    || (it["type"] == "ReplicaFailure" && it["status"] == "True")
            }),
        }
    }
}
