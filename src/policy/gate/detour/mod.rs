//! What a gate serves when that is not simply its latest inputs.
//!
//! In this order: a pinned revision; the last revision that served, after a failed rollout; an
//! earlier pass; all changes but those at fault; the last revision, if its Secret was lost.

mod pin;
mod report;

pub use report::report;

use super::alternatives::Want;
use super::isolation::{Isolation, Question, isolate};
use super::observed::Observed;
use super::operator::Monitor;
use super::promotion::Promotion;
use super::proposal::{Proposal, Proposed, Step};
use super::rollout::standing_failure;
use super::situation::Situation;
use super::summary::{Headline, Health};
use super::target::{LastWrite, may_write, revision_in_service};
use crate::api::{Enforcement, FailedRollout, OnRefusal, Pin, Reason};
use crate::check::CheckHistory;
use crate::policy::pause::Pause;
use crate::source::{Change, Ingredients};

#[derive(Default)]
pub struct Detour<'a> {
    pub cause: Option<Cause<'a>>,
    /// The revision to serve, if the detour is to serve one.
    pub wanted: Option<&'a Proposed>,
    /// Why that revision can't be served.
    pub obstacle: Option<String>,
    pub isolation: Option<Isolation<'a>>,
    /// What has changed since the last revision, and that revision's ingredients. Only for blame.
    pub changes: Option<(Vec<Change>, &'a Ingredients)>,
    pub promotion: Option<Promotion<'a>>,
    /// Whether the promotion is of an earlier pass.
    pub is_behind: bool,
}

pub enum Cause<'a> {
    /// `None` if the annotation has no number.
    Pinned(Option<Pin>),
    RolloutFailed(&'a FailedRollout),
}

impl<'a> Detour<'a> {
    pub fn choose(
        observed: &'a Observed<'a>,
        situation: &Situation<'a>,
        history: &CheckHistory<'a>,
    ) -> Result<Self, Want> {
        let is_pinned = observed.gate.pin().is_some();
        let mut detour = match situation {
            Situation::Direct(..) | Situation::Monitor(_) if is_pinned => {
                Self::of_pin(observed, history)?
            }
            Situation::Direct(inputs, step) => {
                Self::of_direct(observed, &inputs.desired, step, history)?
            }
            Situation::Monitor(inputs) => {
                Self::beside_operator(&Monitor::new(observed, inputs, history), history)?
            }
            Situation::Pause(Pause::Waiting(_), None) => Self::default(),
            _ => return Ok(Self::default()),
        };
        if matches!(observed.enforcement, Enforcement::Audit | Enforcement::Lifted) {
            detour.promotion.take_if(|promotion| promotion.repairs.is_some());
        } else if detour.promotion.is_none() && may_write(observed) {
            detour.put_back(observed, history)?;
        }
        Ok(detour)
    }

    fn of_direct(
        observed: &'a Observed<'a>,
        desired: &'a Proposed,
        step: &Step<'a>,
        history: &CheckHistory<'a>,
    ) -> Result<Self, Want> {
        let mut detour = Self::default();
        if let Step::Promote(..) = step {
            detour.serve(observed, desired, history);
        } else {
            detour.look_for_culprits(observed, &step.headline(desired, history), history)?;
        }
        let is_back = desired.as_ref().is_ok_and(|it| history.is_in_service(&it.candidate));
        let is_news = detour.promotion.as_ref().is_some_and(|it| it.up_to_date.is_none());
        if !is_back && !is_news && !matches!(step, Step::Promote(..)) {
            let earlier = observed.memory.drafts.newest_pass(&observed.alternatives, history)?;
            if let Some(Step::Promote(proposal, passed)) = earlier {
                detour.promotion = Some(Promotion::of(observed, proposal, &passed));
                detour.is_behind = true;
            }
        }
        let Some(failed) = standing_failure(observed.gate) else { return Ok(detour) };
        let is_failed = |digest: &str| digest == failed.digest;
        let is_wanted = match &detour.promotion {
            Some(promotion) => is_failed(promotion.digest),
            None => desired.as_ref().is_ok_and(|it| is_failed(it.digest())),
        };
        detour.cause = is_wanted.then_some(Cause::RolloutFailed(failed));
        if let Some(number) = failed.restores.filter(|_| is_wanted || detour.promotion.is_none()) {
            detour.promotion = None;
            detour.serve_revision(observed, number, history)?;
            detour.promotion.iter_mut().for_each(|it| it.restores = Some(number));
        }
        Ok(detour)
    }

    /// We write the operator's Secret only while the operator can't.
    fn beside_operator(
        monitor: &Monitor<'a, '_>,
        history: &CheckHistory<'a>,
    ) -> Result<Self, Want> {
        let (observed, mut detour) = (monitor.observed, Self::default());
        if !observed.is_enforced() {
            return Ok(detour);
        }
        let blocked = monitor.why_blocked();
        if blocked.is_some() || !monitor.refused.is_empty() || holds_some(observed) {
            let checking = || Headline::new(Health::Working, Reason::Checking, "");
            detour.look_for_culprits(
                observed,
                &blocked.clone().unwrap_or_else(checking),
                history,
            )?;
        }
        let holds_nothing =
            detour.isolation.iter().any(|it| it.findings.is_some() && it.held.is_empty());
        if blocked.is_none() || holds_nothing {
            detour.promotion = None;
        }
        let is_lost = monitor.is_secret_lost() && !monitor.operator_can_write();
        if let Some(newest) = observed.shelf().and_then(|it| it.newest())
            && is_lost
            && detour.promotion.is_none()
        {
            detour.serve_revision(observed, newest.number(), history)?;
        }
        Ok(detour)
    }

    /// Notes what has changed since the revision in service. Under `Isolate`, it also searches for
    /// the changes to hold.
    fn look_for_culprits(
        &mut self,
        observed: &'a Observed<'a>,
        latest: &Headline,
        history: &CheckHistory<'a>,
    ) -> Result<(), Want> {
        let isolates = observed.gate.spec.on_refusal == OnRefusal::Isolate;
        let Some(newest) =
            revision_in_service(observed).filter(|it| it.record.ingredients.is_some())
        else {
            return Ok(());
        };
        if observed.ingredients().is_none() || !(isolates || latest.health == Health::Stalled) {
            return Ok(());
        }
        let number = newest.number();
        let opened = observed.alternatives.opened(number)?;
        let both = opened.and_then(|it| it.revision.ingredients.as_ref().zip(it.today.as_ref()));
        let Some((base, today)) = both.filter(|(base, today)| base.instance() == today.instance())
        else {
            return Ok(());
        };
        self.changes = Some((today.changes_since(base), base));
        if isolates {
            self.isolate(observed, &Question { number, base, today }, history)?;
        }
        Ok(())
    }

    fn isolate(
        &mut self,
        observed: &'a Observed<'a>,
        question: &Question<'_>,
        history: &CheckHistory<'a>,
    ) -> Result<(), Want> {
        let isolation = isolate(question, &observed.alternatives, history)?;
        isolation.ship.into_iter().for_each(|ship| self.serve(observed, ship, history));
        self.isolation = Some(isolation);
        Ok(())
    }

    /// Promotes a revision if its pass still holds. Otherwise the revision is checked again first.
    fn serve_revision(
        &mut self,
        observed: &'a Observed<'a>,
        number: u32,
        history: &CheckHistory<'a>,
    ) -> Result<(), Want> {
        if observed.shelf().and_then(|shelf| shelf.get(number)).is_none() {
            self.obstacle = Some("it is not stored".to_owned());
        } else if let Some(opened) = observed.alternatives.opened(number)? {
            let wanted = observed.alternatives.as_stored(number, &opened.revision)?;
            self.serve(observed, wanted, history);
            self.wanted = Some(wanted);
        } else {
            self.obstacle = Some("its stored bytes don't match its digest".to_owned());
        }
        Ok(())
    }

    fn serve(&mut self, observed: &'a Observed<'a>, it: &'a Proposed, history: &CheckHistory<'a>) {
        if let Step::Promote(proposal, passed) = Step::of(it, history) {
            self.promotion = Some(Promotion::of(observed, proposal, &passed));
        }
    }

    /// Mode `Direct`: the files that the gate last wrote need no new verdict to be written again.
    fn put_back(
        &mut self,
        observed: &'a Observed<'a>,
        history: &CheckHistory<'a>,
    ) -> Result<(), Want> {
        let (secret, Some(lost)) = (observed.runtime_secret(), revision_in_service(observed))
        else {
            return Ok(());
        };
        let has_never_written = observed.gate.status.iter().all(|it| it.inventory.is_empty());
        match LastWrite::of(observed.gate, secret) {
            Some(last) if last.drift.is_some() => {
                let opened = observed.alternatives.opened(lost.number())?;
                self.promotion =
                    opened.map(|it| Promotion::putting_back(observed, &lost.record, &it.revision));
            }
            // A restore from backup may bring back neither the status nor the Secret, and the image
            // may have changed. So the revision needs a verdict.
            None if secret.is_none() && self.cause.is_none() && has_never_written => {
                self.serve_revision(observed, lost.number(), history)?
            }
            _ => {}
        }
        Ok(())
    }

    /// The proposals that need a verdict, beside those of the latest inputs.
    pub fn trials(&self) -> impl Iterator<Item = &'a Proposal> {
        let trials = self.isolation.iter().flat_map(|isolation| &isolation.trials);
        trials.copied().chain(self.wanted.into_iter().flatten())
    }

    pub fn pin(&self) -> Option<&Pin> {
        if let Some(Cause::Pinned(pin)) = &self.cause { pin.as_ref() } else { None }
    }
}

fn holds_some(observed: &Observed<'_>) -> bool {
    observed.gate.status.as_ref().is_some_and(|status| !status.held.is_empty())
}
