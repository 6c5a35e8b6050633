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
/// More transfers would not help those that take this long.
const SLOW_TRANSFER: Duration = Duration::from_secs(5);

pub struct Parallelism {
    range: RangeInclusive<usize>,
    transfers: Limit,
    rows: Limit,
    reviewed_at: Cell<Instant>,
    /// How many transfers have ended since the last review, and their total time.
    ended: Cell<(u32, Duration)>,
    /// How many of the import's jobs were waiting for a worker at the latest lookup. `None` if no lookup since the last review
    /// has found a job.
    pending: Cell<Option<usize>>,
    /// The mean time of a transfer when the limit was last at its lowest. Later times are compared with it.
    baseline_time: Cell<Duration>,
}

/// What was seen between two reviews.
struct Observation {
    /// How many transfers were under way, on average.
    in_use: f64,
    transfer_time: Duration,
    /// `None` if the files had no jobs, which says nothing of how much the service can take.
    pending: Option<usize>,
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
            pending: Cell::default(),
            baseline_time: Cell::default(),
        }
    }

    pub async fn start_row(&self) -> SemaphorePermit<'_> {
        self.rows.acquire().await
    }

    pub async fn start_transfer(&self) -> Transfer<'_> {
        Transfer { _permit: self.transfers.acquire().await, started_at: Instant::now(), parallelism: self }
    }

    /// Call it whenever the import's files have been looked up, with the number of jobs that wait for a worker.
    pub fn review(&self, pending: Option<usize>) {
        self.pending.update(|earlier| pending.or(earlier));
        let (interval, (count, time)) = (self.reviewed_at.get().elapsed(), self.ended.get());
        if interval >= REVIEW_INTERVAL && count > 0 {
            self.reviewed_at.set(Instant::now());
            self.ended.take();
            let in_use = time.div_duration_f64(interval);
            self.adjust(Observation { in_use, transfer_time: time / count, pending: self.pending.take() });
        }
    }

    fn adjust(&self, Observation { in_use, transfer_time, pending }: Observation) {
        let size = self.transfers.size.get();
        if size == *self.range.start() {
            self.baseline_time.set(transfer_time);
        }
        // If they take twice as long as they did, they are queueing for the link, a source or the service.
        let is_crowded = transfer_time > 2 * self.baseline_time.get();
        let step = 1 + size / 16;
        let next = match pending {
            _ if transfer_time > SLOW_TRANSFER => size / 2,
            None => size / 2,
            _ if is_crowded || 2.0 * in_use < size as f64 => size - step,
            Some(pending) if pending < size => size + step,
            Some(_) => size,
        };
        let next = next.clamp(*self.range.start(), *self.range.end());
        self.transfers.resize(next);
        self.rows.resize(ROWS_PER_TRANSFER * next);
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
        let (parallelism, mut most, mut queue, mut done) = (Parallelism::new(None), 0, vec![0.0; 2], 0.0);
        for second in 0..600 {
            let size = parallelism.transfers.size.get();
            let (seconds, waiting) = (transfer_seconds(size as f64), queue[second + 1]);
            let sent = (size as f64 / seconds).min((ROWS_PER_TRANSFER * size) as f64 - waiting).max(0.0);
            let ended = capacity.min(waiting + sent);
            queue.push(waiting + sent - ended);
            let (transfer_time, pending) = (Duration::from_secs_f64(seconds), Some(queue[second] as usize));
            parallelism.adjust(Observation { in_use: sent * seconds, transfer_time, pending });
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
    fn a_slow_link_or_a_slow_api_gets_few_transfers() {
        let (rate, transfers) = import(250.0, |sharing| 0.5 * sharing);
        assert!(rate > 1.9 && transfers <= 10, "{rate}, {transfers}");
        let (rate, transfers) = import(250.0, |sharing| f64::max(0.2, sharing / 50.0));
        assert!(rate > 49.0 && transfers <= 24, "{rate}, {transfers}");
    }

    #[test]
    fn files_without_jobs_go_back_to_the_least_and_a_given_number_is_kept() {
        for (fixed, sizes) in [(None, [MAX_PARALLEL, DEFAULT_PARALLEL]), (Some(7), [7, 7])] {
            let parallelism = Parallelism::new(fixed);
            for (pending, size) in [Some(0), None].into_iter().zip(sizes) {
                for _ in 0..100 {
                    parallelism.adjust(Observation {
                        in_use: 200.0,
                        transfer_time: Duration::from_secs(1),
                        pending,
                    });
                }
                assert_eq!(parallelism.transfers.size.get(), size);
            }
        }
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
