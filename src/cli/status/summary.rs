//! The state of one gate, which `-o json` prints as it is.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::{Deserialize, Serialize};

use crate::api::{
    Condition, ConditionType, ConfigGateStatus, Finding, HeldObject, HistoryEntry, Pin, Reason,
    RevisionEntry, Verdict,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum State {
    /// The latest inputs are in the Secret. Only `Serving` tells that the pods have them.
    Live,
    /// The gate is stalled until an input changes.
    Refused,
    Waiting,
    Suspended,
    Pinned,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct GateSummary {
    pub namespace: String,
    pub name: String,
    pub mode: String,
    pub state: State,
    pub reason: Option<Reason>,
    pub message: String,
    #[serde(rename = "heldSince")]
    pub not_ready_since: Option<Time>,
    pub secret: Option<String>,
    #[serde(skip)]
    pub is_secret_gone: bool,
    pub applied_digest: Option<String>,
    pub applied_image: Option<String>,
    pub attempted_digest: Option<String>,
    pub findings: Vec<Finding>,
    pub conditions: Vec<Condition>,
    /// From the running config to a fresh render. Empty if they are equal.
    pub diff: Option<String>,
    pub diff_unavailable: Option<String>,
    pub history: Vec<HistoryEntry>,
    pub revisions: Vec<RevisionEntry>,
    pub held: Vec<HeldObject>,
    pub pin: Option<Pin>,
    /// The pods that started before the last promotion. Unknown under `rollout`, or without the right to list pods.
    pub older_pods: Option<Vec<String>>,
}

impl State {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Live => Verdict::Valid,
            Self::Refused => Verdict::Invalid,
            Self::Waiting | Self::Suspended | Self::Pinned => Verdict::Unchecked,
        }
    }
}

impl GateSummary {
    /// Needs only the status, so a gate whose spec can't be decoded shows too.
    pub fn of(gate: &DynamicObject) -> Self {
        let status = ConfigGateStatus::deserialize(&gate.data["status"]).unwrap_or_default();
        let find = |type_| Condition::find(&status.conditions, type_);
        let is_seen = status.observed_generation == gate.metadata.generation;
        let ready = find(ConditionType::Ready).filter(|_| is_seen);
        let state = match ready {
            None => State::Waiting,
            Some(ready) if ready.is_true() => State::Live,
            Some(ready) if ready.reason == Reason::Suspended => State::Suspended,
            Some(ready) if ready.reason == Reason::Pinned => State::Pinned,
            Some(_) if find(ConditionType::Stalled).is_some_and(Condition::is_true) => {
                State::Refused
            }
            Some(_) => State::Waiting,
        };
        let unseen = "the controller has not seen the gate's latest spec; is it running?";
        let not_ready = find(ConditionType::Ready).filter(|ready| !ready.is_true());
        Self {
            namespace: gate.namespace().unwrap_or_default(),
            name: gate.name_any(),
            mode: gate.data["spec"]["mode"].as_str().unwrap_or_default().to_owned(),
            state,
            reason: ready.map(|ready| ready.reason),
            message: ready.map_or(unseen, |ready| &ready.message).to_owned(),
            not_ready_since: not_ready.map(|ready| ready.last_transition_time.clone()),
            secret: None,
            is_secret_gone: false,
            applied_digest: status.applied_digest,
            applied_image: None,
            attempted_digest: status.attempted_digest,
            findings: status.findings,
            conditions: status.conditions,
            diff: None,
            diff_unavailable: None,
            history: status.history,
            revisions: status.revisions,
            held: status.held,
            pin: status.pin,
            older_pods: None,
        }
    }

    pub fn serving(&self) -> Option<&Condition> {
        Condition::find(&self.conditions, ConditionType::Serving)
    }

    /// The word for the state. It is `Live` only if the pods are known to serve the config.
    pub fn title(&self) -> String {
        match self.state {
            State::Live if !self.serving().is_some_and(Condition::is_true) => "Ready".to_owned(),
            State::Pinned => "PINNED".to_owned(),
            State::Refused
                if let Some(reason @ (Reason::PartlyPromoted | Reason::RolloutFailed)) =
                    self.reason =>
            {
                reason.to_string()
            }
            state => format!("{state:?}"),
        }
    }

    /// The conditions beside `Ready` that mean trouble.
    pub fn problems(&self) -> impl Iterator<Item = &Condition> {
        self.conditions.iter().filter(|condition| {
            let is_bad = match condition.type_ {
                ConditionType::Degraded | ConditionType::CertificateExpiring => condition.is_true(),
                ConditionType::Enforced
                | ConditionType::RenderMatches
                | ConditionType::RevisionStored
                | ConditionType::DependenciesReady => !condition.is_true(),
                _ => false,
            };
            is_bad && Some(condition.reason) != self.reason
        })
    }
}
