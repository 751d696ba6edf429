//! A cluster as plain data. It runs the real `decide` and `conclude`, and only stores their results.

use std::collections::{BTreeSet, HashMap};

use futures::FutureExt;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use serde_json::{Value, from_value, json};

use crate::api::names::{annotation, label};
use crate::api::{Bypass, ConditionType, ConfigGate, Enforcement, Kind, Mode, Reason, Verdict};
use crate::candidate::{Bundle, Candidate, Digest, Setting};
use crate::check::{Answer, Attempt, CheckHistory, StoredChecks, secret_data};
use crate::cluster::ApiError;
use crate::policy::admission;
use crate::policy::gate::*;
use crate::policy::pause::Pause;
use crate::policy::refusal::RefusalRecord;
use crate::policy::samples::*;
use crate::policy::wake::{Wake, Wakes};
use crate::revision::{Listed, Revision, Shelf};
use crate::source::dependencies::{Dependencies, Found};
use crate::source::{Ingredients, Rollout, Snapshot, Stored};

#[derive(Clone, Debug)]
pub enum Happening {
    Edit(u8),
    /// One of the running checks ends. Any verdict may follow any other.
    Ends(usize, Verdict),
    Reconcile,
    /// The controller dies after it has acted, and before it has written the status.
    ReconcileAndDie,
    ReconcileWithFailedRead,
    Wait(i64),
    Bypassed(u8, i64),
    Request,
    PodsMoveTo(u8),
    DependencyExists(bool),
    /// The operator tries to write this input, and the webhook's hold runs out at once.
    OperatorWrites(u8),
    Renewal,
}

pub struct World {
    pub gate: ConfigGate,
    pub input: Candidate,
    /// What the input is made from, where a test cares.
    pub ingredients: Option<Ingredients>,
    pub shelf: Shelf,
    /// A revision on the shelf that is missing here is damaged.
    pub revisions: HashMap<u32, Revision>,
    /// The files of every check, by its digest.
    pub checked: HashMap<String, Bundle>,
    pub checks: StoredChecks,
    pub secret: Option<Stored>,
    pub in_service: Option<Candidate>,
    pub resources: Resources,
    pub enforcement: Enforcement,
    pub memory: Memory,
    pub now: Timestamp,
    pub jobs: u32,
    pub events: Vec<Reason>,
    pub times_woken: u32,
    /// Whether the last reconcile has said that the Instance's phase speaks of its generation.
    pub marks_generation: bool,
    pub services: BTreeSet<String>,
    /// `None` without old pods.
    pub old_pods_are_stalled: Option<bool>,
    wakes: Option<Wakes>,
    references: Digest,
    dependency_exists: bool,
    /// Kept apart from the attempts, which get pruned.
    last_verdicts: HashMap<String, Verdict>,
}

impl World {
    pub fn new(spec: Value) -> Self {
        let applied = json!({"phase": "Active", "observedGeneration": 1});
        let instance = resource(Kind::Instance, "edge", json!({"phase": "Running"}));
        Self {
            gate: gate("edge", spec),
            input: candidate(0),
            ingredients: None,
            shelf: Shelf::default(),
            revisions: HashMap::new(),
            checked: HashMap::new(),
            checks: StoredChecks::default(),
            secret: None,
            in_service: None,
            resources: Resources {
                instance,
                selected: vec![resource(Kind::Backend, "site", applied)],
            },
            enforcement: Enforcement::Enforce,
            memory: Memory::default(),
            now: at(0),
            jobs: 0,
            events: Vec::new(),
            times_woken: 0,
            marks_generation: false,
            services: BTreeSet::new(),
            old_pods_are_stalled: None,
            wakes: None,
            references: Digest::of([""]),
            dependency_exists: true,
            last_verdicts: HashMap::new(),
        }
    }

    pub fn after(mut self, happenings: impl IntoIterator<Item = Happening>) -> Self {
        use Happening::*;
        for happening in happenings {
            self.now += SignedDuration::from_millis(1);
            match happening {
                Edit(input) => self.input = candidate(input),
                Ends(which, verdict) => self.end_check(which, verdict),
                Reconcile | ReconcileAndDie | ReconcileWithFailedRead => self.reconcile(&happening),
                Wait(seconds) => self.now += SignedDuration::from_secs(seconds),
                Bypassed(input, seconds) => {
                    let (digest, reason) = (candidate(input).digest().to_string(), "test".into());
                    let until = Time(self.now + SignedDuration::from_secs(seconds));
                    self.gate.spec.bypass = Some(Bypass { digest, until, reason });
                }
                Request => {
                    let key = annotation::REQUESTED_AT.into();
                    self.gate.annotations_mut().insert(key, self.now.to_string());
                }
                PodsMoveTo(id) => self.checks.serving = [(IMAGE.into(), id.to_string())].into(),
                DependencyExists(exists) => self.dependency_exists = exists,
                OperatorWrites(input) => self.operator_writes(&candidate(input)),
                Renewal => self.references = Digest::of([self.now.to_string()]),
            }
        }
        self
    }

    pub fn runs(&self, input: u8) -> bool {
        self.secret.as_ref().is_some_and(|it| it.data == *candidate(input).bundle().files())
    }

    pub fn reason(&self, type_: ConditionType) -> Option<Reason> {
        self.gate.condition(type_).map(|condition| condition.reason)
    }

    /// Ends each running check, by the image that it runs in.
    pub fn judged(mut self, new: Verdict, old: Verdict) -> Self {
        while let Some(running) = self.checks.attempts.iter().find(|it| it.end.is_none()) {
            let is_old = running.check.image.as_deref() == Some(OLD_IMAGE);
            self.end_check(0, if is_old { old } else { new });
        }
        self.after([Happening::Reconcile])
    }

    pub fn running_checks(&self) -> usize {
        self.checks.attempts.iter().filter(|attempt| attempt.end.is_none()).count()
    }

    pub fn end_check(&mut self, which: usize, verdict: Verdict) {
        let index = which % self.running_checks().max(1);
        let mut running = self.checks.attempts.iter_mut().filter(|it| it.end.is_none());
        let Some(attempt) = running.nth(index) else { return };
        attempt.end = end(verdict, self.now);
        if verdict != Verdict::Unchecked {
            self.last_verdicts.insert(attempt.digest.clone(), verdict);
        }
    }

    fn operator_writes(&mut self, written: &Candidate) {
        let (gate, rollout) = (&self.gate.clone(), self.rollout(written));
        let candidates = &rollout.line_up(std::slice::from_ref(written));
        let history = &CheckHistory::of(gate, self.checks.clone(), &[], self.now);
        let closed = Pause::of(gate, &self.inputs().dependencies).map(|pause| pause.refusal());
        let observed = admission::Observed {
            history,
            closed: closed.as_ref(),
            candidates,
            is_stalled: rollout.is_stalled,
            dry_run: false,
        };
        if let admission::Decision::Hold { start } = admission::decide(&observed) {
            let started: Vec<_> = start.iter().map(|it| self.start(history, it)).collect();
            self.checks.attempts.extend(started);
        }
        let status = match observed.answer() {
            Answer::Admit { .. } => {
                self.store(written);
                self.secret.iter_mut().for_each(|secret| secret.metadata = Default::default());
                json!({"phase": "Running"})
            }
            Answer::NotYet(refusal) | Answer::Refuse(refusal) => {
                let record =
                    RefusalRecord { gate, digests: &observed.digests(), refusal: &refusal };
                let annotations =
                    record.annotations().into_iter().map(|(key, it)| (key.into(), it));
                self.gate.annotations_mut().extend(annotations);
                refused_status()
            }
        };
        self.resources.instance.status = from_value(status).unwrap();
    }

    fn store(&mut self, candidate: &Candidate) {
        let promoted = format!("{},{}", candidate.digest(), candidate.bundle().digest());
        let metadata = json!({"labels": {label::GATE: "edge"}, "annotations": {annotation::PROMOTED: promoted}});
        let secret = json!({"metadata": metadata, "data": secret_data(candidate.bundle().files())});
        self.secret = Some(from_value::<Secret>(secret).unwrap().into());
        self.in_service = Some(candidate.clone());
    }

    fn start(&mut self, history: &CheckHistory<'_>, candidate: &Candidate) -> Attempt {
        self.jobs += 1;
        self.checked.insert(candidate.digest().to_string(), candidate.bundle().clone());
        let mut attempt = attempt(candidate, history.next_number(candidate.digest()), self.now);
        attempt.requested_at = self.gate.annotations().get(annotation::REQUESTED_AT).cloned();
        attempt.serving = history.serving_ids(IMAGE).into_iter().map(str::to_owned).collect();
        let source_map = history.source_map_digest(&attempt.digest);
        self.checks.source_maps.extend(source_map.map(|it| (attempt.uid.clone(), it)));
        let services = history.existing_services(candidate).map(|_| self.services.clone());
        self.checks.surroundings.services_then.extend(services.map(|it| (attempt.uid.clone(), it)));
        attempt
    }

    fn rollout(&self, of_template: &Candidate) -> Rollout {
        let older = Candidate::new(of_template.bundle().clone(), Setting::new(OLD_IMAGE));
        let rollout =
            |is_stalled| Rollout { older: vec![older], is_stalled, template_never_ran: false };
        self.old_pods_are_stalled.map(rollout).unwrap_or_default()
    }

    fn inputs(&self) -> Inputs {
        let found = vec![if self.dependency_exists { Found::Exists } else { Found::Missing }];
        let dependencies = Dependencies { found, ..Dependencies::default() };
        let (resources, in_service) = (self.resources.clone(), self.in_service.clone());
        let sources = match (Pause::of(&self.gate, &dependencies), self.gate.spec.mode) {
            (Some(pause), _) => Sources::Paused(pause, Some(resources.instance.into())),
            (None, Mode::Direct | Mode::Guard) => Sources::Direct(Box::new(DirectInputs {
                resources: Some(resources),
                referenced_secrets: BTreeSet::new(),
                operator_is_active: false,
                ingredients: self.ingredients.clone(),
                older_in_service: in_service.iter().flat_map(|it| self.rollout(it).older).collect(),
                desired: Ok(self.proposal(self.input.clone(), self.ingredients.clone())),
                last_written: in_service.map(|it| (it.clone(), it.digest().to_string())),
            })),
            (None, Mode::Operator) => Sources::Operator(Ok(Box::new(OperatorInputs {
                resources,
                rollout: in_service.as_ref().map(|it| self.rollout(it)).unwrap_or_default(),
                in_service: Vec::from_iter(in_service),
                rendered: Ok(OwnRender { candidates: vec![self.input.clone()], warnings: vec![] }),
                references: self.references.clone(),
                ingredients: self.ingredients.clone(),
                checksum: None,
            }))),
        };
        Inputs {
            dependencies,
            runtime_secret: self.secret.clone(),
            sources,
            services: self.services.clone(),
            shelf: self.shelf.clone(),
            pods: None,
        }
    }

    fn proposal(&self, candidate: Candidate, ingredients: Option<Ingredients>) -> Proposal {
        Proposal { rollout: self.rollout(&candidate), candidate, warnings: vec![], ingredients }
    }

    pub fn build(&self, Material { files, ingredients }: Material) -> Proposed {
        let (snapshot, check) = (Snapshot::new("default", false), &self.gate.spec.check);
        let build =
            || ingredients.as_ref().unwrap().bundle(snapshot, check).now_or_never().unwrap();
        let candidate = Candidate::new(files.map_or_else(build, Ok)?.0, Setting::new(IMAGE));
        Ok(self.proposal(candidate, ingredients))
    }

    fn supply(&self, alternatives: &mut Alternatives, want: Want) {
        match want {
            Want::Revision(number) => {
                let open = |revision| Opened { revision, today: self.ingredients.clone() };
                alternatives
                    .revisions
                    .insert(number, self.revisions.get(&number).cloned().map(open));
            }
            Want::Proposal(recipe, material) => {
                let material = *material;
                alternatives.proposals.insert(recipe, self.build(material));
            }
        }
    }

    fn promote(&mut self, Promotion { candidate, digest, files, .. }: &Promotion<'_>) {
        let bypass = self.gate.spec.bypass.as_ref().filter(|it| self.now < it.until.0);
        let has_passed = self.last_verdicts.get(*digest) == Some(&Verdict::Valid);
        let was_there = self.in_service.iter().any(|it| it.bundle().files() == files.files());
        let is_put_back = candidate.is_none() && was_there;
        assert!(has_passed || is_put_back || bypass.is_some_and(|it| it.digest == *digest));
        let promoted = candidate.or(self.in_service.as_ref()).unwrap().clone();
        assert_eq!(
            (promoted.digest().as_str(), promoted.bundle().files()),
            (*digest, files.files())
        );
        self.store(&promoted);
    }

    fn keep(&mut self, observed: &Observed<'_>, decision: &Decision<'_>, acted: &mut Acted<'_>) {
        if let Some((record, revision)) = revision_due(observed, decision, acted) {
            self.revisions.insert(record.entry.number, revision);
            acted.shelf.put(Listed { record, secrets: Vec::new() });
        }
        surplus_revisions(observed, acted).into_iter().for_each(|it| acted.shelf.discard(it));
        self.shelf = acted.shelf.clone();
    }

    fn reconcile(&mut self, how: &Happening) {
        let mut observed = Observed {
            alternatives: Alternatives::default(),
            gate: &self.gate.clone(),
            gates: Vec::new(),
            enforcement: self.enforcement,
            checks: self.checks.clone(),
            memory: std::mem::take(&mut self.memory),
            wakes: self.wakes.clone(),
            inputs: match how {
                Happening::ReconcileWithFailedRead => Err(ApiError::new("read", "it is down")),
                _ => Ok(self.inputs()),
            },
        };
        let decision = loop {
            match decide(&observed, self.now) {
                Ok(decision) => break decision,
                Err(want) => self.supply(&mut observed.alternatives, want),
            }
        };
        let mut acted = Acted::nothing_yet(&observed, self.now);
        if let Some(promotion) = decision.promotion() {
            self.promote(promotion);
            acted.promoted = self.secret.clone().map(|secret| secret.metadata);
        }
        if let Some(checks) = &decision.checks {
            checks.cancel.iter().for_each(|attempt| acted.history.forget(&attempt.uid));
            for candidate in &checks.start {
                acted.history.add(self.start(&acted.history, candidate));
            }
        }
        if observed.inputs.is_ok() {
            self.keep(&observed, &decision, &mut acted);
        }
        let conclusion = conclude(&observed, &decision, &acted);
        conclusion.surplus.iter().for_each(|attempt| acted.history.forget(&attempt.uid));
        self.checks.attempts = acted.history.attempts().to_vec();
        if matches!(how, Happening::ReconcileAndDie) {
            return;
        }
        self.marks_generation = conclusion.phases.mark.is_some();
        match conclusion.wake.map(|(_, wake)| wake) {
            Some(Wake::Now(wakes)) => {
                (self.wakes, self.times_woken) = (Some(wakes), self.times_woken + 1)
            }
            Some(Wake::NotNeeded) => self.wakes = None,
            _ => {}
        }
        for (written, status) in conclusion.phases.writes {
            let Resources { instance, selected } = &mut self.resources;
            let resource = if written.kind == Kind::Instance { instance } else { &mut selected[0] };
            resource.status = status.unwrap_or_default();
        }
        self.events.extend(conclusion.announcements.iter().map(|it| it.reason));
        (self.gate.status, self.memory) = (Some(conclusion.status), conclusion.memory);
    }
}

pub fn checked(input: u8, verdict: Verdict) -> [Happening; 4] {
    use Happening::*;
    [Edit(input), Reconcile, Ends(0, verdict), Reconcile]
}
