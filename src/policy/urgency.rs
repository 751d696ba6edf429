//! How soon a gate must hear that one of its validations has changed.

use crate::api::Reason;

#[derive(Debug, PartialEq)]
pub enum Urgency {
    Now,
    /// Only if the check has no verdict a little later.
    IfItLasts,
    Never,
}

/// Until a check ends, its gate reports only what the check waits for. `before` and `after` are
/// the reasons for that wait.
pub fn urgency(has_ended: bool, before: Option<Reason>, after: Option<Reason>) -> Urgency {
    match (before, after) {
        _ if has_ended => Urgency::Now,
        // The verdict usually follows within seconds. Reporting the start as well would cost five
        // requests for each check, just when the queue is long.
        (Some(Reason::Queued), None) => Urgency::IfItLasts,
        _ if before == after => Urgency::Never,
        _ => Urgency::Now,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_a_queued_check_can_wait() {
        let (queued, quota) = (Some(Reason::Queued), Some(Reason::QuotaExceeded));
        for (has_ended, before, after, expected) in [
            (false, None, None, Urgency::Never),
            (false, queued, queued, Urgency::Never),
            (false, None, queued, Urgency::Now),
            (false, queued, None, Urgency::IfItLasts),
            (false, queued, quota, Urgency::Now),
            (false, quota, None, Urgency::Now),
            (true, queued, None, Urgency::Now),
            (true, None, None, Urgency::Now),
        ] {
            assert_eq!(urgency(has_ended, before, after), expected, "{before:?} to {after:?}");
        }
    }
}
