//! Finds the change that has caused a finding. The faulty line may be in another object, which the
//! change has broken.

use crate::api::{ChangeKind, Finding};
use crate::policy::gate::summary::Headline;
use crate::source::{Change, Ingredients};

pub fn is_blamed(change: &Change, finding: &Finding) -> bool {
    finding.culprit.as_ref().is_some_and(|culprit| culprit.object() == change.object)
}

/// Whether a message names the object, or quotes a section that it used to give.
pub fn is_named(change: &Change, message: &str) -> bool {
    let mut quoted = message.split(['\'', '"']).skip(1).step_by(2).flat_map(|it| it.split('/'));
    message.contains(&format!("{} ", change.object))
        || quoted.any(|name| change.former_sections.iter().any(|section| section == name))
}

/// The finding as a fault of this change. It still names an object that the change has hit.
pub fn as_fault_of(change: &Change, finding: &Finding) -> Finding {
    let message = match (&finding.culprit, change.kind) {
        (None, _) => return finding.clone().blaming(change.object.clone()),
        _ if is_blamed(change, finding) => return finding.clone(),
        (_, ChangeKind::Removed) => format!("its removal breaks {finding}"),
        (_, ChangeKind::Added) => format!("it clashes with {finding}"),
        (_, ChangeKind::Edited) => format!("its change breaks {finding}"),
    };
    let moved = Finding::new(finding.severity, message).blaming(change.object.clone());
    Finding { code: finding.code.clone(), ..moved }
}

/// Moves blame from an unchanged object to the change that the message names, without running a
/// trial. If there is only one change and the last revision still passes, blame moves to that
/// change.
pub fn move_to_changes(
    headline: &mut Headline,
    changes: &[Change],
    base: &Ingredients,
    base_passes: bool,
) {
    let gravest = Finding::headline(&headline.findings).map(|it| it.severity);
    let mut first_moved = None;
    let blocking = headline.findings.iter_mut().filter(|it| Some(it.severity) == gravest);
    for (index, finding) in blocking.enumerate() {
        let is_unchanged = finding.culprit.as_ref().is_some_and(|culprit| base.contains(culprit))
            && !changes.iter().any(|change| is_blamed(change, finding));
        let named = changes.iter().rfind(|change| is_named(change, &finding.message));
        let only = changes.first().filter(|_| changes.len() == 1 && base_passes);
        if let Some(cause) = named.or(only).filter(|_| is_unchanged) {
            *finding = as_fault_of(cause, finding);
            first_moved = first_moved.or((index == 0).then(|| finding.to_string()));
        }
    }
    if let Some(message) = first_moved {
        headline.message = message;
    }
}
