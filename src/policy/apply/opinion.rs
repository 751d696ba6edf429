//! Which findings a write is told of, and which of them are grounds to refuse it.

use super::examined::Examined;
use crate::api::{Culprit, Finding, Reason};
use crate::diagnose::{Nature, Traced};
use crate::source::{Applied, Error, Salvaged};

/// A gate's config on one side of the write.
pub struct Side<'a> {
    pub built: &'a Salvaged,
    /// The error says why HAProxy has not looked at it.
    pub examined: Result<Examined, String>,
}

/// What one gate makes of a write.
#[derive(Debug, Default, PartialEq)]
pub struct Opinion {
    /// The findings that no other object could repair.
    pub grounds: Vec<String>,
    pub remarks: Vec<String>,
    pub unchecked: Option<String>,
}

/// Whether the write leaves the gate's config as it was. That is unknown if the written object does
/// not render, because the part that we left out may have changed.
pub fn changes_nothing(applied: &Applied, before: &Salvaged, after: &Salvaged) -> bool {
    let [was, is] = [before, after]
        .map(|it| (it.candidate.as_ref().map(|it| it.digest()), &it.obstacles, &it.warnings));
    was == is && !after.obstacles.iter().any(|it| is_own(it.culprit.as_deref(), applied))
}

impl Opinion {
    pub fn unchecked(cause: impl Into<String>) -> Self {
        Self { unchecked: Some(cause.into()), ..Self::default() }
    }

    pub fn of(applied: &Applied, before: &Side, after: &Side) -> Self {
        let mut opinion = Self::default();
        let (old_obstacles, new_obstacles): (Vec<_>, Vec<_>) =
            after.built.obstacles.iter().partition(|it| before.built.obstacles.contains(it));
        for error in &new_obstacles {
            opinion.add(&error.finding(), is_final_obstacle(error, applied));
        }
        let found = after.findings();
        let known = before.findings();
        let (new, old) = Traced::split(&found, &known);
        for traced in new.into_iter().filter(|it| !after.is_about_a_stand_in(it)) {
            let is_ground = is_ground(traced, applied, before, after)
                && !traced.may_have_been_hidden(&known, &found);
            // A new obstacle leaves something out of the config, and HAProxy's remarks would only
            // repeat that.
            if is_ground || new_obstacles.is_empty() {
                opinion.add(&traced.finding, is_ground);
            }
        }
        let of_inputs = old_obstacles
            .iter()
            .filter(|it| it.reason != Reason::SourceForbidden)
            .map(|it| it.finding());
        let of_haproxy = old.iter().filter(|it| it.is_error() && after.built.obstacles.is_empty());
        let standing = of_inputs.chain(of_haproxy.map(|it| it.finding.clone())).next();
        opinion.remarks.extend(standing.map(|it| format!("an earlier fault still stands: {it}")));
        if new_obstacles.is_empty() && opinion.grounds.is_empty() {
            opinion.unchecked = blind_spot(before, after);
        }
        opinion
    }

    fn add(&mut self, finding: &Finding, is_ground: bool) {
        let list = if is_ground { &mut self.grounds } else { &mut self.remarks };
        list.push(finding.to_string());
    }
}

impl Side<'_> {
    fn findings(&self) -> Vec<Traced> {
        let of_haproxy = self.examined.iter().flat_map(|it| it.findings.iter().cloned());
        of_haproxy.chain(self.built.warnings.iter().cloned().map(Traced::from)).collect()
    }

    fn image(&self) -> Option<&str> {
        Some(&self.built.candidate.as_ref()?.setting().image)
    }

    /// Whether a finding is caused by something that we made up. For a Secret or ConfigMap any key
    /// counts, because a file that is joined from several keys is blamed on the whole object.
    fn is_about_a_stand_in(&self, traced: &Traced) -> bool {
        let Some(culprit) = &traced.finding.culprit else { return false };
        self.built.stand_ins.iter().any(|it| match culprit.kind.is_operators() {
            true => it == culprit,
            false => traced.line.is_none() && it.object() == culprit.object(),
        })
    }
}

/// Why HAProxy has not seen all that the write changes.
fn blind_spot(before: &Side, after: &Side) -> Option<String> {
    let found = match &after.examined {
        Ok(found) => found,
        Err(cause) => return Some(cause.clone()),
    };
    let hides_a_change =
        before.examined.iter().any(|known| !found.mask.hidden.is_subset(&known.mask.hidden));
    let stopped_early = !found.is_whole && !found.has_final_error(&before.findings());
    (hides_a_change || stopped_early)
        .then(|| "HAProxy does not read past a fault to all that has changed".to_owned())
}

fn is_own(culprit: Option<&Culprit>, applied: &Applied) -> bool {
    culprit.is_some() && culprit.map(Culprit::object) == applied.culprit()
}

/// Whether a new finding of HAProxy is reason enough to refuse the write.
fn is_ground(traced: &Traced, applied: &Applied, before: &Side, after: &Side) -> bool {
    // A fault is surely new only if HAProxy has read all of the earlier config, with the written
    // object in it. Otherwise the fault may have been hidden behind another.
    let was_left_out = |it: &Culprit| {
        it.kind.is_operators() && is_own(Some(it), applied) && !after.built.stand_ins.contains(it)
    };
    let was_seen_whole = before.examined.as_ref().is_ok_and(|it| it.is_whole)
        && !before.built.stand_ins.iter().any(was_left_out);
    let is_surely_new = applied.is_a_creation() || was_seen_whole;
    let changes_the_image = before.image().is_some() && before.image() != after.image();
    let [old_files, new_files] = [before, after].map(|it| {
        it.built.candidate.as_ref().map(|it| (it.bundle().files(), &it.setting().mounted))
    });
    let is_at_fault = match traced.nature {
        Nature::Final => changes_the_image || is_own(traced.finding.culprit.as_ref(), applied),
        Nature::Unclear => changes_the_image && old_files == new_files,
        Nature::Repairable => false,
    };
    traced.is_error() && is_at_fault && is_surely_new && !applied.is_a_deletion()
}

/// Whether a new obstacle is reason enough to refuse the write.
fn is_final_obstacle(error: &Error, applied: &Applied) -> bool {
    let is_malformed = matches!(error.reason, Reason::RenderFailed | Reason::InvalidFileName)
        && !error.is_between_resources();
    // The renderer stops at an object's first fault, so this one may have been behind another.
    let is_surely_new = applied.is_a_creation() || applied.changes_field_of(error);
    is_malformed
        && is_surely_new
        && is_own(error.culprit.as_deref(), applied)
        && !applied.is_a_deletion()
}
