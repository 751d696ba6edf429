//! What a Job, its Pod and their Events say of a check.

mod pod;
mod refusal;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Pod};

pub use refusal::refusal_reason;

use crate::api::Reason;
use refusal::reason_in;

/// The Job controller did not reach the API server, and tries again.
const NO_ANSWER: &str = "Error creating: Post \"";

#[derive(Debug, PartialEq)]
pub enum Progress {
    Running,
    /// HAProxy has had its say, which is in the log.
    Exited(Exits),
    Failed(Reason, String),
}

#[derive(Debug, PartialEq)]
pub struct Exits {
    pub check: i32,
    pub trial: Option<i32>,
    pub image_id: String,
}

type Fault = (Reason, String);

/// `events` are those of the Job and the Pod: two kinds of fault show nowhere else.
pub fn progress(job: &Job, pod: Option<&Pod>, events: &[Event]) -> Progress {
    let undisturbed = pod.is_some_and(|pod| pod.metadata.deletion_timestamp.is_none());
    let result = match pod {
        _ if !undisturbed && is_past_deadline(job) => Err(timed_out(job)),
        Some(pod) => pod::exits(pod, events),
        None => without_pod(job, events),
    };
    match result {
        Ok(Some(exits)) => Progress::Exited(exits),
        Ok(None) => Progress::Running,
        Err((reason, message)) => Progress::Failed(reason, message),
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

fn pod_deleted() -> Fault {
    (Reason::PodDeleted, "the check's Pod was deleted before its result was read".to_owned())
}

fn messages<'a>(events: &'a [Event], reason: &'a str) -> impl Iterator<Item = &'a str> {
    let matching = events.iter().filter(move |event| event.reason.as_deref() == Some(reason));
    matching.filter_map(|event| event.message.as_deref())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::check::TRIAL_CONTAINER;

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
        if let Progress::Failed(reason, _) = progress { Some(reason) } else { None }
    }

    #[test]
    fn exit_zero_counts_only_from_a_pod_that_nobody_deletes() {
        let mut pod = pod(json!({"terminated": {"exitCode": 0}}));
        let exits = Exits { check: 0, trial: None, image_id: String::new() };
        assert_eq!(seen(pod.clone(), None), Progress::Exited(exits));
        pod["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z".into();
        assert_eq!(reason(seen(pod, None)), Some(Reason::PodDeleted));
    }

    #[test]
    fn a_pass_waits_for_its_trial_start() {
        let mut pod = pod(json!({"terminated": {"exitCode": 0}}));
        pod["spec"] = json!({"containers": [{"name": TRIAL_CONTAINER}]});
        assert_eq!(seen(pod, None), Progress::Running);
    }

    #[test]
    fn a_busy_kubelet_is_no_fault() {
        let creating = pod(json!({"waiting": {"reason": "ContainerCreating"}}));
        let mount = |message| seen(creating.clone(), Some(("FailedMount", message)));
        assert_eq!(mount("failed to sync secret cache: timed out waiting"), Progress::Running);
        assert_eq!(reason(mount("secret \"tls\" not found")), Some(Reason::MountFailed));
    }

    #[test]
    fn a_refused_pod_shows_only_in_an_event() {
        let refused = |message| reason(seen(Value::Null, Some(("FailedCreate", message))));
        assert_eq!(refused("is forbidden: exceeded quota: pods"), Some(Reason::QuotaExceeded));
        assert_eq!(refused("violates PodSecurity"), Some(Reason::AdmissionRefused));
        assert_eq!(refused("Error creating: Post \"https://api\": connection refused"), None);
        assert_eq!(seen(Value::Null, None), Progress::Running);
    }
}
