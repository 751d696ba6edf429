//! How often the operator is woken for one cause.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;

use crate::cluster::retry;

/// These take about four minutes. More would not help, because an operator that is down reconciles
/// everything when it starts.
const WAKES_PER_CAUSE: u32 = 8;
const CEILING: Duration = Duration::from_secs(120);

/// The wakes of one Instance so far.
#[derive(Clone, Debug, PartialEq)]
pub struct Wakes {
    pub cause: String,
    pub count: u32,
    pub next: Timestamp,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wake {
    NotNeeded,
    Now(Wakes),
    Later(Timestamp),
    GivenUp,
}

impl Wake {
    /// A new cause wakes at once, and one that lasts wakes with backoff.
    pub fn decide(cause: Option<String>, last: Option<&Wakes>, now: Timestamp) -> Self {
        let Some(cause) = cause else { return Self::NotNeeded };
        let count = match last.filter(|last| last.cause == cause) {
            Some(last) if last.count >= WAKES_PER_CAUSE => return Self::GivenUp,
            Some(last) if now < last.next => return Self::Later(last.next),
            Some(last) => last.count + 1,
            None => 1,
        };
        Self::Now(Wakes { cause, count, next: now + retry::delay(count, CEILING) })
    }

    /// When to decide again.
    pub fn next(&self) -> Option<Timestamp> {
        match self {
            Self::Now(Wakes { next, .. }) | Self::Later(next) => Some(*next),
            Self::NotNeeded | Self::GivenUp => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::samples::at;

    #[test]
    fn a_lasting_cause_backs_off_and_is_given_up_and_a_new_one_wakes_at_once() {
        let (mut last, mut woken_at) = (None, Vec::new());
        for second in 0..1000 {
            if let Wake::Now(wakes) = Wake::decide(Some("a".into()), last.as_ref(), at(second)) {
                woken_at.push(second);
                last = Some(wakes);
            }
        }
        assert_eq!(woken_at, [0, 1, 3, 7, 15, 31, 63, 127]);
        assert_eq!(Wake::decide(Some("a".into()), last.as_ref(), at(1000)), Wake::GivenUp);
        assert_eq!(Wake::decide(Some("b".into()), last.as_ref(), at(128)).next(), Some(at(129)));
        assert_eq!(Wake::decide(None, last.as_ref(), at(1000)), Wake::NotNeeded);
    }
}
