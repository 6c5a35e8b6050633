//! Decides whether to try a request again, and how long to wait first.

use std::time::Duration;

/// The pause doubles each time, so with jitter these retries wait for 31 to 47 seconds in all.
const MAX_RETRIES: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// The longest that one request waits in all because of `Retry-After` headers.
const MAX_RETRY_AFTER_TOTAL: Duration = Duration::from_secs(600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Never,
    WithBackoff,
    /// The server asked for this pause, in a `Retry-After` header.
    After(Duration),
}

impl Retry {
    pub fn for_status(status: u16) -> Self {
        if matches!(status, 408 | 429 | 500..) { Self::WithBackoff } else { Self::Never }
    }
}

/// The pauses between the tries of one request.
#[derive(Default)]
pub struct Backoff {
    retries: u32,
    retry_after_total: Duration,
}

impl Backoff {
    /// `None` means that it is time to give up. Jitter only lengthens a pause, so a retry never comes sooner
    /// than `Retry-After` asked.
    pub fn next_pause(&mut self, retry: Retry) -> Option<Duration> {
        let jitter = |pause: Duration| pause.mul_f64(fastrand::f64() / 2.0);
        match retry {
            Retry::WithBackoff if self.retries < MAX_RETRIES => {
                let pause = FIRST_PAUSE * (1 << self.retries);
                self.retries += 1;
                Some(pause + jitter(pause))
            }
            Retry::After(asked) => {
                let pause = asked.max(FIRST_PAUSE);
                self.retry_after_total = self.retry_after_total.saturating_add(pause);
                (self.retry_after_total <= MAX_RETRY_AFTER_TOTAL).then(|| pause + jitter(FIRST_PAUSE))
            }
            Retry::WithBackoff | Retry::Never => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses(retry: Retry) -> Vec<Duration> {
        let mut backoff = Backoff::default();
        std::iter::from_fn(|| backoff.next_pause(retry)).collect()
    }

    #[test]
    fn pauses_grow_and_end() {
        fastrand::seed(3);
        for _ in 0..100 {
            let pauses = pauses(Retry::WithBackoff);
            assert!(pauses.is_sorted());
            assert!((30..48).contains(&pauses.iter().sum::<Duration>().as_secs()), "{pauses:?}");
        }
        assert!(pauses(Retry::Never).is_empty());
    }

    #[test]
    fn retry_after_is_never_cut_short_and_never_waited_on_for_ever() {
        fastrand::seed(4);
        for (seconds, count) in [(0, 1200), (1, 600), (60, 10), (600, 1), (601, 0), (u64::MAX, 0)] {
            let asked = Duration::from_secs(seconds);
            let pauses = pauses(Retry::After(asked));
            assert_eq!(pauses.len(), count);
            assert!(pauses.iter().all(|pause| *pause >= asked));
        }
    }
}
