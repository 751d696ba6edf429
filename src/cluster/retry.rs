//! Retry delays.

use std::time::Duration;

/// The wait after so many failures in a row: 1 s, doubling up to the ceiling.
///
/// It has no jitter, so every replica, before and after a restart, computes the same time.
pub fn delay(failures: u32, ceiling: Duration) -> Duration {
    Duration::from_secs(2u64.saturating_pow(failures.saturating_sub(1))).min(ceiling)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_the_ceiling_and_never_gives_up() {
        let seconds = |failures| delay(failures, Duration::from_secs(60)).as_secs();
        assert_eq!([1, 2, 3, 6, 7, u32::MAX].map(seconds), [1, 2, 4, 32, 60, 60]);
    }
}
