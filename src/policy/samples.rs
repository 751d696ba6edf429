//! Values for the tests of the policy.

use k8s_openapi::jiff::Timestamp;
use kube::api::DynamicObject;
use serde_json::{Value, from_value, json};

use crate::api::{ConfigGate, Culprit, Finding, Kind, Reason, Verdict};
use crate::candidate::{Bundle, Candidate, Setting};
use crate::check::{Attempt, End, Outcome, Staging};
use crate::source::OperatorResource;

pub const IMAGE: &str = "haproxy:3.0";

pub const OLD_IMAGE: &str = "haproxy:2.6";

pub fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// A `Direct` gate for the Instance `edge`, unless `spec` says otherwise.
pub fn gate(name: &str, mut spec: Value) -> ConfigGate {
    spec["source"] = json!({"instance": {"name": "edge"}});
    spec.as_object_mut().unwrap().entry("mode").or_insert(json!("Direct"));
    let metadata = json!({"name": name, "uid": name, "generation": 1});
    from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
}

pub fn resource(kind: Kind, name: &str, status: Value) -> OperatorResource {
    let object = json!({"metadata": {"name": name, "generation": 1}, "status": status});
    OperatorResource::new(kind, from_value::<DynamicObject>(object).unwrap())
}

/// The status in which the operator leaves an Instance whose write we have refused.
pub fn refused_status() -> Value {
    let error = "admission webhook \"secrets.haproxy-preflight.dev\" denied the request: no";
    json!({"phase": "Error", "error": error})
}

pub fn candidate(input: u8) -> Candidate {
    let mut bundle = Bundle::default();
    bundle.insert("haproxy.cfg", vec![input].into(), []).unwrap();
    Candidate::new(bundle, Setting::new(IMAGE))
}

pub fn attempt(candidate: &Candidate, number: u32, created: Timestamp) -> Attempt {
    let name = format!("{}-{number}", candidate.digest());
    Attempt {
        uid: name.clone(),
        check_id: name.clone(),
        name,
        digest: candidate.digest().to_string(),
        change: None,
        number,
        created,
        check: Staging::of(candidate).check,
        requested_at: None,
        serving: Default::default(),
        end: None,
    }
}

/// A refusal blames the Backend `site`.
pub fn end(verdict: Verdict, at: Timestamp) -> Option<End> {
    let blame = Finding::error("bad line").blaming(Culprit::new(Kind::Backend, "site"));
    let (reason, findings) = match verdict {
        Verdict::Valid => (Reason::Valid, vec![]),
        Verdict::Invalid => (Reason::InvalidConfig, vec![blame]),
        Verdict::Unchecked => (Reason::ImagePullFailed, vec![]),
    };
    let outcome = Outcome { verdict, findings, ..Outcome::unchecked(reason, "") };
    Some(End { outcome, image_id: Some("0".into()), at })
}
