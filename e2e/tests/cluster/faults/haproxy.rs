//! Ways in which HAProxy itself ends badly.

use super::support::*;

#[test]
fn only_a_crash_that_repeats_is_invalid() {
    side_by_side(async |ns| {
        let jobs = ns.record(JOB).await;
        ns.apply(INSTANCE_EXAMPLE.replace("global: {}", "global: {tune: {bufsize: 32768}}")).await;
        ns.apply(GATE_EXAMPLE).await;
        let gate = ns.stalled("edge", "InvalidConfig").await;
        assert!(gate.message().contains("tune.bufsize"), "{}", gate.message());
        assert_eq!(gate["status"]["findings"][0]["culprit"]["kind"], "Instance");
        assert_eq!(ns.list(VALIDATION).await[0]["status"]["exitCode"], 139);
        assert_eq!(jobs.created().len(), 2);
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
    });
}

#[test]
fn running_out_of_memory_is_no_verdict() {
    side_by_side(async |ns| {
        let greedy = gate_with_lua("kept = string.rep('x', 64 << 20)\n", &config("new"));
        let limit = |memory| json!({"resources": {"limits": {"memory": memory}}});
        ns.apply(with_pod(limit("48Mi"), patient(greedy.clone()))).await;
        is_unchecked(ns, "OutOfMemory", "check.pod.resources").await;

        ns.apply(with_pod(limit("512Mi"), patient(greedy))).await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn a_hung_check_delays_no_other() {
    side_by_side(async |ns| {
        ns.apply(waiting_gate()).await;
        let hung = ns.check_is_running().await;

        ns.apply(renamed("other", gate(&config("other")))).await;
        ns.promoted("other", "other").await;
        assert_eq!(ns.get(POD, hung.name()).await.phase(), "Running");

        ns.release_checks().await;
        ns.promoted("edge", "new").await;
    });
}
