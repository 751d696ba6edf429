//! The limit on running Jobs, shared fairly among namespaces.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use kube::{Resource, ResourceExt};
use parking_lot::Mutex;

use crate::api::ConfigValidation;
use crate::check::StoredValidation as Stored;
use crate::cluster::{Cache, Scope};
use crate::policy::validation::Timers;

/// A check that has run this long may be hung, and no longer keeps out an idle namespace.
const SLOW: Duration = Duration::from_secs(15);
/// After a check's Pod has gone, the time for another to take its room in the quota.
const HANDOVER: Duration = Duration::from_secs(5);

pub struct Slots {
    limit: usize,
    /// The most slots that one namespace gets.
    share: usize,
    /// The validations that have no verdict yet, by UID.
    unfinished: Mutex<HashMap<String, Entry>>,
}

struct Entry {
    validation: Arc<Stored>,
    /// The slot is granted before the status names a Job.
    slot: Option<Slot>,
}

struct Slot {
    granted: Instant,
    /// How many Pods of the namespace's checks have gone since, and when the last one went.
    pods_gone: (u32, Option<Instant>),
    /// The Job that is being timed, if there is one yet, and when the timing began.
    timing: Option<(Option<String>, Instant)>,
    failing_since: Option<Instant>,
}

impl Default for Slot {
    fn default() -> Self {
        Self { granted: Instant::now(), pods_gone: (0, None), timing: None, failing_since: None }
    }
}

pub struct Load {
    pub running: usize,
    pub queued: usize,
}

impl Slots {
    /// One namespace may use only half of the slots, unless it is the only one that we watch. So
    /// its burst of checks, or its hung checks, leave room for the others.
    pub fn new(limit: usize, scope: &Scope) -> Self {
        let share = if scope.namespace.is_some() { limit } else { limit.div_ceil(2) };
        Self { limit, share, unfinished: Mutex::default() }
    }

    /// A new leader forgets its grants, because the previous leader may have started other checks.
    pub fn start_over(&self, validations: &Cache<Stored>) {
        self.unfinished.lock().clear();
        self.deal(None, validations);
    }

    /// Returns `None` for a check that has no slot. The first call for each Job starts its timer.
    pub fn timers(&self, validation: &ConfigValidation) -> Option<Timers> {
        let mut unfinished = self.unfinished.lock();
        let is_neighbour =
            |it: &&Entry| it.validation.meta().namespace == validation.metadata.namespace;
        let running =
            unfinished.values().filter(is_neighbour).filter(|it| it.slot.is_some()).count();
        let slot = unfinished.get_mut(&validation.uid()?)?.slot.as_mut()?;
        let job = validation.status.as_ref().and_then(|status| status.job_name.clone());
        slot.timing.take_if(|(timed, _)| *timed != job);
        let elapsed = slot.timing.get_or_insert((job, Instant::now())).1.elapsed();
        let (pods_gone, last_gone) = slot.pods_gone;
        Some(Timers {
            elapsed,
            failing_for: slot.failing_since.map(|since| since.elapsed()),
            has_company: running > 1 || last_gone.is_some_and(|time| time.elapsed() < HANDOVER),
            pods_gone,
        })
    }

    /// Notes that a check's Pod has gone. Returns the validations that may have waited for that.
    pub fn pod_is_gone(&self, namespace: &str) -> Vec<Arc<Stored>> {
        let mut waiting = Vec::new();
        for Entry { validation, slot } in self.unfinished.lock().values_mut() {
            let is_here = validation.meta().namespace.as_deref() == Some(namespace);
            let Some(slot) = slot.as_mut().filter(|_| is_here) else { continue };
            slot.pods_gone = (slot.pods_gone.0 + 1, Some(Instant::now()));
            if validation.0.as_ref().is_ok_and(|it| it.obstacle().is_some()) {
                waiting.push(validation.clone());
            }
        }
        waiting
    }

    pub fn set_failing(&self, validation: &ConfigValidation, is_failing: bool) {
        let mut unfinished = self.unfinished.lock();
        if let Some(slot) = validation.uid().and_then(|uid| unfinished.get_mut(&uid)?.slot.as_mut())
        {
            slot.failing_since = is_failing.then(|| slot.failing_since.unwrap_or(Instant::now()));
        }
    }

    pub fn load(&self) -> Load {
        let unfinished = self.unfinished.lock();
        let running = unfinished.values().filter(|entry| entry.slot.is_some()).count();
        Load { running, queued: unfinished.len() - running }
    }

    /// Frees the slots of ended checks, and returns the validations that get one now. It scans
    /// the cache only if `changed` is `None`, as after a relist.
    pub fn deal(&self, changed: Option<&Stored>, cache: &Cache<Stored>) -> Vec<Arc<Stored>> {
        let mut unfinished = self.unfinished.lock();
        let (mut before, current): (HashMap<_, _>, _) = match changed {
            None => (std::mem::take(&mut unfinished), cache.store().state()),
            Some(it) => (
                unfinished.remove_entry(&it.uid().unwrap_or_default()).into_iter().collect(),
                Vec::from_iter(cache.get(&it.namespace().unwrap_or_default(), &it.name_any())),
            ),
        };
        for validation in current {
            let Ok(it) = &validation.0 else { continue };
            if it.verdict().is_none() && it.metadata.deletion_timestamp.is_none() {
                let uid = it.uid().unwrap_or_default();
                let has_job = it.status.as_ref().is_some_and(|status| status.job_name.is_some());
                let slot = before.remove(&uid).and_then(|old| old.slot);
                let slot = slot.or_else(|| has_job.then(Slot::default));
                unfinished.insert(uid, Entry { validation, slot });
            }
        }
        drop(unfinished);
        self.grant()
    }

    /// Returns the validations that get a slot now. Time alone can make that so.
    pub fn grant(&self) -> Vec<Arc<Stored>> {
        let mut unfinished = self.unfinished.lock();
        let (running, mut waiting): (Vec<_>, Vec<_>) =
            unfinished.values_mut().partition(|entry| entry.slot.is_some());
        waiting.sort_by_cached_key(|Entry { validation, .. }| {
            // The order within a second matters too: the operator has one worker, which waits for
            // the verdict on the earliest edit first.
            let exactly = validation.0.as_ref().ok().and_then(ConfigValidation::created_at);
            (validation.creation_timestamp(), exactly, validation.name_any())
        });
        let namespaces = |list: &[&mut Entry]| -> Vec<String> {
            list.iter().map(|entry| entry.validation.namespace().unwrap_or_default()).collect()
        };
        let slots = running.iter().filter_map(|entry| entry.slot.as_ref());
        let slow = slots.filter(|slot| slot.granted.elapsed() >= SLOW).count();
        let chosen =
            choose(&namespaces(&running), slow, &namespaces(&waiting), self.limit, self.share);
        let grant = |index: usize| {
            waiting[index].slot = Some(Slot::default());
            waiting[index].validation.clone()
        };
        chosen.into_iter().map(grant).collect()
    }
}

/// Given the namespace of each running and each waiting check, oldest first, picks the waiting
/// ones to start. The namespace with the fewest running goes first. One with none may also take
/// the slot of one of the `slow` checks, which runs on.
fn choose(
    running: &[String],
    slow: usize,
    waiting: &[String],
    limit: usize,
    share: usize,
) -> Vec<usize> {
    let mut namespaces: BTreeMap<&str, (usize, VecDeque<usize>)> = BTreeMap::new();
    for namespace in running {
        namespaces.entry(namespace).or_default().0 += 1;
    }
    for (index, namespace) in waiting.iter().enumerate() {
        namespaces.entry(namespace).or_default().1.push_back(index);
    }
    let mut taken = running.len();
    let next = || {
        let share = match taken {
            _ if taken < limit => share,
            _ if taken < limit + slow => 1,
            _ => return None,
        };
        taken += 1;
        let open = namespaces.values_mut().filter(|(busy, line)| *busy < share && !line.is_empty());
        let (busy, line) = open.min_by_key(|(busy, line)| (*busy, line[0]))?;
        *busy += 1;
        line.pop_front()
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use kube::runtime::watcher::Event;
    use serde_json::{from_value, json};

    use super::*;

    /// Each letter is a check in that namespace. A capital is a slow one.
    fn chosen(running: &str, waiting: &str, limit: usize) -> Vec<usize> {
        let namespaces =
            |letters: &str| letters.to_lowercase().chars().map(String::from).collect::<Vec<_>>();
        let slow = running.matches(char::is_uppercase).count();
        choose(&namespaces(running), slow, &namespaces(waiting), limit, limit.div_ceil(2))
    }

    #[test]
    fn only_an_idle_namespace_gets_past_slow_checks() {
        assert_eq!(chosen("AABB", "accd", 4), [1, 3]);
        assert_eq!(chosen("Aabb", "accd", 4), [1]);
    }

    #[test]
    fn single_changes_free_and_grant_slots() {
        let (slots, cache) =
            (Slots { limit: 1, share: 1, unfinished: Mutex::default() }, Cache::default());
        let change = |event: fn(Stored) -> Event<Stored>, name: &str, verdict: Option<&str>| {
            let metadata = json!({"namespace": "ns", "name": name, "uid": name});
            let object = json!({"metadata": metadata, "spec": {}, "status": {"verdict": verdict}});
            let object: Stored = from_value(object).unwrap();
            cache.record(event(object.clone()));
            slots.deal(Some(&object), &cache).iter().map(|it| it.name_any()).collect::<String>()
        };
        assert_eq!(
            ["a", "b", "c", "a"].map(|it| change(Event::Apply, it, None)),
            ["a", "", "", ""]
        );
        assert!(slots.deal(None, &cache).is_empty(), "a relist keeps the grants");
        assert_eq!(change(Event::Apply, "a", Some("Valid")), "b");
        assert_eq!(change(Event::Delete, "b", None), "c");
    }

    #[test]
    fn a_latecomer_passes_another_namespaces_queue() {
        assert_eq!(chosen("aab", "aabbc", 4), [4]);
    }

    #[test]
    fn one_namespace_leaves_half_the_slots() {
        assert_eq!(chosen("a", "aaaa", 4), [0]);
        assert_eq!(chosen("", "aa", 1), [0]);
    }

    #[test]
    fn the_limit_applies_even_when_it_is_already_exceeded() {
        assert_eq!(chosen("abc", "d", 2), [0; 0]);
    }
}
