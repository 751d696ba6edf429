use super::*;
use crate::api::Verdict::{Invalid, Unchecked, Valid};
use crate::check::Attempt;
use crate::policy::samples::{at, attempt, candidate, end, gate};

#[test]
fn only_a_write_without_a_verdict_is_held_and_a_dry_run_starts_nothing() {
    let (gate, candidates) = (gate("edge", serde_json::json!({})), [candidate(0)]);
    let ended = |verdict| Some(end(verdict, at(0)));
    for (check, closed, dry_run, expected) in [
        (None, None, false, "hold and start 1"),
        (Some(None), None, false, "hold and start 0"),
        (None, None, true, "not yet: the change has not been checked"),
        (Some(None), None, true, "not yet: the change is being checked"),
        (ended(Valid), None, false, "admit"),
        (ended(Invalid), None, false, "refuse: InvalidConfig"),
        (ended(Unchecked), None, false, "refuse: ImagePullFailed"),
        (ended(Valid), Some(&Refusal::suspended()), false, "refuse: Suspended"),
    ] {
        let attempts = check.map(|end| Attempt { end, ..attempt(&candidates[0], 1, at(0)) });
        let history = &CheckHistory::new(&gate, Vec::from_iter(attempts), [].into(), at(0));
        let found = match decide(&Observed {
            history,
            closed,
            candidates: &candidates,
            is_stalled: false,
            dry_run,
        }) {
            Decision::Hold { start } => format!("hold and start {}", start.len()),
            Decision::Answer(Answer::Admit { .. }) => "admit".to_owned(),
            Decision::Answer(Answer::NotYet(refusal)) => format!("not yet: {}", refusal.text),
            Decision::Answer(Answer::Refuse(refusal)) => format!("refuse: {}", refusal.reason),
        };
        assert!(found.starts_with(expected), "{found}, and not {expected}");
    }
}
