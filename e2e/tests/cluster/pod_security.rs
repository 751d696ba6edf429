//! The check Pod passes the strictest Pod Security level.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::side_by_side;

#[test]
fn a_check_runs_in_a_restricted_namespace() {
    side_by_side(async |ns| {
        ns.label("pod-security.kubernetes.io/enforce", Some("restricted")).await;
        ns.pods_are_refused("violates PodSecurity").await;

        let pods = ns.record(POD).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.promoted("edge", "hello").await;

        let [pod] = &pods.created()[..] else { panic!("not one Pod: {:?}", pods.created()) };
        assert_eq!(pod["spec"]["automountServiceAccountToken"], false);
        assert_eq!(pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"], true);
    });
}
