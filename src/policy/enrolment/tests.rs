use serde_json::json;

use super::*;
use crate::api::Enforcement::{Audit, Enforce, Lifted, Off};
use crate::api::Kind;
use crate::policy::samples::{gate, refused_status, resource};

#[test]
fn the_label_gives_an_instance_one_gate_and_takes_only_that_one_away() {
    let (own, direct) = (gate("own", json!({"mode": "Operator"})), gate("direct", json!({})));
    let mut automatic = gate("automatic", json!({"mode": "Operator"}));
    automatic.labels_mut().insert(label::AUTOMATIC.into(), "true".into());
    for (enforcement, gates, expected) in [
        (Enforce, vec![], "create"),
        (Enforce, vec![&direct], ""),
        (Enforce, vec![&automatic], ""),
        (Enforce, vec![&automatic, &own], "delete automatic"),
        (Audit, vec![], "create, wake"),
        (Lifted, vec![&automatic], "wake"),
        (Off, vec![&automatic], "delete automatic, wake"),
        (Off, vec![&own], "wake"),
    ] {
        let instances = vec![resource(Kind::Instance, "edge", refused_status())];
        let observed =
            Observed { enforcement, gates: gates.into_iter().cloned().collect(), instances };
        let steps = decide(&observed).into_iter().map(|step| match step {
            Step::DeleteGate(gate) => format!("delete {}", gate.name_any()),
            Step::CreateGateFor(_) => "create".into(),
            Step::Unmark(_) => "unmark".into(),
            Step::Release { shows_refusal, .. } => {
                if shows_refusal { "wake" } else { "rest" }.into()
            }
        });
        assert_eq!(Vec::from_iter(steps).join(", "), expected, "{enforcement:?}");
    }
}
