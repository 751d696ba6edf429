//! `ConfigValidation`: one check in one Job.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::core::Duration;
use kube::{CustomResource, KubeSchema};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{Check, Condition, ConditionType, Finding, Kind, Reason, Source, is_default, names};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, CustomResource, KubeSchema)]
#[kube(
    group = "haproxy-preflight.dev",
    version = "v1alpha1",
    kind = "ConfigValidation",
    namespaced,
    status = "ConfigValidationStatus",
    shortname = "cv",
    shortname = "validation",
    category = "preflight",
    doc = "One run of `haproxy -c` in a Job. A gate makes one for each attempt. One made by hand asks \"would this pass?\", and never promotes.",
    printcolumn(name = "Verdict", type_ = "string", json_path = ".status.verdict"),
    printcolumn(
        name = "Reason",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].reason"
    ),
    printcolumn(name = "Image", type_ = "string", json_path = ".status.image"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(
        name = "Message",
        type_ = "string",
        json_path = ".status.conditions[?(@.type==\"Ready\")].message"
    ),
    printcolumn(name = "Digest", type_ = "string", json_path = ".status.digest", priority = "1")
)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("self == oldSelf")
    .message("spec is immutable: make a new ConfigValidation"))]
#[x_kube(validation = Rule::new(
    "[has(self.source), has(self.running), has(self.candidate)].exists_one(given, given)"
).message("give either source or candidate, or else running"))]
#[x_kube(validation = Rule::new(
    "!has(self.without) || (has(self.source) && has(self.source.instance))"
).message("without needs source.instance"))]
#[x_kube(validation = Rule::new("!(has(self.with) || has(self.withSecrets)) || has(self.source)")
    .message("with and withSecrets need source"))]
#[x_kube(validation = Rule::new(
    "has(self.candidate) || !has(self.check) || !has(self.check.args) || !('-dr' in self.check.args)"
).message("only -dW, -dD, -W and -L NAME are allowed: -dr is taken from a workload that has it"))]
pub struct ConfigValidationSpec {
    /// Where the config comes from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// What a runtime Secret holds now, as its pod would run it. Fields of `check` override those of the gate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub running: Option<Running>,
    /// Bytes that a gate has staged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Staged>,
    /// Whole Instance, Frontend, Backend, Listen, Resolver or ConfigMap objects, used instead of the stored ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(schema_with = "whole_objects")]
    pub with: Vec<serde_json::Value>,
    /// Secrets whose data is read from another Secret, since no value may stand in a spec.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 512))]
    pub with_secrets: Vec<StandInSecret>,
    /// Stored Frontends, Backends, Listens or Resolvers to leave out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<Omitted>,
    /// The Secret whose place the files would take. If it is a gate's, they are compared with what it holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253))]
    pub runtime_secret: Option<String>,
    /// How the config is checked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub check: Check,
    /// Delete this validation so long after its verdict. No default, since GitOps would create it again and again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 2_147_483_647))]
    pub ttl_seconds_after_finished: Option<u32>,
}

fn whole_objects(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "array",
        "items": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
    })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Staged {
    /// The digest that the staged bytes and `check` must have.
    pub digest: String,
    /// The temporary Secret, which this validation owns.
    pub secret_name: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Running {
    /// Whose runtime Secret it is. An Instance needs no gate.
    #[schemars(extend("enum" = ["ConfigGate", "Instance"]))]
    pub kind: Kind,
    /// The object's name, in this namespace.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// Check with the image and env of this pod, and not with those of its workload.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StandInSecret {
    /// The Secret that the config refers to. It need not exist.
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    /// The Secret of this namespace that has the data.
    #[schemars(length(min = 1, max = 253))]
    pub from: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Omitted {
    /// The object's kind.
    #[schemars(extend("enum" = ["Frontend", "Backend", "Listen", "Resolver"]))]
    pub kind: Kind,
    /// The object's name.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Verdict {
    Valid,
    Invalid,
    Unchecked,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ConfigValidationStatus {
    /// The generation of the spec that this status speaks of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Valid or Invalid speaks of the config. Unchecked says that the check could not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The digest of all that was checked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Names the Job and the temporary Secret, and appears in logs and Events.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check_id: Option<String>,
    /// The image, as it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The image that ran.
    #[serde(default, rename = "imageID", skip_serializing_if = "Option::is_none")]
    pub image_id: Option<String>,
    /// The Job that was started. A second one shows whether a crash repeats, or what an unresolved name hides.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_name: Option<String>,
    /// When that Job was started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_time: Option<MicroTime>,
    /// HAProxy's exit code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// The time from the Job's start to the verdict.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration: Option<Duration>,
    /// What was found, errors first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// `1:`, then a short hash of each warning, by which `check.refuseNewWarnings` tells a new one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning_ids: Option<String>,
    /// Complete is true on any verdict, Ready on Valid and Stalled on the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
}

impl ConfigValidation {
    pub fn verdict(&self) -> Option<Verdict> {
        self.status.as_ref()?.verdict
    }

    pub fn findings(&self) -> &[Finding] {
        self.status.as_ref().map_or(&[], |status| &status.findings)
    }

    pub fn condition(&self, type_: ConditionType) -> Option<&Condition> {
        Condition::find(&self.status.as_ref()?.conditions, type_)
    }

    /// The condition that says what an unfinished check waits for, if it does wait.
    pub(crate) fn obstacle(&self) -> Option<&Condition> {
        let waits = [Reason::Queued, Reason::Unschedulable, Reason::QuotaExceeded];
        self.condition(ConditionType::Reconciling).filter(|it| waits.contains(&it.reason))
    }

    /// The digest that a gate asked about.
    pub fn staged_digest(&self) -> Option<&str> {
        self.spec.candidate.as_ref().map(|staged| staged.digest.as_str())
    }

    /// Finer than `creationTimestamp`. Only a gate's validations have it.
    pub fn created_at(&self) -> Option<Timestamp> {
        self.metadata.annotations.as_ref()?.get(names::annotation::CREATED_AT)?.parse().ok()
    }

    /// The id is stored before the check creates anything. A gate's validation has it in the
    /// temporary Secret's name. A validation made by hand uses its own UID.
    pub fn check_id(&self) -> &str {
        let staged = self.spec.candidate.as_ref();
        let in_name = staged.and_then(|staged| names::check_id(&staged.secret_name));
        in_name.or(self.metadata.uid.as_deref()).unwrap_or_default()
    }
}

impl Verdict {
    /// Invalid is worse than Unchecked, because it is a known fault.
    pub fn worst(verdicts: impl IntoIterator<Item = Self>) -> Self {
        let weight = |verdict: &Self| match verdict {
            Self::Valid => 0,
            Self::Unchecked => 1,
            Self::Invalid => 2,
        };
        verdicts.into_iter().max_by_key(weight).unwrap_or(Self::Valid)
    }
}

display_variant_name!(Verdict);
