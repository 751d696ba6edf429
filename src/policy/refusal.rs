//! The webhook's record of its last refusal, in two annotations of the gate.
//!
//! The text of a refusal names no digest, so this is how the gate learns which write was refused,
//! and whether the webhook would answer the same today.

use std::collections::BTreeMap;

use kube::ResourceExt;
use serde_json::{Value, json};

use crate::api::names::annotation;
use crate::api::{ConfigGate, Reason};
use crate::candidate::Digest;
use crate::check::Refusal;

const FORMAT: &str = "1:";

pub struct RefusalRecord<'a> {
    pub gate: &'a ConfigGate,
    pub digests: &'a [String],
    pub refusal: &'a Refusal,
}

impl RefusalRecord<'_> {
    pub fn annotations(&self) -> BTreeMap<&'static str, String> {
        let answer = json!({
            // An edit of `check` gives the same write other digests.
            "generation": self.gate.metadata.generation,
            "reason": self.refusal.reason,
            // The text itself could be too long for an annotation.
            "textDigest": Digest::of([&self.refusal.text]).as_str(),
        });
        BTreeMap::from([
            (annotation::REFUSED_DIGESTS, self.digests.join(",")),
            (annotation::REFUSAL, format!("{FORMAT}{answer}")),
        ])
    }

    /// Whether the gate has this very record.
    pub fn is_stored(&self) -> bool {
        let stored = self.gate.annotations();
        self.annotations().iter().all(|(key, value)| stored.get(*key) == Some(value))
    }
}

pub fn refused_for(gate: &ConfigGate, reason: Reason) -> bool {
    let record = gate.annotations().get(annotation::REFUSAL).and_then(|it| it.strip_prefix(FORMAT));
    let answer = record.and_then(|json| serde_json::from_str::<Value>(json).ok());
    answer.is_some_and(|answer| answer["reason"] == json!(reason))
}

/// The digests of the write that was last refused. The record stays after the refusal is over.
pub fn refused_digests(gate: &ConfigGate) -> Vec<String> {
    let list = gate.annotations().get(annotation::REFUSED_DIGESTS).into_iter();
    list.flat_map(|digests| digests.split_terminator(',')).map(str::to_owned).collect()
}
