//! A tight quota slows gates down, and stops none.

use super::support::*;

/// Has twelve gates checked at once under this quota, and returns how many attempts they took.
async fn attempts_under(ns: &Namespace, hard: Value) -> usize {
    ns.quota("tight", hard).await;
    let validations = ns.record(VALIDATION).await;
    let names: Vec<_> = (0..12).map(|number| format!("gate-{number}")).collect();
    for name in &names {
        ns.apply(renamed(name, patient(gate(&config(name))))).await;
    }
    for name in &names {
        ns.promoted(name, name).await;
    }
    validations.created().len()
}

#[test]
fn gates_take_turns_under_a_quota_of_two_pods() {
    side_by_side(async |ns| {
        let attempts = attempts_under(ns, json!({"pods": "2"})).await;
        assert!(attempts <= 18, "{attempts} attempts");
    });
}

#[test]
fn gates_take_turns_under_a_quota_of_two_jobs() {
    side_by_side(async |ns| {
        let attempts = attempts_under(ns, json!({"count/jobs.batch": "2"})).await;
        assert!(attempts <= 18, "{attempts} attempts");
    });
}

#[test]
fn a_gate_gives_up_old_verdicts_for_a_new_check() {
    side_by_side(async |ns| {
        ns.quota("tight", json!({"count/configvalidations.haproxy-preflight.dev": "2"})).await;
        for answer in ["first", "second", "third", "fourth"] {
            ns.apply(gate(&config(answer))).await;
            ns.promoted("edge", answer).await;
        }
    });
}
