//! Ways in which HAProxy itself ends badly.

use haproxy_preflight_e2e::side_by_side;

use super::*;

#[test]
fn a_quiet_refusal_and_a_config_with_no_listener_are_invalid() {
    side_by_side(async |ns| {
        let cases = [
            (format!("global\n  quiet\n{}", broken_config()), 1, "no-such-keyword"),
            ("global\n  maxconn 100\n".to_owned(), 2, "listener"),
        ];
        for (config, exit_code, cause) in cases {
            ns.apply(patient(gate(&config))).await;
            let gate = ns.stalled("edge", "InvalidConfig").await;
            assert!(gate.message().contains(cause), "{}", gate.message());
            ns.wait_any(VALIDATION, "keep the exit code", |attempt| {
                attempt.outcome().0 == "Invalid" && attempt["status"]["exitCode"] == exit_code
            })
            .await;
        }
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
        recovers_by_an_edit(ns).await;
    });
}

#[test]
fn only_a_crash_that_repeats_is_invalid() {
    side_by_side(async |ns| {
        let jobs = ns.record(JOB).await;
        ns.apply(patient(gate(&format!("global\n  tune.bufsize 32k\n{}", config("new"))))).await;
        ns.stalled("edge", "InvalidConfig").await;
        assert_eq!(ns.list(VALIDATION).await[0]["status"]["exitCode"], 139);
        assert_eq!(jobs.created().len(), 2);
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);
    });
}

#[test]
fn the_api_refuses_flags_that_fake_a_pass_or_are_unknown() {
    side_by_side(async |ns| {
        for flag in ["-v", "--no-such-flag"] {
            let mut gate = gate(&broken_config());
            gate["spec"]["check"]["args"] = json!([flag]);
            let refusal = ns.try_apply(gate).await.expect_err(flag).to_string();
            assert!(refusal.contains("other flags can fake a pass"), "{refusal}");
        }
    });
}

#[test]
fn running_out_of_memory_is_no_verdict() {
    side_by_side(async |ns| {
        let greedy = gate_with_lua("kept = string.rep('x', 64 << 20)\n", &config("new"));
        let limit = |memory| json!({"resources": {"limits": {"memory": memory}}});
        ns.apply(with_pod(limit("48Mi"), patient(greedy.clone()))).await;
        is_held_by(ns, "OutOfMemory", "check.pod.resources").await;

        ns.apply(with_pod(limit("512Mi"), patient(greedy))).await;
        ns.promoted("edge", "new").await;
    });
}

#[test]
fn a_hung_check_delays_no_other() {
    side_by_side(async |ns| {
        ns.apply(held_gate(ns)).await;
        let hung = ns.check_is_running().await;

        ns.apply(renamed("other", gate(&config("other")))).await;
        ns.promoted("other", "other").await;
        assert_eq!(ns.get(POD, hung.name()).await.phase(), "Running");

        ns.release_checks().await;
        ns.promoted("edge", "new").await;
    });
}
