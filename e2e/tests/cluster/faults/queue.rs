//! The limit on running Jobs.

use haproxy_preflight_e2e::alone;

use super::*;

async fn comes_to(ns: &Namespace, name: &str, reason: &str) {
    ns.wait(VALIDATION, name, &format!("be {reason}"), |it| it.is("Ready", false, reason)).await;
}

#[test]
fn jobs_are_limited_and_namespaces_take_turns() {
    alone(async |flood, cluster| {
        cluster.run_controller_with(&["--max-jobs=3"]).await;
        let (second, third) = (flood.neighbour("b").await, flood.neighbour("c").await);
        let hang = async |ns: &Namespace, name: &str, reason: &str| {
            ns.apply(validation(name, validation_spec(&held_gate(ns)))).await;
            comes_to(ns, name, reason).await;
        };
        // One namespace gets half of the slots, rounded up, and leaves the rest.
        hang(flood, "a", "Checking").await;
        hang(flood, "b", "Checking").await;
        hang(flood, "c", "Queued").await;
        hang(&second, "a", "Checking").await;
        hang(&third, "a", "Queued").await;
        assert_eq!(third.check_objects().await, [""; 0]);

        // A free slot goes to the namespace with the fewest, and not to the longest wait.
        flood.delete(VALIDATION, "a").await;
        comes_to(&third, "a", "Checking").await;
        comes_to(flood, "c", "Queued").await;

        for ns in [flood, &second, &third] {
            ns.release_checks().await;
        }
        for (ns, name) in [(flood, "b"), (flood, "c"), (&second, "a"), (&third, "a")] {
            ns.wait(VALIDATION, name, "pass", |it| it.outcome().0 == "Valid").await;
        }
        second.nothing_left().await;
        third.nothing_left().await;
    });
}
