//! Retry delays.

use std::time::Duration;

use sha2::{Digest, Sha256};

/// The wait after so many failures in a row: 1 s, doubling up to the ceiling.
///
/// It has no jitter, so every replica, before and after a restart, computes the same time.
pub fn delay(failures: u32, ceiling: Duration) -> Duration {
    Duration::from_secs(2u64.saturating_pow(failures.saturating_sub(1))).min(ceiling)
}

/// Between half of `delay` and all of it, so that those who failed together don't retry together.
/// One `seed` always gives the same time.
pub(crate) fn jittered(delay: Duration, seed: &str) -> Duration {
    delay.mul_f64(0.5 + f64::from(Sha256::digest(seed)[0]) / 510.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn jitter_spreads_over_the_second_half() {
        let millis = |seed: u8| jittered(Duration::from_secs(2), &seed.to_string()).as_millis();
        let all = std::collections::BTreeSet::from_iter((0..20).map(millis));
        assert!(all.len() > 15 && all.iter().all(|it| (1000..=2000).contains(it)), "{all:?}");
    }

    #[test]
    fn doubles_up_to_the_ceiling_and_never_gives_up() {
        let seconds = |failures| delay(failures, Duration::from_secs(60)).as_secs();
        assert_eq!([1, 2, 3, 6, 7, u32::MAX].map(seconds), [1, 2, 4, 32, 60, 60]);
    }
}
