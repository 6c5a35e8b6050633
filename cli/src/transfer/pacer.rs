//! Spaces requests out after a 429. The limit that was reached is shared with live users, so going on just under it would
//! leave them nothing. The rate is halved at once, and comes back only slowly.

use std::time::Duration;

use tokio::time::Instant;

/// The longest gap after a first 429. It is shorter if half the recent rate of requests allows that.
const FIRST_GAP: Duration = Duration::from_millis(100);
const LONGEST_GAP: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// Without another 429, the gap halves in this time.
const HALF_LIFE: Duration = Duration::from_secs(60);
/// The rate of requests is an average over about this long.
const MEMORY: Duration = Duration::from_secs(30);
/// A timer cannot keep a shorter gap.
const NEGLIGIBLE_GAP: Duration = Duration::from_millis(2);

pub struct Pacer {
    /// The gap between requests when the last pause ended.
    gap: Duration,
    paused_until: Instant,
    next_start: Instant,
    /// Requests a second, as it stood at `last_start`.
    rate: f64,
    last_start: Instant,
}

impl Pacer {
    pub fn new(now: Instant) -> Self {
        Self { gap: Duration::ZERO, paused_until: now, next_start: now, rate: 0.0, last_start: now }
    }

    /// Lets a request start now, or says when to ask again.
    pub fn try_start(&mut self, now: Instant) -> Result<(), Instant> {
        if now < self.next_start {
            return Err(self.next_start);
        }
        self.next_start = now + self.gap_at(now);
        let decay = (-(now - self.last_start).div_duration_f64(MEMORY)).exp();
        (self.rate, self.last_start) = (self.rate * decay + 1.0 / MEMORY.as_secs_f64(), now);
        Ok(())
    }

    /// Holds every request back for `wait`, and then lets them go at half the rate.
    pub fn slow_down(&mut self, now: Instant, wait: Duration) {
        // The requests that were under way together are refused together, and count as one refusal.
        if now >= self.paused_until {
            let at_half_the_rate = Duration::from_secs_f64((2.0 / self.rate).min(FIRST_GAP.as_secs_f64()));
            self.gap = (2 * self.gap_at(now)).clamp(at_half_the_rate, LONGEST_GAP);
        }
        self.paused_until = self.paused_until.max(now + wait.max(SHORTEST_PAUSE));
        self.next_start = self.paused_until;
    }

    fn gap_at(&self, now: Instant) -> Duration {
        let halvings = now.saturating_duration_since(self.paused_until).div_duration_f64(HALF_LIFE);
        Some(self.gap.mul_f64(0.5_f64.powf(halvings)))
            .filter(|gap| *gap >= NEGLIGIBLE_GAP)
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 1,000 waiting requests start in the second after `from`.
    fn starts(pacer: &mut Pacer, from: Instant) -> usize {
        let mut now = from;
        let mut start_one = || {
            while let Err(turn) = pacer.try_start(now) {
                now = turn;
            }
            now < from + Duration::from_millis(950)
        };
        (0..1000).take_while(|_| start_one()).count()
    }

    #[test]
    fn each_round_of_refusals_halves_the_rate_and_it_comes_back_with_time() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut pacer = Pacer::new(start);
        assert!((0..100).all(|_| pacer.try_start(at(0)).is_ok()));

        for _ in 0..8 {
            pacer.slow_down(at(1), Duration::from_secs(3));
        }
        assert_eq!(pacer.try_start(at(3)), Err(at(4)));
        assert_eq!(starts(&mut pacer, at(4)), 10);
        pacer.slow_down(at(6), Duration::ZERO);
        assert_eq!(starts(&mut pacer, at(7)), 5);
        assert_eq!(starts(&mut pacer, at(67)), 10);
        assert_eq!(starts(&mut pacer, at(600)), 1000);
    }

    #[test]
    fn a_refusal_after_a_long_run_at_a_high_rate_only_halves_it() {
        let start = Instant::now();
        let mut pacer = Pacer::new(start);
        for request in 0..60_000 {
            pacer.try_start(start + request * Duration::from_millis(5)).unwrap();
        }
        pacer.slow_down(start + Duration::from_secs(300), Duration::ZERO);
        assert_eq!(starts(&mut pacer, start + Duration::from_secs(301)), 96);
    }
}
