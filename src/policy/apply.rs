//! The verdict at apply: which findings a write is told of, and which of them refuse it.
//!
//! Objects come one by one and in any order, so only what no other object could repair is refused.

use crate::api::names::annotation::FORCE;
use crate::api::{Culprit, Finding, Kind, OnApply, Reason};
use crate::diagnose::{Mask, Nature, Traced};
use crate::source::{Applied, Error, Salvaged};

/// The API server cuts warnings short once they total 4,096 characters.
const MOST_SHOWN: usize = 6;

/// A gate's config on one side of the write.
pub struct Side<'a> {
    pub built: &'a Salvaged,
    /// The error says why HAProxy has not looked at it.
    pub examined: Result<Examined, String>,
}

/// What HAProxy has said in one or more runs.
#[derive(Clone, Default)]
pub struct Examined {
    pub findings: Vec<Traced>,
    /// False if an error of the last run may hide others.
    pub is_whole: bool,
    /// What the last run has left out.
    pub mask: Mask,
}

/// What one gate makes of a write.
#[derive(Debug, Default, PartialEq)]
pub struct Opinion {
    /// The findings that no other object could repair.
    pub grounds: Vec<String>,
    pub remarks: Vec<String>,
    pub unchecked: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub refusal: Option<String>,
    pub warnings: Vec<String>,
    /// The note of the Event that records a forced write.
    pub forced: Option<String>,
    pub is_unchecked: bool,
}

impl Answer {
    /// The value of a metric's label.
    pub fn decision(&self) -> &'static str {
        match self {
            Self { refusal: Some(_), .. } => "refused",
            Self { forced: Some(_), .. } => "forced",
            Self { is_unchecked: true, .. } => "unchecked",
            Self { warnings, .. } if !warnings.is_empty() => "warned",
            Self { .. } => "admitted",
        }
    }
}

pub fn changes_nothing(before: &Salvaged, after: &Salvaged) -> bool {
    let [was, is] = [before, after]
        .map(|it| (it.candidate.as_ref().map(|it| it.digest()), &it.obstacles, &it.warnings));
    was == is
}

impl Examined {
    pub fn add_run(&mut self, findings: Vec<Traced>) {
        self.is_whole = !findings
            .iter()
            .any(|it| it.is_error() && it.finding.code.is_none() && it.line.is_some());
        let news = Vec::from_iter(findings.into_iter().filter(|it| !self.findings.contains(it)));
        self.findings.extend(news);
    }

    /// Masks the errors that `known` has too, or else all. Returns whether another run can find more.
    pub fn mask_errors(&mut self, known: Option<&[Traced]>) -> bool {
        let (_, old) = Traced::split(&self.findings, known.unwrap_or(&self.findings));
        let mut errors = old.into_iter().filter(|it| it.is_error());
        errors.by_ref().fold(false, |is_wider, error| self.mask.widen(&error.mask) | is_wider)
    }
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
            opinion.add(&error.finding(), is_final_obstacle(error, applied, before.built));
        }
        let found = after.findings();
        let (new, old) = Traced::split(&found, &before.findings());
        for traced in new.into_iter().filter(|it| !after.is_about_a_stand_in(it)) {
            let is_ground = is_ground(traced, applied, before, after);
            // What a new obstacle leaves out of the config would only repeat it.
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
        if new_obstacles.is_empty() {
            opinion.unchecked = after.examined.as_ref().err().cloned();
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

    /// A file that is joined from several keys is blamed on their object, whichever is empty.
    fn is_about_a_stand_in(&self, traced: &Traced) -> bool {
        let Some(culprit) = &traced.finding.culprit else { return false };
        let is_in_a_file =
            traced.line.is_none() || !matches!(culprit.kind, Kind::Secret | Kind::ConfigMap);
        is_in_a_file && self.built.stand_ins.iter().any(|it| it.object() == culprit.object())
    }
}

fn is_own(culprit: Option<&Culprit>, applied: &Applied) -> bool {
    culprit.is_some() && culprit.map(Culprit::object) == applied.culprit()
}

fn is_ground(traced: &Traced, applied: &Applied, before: &Side, after: &Side) -> bool {
    // Otherwise the fault may have been there before, behind another.
    let is_surely_new =
        applied.is_a_creation() || before.examined.as_ref().is_ok_and(|it| it.is_whole);
    let changes_the_image = before.image().is_some() && before.image() != after.image();
    let is_at_fault = match traced.nature {
        Nature::Final => changes_the_image || is_own(traced.finding.culprit.as_ref(), applied),
        Nature::Unclear => changes_the_image,
        Nature::Repairable => false,
    };
    traced.is_error() && is_at_fault && is_surely_new && !applied.is_a_deletion()
}

fn is_final_obstacle(error: &Error, applied: &Applied, before: &Salvaged) -> bool {
    let is_malformed = matches!(error.reason, Reason::RenderFailed | Reason::InvalidFileName)
        && !regex!("is also the name of|selects it in").is_match(&error.message);
    // The renderer stops at an object's first fault, so this one may have been behind another.
    let is_surely_new =
        applied.is_a_creation() || before.candidate.is_some() || applied.changes_field_of(error);
    is_malformed
        && is_surely_new
        && is_own(error.culprit.as_deref(), applied)
        && !applied.is_a_deletion()
}

/// `opinions` has the name of each gate that the object feeds. `user` makes the write.
pub fn answer(
    level: OnApply,
    applied: &Applied,
    user: &str,
    opinions: &[(String, Opinion)],
) -> Answer {
    let lines = |list: fn(&Opinion) -> &[String]| {
        let all = opinions
            .iter()
            .flat_map(|(gate, it)| list(it).iter().map(move |line| format!("gate {gate}: {line}")));
        shortened(all.collect())
    };
    let (grounds, mut warnings) = (lines(|it| &it.grounds), lines(|it| &it.remarks));
    let unchecked = opinions.iter().filter_map(|(gate, it)| {
        let cause = it.unchecked.as_ref()?;
        Some(format!(
            "gate {gate}: not checked at apply, so only the gate's own check counts: {cause}"
        ))
    });
    let unchecked = shortened(unchecked.collect());
    let is_unchecked = !unchecked.is_empty();
    warnings.extend(unchecked);
    let force = applied.force().filter(|_| level == OnApply::Refuse && !opinions.is_empty());
    if level == OnApply::Refuse && force.is_none() && !grounds.is_empty() {
        let advice = format!(
            "To write it anyway, as when the image and the config change together, give the \
             annotation {FORCE} a new value in the same write."
        );
        let refusal = Some(format!("{}\n{advice}", grounds.join("\n")));
        return Answer { refusal, warnings, forced: None, is_unchecked };
    }
    let forced = force.map(|value| {
        let past = grounds.first().map_or("no refusal", String::as_str);
        format!(
            "{user} set {FORCE} to {:?}, and got past {past}",
            crate::diagnose::shorten(value, 64)
        )
    });
    Answer { refusal: None, warnings: [grounds, warnings].concat(), forced, is_unchecked }
}

fn shortened(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MOST_SHOWN {
        let more = lines.drain(MOST_SHOWN - 1..).count();
        lines.push(format!("{more} more are not shown"));
    }
    lines
}

#[cfg(test)]
mod tests;
