//! Which standbys of a namespace to start, and which to delete.

use std::collections::BTreeSet;
use std::time::Duration;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::cluster::age;
use crate::runner::standby::Started;

/// How long an unwanted standby stays. A write may have started it for an environment that no gate
/// has yet.
const GRACE: SignedDuration = SignedDuration::from_secs(20);

pub struct Observed<'a> {
    /// The ids of the gates' check environments. `None` in a namespace without the label.
    pub wanted: Option<BTreeSet<&'a str>>,
    /// False while a gate's environment is not known yet.
    pub is_complete: bool,
    /// The oldest first.
    pub started: &'a [Started],
    pub lifetime: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Step<'a> {
    Start {
        id: &'a str,
        number: u32,
    },
    /// An index of `Observed::started`.
    Delete(usize),
}

pub fn decide<'a>(observed: &Observed<'a>, now: Timestamp) -> Vec<Step<'a>> {
    let Observed { wanted, is_complete, started, lifetime } = observed;
    let Some(wanted) = wanted else { return (0..started.len()).map(Step::Delete).collect() };
    let is_obsolete = |it: &Started| match wanted.contains(it.id.as_str()) {
        true => started
            .iter()
            .any(|next| next.id == it.id && next.number > it.number && next.ready_pod.is_some()),
        false => *is_complete && age(&it.job, now) > GRACE,
    };
    let obsolete = (0..started.len()).filter(|index| is_obsolete(&started[*index]));
    let start = |id: &&'a str| match started.iter().rfind(|it| it.id == **id) {
        None => Some(Step::Start { id, number: 0 }),
        // Its successor starts when a quarter of its lifetime is left.
        Some(last) => (age(&last.job, now).as_secs_f64() >= lifetime.as_secs_f64() * 0.75)
            .then(|| Step::Start { id, number: last.number.saturating_add(1) }),
    };
    obsolete.map(Step::Delete).chain(wanted.iter().filter_map(start)).collect()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};

    use super::*;

    #[test]
    fn a_standby_is_replaced_before_its_end_and_goes_when_nothing_needs_it() {
        let now = Timestamp::now();
        let job = |id: &str, number, seconds, is_ready: bool| Started {
            job: ObjectMeta {
                creation_timestamp: Some(Time(now - SignedDuration::from_secs(seconds))),
                ..Default::default()
            },
            id: id.to_owned(),
            number,
            ready_pod: is_ready.then(String::new),
            obstacle: None,
        };
        let start = |number| Step::Start { id: "a", number };
        for (case, is_labelled, is_complete, started, expected) in [
            ("none yet", true, true, vec![], vec![start(0)]),
            ("at rest", true, true, vec![job("a", 0, 74, true)], vec![]),
            ("near its end", true, true, vec![job("a", 4, 75, true)], vec![start(5)]),
            (
                "the next starts",
                true,
                true,
                vec![job("a", 0, 80, true), job("a", 1, 1, false)],
                vec![],
            ),
            (
                "the next is ready",
                true,
                true,
                vec![job("a", 0, 80, true), job("a", 1, 3, true)],
                vec![Step::Delete(0)],
            ),
            (
                "another environment",
                true,
                true,
                vec![job("b", 0, 30, true)],
                vec![Step::Delete(0), start(0)],
            ),
            (
                "started by a write",
                true,
                true,
                vec![job("a", 0, 30, true), job("b", 0, 5, true)],
                vec![],
            ),
            (
                "after a restart",
                true,
                false,
                vec![job("a", 0, 30, true), job("b", 0, 30, true)],
                vec![],
            ),
            ("no label", false, true, vec![job("a", 0, 1, true)], vec![Step::Delete(0)]),
        ] {
            let (wanted, lifetime) = (is_labelled.then(|| ["a"].into()), Duration::from_secs(100));
            let observed = Observed { wanted, is_complete, started: &started, lifetime };
            assert_eq!(decide(&observed, now), expected, "{case}");
        }
    }
}
