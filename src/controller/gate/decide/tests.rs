//! The gate's decision, over random orders of edits, verdicts and restarts.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::api::names::annotation;
use crate::api::{Bypass, ConfigGate, ConfigGateSpec, Mode, Reason, Source, Verdict};
use crate::candidate::{Bundle, Setting};
use crate::check::{End, Outcome, Staging};
use crate::controller::gate::history::surplus;

const IMAGE: &str = "haproxy:3.0";

#[derive(Clone, Debug)]
enum Happening {
    Edit(u8),
    /// One of the running checks ends. Any verdict may follow any other.
    Verdict(usize, Verdict),
    Reconcile,
    /// The controller dies after it has acted, and before it has written the status.
    ReconcileAndDie,
    Wait(i64),
    Bypass(u8, i64),
    Request,
    PodsMoveTo(u8),
}

/// All that the API holds, which is all that a restart leaves.
struct World {
    gate: ConfigGate,
    attempts: Vec<Attempt>,
    input: u8,
    serving: Option<String>,
    now: Timestamp,
    runtime: Option<String>,
    /// Kept apart from `attempts`, which get pruned.
    last_verdict: HashMap<String, Verdict>,
    jobs: u32,
}

fn candidate(input: u8) -> Candidate {
    let mut bundle = Bundle::default();
    bundle.insert("haproxy.cfg", vec![input].into(), []).unwrap();
    Candidate::new(bundle, Setting::new(IMAGE))
}

impl World {
    fn new(history_limit: u32) -> Self {
        let spec = ConfigGateSpec {
            history_limit,
            ..ConfigGateSpec::new(Mode::Direct, Source::default())
        };
        Self {
            gate: ConfigGate::new("edge", spec),
            attempts: Vec::new(),
            input: 0,
            serving: None,
            now: Timestamp::UNIX_EPOCH,
            runtime: None,
            last_verdict: HashMap::new(),
            jobs: 0,
        }
    }

    fn after(mut self, happenings: impl IntoIterator<Item = Happening>) -> Self {
        for happening in happenings {
            self.now += SignedDuration::from_millis(1);
            match happening {
                Happening::Edit(input) => self.input = input,
                Happening::Verdict(which, verdict) => self.end_check(which, verdict),
                Happening::Reconcile => self.reconcile(true),
                Happening::ReconcileAndDie => self.reconcile(false),
                Happening::Wait(seconds) => self.now += SignedDuration::from_secs(seconds),
                Happening::Bypass(input, seconds) => {
                    let (digest, reason) = (candidate(input).digest().to_string(), "test".into());
                    let until = Time(self.now + SignedDuration::from_secs(seconds));
                    self.gate.spec.bypass = Some(Bypass { digest, until, reason });
                }
                Happening::Request => {
                    self.gate
                        .annotations_mut()
                        .insert(annotation::REQUESTED_AT.into(), self.now.to_string());
                }
                Happening::PodsMoveTo(id) => self.serving = Some(id.to_string()),
            }
        }
        self
    }

    fn end_check(&mut self, which: usize, verdict: Verdict) {
        let mut running: Vec<_> = self.attempts.iter_mut().filter(|a| a.end.is_none()).collect();
        let index = which % running.len().max(1);
        let Some(attempt) = running.get_mut(index) else { return };
        let outcome = Outcome { verdict, ..Outcome::unchecked(Reason::Valid, "") };
        attempt.end = Some(End { outcome, image_id: Some("0".into()), at: self.now });
        if verdict != Verdict::Unchecked {
            self.last_verdict.insert(attempt.digest.clone(), verdict);
        }
    }

    fn reconcile(&mut self, writes_status: bool) {
        let (gate, candidate) = (self.gate.clone(), candidate(self.input));
        let digest = candidate.digest().to_string();
        let mut applied = gate.status.as_ref().and_then(|status| status.applied_digest.clone());
        let wanted: Vec<_> = applied.iter().chain([&digest]).cloned().collect();
        let serving = self.serving.iter().map(|id| (IMAGE.to_owned(), id.clone())).collect();
        let mut ledger = CheckHistory::new(&gate, self.attempts.clone(), serving, self.now);
        abandoned(&ledger, &wanted).iter().for_each(|attempt| ledger.forget(&attempt.uid));
        match decide(&ledger, &candidate, &wanted) {
            Step::Promote(passed) => {
                let is_bypassed =
                    gate.spec.bypass.iter().any(|b| b.digest == digest && self.now < b.until.0);
                assert!(is_bypassed || self.last_verdict.get(&digest) == Some(&Verdict::Valid));
                assert_eq!(passed.candidate().digest().as_str(), digest);
                (self.runtime, applied) = (Some(digest.clone()), Some(digest.clone()));
            }
            Step::Start => {
                let number = ledger.attempts_at(&digest).first().map_or(1, |last| last.number + 1);
                ledger.add(self.start(&candidate, number));
            }
            Step::Coalesce { .. } | Step::Wait => {}
        }
        let in_use: Vec<_> = applied.iter().chain([&digest]).cloned().collect();
        surplus(&ledger, &in_use, None).iter().for_each(|attempt| ledger.forget(&attempt.uid));
        self.attempts = ledger.attempts().to_vec();
        if writes_status {
            let status = self.gate.status.get_or_insert_default();
            (status.attempted_digest, status.applied_digest) = (Some(digest), applied);
        }
    }

    fn start(&mut self, candidate: &Candidate, number: u32) -> Attempt {
        self.jobs += 1;
        Attempt {
            name: self.jobs.to_string(),
            uid: self.jobs.to_string(),
            check_id: self.jobs.to_string(),
            digest: candidate.digest().to_string(),
            number,
            created: self.now,
            check: Staging::of(candidate).check,
            requested_at: self.gate.annotations().get(annotation::REQUESTED_AT).cloned(),
            serving: self.serving.iter().cloned().collect(),
            change: None,
            end: None,
        }
    }

    fn runs(&self, input: u8) -> bool {
        self.runtime.as_deref() == Some(candidate(input).digest().as_str())
    }
}

fn checked(input: u8, verdict: Verdict) -> [Happening; 4] {
    [
        Happening::Edit(input),
        Happening::Reconcile,
        Happening::Verdict(0, verdict),
        Happening::Reconcile,
    ]
}

fn happening() -> impl Strategy<Value = Happening> {
    let verdict =
        prop_oneof![Just(Verdict::Valid), Just(Verdict::Invalid), Just(Verdict::Unchecked)];
    prop_oneof![
        3 => (0..4u8).prop_map(Happening::Edit),
        4 => (0..4usize, verdict).prop_map(|(which, verdict)| Happening::Verdict(which, verdict)),
        5 => Just(Happening::Reconcile),
        2 => Just(Happening::ReconcileAndDie),
        2 => prop_oneof![0..5i64, 3000..4000i64].prop_map(Happening::Wait),
        1 => (0..4u8, 0..10i64).prop_map(|(input, seconds)| Happening::Bypass(input, seconds)),
        1 => Just(Happening::Request),
        1 => (0..3u8).prop_map(Happening::PodsMoveTo),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 500,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// `World::reconcile` asserts the first half on every promotion.
    #[test]
    fn only_a_pass_or_a_live_bypass_promotes_and_a_good_input_always_gets_there(
        history_limit in 0..4u32,
        happenings in prop::collection::vec(happening(), 0..80),
    ) {
        let world = World::new(history_limit).after(happenings).after([Happening::Edit(9)]);
        let round = [Happening::Wait(5), Happening::Reconcile, Happening::Verdict(0, Verdict::Valid)];
        prop_assert!(world.after(round.iter().cycle().take(9).cloned()).runs(9));
    }
}

#[test]
fn a_pass_for_inputs_that_have_changed_is_not_promoted() {
    let edited = World::new(5).after([Happening::Reconcile, Happening::Edit(1)]);
    let world = edited.after([Happening::Verdict(0, Verdict::Valid), Happening::Reconcile]);
    assert_eq!((world.runtime, world.jobs), (None, 2));
}

#[test]
fn a_rollback_needs_no_job_until_its_tag_may_have_moved() {
    let rolled_back = |meanwhile: Happening| {
        let world =
            World::new(5).after(checked(0, Verdict::Valid)).after(checked(1, Verdict::Valid));
        world.after([meanwhile, Happening::Edit(0), Happening::Reconcile]).runs(0)
    };
    assert!(rolled_back(Happening::Wait(3000)));
    assert!(!rolled_back(Happening::Wait(4000)));
    assert!(rolled_back(Happening::PodsMoveTo(0)));
    assert!(!rolled_back(Happening::PodsMoveTo(1)));
}

#[test]
fn time_alone_expires_neither_what_runs_nor_what_is_held() {
    for verdict in [Verdict::Valid, Verdict::Invalid] {
        let world = World::new(5).after(checked(0, verdict));
        assert_eq!(world.after([Happening::Wait(100_000), Happening::Reconcile]).jobs, 1);
    }
}

#[test]
fn pods_on_an_image_that_the_check_cannot_get_cause_one_check() {
    let world = World::new(5).after(checked(0, Verdict::Valid)).after([Happening::PodsMoveTo(1)]);
    assert_eq!(world.after(checked(0, Verdict::Valid)).after(checked(0, Verdict::Valid)).jobs, 2);
}

#[test]
fn a_burst_of_edits_costs_one_job_at_a_time() {
    let burst = (0..100).flat_map(|input| [Happening::Edit(input), Happening::Reconcile]);
    assert_eq!(World::new(5).after(burst).jobs, 1);
}
