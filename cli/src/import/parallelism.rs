//! How many rows are under way at once. Unless the user fixes that, it follows the service's workers: a large stack is kept
//! busy, and a small one gets no more requests than it needs.

use std::{
    cell::Cell,
    ops::RangeInclusive,
    time::{Duration, Instant},
};

use tokio::sync::{Semaphore, SemaphorePermit};

use crate::transfer::flags::{DEFAULT_PARALLEL, MAX_PARALLEL};

/// For each transfer, this many jobs may be unfinished, so that the workers always have one. More would only hold more of
/// the users' quotas.
pub const ROWS_PER_TRANSFER: usize = 8;
/// A change needs this long to show in the queue.
const REVIEW_INTERVAL: Duration = Duration::from_secs(1);
/// Transfers that take this long are short of bandwidth or held back by a server, and more of them would not help.
const SLOW_TRANSFER: Duration = Duration::from_secs(5);

pub struct Parallelism {
    range: RangeInclusive<usize>,
    transfers: Limit,
    rows: Limit,
    reviewed_at: Cell<Instant>,
    /// How many transfers have ended since then, and their total time.
    ended: Cell<(u32, Duration)>,
}

/// It counts as under way until it is dropped.
pub struct Transfer<'a> {
    parallelism: &'a Parallelism,
    started_at: Instant,
    _permit: SemaphorePermit<'a>,
}

impl Parallelism {
    pub fn new(fixed: Option<usize>) -> Self {
        let range = fixed.map_or(DEFAULT_PARALLEL..=MAX_PARALLEL, |fixed| fixed..=fixed);
        Self {
            transfers: Limit::new(*range.start()),
            rows: Limit::new(ROWS_PER_TRANSFER * range.start()),
            range,
            reviewed_at: Cell::new(Instant::now()),
            ended: Cell::default(),
        }
    }

    pub async fn start_row(&self) -> SemaphorePermit<'_> {
        self.rows.acquire().await
    }

    pub async fn start_transfer(&self) -> Transfer<'_> {
        Transfer { _permit: self.transfers.acquire().await, started_at: Instant::now(), parallelism: self }
    }

    /// Call it whenever the import's jobs have been looked up, with the number that wait for a worker.
    pub fn review(&self, pending: usize) {
        let interval = self.reviewed_at.get().elapsed();
        if interval < REVIEW_INTERVAL {
            return;
        }
        self.reviewed_at.set(Instant::now());
        let (count, time) = self.ended.take();
        let Some(mean_time) = time.checked_div(count) else { return };
        let next = next_size(self.transfers.size.get(), time.div_duration_f64(interval), pending, mean_time);
        let next = next.clamp(*self.range.start(), *self.range.end());
        self.transfers.resize(next);
        self.rows.resize(ROWS_PER_TRANSFER * next);
    }
}

/// `in_use` is how many transfers have been under way, on average.
fn next_size(size: usize, in_use: f64, pending: usize, transfer_time: Duration) -> usize {
    let step = 1 + size / 16;
    if transfer_time > SLOW_TRANSFER || 2.0 * in_use < size as f64 {
        size - step
    } else if pending < size {
        size + step
    } else {
        size
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        self.parallelism
            .ended
            .update(|(count, time)| (count.saturating_add(1), time + self.started_at.elapsed()));
    }
}

/// A semaphore whose size can change.
struct Limit {
    size: Cell<usize>,
    semaphore: Semaphore,
    /// Permits beyond the size, which are withdrawn as they come free.
    surplus: Cell<usize>,
}

impl Limit {
    fn new(size: usize) -> Self {
        Self { size: Cell::new(size), semaphore: Semaphore::new(size), surplus: Cell::new(0) }
    }

    async fn acquire(&self) -> SemaphorePermit<'_> {
        loop {
            let permit = self.semaphore.acquire().await.expect("it is never closed");
            let Some(surplus) = self.surplus.get().checked_sub(1) else { return permit };
            self.surplus.set(surplus);
            permit.forget();
        }
    }

    fn resize(&self, size: usize) {
        let permits = self.size.replace(size) + self.surplus.get();
        self.semaphore.add_permits(size.saturating_sub(permits));
        self.surplus.set(permits.saturating_sub(size));
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    /// Imports for ten minutes into a model of a stack whose workers end `capacity` jobs a second, and whose queue is seen
    /// two seconds late. Returns the rows a second, and the most transfers at once.
    fn import(capacity: f64, transfer_seconds: fn(f64) -> f64) -> (f64, usize) {
        let (mut size, mut most, mut pending, mut done) = (DEFAULT_PARALLEL, 0, vec![0.0; 2], 0.0);
        for second in 0..600 {
            let (seconds, waiting) = (transfer_seconds(size as f64), pending[second + 1]);
            let sent = (size as f64 / seconds).min((ROWS_PER_TRANSFER * size) as f64 - waiting).max(0.0);
            let ended = capacity.min(waiting + sent);
            pending.push(waiting + sent - ended);
            size =
                next_size(size, sent * seconds, pending[second] as usize, Duration::from_secs_f64(seconds))
                    .clamp(DEFAULT_PARALLEL, MAX_PARALLEL);
            (most, done) = (most.max(size), done + ended);
        }
        (done / 600.0, most)
    }

    #[test]
    fn each_size_of_stack_is_kept_busy_with_few_more_transfers_than_it_needs() {
        for (capacity, most_transfers) in [(2.5, 8), (25.0, 36), (250.0, MAX_PARALLEL)] {
            let (rate, transfers) = import(capacity, |_| 0.8);
            assert!(rate >= 0.9 * capacity && transfers <= most_transfers, "{capacity}: {rate}, {transfers}");
        }
    }

    #[test]
    fn a_slow_link_gets_few_transfers() {
        let (rate, transfers) = import(250.0, |sharing| 0.5 * sharing);
        assert!(rate > 1.9 && transfers <= 12, "{rate}, {transfers}");
    }

    #[test]
    fn a_limit_that_shrinks_or_grows_lets_in_as_many_as_its_size() {
        let (limit, mut held, mut random) = (Limit::new(4), Vec::new(), fastrand::Rng::with_seed(1));
        for _ in 0..1000 {
            let size = random.usize(1..20);
            limit.resize(size);
            held.truncate(random.usize(..20));
            let kept = held.len();
            held.extend(std::iter::from_fn(|| limit.acquire().now_or_never()));
            assert_eq!(held.len(), size.max(kept));
        }
    }
}
