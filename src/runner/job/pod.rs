//! How a check's containers ended, or why they never will.

use k8s_openapi::api::core::v1::{ContainerStatus, Event, Pod, PodStatus};

use super::manifest::containers;
use crate::api::Reason;
use crate::check::Stage;
use crate::runner::error::{Fault, KILLED};

/// A busy kubelet reports these for a Pod that then starts well.
const TRANSIENT_MOUNT_FAULTS: [&str; 3] = ["failed to sync", "not registered", "timed out waiting"];

#[derive(Debug, PartialEq)]
pub struct Exits {
    /// The exit code of each stage that ran, in order.
    pub codes: Vec<(Stage, i32)>,
    pub image_id: String,
}

/// Returns `None` while a stage is running or still to come.
pub fn exits(pod: &Pod, events: &[Event]) -> Result<Option<Exits>, Fault> {
    let none = PodStatus::default();
    let status = pod.status.as_ref().unwrap_or(&none);
    // A Pod that is being stopped can exit 0 whatever its config, so this comes first.
    disturbance(pod, status)?;
    let statuses =
        || status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let named = |name: &str| statuses().find(|container| container.name == name);

    if let Some(first) = named(Stage::ConfigCheck.name())
        && exit_code(first)?.is_some()
    {
        let mut codes = Vec::new();
        let is_planned = |stage: &Stage| {
            pod.spec.iter().flat_map(containers).any(|container| container.name == stage.name())
        };
        for stage in Stage::ALL.into_iter().filter(|it| it.name() == first.name || is_planned(it)) {
            let code = named(stage.name()).map(exit_code).transpose()?.flatten();
            let Some(code) = code else { return Ok(None) };
            codes.push((stage, code));
            if code != 0 {
                break;
            }
        }
        return Ok(Some(Exits { codes, image_id: first.image_id.clone() }));
    }
    for init in status.init_container_statuses.iter().flatten() {
        let ended = init.state.as_ref().and_then(|state| state.terminated.as_ref());
        if let Some(ended) = ended.filter(|_| status.phase.as_deref() == Some("Failed"))
            && ended.exit_code != 0
        {
            let message = format!("init container {} exited with {}", init.name, ended.exit_code);
            return Err((Reason::InitContainerFailed, message));
        }
        cannot_start(init)?;
    }
    if status.phase.as_deref() == Some("Failed") {
        return Err((Reason::Unschedulable, joined(&status.reason, &status.message)));
    }
    let started = statuses().any(|container| !container.image_id.is_empty());
    let lasting =
        |message: &&str| !TRANSIENT_MOUNT_FAULTS.iter().any(|fault| message.contains(fault));
    match messages(events, "FailedMount").find(lasting) {
        Some(message) if !started => Err((Reason::MountFailed, message.to_owned())),
        _ => Ok(None),
    }
}

/// The scheduler's words, while it finds no node for the Pod.
pub fn why_unscheduled(pod: &Pod) -> Option<Fault> {
    let mut conditions = pod.status.as_ref()?.conditions.iter().flatten();
    let found = conditions.find(|it| it.reason.as_deref() == Some("Unschedulable"))?;
    Some((Reason::Unschedulable, found.message.clone().unwrap_or_default()))
}

fn disturbance(pod: &Pod, status: &PodStatus) -> Result<(), Fault> {
    let mut conditions = status.conditions.iter().flatten();
    if let Some(it) = conditions.find(|it| it.type_ == "DisruptionTarget" && it.status == "True") {
        return Err((Reason::Evicted, joined(&it.reason, &it.message)));
    }
    let cause = joined(&status.reason, &status.message);
    match status.reason.as_deref() {
        Some("Evicted") => Err((Reason::Evicted, cause)),
        Some("DeadlineExceeded") => Err((Reason::CheckTimedOut, cause)),
        _ if pod.metadata.deletion_timestamp.is_some() => Err(pod_deleted()),
        _ => Ok(()),
    }
}

/// HAProxy's own exit code, once it has one.
fn exit_code(container: &ContainerStatus) -> Result<Option<i32>, Fault> {
    cannot_start(container)?;
    let Some(ended) = container.state.as_ref().and_then(|state| state.terminated.as_ref()) else {
        return Ok(None);
    };
    let cause = ended.message.clone().unwrap_or_default();
    let advice = "raise the memory limit in check.pod.resources";
    match ended.reason.as_deref().unwrap_or_default() {
        "OOMKilled" => Err((Reason::OutOfMemory, format!("HAProxy ran out of memory: {advice}"))),
        "ContainerStatusUnknown" => Err(pod_deleted()),
        "StartError" | "ContainerCannotRun" => Err(not_started(cause)),
        _ if ended.exit_code == KILLED => Err((
            Reason::OutOfMemory,
            format!("HAProxy was killed, most likely for memory: {advice}"),
        )),
        _ => Ok(Some(ended.exit_code)),
    }
}

fn cannot_start(container: &ContainerStatus) -> Result<(), Fault> {
    let Some(waiting) = container.state.as_ref().and_then(|state| state.waiting.as_ref()) else {
        return Ok(());
    };
    let cause = joined(&waiting.reason, &waiting.message);
    match waiting.reason.as_deref().unwrap_or_default() {
        "ErrImagePull"
        | "ImagePullBackOff"
        | "ErrImageNeverPull"
        | "ImageInspectError"
        | "RegistryUnavailable"
        | "SignatureValidationFailed" => {
            Err((Reason::ImagePullFailed, format!("cannot pull {}: {cause}", container.image)))
        }
        "InvalidImageName" => Err((Reason::InvalidImageName, cause)),
        "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
            Err(not_started(cause))
        }
        _ => Ok(()),
    }
}

fn not_started(cause: String) -> Fault {
    if cause.contains("executable file") && cause.contains("not found") {
        (
            Reason::HAProxyNotFound,
            "the image has no haproxy: executable file not found in $PATH".into(),
        )
    } else {
        (Reason::ContainerConfigError, cause)
    }
}

fn joined(reason: &Option<String>, message: &Option<String>) -> String {
    [reason, message].into_iter().flatten().cloned().collect::<Vec<_>>().join(": ")
}

pub fn pod_deleted() -> Fault {
    (Reason::PodDeleted, "the check's Pod was deleted before its result was read".to_owned())
}

pub fn messages<'a>(events: &'a [Event], reason: &'a str) -> impl Iterator<Item = &'a str> {
    let matching = events.iter().filter(move |event| event.reason.as_deref() == Some(reason));
    matching.filter_map(|event| event.message.as_deref())
}
