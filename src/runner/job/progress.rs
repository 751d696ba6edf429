//! Reads the progress of a check from its Job, its Pod and their Events.

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Pod};

use super::pod::{self, Exits, messages, pod_deleted};
use crate::api::Reason;
use crate::check::reason_in;
use crate::runner::error::Fault;

/// The Job controller did not reach the API server, and tries again.
const NO_ANSWER: &str = "Error creating: Post \"";

/// Returns `None` while the check runs. A refused Pod and a failed mount show only in `events`.
pub fn progress(job: &Job, pod: Option<&Pod>, events: &[Event]) -> Result<Option<Exits>, Fault> {
    let undisturbed = pod.is_some_and(|pod| pod.metadata.deletion_timestamp.is_none());
    match pod {
        _ if !undisturbed && is_past_deadline(job) => Err(timed_out(job)),
        Some(pod) => pod::exits(pod, events),
        None => without_pod(job, events),
    }
}

pub fn timed_out(job: &Job) -> Fault {
    let seconds = job.spec.as_ref().and_then(|spec| spec.active_deadline_seconds).unwrap_or(0);
    (Reason::CheckTimedOut, format!("the check did not end within its timeout of {seconds}s"))
}

pub fn had_a_pod(job: &Job) -> bool {
    job.status.as_ref().is_some_and(|status| {
        let uncounted = status.uncounted_terminated_pods.as_ref().and_then(|u| u.failed.as_ref());
        status.failed > Some(0) || status.succeeded > Some(0) || uncounted.is_some()
    })
}

fn is_past_deadline(job: &Job) -> bool {
    let mut conditions = job.status.iter().flat_map(|status| &status.conditions).flatten();
    conditions.any(|condition| condition.reason.as_deref() == Some("DeadlineExceeded"))
}

fn without_pod(job: &Job, events: &[Event]) -> Result<Option<Exits>, Fault> {
    if had_a_pod(job) {
        return Err(pod_deleted());
    }
    match messages(events, "FailedCreate").find(|message| !message.starts_with(NO_ANSWER)) {
        Some(message) => Err((reason_in(message), message.to_owned())),
        None => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::check::Stage;

    type Progress = Result<Option<Exits>, Fault>;

    fn pod(state: Value) -> Value {
        let status = json!({"name": "check", "state": state, "imageID": ""});
        json!({"metadata": {}, "status": {"containerStatuses": [status]}})
    }

    fn seen(pod: Value, event: Option<(&str, &str)>) -> Progress {
        let event = event.map(|(reason, message)| json!({"reason": reason, "message": message}));
        let events: Vec<Event> =
            event.into_iter().map(|event| from_value(event).unwrap()).collect();
        progress(&Job::default(), from_value::<Option<Pod>>(pod).unwrap().as_ref(), &events)
    }

    fn reason(progress: Progress) -> Option<Reason> {
        progress.err().map(|(reason, _)| reason)
    }

    #[test]
    fn exit_zero_counts_only_from_a_pod_that_nobody_deletes() {
        let mut pod = pod(json!({"terminated": {"exitCode": 0}}));
        let exits = Exits { codes: vec![(Stage::ConfigCheck, 0)], image_id: String::new() };
        assert_eq!(seen(pod.clone(), None), Ok(Some(exits)));
        pod["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        assert_eq!(reason(seen(pod, None)), Some(Reason::PodDeleted));
    }

    #[test]
    fn a_pass_waits_for_its_trial_start() {
        let mut pod = pod(json!({"terminated": {"exitCode": 0}}));
        pod["spec"] = json!({"containers": [{"name": "trial-start"}]});
        assert_eq!(seen(pod, None), Ok(None));
    }

    #[test]
    fn a_busy_kubelet_is_no_fault() {
        let creating = pod(json!({"waiting": {"reason": "ContainerCreating"}}));
        let mount = |message| seen(creating.clone(), Some(("FailedMount", message)));
        assert_eq!(mount("failed to sync secret cache: timed out waiting"), Ok(None));
        assert_eq!(reason(mount("secret \"tls\" not found")), Some(Reason::MountFailed));
    }

    #[test]
    fn a_refused_pod_shows_only_in_an_event() {
        let refused = |message| reason(seen(Value::Null, Some(("FailedCreate", message))));
        assert_eq!(refused("is forbidden: exceeded quota: pods"), Some(Reason::QuotaExceeded));
        assert_eq!(refused("violates PodSecurity"), Some(Reason::AdmissionRefused));
        assert_eq!(refused("Error creating: Post \"https://api\": connection refused"), None);
        assert_eq!(seen(Value::Null, None), Ok(None));
    }
}
