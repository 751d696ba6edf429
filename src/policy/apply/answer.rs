//! Words the answer to a write, from the opinions of all the gates that it feeds.

use super::opinion::Opinion;
use crate::api::OnApply;
use crate::api::names::annotation::FORCE;
use crate::diagnose::shorten;
use crate::source::Applied;

/// The API server cuts warnings short once they total 4,096 characters.
const MOST_SHOWN: usize = 6;

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub refusal: Option<String>,
    pub warnings: Vec<String>,
    /// The note of the Event that records a forced write.
    pub forced: Option<String>,
    pub is_unchecked: bool,
}

impl Answer {
    /// What became of the write, as the value of a metric's label.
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
        format!("{user} set {FORCE} to {:?}, and got past {past}", shorten(value, 64))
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
