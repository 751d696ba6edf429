//! Which writes of the operator a gate follows, and which of them it has checked.

use k8s_openapi::jiff::SignedDuration;

use crate::api::Reason;
use crate::candidate::Candidate;
use crate::check::{Answer, Attempt, CheckHistory, Refusal, answer_in_rollout};
use crate::policy::gate::checks::{Wanted, digests};
use crate::policy::gate::observed::{Observed, OperatorInputs};
use crate::policy::gate::summary::Headline;
use crate::policy::refusal::refused_digests;
use crate::source::OperatorResource;

/// The age at which a superseded check is cancelled. A webhook call may still be waiting for a
/// younger one.
const CANCEL_AFTER: SignedDuration = SignedDuration::from_secs(15);

pub struct Monitor<'a, 'h> {
    pub observed: &'a Observed<'a>,
    pub inputs: &'a OperatorInputs,
    pub history: &'h CheckHistory<'h>,
    pub instance: &'a OperatorResource,
    /// The digests of the write that the webhook has refused, while the Instance shows a refusal.
    pub refused: Vec<String>,
}

impl<'a, 'h> Monitor<'a, 'h> {
    pub fn new(
        observed: &'a Observed<'a>,
        inputs: &'a OperatorInputs,
        history: &'h CheckHistory<'h>,
    ) -> Self {
        let instance = &inputs.resources.instance;
        let is_refused = observed.is_enforced() && instance.status.refusal().is_some();
        let refused = if is_refused { refused_digests(observed.gate) } else { Vec::new() };
        Self { observed, inputs, history, instance, refused }
    }

    pub fn wanted_checks(&self) -> Wanted<'a> {
        let (rendered, in_service) = (self.inputs.rendered(), &self.inputs.in_service);
        let older = &self.inputs.rollout.older;
        let refused = self.refused.iter().flat_map(|digest| self.history.attempts_at(digest));
        let refused_changes: Vec<_> = refused.filter_map(|it| it.change.as_ref()).collect();
        let variants = self.history.attempts().iter().filter(|it| {
            self.is_variant_of_render(it)
                || it.change.iter().any(|it| refused_changes.contains(&it))
        });
        let mut needed = digests(in_service.iter().chain(rendered).chain(older));
        needed.extend(self.refused.iter().cloned());
        needed.extend(variants.filter(|it| it.end.is_none()).map(|it| it.digest.clone()));
        let candidates = in_service.iter().take(1).chain(rendered).chain(older).collect();
        Wanted { candidates, needed, cancel_after: CANCEL_AFTER }
    }

    /// What the webhook would answer to the refused write now.
    pub fn answer(&self) -> Answer {
        if self.observed.gate.pin().is_some() {
            return Answer::Refuse(Refusal::pinned());
        }
        answer_in_rollout(self.history, &self.refused, self.inputs.rollout.is_stalled)
    }

    /// The fault that stops the operator, if we find it in our own render too.
    pub fn why_blocked(&self) -> Option<Headline> {
        match &self.inputs.rendered {
            Err(error) => (error.reason != Reason::SourceForbidden && !self.operator_can_write())
                .then(|| Headline::of_unusable_inputs(error)),
            Ok(_) => {
                let headline =
                    Headline::of_objection(self.history, &self.refused, self.refused.last()?);
                let is_admitted = matches!(self.answer(), Answer::Admit { .. });
                (headline.blames_the_inputs() && !is_admitted && self.refused_our_render())
                    .then_some(headline)
            }
        }
    }

    pub fn operator_can_write(&self) -> bool {
        match self.instance.status.refusal() {
            Some(_) => matches!(self.answer(), Answer::Admit { .. }),
            None => !matches!(self.instance.status.phase.as_str(), "Error" | "Pending"),
        }
    }

    /// Whether the Secret is gone, or has a hand edit that the webhook would not have admitted.
    pub fn is_secret_lost(&self) -> bool {
        let Some(secret) = self.observed.runtime_secret() else { return true };
        let is_refused = |it: &Candidate| {
            self.history.is_invalid(it)
                && self.history.passed(it).is_none()
                && self
                    .observed
                    .shelf()
                    .and_then(|shelf| shelf.newest_with(it.bundle().digest().as_str()))
                    .is_none()
        };
        secret.editor().is_some() && self.inputs.in_service.iter().all(is_refused)
    }

    /// Whether the write that was refused is the one that we rendered, or a variant of it.
    pub fn refused_our_render(&self) -> bool {
        let ours = digests(self.inputs.rendered());
        self.refused.iter().any(|refused| {
            let mut attempts = self.history.attempts_at(refused).into_iter();
            ours.contains(refused) || attempts.any(|it| self.is_variant_of_render(it))
        })
    }

    fn is_variant_of_render(&self, attempt: &Attempt) -> bool {
        let is_its = |ours: &Candidate| attempt.change.as_deref() == Some(ours.change().as_str());
        self.inputs.rendered().iter().any(is_its)
    }
}
