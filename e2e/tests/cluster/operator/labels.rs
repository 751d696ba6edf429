//! The namespace's label alone decides what is gated.

use super::support::*;

#[test]
fn a_new_instance_is_gated_from_its_first_write() {
    side_by_side(async |ns| {
        as_documented(ns, "Label a namespace").await;
        ns.start_operator().await;
        let secrets = ns.record(SECRET).await;
        ns.apply(INSTANCE_EXAMPLE.replace("global: {}", "global: {tune: {bufsize: 32768}}")).await;

        refused(ns, "tune.bufsize").await;
        assert!(secrets.created().iter().all(Object::belongs_to_a_check));
        assert_eq!(ns.find(STATEFUL_SET, SET_NAME).await, None);
    });
}

#[test]
fn labelling_a_running_installation_only_checks_it() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.start_operator().await;
        serves(ns, "hello").await;
        let (secret, pod) = (written(ns, "hello").await, ns.get(POD, FIRST_POD).await);
        let set = ns.get(STATEFUL_SET, SET_NAME).await;

        ns.label(MODE_LABEL, Some("enforce")).await;
        let gate = ns.gate_is("edge", "Ready", true, "Admitted").await;
        assert_eq!(gate["status"]["history"][0]["verdict"], "Valid");
        assert!(gate.is("Enforced", true, "Enforced"), "{gate:?}");
        ns.assert_untouched(&secret).await;
        assert_eq!(ns.get(STATEFUL_SET, SET_NAME).await["spec"], set["spec"]);
        let now = ns.get(POD, FIRST_POD).await;
        assert_eq!(now["metadata"]["uid"], pod["metadata"]["uid"]);
        assert_eq!(now["status"]["containerStatuses"][0]["restartCount"], 0);
    });
}

#[test]
fn audit_reports_and_refuses_nothing() {
    side_by_side(async |ns| {
        example(ns, json!({})).await;
        ns.label(MODE_LABEL, Some("audit")).await;
        ns.start_operator().await;
        ns.gate_is("edge", "Ready", true, "NotEnforced").await;

        let backends = ns.record(BACKEND).await;
        break_backend(ns).await;
        let bad = written(ns, BROKEN).await;
        let gate = ns.stalled("edge", "InvalidConfig").await;
        assert!(gate.message().contains(BROKEN), "{gate:?}");
        assert!(gate.is("Degraded", true, "RestartUnsafe"), "{gate:?}");

        // What already runs is reported under `enforce` too, and left alone.
        ns.label(MODE_LABEL, Some("enforce")).await;
        let gate = ns.gate_is("edge", "Enforced", true, "Enforced").await;
        assert!(gate.is("Ready", false, "InvalidConfig"), "{gate:?}");
        ns.assert_untouched(&bad).await;
        assert!(backends.versions().iter().all(|backend| backend.phase() != "Error"));
    });
}

#[test]
fn removing_the_label_gives_everything_back() {
    side_by_side(async |ns| {
        let operator = gated(ns, json!({})).await;
        break_backend(ns).await;
        shows(ns, BACKEND, "site", BROKEN).await;
        exhaust_backoff(ns, &operator).await;

        ns.label(MODE_LABEL, None).await;
        written(ns, BROKEN).await;
        active(ns, BACKEND, "site").await;
        ns.gone(GATE, "edge").await;
    });
}
