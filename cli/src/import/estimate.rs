//! How long an import has left. Rows are reported in the manifest's order, so one slow row makes a pause and then a
//! burst. The progress bar's own estimate looks back only 15 s, and would read such a pause as days of work.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

const SAMPLE_INTERVAL: Duration = Duration::from_secs(10);
/// Older samples are dropped, because a resumed import passes its finished rows much faster than it stores new ones.
const MAX_SAMPLES: usize = 18;

pub struct Estimator {
    total: u64,
    /// Each has a time and the count of rows that had ended by then. There is always at least one.
    samples: VecDeque<(Instant, u64)>,
}

impl Estimator {
    pub fn new(total: u64, now: Instant) -> Self {
        Self { total, samples: VecDeque::from([(now, 0)]) }
    }

    /// Call it as each row ends. It gives the time that is left whenever a new estimate is due.
    pub fn update(&mut self, count: u64, now: Instant) -> Option<Duration> {
        let (&(first_time, first_count), &(last_time, _)) = (self.samples.front()?, self.samples.back()?);
        if now - last_time < SAMPLE_INTERVAL || count >= self.total {
            return None;
        }
        if self.samples.len() == MAX_SAMPLES {
            self.samples.pop_front();
        }
        self.samples.push_back((now, count));
        Some((now - first_time).mul_f64((self.total - count) as f64 / (count - first_count) as f64))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The estimates in seconds, for runs of rows that are each given as a count and the milliseconds for one row.
    fn estimates(total: u64, runs: &[(usize, u64)]) -> Vec<u64> {
        let mut now = Instant::now();
        let mut estimator = Estimator::new(total, now);
        let steps = runs.iter().flat_map(|&(rows, milliseconds)| std::iter::repeat_n(milliseconds, rows));
        let estimates = steps.zip(1..).filter_map(|(milliseconds, count)| {
            now += Duration::from_millis(milliseconds);
            estimator.update(count, now)
        });
        estimates.map(|left| left.as_secs_f64().round() as u64).collect()
    }

    #[test]
    fn the_first_row_gives_an_estimate_and_the_last_gives_none() {
        assert_eq!(estimates(4, &[(1, 46_000), (2, 0), (1, 90_000)]), [138]);
    }

    #[test]
    fn a_stalled_row_raises_the_estimate_only_by_its_share_of_the_time() {
        let estimates = estimates(100_000, &[(1000, 200), (1, 45_000)]);
        assert_eq!(estimates[19..], [19_800, 25_011]);
    }

    #[test]
    fn the_rows_that_a_resumed_import_skips_are_forgotten() {
        let estimates = estimates(1_000_000, &[(500_000, 0), (1000, 200)]);
        assert_eq!(estimates.last(), Some(&(499_000 / 5)));
    }
}
