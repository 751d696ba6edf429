//! Finds the changes to hold, in few checks.
//!
//! Changes are numbered in the order of time. A trial holds some and takes all others. The search
//! keeps no state: each reconcile runs it again, up to the first trial that has no verdict yet.

use std::collections::{BTreeMap, BTreeSet};

pub type Held = BTreeSet<usize>;

/// After this many trials, the best that has passed ships. The next search goes on from there.
const BUDGET: usize = 40;
/// With more suspects than this, all are held without a trial for each. The innocent ones are
/// released later.
const CONFIRMED_AT_ONCE: usize = 8;

#[derive(Clone, Debug)]
pub enum Trial {
    Passed,
    /// With the changes that its findings point at.
    Failed(Held),
    Open,
}

#[derive(Debug, Default)]
pub struct Found {
    /// A trial that has passed, and may ship now.
    pub ship: Option<Held>,
    /// False while a trial is open.
    pub is_final: bool,
    /// For each change that was found at fault, a trial that has failed with it.
    pub proofs: BTreeMap<usize, Held>,
}

enum Stop<E> {
    Open,
    Error(E),
}

struct Search<F> {
    all: Held,
    try_holding: F,
    tried: BTreeMap<Held, Trial>,
    found: Found,
}

/// `hint` has the changes that an earlier search has held.
pub fn search<E>(
    count: usize,
    hint: &Held,
    try_holding: impl FnMut(&Held) -> Result<Trial, E>,
) -> Result<Found, E> {
    let all = (0..count).collect();
    let mut search = Search { all, try_holding, tried: BTreeMap::new(), found: Found::default() };
    match search.run(hint) {
        Err(Stop::Error(error)) => Err(error),
        ended => Ok(Found { is_final: ended.is_ok(), ..search.found }),
    }
}

impl<E, F: FnMut(&Held) -> Result<Trial, E>> Search<F> {
    fn run(&mut self, hint: &Held) -> Result<(), Stop<E>> {
        self.found.proofs.extend(hint.iter().map(|it| (*it, Held::new())));
        let Some(held) = self.hold_until_it_passes(hint.clone())? else { return Ok(()) };
        // Ship this pass at once, so that other teams' edits don't wait while we confirm the old
        // culprits.
        self.found.ship = (held == *hint).then(|| held.clone());
        let held = self.release_singles(held, hint)?;
        let held = self.release_together(held)?;
        self.found.proofs.retain(|change, _| held.contains(change));
        self.found.ship = Some(held);
        Ok(())
    }

    /// `None` if even the last promoted objects fail, so that no change is at fault.
    fn hold_until_it_passes(&mut self, mut held: Held) -> Result<Option<Held>, Stop<E>> {
        while let Some(suspects) = self.failure(&held)? {
            let mut culprits = self.confirm(&held, &(&suspects - &held))?;
            if culprits.is_empty() || self.is_spent() {
                if self.failure(&self.all.clone())?.is_some() {
                    return Ok(None);
                } else if self.is_spent() {
                    let passed = self.tried.iter().filter(|it| matches!(it.1, Trial::Passed));
                    return Ok(passed.map(|it| it.0.clone()).min_by_key(Held::len));
                }
                culprits.insert(self.bisect(&held)?);
            }
            for culprit in &culprits {
                self.found.proofs.entry(*culprit).or_insert_with(|| held.clone());
            }
            held.extend(culprits);
        }
        Ok(Some(held))
    }

    /// Blame may name the victim of a later change. So each suspect is tried without those, and
    /// must be blamed again.
    fn confirm(&mut self, held: &Held, suspects: &Held) -> Result<Held, Stop<E>> {
        if suspects.len() > CONFIRMED_AT_ONCE {
            return Ok(suspects.clone());
        }
        let without_suspects = held | suspects;
        let up_to = |suspect: &usize| {
            let later = self.all.range(suspect + 1..).copied();
            (*suspect, without(&without_suspects, *suspect).into_iter().chain(later).collect())
        };
        let trials: Vec<(usize, Held)> = suspects.iter().map(up_to).collect();
        self.start(trials.iter().map(|it| &it.1).chain([&without_suspects]))?;
        let mut confirmed = Held::new();
        for (suspect, trial) in trials {
            let blamed = self.failure(&trial)?.unwrap_or_default();
            confirmed.extend(blamed.get(&suspect));
        }
        Ok(confirmed)
    }

    /// Finds a change that fails when it is added to those before it, which pass.
    fn bisect(&mut self, held: &Held) -> Result<usize, Stop<E>> {
        let rest = Vec::from_iter(&self.all - held);
        let taking = |count: usize| Held::from_iter(held.iter().chain(&rest[count..]).copied());
        let (mut passing, mut failing) = (0, rest.len());
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            match self.failure(&taking(middle))? {
                Some(_) => failing = middle,
                None => passing = middle,
            }
        }
        self.found.proofs.insert(rest[passing], taking(failing));
        Ok(rest[passing])
    }

    /// Frees each change that was only waiting for another, the earliest first.
    fn release_singles(&mut self, mut held: Held, hint: &Held) -> Result<Held, Stop<E>> {
        let still_at_fault = &self.failure(&Held::new())?.unwrap_or_default() & hint;
        'again: loop {
            let room = BUDGET.saturating_sub(self.tried.len());
            let doubtful = held.difference(&still_at_fault).take(room);
            let trials: Vec<_> = doubtful.map(|it| (*it, without(&held, *it))).collect();
            self.start(trials.iter().map(|it| &it.1))?;
            for (change, trial) in trials {
                if self.failure(&trial)?.is_none() {
                    held = trial;
                    continue 'again;
                }
                self.found.proofs.insert(change, trial);
            }
            return Ok(held);
        }
    }

    /// Changes that need each other pass only together. So this holds what is blamed, and at most
    /// one more, and frees all others at once.
    fn release_together(&mut self, held: Held) -> Result<Held, Stop<E>> {
        let mut blamed = Held::new();
        while held.len() - blamed.len() >= 2 && !self.is_spent() {
            let Some(suspects) = self.failure(&blamed)? else { return Ok(blamed) };
            match &(&suspects & &held) - &blamed {
                more if more.is_empty() => break,
                more => blamed.extend(more),
            }
        }
        // Blame may have named a victim, so each change is also tried as the only one held.
        for &change in held.iter().filter(|_| held.len() >= 3 && blamed != held) {
            for trial in [Held::from([change]), &blamed | &Held::from([change])] {
                if trial != held && !self.is_spent() && self.failure(&trial)?.is_none() {
                    return Ok(trial);
                }
            }
        }
        Ok(held)
    }

    /// The suspects of a trial that has failed, or `None` if it has passed.
    fn failure(&mut self, held: &Held) -> Result<Option<Held>, Stop<E>> {
        self.start([held])?;
        match &self.tried[held] {
            Trial::Passed => Ok(None),
            Trial::Failed(suspects) => Ok(Some(suspects.clone())),
            Trial::Open => Err(Stop::Open),
        }
    }

    /// Asks for several trials before it waits for any, so that their Jobs run side by side.
    fn start<'a>(&mut self, trials: impl IntoIterator<Item = &'a Held>) -> Result<(), Stop<E>> {
        for held in trials {
            if !self.tried.contains_key(held) {
                let trial = (self.try_holding)(held).map_err(Stop::Error)?;
                self.tried.insert(held.clone(), trial);
            }
        }
        Ok(())
    }

    fn is_spent(&self) -> bool {
        self.tried.len() >= BUDGET
    }
}

fn without(held: &Held, change: usize) -> Held {
    held - &Held::from([change])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is held, and the number of trials beside the one that holds everything.
    fn run(
        count: usize,
        hint: &[usize],
        judge: impl Fn(&Held) -> Option<Vec<usize>>,
    ) -> (Vec<usize>, usize) {
        let mut jobs = 0;
        let found = search(count, &Held::from_iter(hint.iter().copied()), |held| {
            jobs += usize::from(held.len() < count);
            let failure = judge(&(&Held::from_iter(0..count) - held));
            Ok::<_, ()>(failure.map_or(Trial::Passed, |it| Trial::Failed(Held::from_iter(it))))
        });
        (Vec::from_iter(found.unwrap().ship.unwrap()), jobs)
    }

    #[test]
    fn one_culprit_of_200_takes_3_trials_with_blame_and_11_without() {
        for culprit in 0..200 {
            for (blame, hint, most) in
                [(vec![culprit], vec![], 3), (vec![], vec![], 11), (vec![], vec![culprit], 2)]
            {
                let (held, jobs) =
                    run(200, &hint, |it| it.contains(&culprit).then(|| blame.clone()));
                assert!(held == [culprit] && jobs <= most, "{culprit}: {held:?} in {jobs}");
            }
        }
    }

    #[test]
    fn of_two_changes_that_clash_the_later_is_held_whichever_is_blamed() {
        for blame in [vec![], vec![2], vec![5], vec![2, 5], vec![7]] {
            let clash = |it: &Held| (it.contains(&2) && it.contains(&5)).then(|| blame.clone());
            assert_eq!(run(9, &[], clash).0, [5], "{blame:?}");
        }
    }

    #[test]
    fn changes_that_need_each_other_ship_together_beside_a_culprit() {
        for (one, other, culprit) in [(0, 1, 2), (0, 4, 2), (3, 4, 0), (0, 5, 4)] {
            for is_blamed in [true, false] {
                let judge = |it: &Held| match it.contains(&culprit) {
                    true => Some(Vec::from_iter(is_blamed.then_some(culprit))),
                    false => (it.contains(&one) != it.contains(&other)).then(Vec::new),
                };
                assert_eq!(run(6, &[], judge).0, [culprit], "{one} {other} {culprit} {is_blamed}");
            }
        }
    }

    #[test]
    fn a_search_that_runs_out_of_trials_ships_its_best_pass() {
        let (held, jobs) = run(200, &[], |it| it.iter().any(|n| n % 10 == 9).then(Vec::new));
        assert!(held.len() < 180 && (9..200).step_by(10).all(|it| held.contains(&it)));
        assert!(jobs <= BUDGET + 9, "{jobs}");
    }

    #[test]
    fn nothing_is_held_if_the_last_promoted_objects_fail_too() {
        let found = search(4, &Held::new(), |_| Ok::<_, ()>(Trial::Failed([1].into()))).unwrap();
        assert!(found.is_final && found.ship.is_none());
    }
}
