//! What the tests ask of a validation made by hand.

use serde_json::{Value, json};

use crate::kind::VALIDATION;
use crate::{Namespace, Object};

impl Namespace {
    /// Makes a ConfigValidation with this spec, and waits for its verdict.
    pub async fn validate(&self, name: &str, spec: Value) -> Object {
        self.apply(validation(name, spec)).await;
        let is_complete = |it: &Object| it.is_true("Complete");
        self.wait(VALIDATION, name, "be complete", is_complete).await
    }
}

pub fn validation(name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": VALIDATION.api_version, "kind": VALIDATION.name,
        "metadata": {"name": name}, "spec": spec,
    })
}

impl Object {
    /// A validation's verdict and reason.
    pub fn outcome(&self) -> (&str, &str) {
        let conditions = self["status"]["conditions"].as_array().into_iter().flatten();
        let mut complete = conditions.filter(|condition| condition["type"] == "Complete");
        let reason = complete.next().and_then(|condition| condition["reason"].as_str());
        (self.text("/status/verdict"), reason.unwrap_or_default())
    }
}
