//! Flags that matter only to a controller of the whole cluster. They share one restart.

use crate::faults::support::*;

#[test]
fn max_jobs_and_cross_namespace_secrets() {
    alone(async |ns, cluster| {
        let vault = ns.neighbour("vault").await;
        vault.apply(Certificate::generate().secret()).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(frontend_with_certificate_of(&vault)).await;
        ns.apply(GATE_EXAMPLE).await;
        let message = ns.stalled("edge", "SourceForbidden").await.message();
        assert!(message.contains("--cross-namespace-secrets"), "{message}");

        cluster.run_controller_with(&["--max-jobs=3", "--cross-namespace-secrets"]).await;
        another_namespace_is_read_but_never_for_with(ns, &vault).await;
        jobs_are_limited_and_namespaces_take_turns(ns).await;
    });
}

fn frontend_with_certificate_of(vault: &Namespace) -> Value {
    let web = selected(FRONTEND, "web", json!({"defaultBackend": {"name": "site"}}));
    merged(web, serving_tls_from(&vault.name))
}

async fn another_namespace_is_read_but_never_for_with(ns: &Namespace, vault: &Namespace) {
    ns.promoted("edge", "site.crt").await;
    let renewed = Certificate::generate();
    vault.apply(renewed.secret()).await;
    ns.in_service("site.crt", &renewed.chain).await;

    let with = [frontend_with_certificate_of(vault)];
    let spec = json!({"source": {"instance": {"name": "edge"}}, "with": with});
    assert_eq!(ns.validate("given", spec).await.outcome(), ("Unchecked", "SourceForbidden"));
}

async fn jobs_are_limited_and_namespaces_take_turns(flood: &Namespace) {
    let (second, third) = (flood.neighbour("b").await, flood.neighbour("c").await);
    let hang = async |ns: &Namespace, name: &str, reason: &str| {
        ns.apply(validation(name, validation_spec(&waiting_gate()))).await;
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

    // Hung checks fill all three slots. A namespace with none running still gets its turn.
    flood.apply(new_gate()).await;
    flood.gate_is("edge", "Ready", false, "Queued").await;
    let latecomer = flood.neighbour("d").await;
    latecomer.apply(new_gate()).await;
    latecomer.promoted("edge", "new").await;

    for ns in [flood, &second, &third] {
        ns.release_checks().await;
    }
    for (ns, name) in [(flood, "b"), (flood, "c"), (&second, "a"), (&third, "a")] {
        ns.wait(VALIDATION, name, "pass", |it| it.outcome().0 == "Valid").await;
    }
    flood.promoted("edge", "new").await;
    second.nothing_left().await;
    third.nothing_left().await;
}

async fn comes_to(ns: &Namespace, name: &str, reason: &str) {
    ns.wait(VALIDATION, name, &format!("be {reason}"), |it| it.is("Ready", false, reason)).await;
}
