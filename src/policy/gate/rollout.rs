//! `rollout`: restarts the workload after a promotion, and tells whether its pods then serve.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::{Resource, ResourceExt};

use super::summary::ExtraCondition;
use crate::api::names::annotation;
use crate::api::{
    ConditionType, ConfigGate, FailedRollout, Reason, RolloutStatus, WorkloadKind, whole_seconds,
};
use crate::candidate::Digest;
use crate::cluster::ServingPod;
use crate::revision::Shelf;
use crate::source::WorkloadState;

/// A pod with no readiness probe is ready for a moment even if HAProxy exits at once.
const SETTLE: SignedDuration = SignedDuration::from_secs(3);

pub struct Pods {
    pub workload: WorkloadState,
    /// The workload's pods that are not being deleted.
    pub pods: Vec<Arc<ServingPod>>,
}

/// What is in the runtime Secret.
pub struct Applied<'a> {
    pub digest: &'a str,
    pub files_digest: &'a str,
    /// When the Secret was created.
    pub created: Option<Timestamp>,
    /// Whether the gate has just chosen other inputs than those that failed.
    pub has_moved_on: bool,
}

pub struct RolloutPlan {
    pub status: RolloutStatus,
    pub serving: ExtraCondition,
    /// A new value for the annotation of the pod template.
    pub restart: Option<String>,
    pub delete_pods: Vec<ObjectMeta>,
    pub revisit: Option<Timestamp>,
}

/// A failure stands until other inputs are promoted, or a new check is requested.
pub fn standing_failure(gate: &ConfigGate) -> Option<&FailedRollout> {
    let failed = gate.status.as_ref()?.rollout.as_ref()?.failed.as_ref()?;
    let requested_at = gate.annotations().get(annotation::REQUESTED_AT);
    (gate.spec.rollout.is_some() && failed.requested_at.as_ref() == requested_at).then_some(failed)
}

pub fn follow(
    gate: &ConfigGate,
    applied: &Applied<'_>,
    Pods { workload, pods }: &Pods,
    shelf: &Shelf,
    now: Timestamp,
) -> Option<RolloutPlan> {
    let (policy, named) = (gate.spec.rollout.as_ref()?, gate.spec.check.workload.as_ref()?);
    let revision = shelf.newest_with(applied.files_digest);
    let mut status = carry_on(gate, applied, revision.map_or(now, |it| it.record.entry.time.0));
    let stamp = format!("{}@{}", Digest::short(applied.files_digest), status.since.0);
    let since = status.since.0;
    // A pod that has waited for the Secret to exist can't have read other files.
    let only_these = applied.created.filter(|created| *created >= since);
    let is_current = |pod: &&Arc<ServingPod>| {
        pod.rollout.as_ref() == Some(&stamp)
            || pod.is_younger_than(since)
            || only_these.is_some_and(|created| !pod.has_run_since_before(created))
    };
    let (current, outdated): (Vec<_>, Vec<_>) = pods.iter().partition(is_current);
    let ready: Vec<_> = current.iter().filter_map(|pod| pod.ready_since).collect();
    let is_complete = workload.is_observed
        && ready.len() == pods.len()
        && ready.len().min(workload.available) >= workload.desired.max(1);
    let settled_at = ready.iter().max().map(|since| *since + SETTLE).filter(|_| is_complete);
    let is_serving = settled_at.is_some_and(|time| status.served || time <= now);

    // Restart only once for each promotion, so that we don't fight a tool that removes the
    // annotation.
    let restart = (!status.restarted && !outdated.is_empty()).then(|| stamp.clone());
    let halt = workload.halt.or((workload.desired == 0).then_some("has no replicas"));
    // A StatefulSet replaces no pod while an earlier one is stuck.
    let frees_stuck_pods = named.kind == WorkloadKind::StatefulSet
        && status.restarted
        && workload.is_observed
        && halt.is_none();
    let stuck = outdated.iter().filter(|pod| frees_stuck_pods && pod.ready_since.is_none());
    status.restarted |= restart.is_some();
    status.served |= is_serving;
    if is_serving {
        status.last_served = revision.map(|it| it.number()).or(status.last_served);
        status.failed.take_if(|failed| failed.digest == applied.digest);
    }
    let timeout = now.saturating_add(std::time::Duration::from(policy.timeout));
    let deadline =
        status.deadline.take().unwrap_or(whole_seconds(timeout.unwrap_or(Timestamp::MAX)));
    status.deadline = (halt.is_none() && !status.served).then_some(deadline);
    let is_late = !is_complete && status.deadline.as_ref().is_some_and(|it| it.0 <= now);

    let name = format!("{} {}", named.kind, named.name);
    let count = format!("{} of {} pods of {name} are ready", ready.len(), workload.desired);
    let (reason, message) = match halt {
        _ if is_serving => (
            Reason::RolledOut,
            format!("all pods of {name} were started on the applied revision, and are ready"),
        ),
        Some(halt) if !is_complete => (
            Reason::CannotRoll,
            format!("{name} {halt}, so it starts no pod on the applied revision by itself"),
        ),
        _ if is_late => (
            Reason::RolloutFailed,
            format!("after {}, {count} on the promoted config", policy.timeout),
        ),
        _ => (Reason::RollingOut, format!("{count} on the applied revision")),
    };
    let mut revisit = settled_at.or(status.deadline.as_ref().map(|it| it.0)).filter(|it| *it > now);
    if is_late && status.failed.is_none() && gate.pin().is_none() {
        let served = status.last_served.and_then(|number| shelf.get(number));
        let other = served.filter(|it| it.record.files_digest != applied.files_digest);
        status.failed = Some(FailedRollout {
            digest: applied.digest.to_owned(),
            message: message.clone(),
            restores: other.filter(|_| policy.roll_back).map(|it| it.number()),
            requested_at: gate.annotations().get(annotation::REQUESTED_AT).cloned(),
        });
        revisit = Some(now);
    }
    Some(RolloutPlan {
        serving: ExtraCondition::new(ConditionType::Serving, is_serving, reason, message),
        delete_pods: stuck.map(|pod| pod.meta().clone()).collect(),
        status,
        restart,
        revisit,
    })
}

/// The last status if it is about the same files, and else the start of a rollout.
fn carry_on(gate: &ConfigGate, applied: &Applied<'_>, promoted: Timestamp) -> RolloutStatus {
    let before = gate.status.as_ref().and_then(|status| status.rollout.clone());
    let failed = standing_failure(gate).filter(|_| !applied.has_moved_on).cloned();
    match before {
        Some(before) if before.files_digest == applied.files_digest => {
            let is_retried = before.failed.is_some() && failed.is_none();
            RolloutStatus { deadline: before.deadline.filter(|_| !is_retried), failed, ..before }
        }
        before => RolloutStatus {
            files_digest: applied.files_digest.to_owned(),
            since: whole_seconds(promoted),
            restarted: false,
            served: false,
            deadline: None,
            last_served: before.and_then(|it| it.last_served),
            failed,
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::policy::samples::{at, gate};
    use crate::revision::Listed;

    fn pod(created: i64, is_ready: bool) -> Arc<ServingPod> {
        let status = if is_ready { "True" } else { "False" };
        let ready = json!({"type": "Ready", "status": status, "lastTransitionTime": at(created)});
        let metadata = json!({"name": "pod", "creationTimestamp": at(created)});
        Arc::new(
            from_value(json!({"metadata": metadata, "status": {"conditions": [ready]}})).unwrap(),
        )
    }

    /// Revision 1 has served, and revision 2 is promoted at second 100. Each step has a time and a pod.
    fn plans(kind: &str, spec: Value, steps: &[(i64, Arc<ServingPod>)]) -> Vec<RolloutPlan> {
        let check = json!({"workload": {"kind": kind, "name": "edge"}});
        let mut gate =
            gate("edge", json!({"check": check, "rollout": {"timeout": "60s", "rollBack": true}}));
        let before = json!({"filesDigest": "1", "since": at(0), "served": true, "lastServed": 1});
        gate.status = Some(from_value(json!({"rollout": before})).unwrap());
        let mut shelf = Shelf::default();
        for number in [1, 2] {
            let record = json!({"number": number, "digest": "", "time": at(100), "parts": 0,
                "filesDigest": number.to_string(), "payloadDigest": ""});
            shelf.put(Listed { record: from_value(record).unwrap(), secrets: Vec::new() });
        }
        let workload =
            WorkloadState::of(&json!({"spec": spec, "status": {"availableReplicas": 1}}));
        let applied =
            Applied { digest: "2", files_digest: "2", created: None, has_moved_on: false };
        let step = |(now, pod): &(i64, Arc<ServingPod>)| {
            let pods = Pods { workload: workload.clone(), pods: vec![pod.clone()] };
            let plan = follow(&gate, &applied, &pods, &shelf, at(*now)).unwrap();
            gate.status.as_mut().unwrap().rollout = Some(plan.status.clone());
            plan
        };
        steps.iter().map(step).collect()
    }

    #[test]
    fn how_a_rollout_ends() {
        use Reason::{CannotRoll, RolledOut, RollingOut, RolloutFailed};
        let rolling = || json!({"replicas": 1});
        let on_delete = json!({"replicas": 1, "updateStrategy": {"type": "OnDelete"}});
        // Each case gives the reason of `Serving`, and the revision to restore.
        for (case, spec, then, expected) in [
            ("a new pod", rolling(), vec![(110, pod(101, true))], (RolledOut, None)),
            (
                "one that has just started",
                rolling(),
                vec![(102, pod(101, true))],
                (RollingOut, None),
            ),
            (
                "one that is never ready",
                rolling(),
                vec![(160, pod(101, false))],
                (RolloutFailed, Some(1)),
            ),
            ("only the old pod", rolling(), vec![(160, pod(0, true))], (RolloutFailed, Some(1))),
            (
                "a later outage",
                rolling(),
                vec![(110, pod(101, true)), (900, pod(101, false))],
                (RollingOut, None),
            ),
            ("OnDelete", on_delete, vec![(900, pod(0, true))], (CannotRoll, None)),
            (
                "a pause",
                json!({"replicas": 1, "paused": true}),
                vec![(900, pod(0, true))],
                (CannotRoll, None),
            ),
        ] {
            let plans = plans("Deployment", spec, &[vec![(100, pod(0, true))], then].concat());
            let last = plans.last().unwrap();
            let restores = last.status.failed.as_ref().and_then(|it| it.restores);
            assert_eq!((last.serving.reason, restores), expected, "{case}");
            assert_eq!(plans.iter().filter(|it| it.restart.is_some()).count(), 1, "{case}");
        }
    }

    #[test]
    fn only_a_stateful_sets_outdated_and_unready_pod_is_deleted() {
        for (kind, pod, deleted) in [
            ("StatefulSet", pod(0, false), 1),
            ("StatefulSet", pod(0, true), 0),
            ("StatefulSet", pod(101, false), 0),
            ("Deployment", pod(0, false), 0),
        ] {
            let plans = plans(kind, json!({"replicas": 1}), &[(102, pod.clone()), (103, pod)]);
            assert_eq!([plans[0].delete_pods.len(), plans[1].delete_pods.len()], [0, deleted]);
        }
    }
}
