use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use super::*;
use crate::api::{Bypass, Check, ConfigGate, ConfigGateSpec, Culprit, Kind, Mode, Source, Verdict};
use crate::candidate::{Bundle, CONFIG_DIR, Setting};
use crate::check::End;

fn gate() -> ConfigGate {
    let source = Source::default();
    ConfigGate::new("edge", ConfigGateSpec::new(Mode::Operator, source))
}

/// All that a refusal must not show differs from call to call.
fn attempt(digest: &str, outcome: Option<Outcome>) -> Attempt {
    let (id, now) = (Uuid::new_v4().to_string(), Timestamp::now());
    Attempt {
        name: id.clone(),
        uid: id.clone(),
        check_id: id.clone(),
        digest: digest.to_owned(),
        change: None,
        number: 1,
        created: now,
        check: Check { image: Some("haproxy:3.0".into()), ..Check::default() },
        requested_at: None,
        serving: BTreeSet::new(),
        end: outcome.map(|outcome| End { outcome, image_id: Some(id), at: now }),
    }
}

fn valid() -> Option<Outcome> {
    Some(Outcome { verdict: Verdict::Valid, ..Outcome::unchecked(Reason::Valid, "") })
}

fn invalid(errors: &[&str]) -> Option<Outcome> {
    let blamed = |text: &&str| Finding::error(*text).blaming(Culprit::new(Kind::Backend, "site"));
    Some(Outcome {
        verdict: Verdict::Invalid,
        findings: errors.iter().map(blamed).collect(),
        ..Outcome::unchecked(Reason::InvalidConfig, "")
    })
}

fn unchecked() -> Option<Outcome> {
    Some(Outcome::unchecked(Reason::ImagePullFailed, format!("Pod {}", Uuid::new_v4())))
}

fn history(gate: &ConfigGate, attempts: Vec<Attempt>) -> CheckHistory<'_> {
    CheckHistory::new(gate, attempts, BTreeSet::new(), Timestamp::now())
}

/// The answer to a write whose checks, with the running and the new image, have come this far.
fn answer_to<const N: usize>(outcomes: [Option<Outcome>; N]) -> Answer {
    let digests = [(); N].map(|()| Uuid::new_v4().to_string());
    let attempts = digests.iter().zip(outcomes).map(|(digest, outcome)| attempt(digest, outcome));
    answer(&history(&gate(), attempts.collect()), &digests)
}

const ADMITTED: Answer = Answer::Admit { reason: Reason::Admitted, warning: None };

#[test]
fn a_refusal_is_the_first_finding_and_the_image() {
    let text = "Backend site: one (and 1 more in the ConfigGate) [checked with haproxy:3.0]";
    let expected = Answer::Refuse(Refusal::new(Reason::InvalidConfig, text));
    assert_eq!(answer_to([invalid(&["one", "two"])]), expected);
}

#[test]
fn no_text_depends_on_the_attempt() {
    for outcome in [|| None, || invalid(&["one"]), unchecked] {
        assert_eq!(answer_to([outcome()]), answer_to([outcome()]));
    }
}

#[test]
fn a_failing_check_has_one_text_through_its_retries() {
    let (gate, digests) = (gate(), ["a".to_owned()]);
    let mut attempts = vec![attempt("a", unchecked())];
    let Answer::Refuse(waiting) = answer(&history(&gate, attempts.clone()), &digests) else {
        panic!("not refused");
    };
    attempts.push(Attempt { number: 2, ..attempt("a", None) });
    assert_eq!(answer(&history(&gate, attempts), &digests), Answer::NotYet(waiting));
}

#[test]
fn the_running_image_alone_can_admit() {
    for new in [None, valid(), invalid(&["one"]), unchecked()] {
        assert_eq!(answer_to([valid(), new]), ADMITTED);
    }
}

#[test]
fn the_new_image_alone_admits_with_a_warning_once_the_old_has_failed() {
    assert_eq!(answer_to([None, valid()]), Answer::NotYet(Refusal::checking()));
    assert_eq!(answer_to([invalid(&["one"]), None]), Answer::NotYet(Refusal::checking()));
    let admitted = answer_to([invalid(&["one"]), valid()]);
    assert!(matches!(admitted, Answer::Admit { warning: Some(_), .. }), "{admitted:?}");
}

#[test]
fn a_bypass_admits_its_digest_until_its_time() {
    let admits = |digest: &str, seconds| {
        let mut gate = gate();
        let until = Time(Timestamp::now() + SignedDuration::from_secs(seconds));
        gate.spec.bypass = Some(Bypass { digest: digest.into(), until, reason: "why".into() });
        let history = history(&gate, vec![attempt("a", invalid(&["one"]))]);
        matches!(answer(&history, &["a".to_owned()]), Answer::Admit { .. })
    };
    assert_eq!([admits("a", 60), admits("b", 60), admits("a", -1)], [true, false, false]);
}

fn variant(lists: [&str; 2]) -> Candidate {
    let config = format!("bind crt-list {CONFIG_DIR}/a\nbind crt-list {CONFIG_DIR}/b\n");
    let mut bundle = Bundle::default();
    for (name, text) in [("haproxy.cfg", config.as_str()), ("a", lists[0]), ("b", lists[1])] {
        bundle.insert(name, text.into(), []).unwrap();
    }
    Candidate::new(bundle, Setting::new("haproxy:3.0"))
}

#[test]
fn a_refusal_stands_for_every_variant_and_a_pass_for_none() {
    let (one, other) = (variant(["a\n", "a\nb\n"]), variant(["a\nb\n", "b\n"]));
    let deciding = |outcome, candidate: &Candidate| {
        let change = Some(one.change().to_string());
        let checked = Attempt { change, ..attempt(one.digest().as_str(), outcome) };
        deciding_digest(&history(&gate(), vec![checked]), candidate)
    };
    assert_eq!(deciding(invalid(&["one"]), &other), one.digest().as_str());
    assert_eq!(deciding(valid(), &other), other.digest().as_str());
    let fix = variant(["a\n", "a\nc\n"]);
    assert_eq!(deciding(invalid(&["one"]), &fix), fix.digest().as_str());
}
