//! How long a request may wait for its verdict.
//!
//! The operator has one worker, so while one write waits, every Instance does. After one timeout,
//! this replica answers retries of that write without waiting, and all timeouts draw on one budget.
//! A wait that ends in a verdict costs nothing, so that many good changes in a row show no `Error`.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The budget, as a number of longest waits. It regains one second every two seconds.
const BUDGET: u32 = 4;
/// How many writes that timed out are remembered.
const REMEMBERED: usize = 1024;

pub struct Holds {
    longest: Duration,
    state: Mutex<State>,
}

struct State {
    budget: Duration,
    counted_at: Instant,
    /// The writes whose hold ran out.
    outwaited: VecDeque<String>,
}

impl Holds {
    pub fn new(longest: Duration) -> Self {
        let state = State {
            budget: longest * BUDGET,
            counted_at: Instant::now(),
            outwaited: VecDeque::new(),
        };
        Self { longest, state: Mutex::new(state) }
    }

    pub fn allowance(&self, write: &str, now: Instant) -> Duration {
        let mut state = self.state.lock();
        let earned = now.saturating_duration_since(state.counted_at) / 2;
        state.budget = (state.budget + earned).min(self.longest * BUDGET);
        state.counted_at = now;
        if state.outwaited.iter().any(|known| known == write) {
            Duration::ZERO
        } else {
            state.budget.min(self.longest)
        }
    }

    pub fn ran_out(&self, write: &str, time: Duration) {
        let mut state = self.state.lock();
        state.budget = state.budget.saturating_sub(time);
        if !state.outwaited.iter().any(|known| known == write) {
            state.outwaited.push_front(write.to_owned());
            state.outwaited.truncate(REMEMBERED);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOLD: Duration = Duration::from_secs(8);

    #[test]
    fn a_write_is_held_once() {
        let (holds, now) = (Holds::new(HOLD), Instant::now());
        holds.ran_out("a", HOLD);
        assert_eq!([holds.allowance("a", now), holds.allowance("b", now)], [Duration::ZERO, HOLD]);
    }

    #[test]
    fn the_budget_runs_out_and_comes_back() {
        let (holds, now) = (Holds::new(HOLD), Instant::now());
        holds.allowance("a", now);
        holds.ran_out("a", HOLD * BUDGET);
        assert_eq!(holds.allowance("b", now), Duration::ZERO);
        assert_eq!(holds.allowance("b", now + HOLD), HOLD / 2);
    }
}
