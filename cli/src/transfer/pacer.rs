//! Spaces requests out after a 429. The limit that was reached is shared with live users, so going on just under it would
//! leave them nothing. The rate is halved at once, and comes back only slowly.

use std::time::Duration;

use tokio::time::Instant;

const FIRST_GAP: Duration = Duration::from_millis(100);
const LONGEST_GAP: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// Without another 429, the gap halves in this time.
const HALF_LIFE: Duration = Duration::from_secs(60);
/// A timer cannot keep a shorter gap.
const NEGLIGIBLE_GAP: Duration = Duration::from_millis(2);

pub struct Pacer {
    /// The gap between requests when the last pause ended.
    gap: Duration,
    paused_until: Instant,
    next_start: Instant,
}

impl Pacer {
    pub fn new(now: Instant) -> Self {
        Self { gap: Duration::ZERO, paused_until: now, next_start: now }
    }

    /// Lets a request start now, or says when to ask again.
    pub fn try_start(&mut self, now: Instant) -> Result<(), Instant> {
        if now < self.next_start {
            return Err(self.next_start);
        }
        self.next_start = now + self.gap_at(now);
        Ok(())
    }

    /// Holds every request back for `wait`, and then lets them go at half the rate.
    pub fn slow_down(&mut self, now: Instant, wait: Duration) {
        // The requests that were under way together are refused together, and count as one refusal.
        if now >= self.paused_until {
            self.gap = (2 * self.gap_at(now)).clamp(FIRST_GAP, LONGEST_GAP);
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
        assert_eq!(starts(&mut pacer, at(0)), 1000);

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
}
