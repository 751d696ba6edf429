//! The limit on running Jobs, shared fairly among namespaces.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use kube::ResourceExt;
use parking_lot::Mutex;

use super::StoredValidation;
use crate::api::ConfigValidation;
use crate::cluster::{Cache, Scope};

pub struct Slots {
    limit: usize,
    /// The most that one namespace gets.
    share: usize,
    /// By UID. It covers the moment between a slot's grant and the Job showing in the status.
    granted: Mutex<HashSet<String>>,
}

pub struct Load {
    pub running: usize,
    pub queued: usize,
}

impl Slots {
    /// Among many namespaces none gets more than half, so a flood or a row of hung checks in one
    /// leaves room for the others.
    pub fn new(limit: usize, scope: &Scope) -> Self {
        let share = if scope.namespace.is_some() { limit } else { limit.div_ceil(2) };
        Self { limit, share, granted: Mutex::default() }
    }

    /// For a new leader: what it granted while it followed may not be what was started.
    pub fn deal_afresh(&self, validations: &Cache<StoredValidation>) {
        self.granted.lock().clear();
        self.deal(validations);
    }

    pub fn is_granted(&self, validation: &ConfigValidation) -> bool {
        validation.metadata.uid.as_ref().is_some_and(|uid| self.granted.lock().contains(uid))
    }

    pub fn load(&self, validations: &Cache<StoredValidation>) -> Load {
        let running = self.granted.lock().len();
        Load { running, queued: unfinished(validations).len().saturating_sub(running) }
    }

    /// Frees the slots of ended checks, and returns the validations that get one now.
    pub fn deal(&self, validations: &Cache<StoredValidation>) -> Vec<Arc<StoredValidation>> {
        let mut granted = self.granted.lock();
        let uid = |validation: &StoredValidation| validation.uid().unwrap_or_default();
        let (running, mut waiting): (Vec<_>, Vec<_>) = unfinished(validations)
            .into_iter()
            .partition(|validation| has_job(validation) || granted.contains(&uid(validation)));
        waiting.sort_by_cached_key(|validation| {
            // Within a second too: the operator's one worker waits for the first edit first.
            let exactly = validation.0.as_ref().ok().and_then(ConfigValidation::created_at);
            (validation.creation_timestamp(), exactly, validation.name_any())
        });
        let namespaces = |list: &[Arc<StoredValidation>]| -> Vec<String> {
            list.iter().map(|validation| validation.namespace().unwrap_or_default()).collect()
        };
        let chosen = choose(&namespaces(&running), &namespaces(&waiting), self.limit, self.share);
        let chosen: Vec<_> = chosen.into_iter().map(|index| waiting[index].clone()).collect();
        *granted = running.iter().chain(&chosen).map(|validation| uid(validation)).collect();
        chosen
    }
}

fn unfinished(validations: &Cache<StoredValidation>) -> Vec<Arc<StoredValidation>> {
    let is_open =
        |v: &ConfigValidation| v.verdict().is_none() && v.metadata.deletion_timestamp.is_none();
    validations.store().state_filter(|stored| stored.0.as_ref().is_ok_and(is_open))
}

fn has_job(stored: &StoredValidation) -> bool {
    stored
        .0
        .as_ref()
        .is_ok_and(|v| v.status.as_ref().is_some_and(|status| status.job_name.is_some()))
}

/// Given the namespace of each running and each waiting check, oldest first, picks the waiting
/// ones to start. The namespace with the fewest running goes first.
fn choose(running: &[String], waiting: &[String], limit: usize, share: usize) -> Vec<usize> {
    let mut namespaces: BTreeMap<&str, (usize, VecDeque<usize>)> = BTreeMap::new();
    for namespace in running {
        namespaces.entry(namespace).or_default().0 += 1;
    }
    for (index, namespace) in waiting.iter().enumerate() {
        namespaces.entry(namespace).or_default().1.push_back(index);
    }
    let next = || {
        let open = namespaces.values_mut().filter(|(busy, line)| *busy < share && !line.is_empty());
        let (busy, line) = open.min_by_key(|(busy, line)| (*busy, line[0]))?;
        *busy += 1;
        line.pop_front()
    };
    std::iter::from_fn(next).take(limit.saturating_sub(running.len())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(running: &str, waiting: &str, limit: usize) -> Vec<usize> {
        let namespaces = |letters: &str| letters.chars().map(String::from).collect::<Vec<_>>();
        choose(&namespaces(running), &namespaces(waiting), limit, limit.div_ceil(2))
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
    fn the_limit_holds_even_when_it_is_already_exceeded() {
        assert_eq!(chosen("abc", "d", 2), [0; 0]);
    }
}
