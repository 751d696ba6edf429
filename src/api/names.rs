//! Labels, annotations and the names of the objects that we make or look for.

use sha2::{Digest, Sha256};

pub const CONTROLLER: &str = "haproxy-preflight";
pub const GROUP: &str = "haproxy-preflight.dev";
pub const FINALIZER: &str = "haproxy-preflight.dev/prune";
/// The type of the Secrets that hold a revision.
pub const REVISION_TYPE: &str = "haproxy-preflight.dev/revision";

pub mod label {
    /// On a namespace: `enforce` or `audit`.
    pub const MODE: &str = "haproxy-preflight.dev/mode";
    /// On a namespace: lifts the webhook, whatever its value.
    pub const BYPASS: &str = "haproxy-preflight.dev/bypass";
    /// On a namespace: `warn` or `refuse`, for the verdict at apply.
    pub const ON_APPLY: &str = "haproxy-preflight.dev/on-apply";
    /// On a standby's Job and Pod: a hash of their check environment.
    pub const STANDBY: &str = "haproxy-preflight.dev/standby";
    /// On a gate's validations and on the runtime Secret that it writes.
    pub const GATE: &str = "haproxy-preflight.dev/gate";
    /// On a check's Job, Pod and temporary Secret.
    pub const CHECK_ID: &str = "haproxy-preflight.dev/check-id";
    /// On a gate that exists only because of its namespace's label.
    pub const AUTOMATIC: &str = "haproxy-preflight.dev/automatic";
    /// On the Secrets of a revision: their gate.
    pub const REVISION_OF: &str = "haproxy-preflight.dev/revision-of";
    pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
}

pub mod annotation {
    /// On a gate: a new value forces a fresh check. Its validations carry the value they answer.
    pub const REQUESTED_AT: &str = "haproxy-preflight.dev/requested-at";
    /// On a gate: the number of the revision to serve.
    pub const PIN: &str = "haproxy-preflight.dev/pin";
    /// On an input: objects with the same value are held or shipped together.
    pub const SHIP_WITH: &str = "haproxy-preflight.dev/ship-with";
    /// On an input or a workload: each new value lets one write past the verdict at apply.
    pub const FORCE: &str = "haproxy-preflight.dev/force";
    /// On the Secrets of a revision: `1:`, then what a listing needs to know of it, as JSON.
    pub const REVISION: &str = "haproxy-preflight.dev/revision";
    /// The operator's, on its pod template under `rolloutOnConfigChange`.
    pub(crate) const CHECKSUM: &str = "checksum/config";
    /// On a workload's pod template: a new value restarts its pods.
    pub const ROLLOUT: &str = "haproxy-preflight.dev/rollout";
    /// On a gate's validation: which attempt at its digest it is, from 1.
    pub const ATTEMPT: &str = "haproxy-preflight.dev/attempt";
    /// On a gate's validation: the name that its candidate shares with its variants, if it has any.
    pub const CHANGE: &str = "haproxy-preflight.dev/change";
    /// On a gate's validation: when it was made, finer than `creationTimestamp` tells.
    pub const CREATED_AT: &str = "haproxy-preflight.dev/created-at";
    /// On the temporary Secret of a validation made by hand: its `check`, resolved.
    pub const CHECK: &str = "haproxy-preflight.dev/check";
    /// On a gate's validation: the image IDs that the serving pods ran when it was made.
    pub const SERVING: &str = "haproxy-preflight.dev/serving-images";
    /// On a temporary or runtime Secret: where each line came from.
    pub const SOURCE_MAP: &str = "haproxy-preflight.dev/source-map";
    /// On a runtime Secret: the digests of the candidate and of its files, with a comma between.
    pub const PROMOTED: &str = "haproxy-preflight.dev/promoted";
    /// On a Job: the UID of the temporary Secret whose bytes were digested.
    pub const SECRET_UID: &str = "haproxy-preflight.dev/secret-uid";
    /// On a gate: the digests of the operator's write that the webhook last refused.
    pub const REFUSED_DIGESTS: &str = "haproxy-preflight.dev/held";
    #[deprecated(note = "renamed to `REFUSED_DIGESTS`")]
    pub const HELD: &str = REFUSED_DIGESTS;
    /// On a gate: what the webhook answered to that write.
    pub(crate) const REFUSAL: &str = "haproxy-preflight.dev/refusal";
    /// On a gate's validation: the digest of the source map that its findings are blamed by.
    pub(crate) const SOURCE_MAP_DIGEST: &str = "haproxy-preflight.dev/source-map-digest";
    /// On a gate's validation: `1:`, then those of the Services that its config names which existed.
    pub(crate) const SERVICES: &str = "haproxy-preflight.dev/services";
    /// On a validation or its temporary Secret: `1:`, then how its candidate compared with the
    /// files in service, as JSON.
    pub(crate) const COMPARISON: &str = "haproxy-preflight.dev/comparison";
    /// On an Instance, or a check's Job: a new value makes its controller look again.
    pub const WAKE: &str = "haproxy-preflight.dev/wake";
    /// On an Instance: the generation that its `status.phase` speaks of. Its CRD has no field for that.
    pub const SETTLED_GENERATION: &str = "haproxy-preflight.dev/settled-generation";
    /// On a serving pod: a new value makes the kubelet refresh its volumes.
    pub const REFRESH: &str = "haproxy-preflight.dev/refresh";
}

const CHECK_PREFIX: &str = "haproxy-check-";
const UUID_LENGTH: usize = 36;
const NAME_LIMIT: usize = 253;
const LABEL_LIMIT: usize = 63;

/// The name of a check's temporary Secret and of its Job.
pub fn check(check_id: &str) -> String {
    format!("{CHECK_PREFIX}{check_id}")
}

/// The check that a Secret, Job or Pod is named after.
pub fn check_id(object: &str) -> Option<&str> {
    object.strip_prefix(CHECK_PREFIX)?.get(..UUID_LENGTH)
}

pub fn runtime_secret(owner: &str) -> String {
    with_suffix(owner, "-haproxy-config")
}

pub fn stateful_set(instance: &str) -> String {
    format!("{instance}-haproxy")
}

pub fn with_suffix(name: &str, suffix: &str) -> String {
    shorten(name, NAME_LIMIT - suffix.len()) + suffix
}

pub fn label_value(name: &str) -> String {
    shorten(name, LABEL_LIMIT)
}

/// The hash keeps apart names that differ only in the part that is cut.
fn shorten(name: &str, limit: usize) -> String {
    if name.len() <= limit {
        return name.to_owned();
    }
    let hash = hex(&Sha256::digest(name)[..5]);
    let kept = &name[..name.floor_char_boundary(limit - hash.len() - 1)];
    format!("{}-{hash}", kept.trim_end_matches(['.', '-']))
}

/// A name ends up in a request's path, where `""` would list and `a/../b` would leave.
pub fn can_exist(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
}

/// Whether the API server takes this as the name of one of our resources.
pub(crate) fn is_subdomain(name: &str) -> bool {
    let is_label = |label| regex!("^[a-z0-9]([-a-z0-9]*[a-z0-9])?$").is_match(label);
    name.len() <= NAME_LIMIT && name.split('.').all(is_label)
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_fit_and_stay_apart() {
        let [a, b] = ["a", "b"].map(|last| "x".repeat(252) + last);
        assert_eq!(runtime_secret(&a).len(), 253);
        assert_ne!(runtime_secret(&a), runtime_secret(&b));
        assert_eq!(label_value(&a).len(), 63);
        assert_ne!(label_value(&a), label_value(&b));
    }

    #[test]
    fn a_cut_leaves_no_dot_before_the_dash() {
        let name = format!("{}.{}", "x".repeat(51), "y".repeat(40));
        assert!(!label_value(&name).contains(".-"));
    }

    #[test]
    fn a_gates_name_is_a_subdomain() {
        assert!(is_subdomain("edge-1.shop"));
        assert_eq!(["", "Edge", "a_b", "a..b", "-a"].map(is_subdomain), [false; 5]);
    }

    #[test]
    fn a_pod_name_gives_its_check() {
        let id = "0b6f1f0e-6f0a-4c39-9d51-0d1f6d1c2a7e";
        assert_eq!(check_id(&format!("{}-x7k2p", check(id))), Some(id));
        assert_eq!(check_id("haproxy-check-short"), None);
    }
}
