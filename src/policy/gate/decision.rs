//! What a gate does now.

use k8s_openapi::jiff::Timestamp;

use super::alternatives::Want;
use super::checks::{CheckPlan, digests};
use super::detour::Detour;
use super::drafts::Drafts;
use super::observed::Observed;
use super::operator::Monitor;
use super::promotion::Promotion;
use super::proposal::Proposal;
use super::situation::Situation;
use super::{direct, guard};
use crate::check::CheckHistory;

pub struct Decision<'a> {
    pub situation: Situation<'a>,
    pub detour: Detour<'a>,
    /// `None` leaves every check as it is.
    pub checks: Option<CheckPlan<'a>>,
}

/// Stops with a [`Want`] at a revision or a candidate that has not been read or built yet.
pub fn decide<'a>(observed: &'a Observed<'a>, now: Timestamp) -> Result<Decision<'a>, Want> {
    let history = &observed.history(now);
    let situation = Situation::of(observed, history);
    let detour = Detour::choose(observed, &situation, history)?;
    let wanted = match &situation {
        Situation::Direct(inputs, step) => Some(direct::wanted_checks(inputs, step, history)),
        Situation::Guard(inputs) => Some(guard::wanted_checks(inputs)),
        Situation::Monitor(inputs) => Some(Monitor::new(observed, inputs, history).wanted_checks()),
        _ => None,
    };
    let mut decision = Decision { situation, detour, checks: None };
    if let Some(mut wanted) = wanted {
        let trials = Vec::from_iter(decision.detour.trials().flat_map(Proposal::candidates));
        wanted.needed.extend(digests(trials.iter().copied()));
        wanted.candidates.extend(trials);
        let mut drafts = observed.memory.drafts.clone();
        decision.outdate(&mut drafts, history);
        decision.checks = Some(CheckPlan::new(history, wanted, &drafts.spared(history)));
    }
    Ok(decision)
}

impl<'a> Decision<'a> {
    pub fn promotion(&self) -> Option<&Promotion<'a>> {
        self.detour.promotion.as_ref()
    }

    /// Drops the drafts that may no longer be promoted once this decision is carried out.
    pub(super) fn outdate(&self, drafts: &mut Drafts, history: &CheckHistory<'_>) {
        if matches!(self.situation, Situation::Retry(_)) {
            return;
        }
        let Some(inputs) = self.situation.awaiting_promotion(history.gate()) else {
            *drafts = Drafts::default();
            return;
        };
        if inputs.desired().take(1).any(|latest| history.is_in_service(latest)) {
            *drafts = Drafts::default();
        }
        let is_news = |it: &&Promotion<'_>| it.up_to_date.is_none() && it.repairs.is_none();
        self.promotion().filter(is_news).into_iter().for_each(|it| drafts.promoted(it.digest));
    }
}
