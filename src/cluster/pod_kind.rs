//! The kinds of pod that serve one config, such as the old and the new ones of a rollout.

use k8s_openapi::api::core::v1::{Container, Pod};
use k8s_openapi::jiff::{SignedDuration, Timestamp};

/// A pod that is not ready for this long stalls its rollout, whatever the cause.
const PATIENCE: SignedDuration = SignedDuration::from_mins(2);
/// The only reasons for which a container waits while all is well.
const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];

/// The pods whose containers have the same images and env.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PodKind {
    /// The name of one of them.
    pub example: String,
    /// Each with its name, image and env alone.
    pub containers: Vec<Container>,
    pub has_been_ready: bool,
    /// Whether one of them belongs to another workload, and so is replaced by no rollout of ours.
    pub is_foreign: bool,
    /// From when on one of them counts as stuck, unless it gets ready.
    pub(super) stuck_from: Option<Timestamp>,
}

impl PodKind {
    /// `None` for a pod that will never start again.
    pub fn of(pod: &Pod) -> Option<Self> {
        let status = pod.status.clone().unwrap_or_default();
        let has_ended = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
        let spec = pod
            .spec
            .as_ref()
            .filter(|_| !has_ended && pod.metadata.deletion_timestamp.is_none())?;
        let condition =
            |type_: &str| status.conditions.iter().flatten().find(|it| it.type_ == type_);
        let changed = |type_: &str| Some(condition(type_)?.last_transition_time.as_ref()?.0);
        let is_ready = condition("Ready").is_some_and(|ready| ready.status == "True");
        // `Ready` starts as false before the pod is initialized. A later change was to true and back.
        let was_ready =
            changed("Ready").zip(changed("Initialized")).is_some_and(|(ready, initialized)| {
                ready.duration_since(initialized) > SignedDuration::from_secs(1)
            });
        let containers =
            status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
        let mut waits =
            containers.filter_map(|it| it.state.as_ref()?.waiting.as_ref()?.reason.as_deref());
        let is_failing = waits.any(|reason| !STARTING.contains(&reason))
            || condition("PodScheduled").is_some_and(|scheduled| scheduled.status == "False")
            || status.container_statuses.iter().flatten().any(|it| it.restart_count > 0);
        let since = changed("Ready").or(pod.metadata.creation_timestamp.as_ref().map(|it| it.0));
        let essentials = |Container { name, image, env, env_from, .. }: Container| Container {
            name,
            image,
            env,
            env_from,
            ..Container::default()
        };
        Some(Self {
            example: pod.metadata.name.clone().unwrap_or_default(),
            containers: spec.containers.iter().cloned().map(essentials).collect(),
            has_been_ready: is_ready || was_ready,
            is_foreign: false,
            stuck_from: match (is_ready, is_failing) {
                (true, _) => None,
                (false, true) => Some(Timestamp::MIN),
                (false, false) => since.map(|since| since + PATIENCE),
            },
        })
    }

    /// Joins the pods of each kind.
    pub fn merge(pods: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut kinds: Vec<Self> = Vec::new();
        for pod in pods {
            match kinds.iter_mut().find(|kind| kind.containers == pod.containers) {
                Some(kind) => {
                    kind.has_been_ready |= pod.has_been_ready;
                    kind.is_foreign |= pod.is_foreign;
                    kind.stuck_from = kind.stuck_from.into_iter().chain(pod.stuck_from).min();
                }
                None => kinds.push(pod),
            }
        }
        kinds
    }

    pub fn is_stuck(&self, now: Timestamp) -> bool {
        self.stuck_from.is_some_and(|from| from <= now)
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.containers.iter().find(|container| container.name == name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_pod_tells_whether_it_has_been_ready_and_whether_it_is_stuck() {
        let time = |second| Timestamp::from_second(second).unwrap();
        for (ready, changed, waiting, now, expected) in [
            ("True", 9, None, 900, (true, false)),
            ("False", 0, Some("ContainerCreating"), 119, (false, false)),
            ("False", 0, None, 120, (false, true)),
            ("False", 0, Some("ImagePullBackOff"), 1, (false, true)),
            ("False", 60, Some("CrashLoopBackOff"), 61, (true, true)),
        ] {
            let conditions = [("Initialized", "True", 0), ("Ready", ready, changed)].map(|(type_, status, at)| {
                json!({"type": type_, "status": status, "lastTransitionTime": time(at).to_string()})
            });
            let container = json!({"state": {"waiting": {"reason": waiting}}});
            let status = json!({"conditions": conditions, "containerStatuses": [container]});
            let kind =
                PodKind::of(&from_value(json!({"spec": {}, "status": status})).unwrap()).unwrap();
            assert_eq!((kind.has_been_ready, kind.is_stuck(time(now))), expected, "{status}");
        }
    }
}
