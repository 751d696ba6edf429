//! The cluster refuses the check's Secret, Job or Pod. The gate recovers with no edit.

use kube::Api;
use kube::api::{DynamicObject, PostParams};

use super::support::*;

#[test]
fn each_quota_is_named() {
    side_by_side(async |ns| {
        let resources = ["secrets", "count/jobs.batch", "limits.cpu"];
        for (number, resource) in resources.into_iter().enumerate() {
            ns.quota(&format!("quota-{number}"), json!({resource: "0"})).await;
        }
        ns.apply(new_gate()).await;
        for (number, resource) in resources.into_iter().enumerate() {
            ns.wait(GATE, "edge", "name the quota", |gate| gate.message().contains(resource)).await;
            is_unchecked(ns, "QuotaExceeded", resource).await;
            ns.delete(QUOTA, &format!("quota-{number}")).await;
        }
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn pod_security_is_named() {
    side_by_side(async |ns| {
        let label = "pod-security.kubernetes.io/enforce";
        ns.label(label, Some("restricted")).await;
        ns.pods_are_refused("violates PodSecurity").await;
        ns.apply(with_pod(json!({"securityContext": {"runAsUser": 0}}), new_gate())).await;
        is_unchecked(ns, "AdmissionRefused", "violates PodSecurity").await;

        ns.label(label, None).await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn a_limit_range_and_then_a_missing_service_account_are_named() {
    side_by_side(async |ns| {
        let limit_range = Kind::new("v1", "LimitRange");
        ns.apply(json!({
            "apiVersion": "v1", "kind": limit_range.name, "metadata": {"name": "small"},
            "spec": {"limits": [{"type": "Container", "max": {"memory": "64Mi"}}]},
        }))
        .await;
        ns.pods_are_refused("maximum memory").await;
        ns.apply(new_gate()).await;
        is_unchecked(ns, "AdmissionRefused", "maximum memory").await;

        ns.apply(with_pod(json!({"serviceAccountName": "proxy"}), new_gate())).await;
        let cause = "serviceaccount \"proxy\" not found";
        ns.wait(GATE, "edge", "name the account", |gate| gate.message().contains(cause)).await;
        is_unchecked(ns, "AdmissionRefused", cause).await;

        ns.delete(limit_range, "small").await;
        ns.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: proxy}}").await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn an_admission_policy_is_named() {
    side_by_side(async |ns| {
        let policy = json!({
            "matchConstraints": {
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
                "resourceRules": [{
                    "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"],
                    "operations": ["CREATE"],
                }],
            },
            "validations": [{
                "expression": "'thawed' in namespaceObject.metadata.labels",
                "message": "a change freeze",
            }],
        });
        let binding = json!({"policyName": ns.name, "validationActions": ["Deny"]});
        for (kind, spec) in
            [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)]
        {
            let resource = Kind::new("admissionregistration.k8s.io/v1", kind).resource();
            let mut object = DynamicObject::new(&ns.name, &resource).data(json!({"spec": spec}));
            object.metadata.owner_references =
                serde_json::from_value(json!([ns.as_owner().await])).expect("an owner");
            let api = Api::all_with(ns.client.clone(), &resource);
            api.create(&PostParams::default(), &object).await.expect(kind);
        }
        ns.pods_are_refused("a change freeze").await;
        ns.apply(new_gate()).await;
        is_unchecked(ns, "AdmissionRefused", "a change freeze").await;

        ns.label("thawed", Some("yes")).await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn a_webhook_that_fails_on_jobs_is_named() {
    if !node::is_ours_or_skip() {
        return;
    }
    side_by_side(async |ns| {
        let broken = Admission::start(ns, JOB, async |_| json!("not a patch")).await;
        ns.apply(new_gate()).await;
        is_unchecked(ns, "AdmissionRefused", "webhook").await;

        broken.remove().await;
        ns.promoted("edge", "new").await;
    });
}
