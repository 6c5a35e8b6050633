//! Finds the lowest quality that reaches the target score, in few probes. A probe encodes the picture at one
//! quality and scores the result.
//!
//! The search works with the loss, which is the logarithm of how far a score is below 100. Plotted against
//! quality, the loss has nearly the same shape for every picture, only shifted up or down. So the first probe
//! shows how far this picture's curve is from a typical one, and each later probe corrects the slope.

use imgpress_model::{output::Format, rates::Effort};

use crate::failure::Result;

pub const TARGET_SCORE: f64 = 75.0;

pub struct Probe<T> {
    pub quality: u8,
    pub score: f64,
    pub result: T,
}

pub struct Search {
    curve: TypicalCurve,
    max_probes: usize,
}

impl Search {
    pub fn new(format: Format, pixels: u64, effort: Effort) -> Self {
        // Small pictures get more probes, because they differ most from the typical curve and are the
        // cheapest to probe.
        let max_probes = match effort {
            Effort::Full if pixels <= 100_000 => 10,
            Effort::Full => 6,
            Effort::Quick | Effort::Reduced => 4,
            Effort::Least => 3,
        };
        Self { curve: TypicalCurve::of(format), max_probes }
    }

    /// Returns the probe of lowest quality that reached the target or, if none did, the one at quality 100.
    pub fn run<T>(&self, mut measure: impl FnMut(u8) -> Result<(f64, T)>) -> Result<Probe<T>> {
        let (mut lowest_passing, mut highest_failing): (Option<Probe<T>>, u8) = (None, 0);
        let (mut quality, mut previous) = (self.curve.quality_at(loss(TARGET_SCORE)).ceil() as u8, None);
        for probes in 1.. {
            let (score, result) = measure(quality)?;
            let predicted = self.curve.predict_quality((quality, score), previous);
            previous = Some((quality, score));
            if score >= TARGET_SCORE {
                lowest_passing = Some(Probe { quality, score, result });
            } else if quality == 100 {
                return Ok(Probe { quality, score, result });
            } else {
                highest_failing = quality;
            }

            let next = predicted.ceil() as u8;
            let ceiling = lowest_passing.as_ref().map_or(101, |probe| probe.quality);
            let is_finished = next >= ceiling || highest_failing + 1 >= ceiling || probes >= self.max_probes;
            if let Some(best) = lowest_passing.take_if(|_| is_finished) {
                return Ok(best);
            }
            // If no probe has passed and few are left, take ever larger steps so that the search ends soon.
            let extra_step =
                if ceiling > 100 { (probes + 2).saturating_sub(self.max_probes).pow(2).min(100) } else { 0 };
            quality = next.max(highest_failing + 1).saturating_add(extra_step as u8).min(ceiling - 1);
        }
        unreachable!("every probe narrows the range of qualities")
    }
}

/// The quality to try instead, if an output scored below the target or two points or more above it.
pub fn corrected_quality(format: Format, quality: u8, score: f64) -> Option<u8> {
    // There will be no third try, so this aims a little above the target.
    let predicted = TypicalCurve::of(format).predict_quality((quality, score - 0.3), None).ceil() as u8;
    (!(TARGET_SCORE..TARGET_SCORE + 2.0).contains(&score) && predicted != quality).then_some(predicted)
}

fn loss(score: f64) -> f64 {
    (100.0 - score).max(0.1).ln()
}

/// A typical photo's scores, as pairs of quality and score in rising order.
struct TypicalCurve(&'static [(f64, f64)]);

impl TypicalCurve {
    fn of(format: Format) -> Self {
        Self(match format {
            Format::Avif => {
                &[(1.0, -10.0), (30.0, 37.0), (50.0, 66.5), (65.0, 78.5), (80.0, 86.0), (100.0, 93.0)]
            }
            Format::Jpeg => {
                &[(1.0, -50.0), (30.0, 48.5), (60.0, 67.0), (75.0, 75.0), (88.0, 83.0), (100.0, 93.0)]
            }
            _ => &[(1.0, 5.0), (30.0, 48.5), (60.0, 65.0), (75.0, 71.0), (85.0, 80.0), (100.0, 89.5)],
        })
    }

    /// Predicts the quality, from 1 to 100, that will meet the target. It takes the quality and score of the
    /// latest probe, and of the one before if there was one.
    fn predict_quality(&self, (quality, score): (u8, f64), earlier: Option<(u8, f64)>) -> f64 {
        let typical = self.loss_at(quality);
        let slope = earlier.map_or(1.0, |(earlier_quality, earlier_score)| {
            ((loss(score) - loss(earlier_score)) / (typical - self.loss_at(earlier_quality))).clamp(0.2, 3.0)
        });
        self.quality_at(typical + (loss(TARGET_SCORE) - loss(score)) / slope)
    }

    fn loss_at(&self, quality: u8) -> f64 {
        interpolate(self.0.iter().map(|&(quality, score)| (quality, loss(score))), quality.into())
    }

    fn quality_at(&self, wanted: f64) -> f64 {
        interpolate(self.0.iter().rev().map(|&(quality, score)| (loss(score), quality)), wanted)
    }
}

/// Interpolates linearly between `points`, which are in rising order of x. Outside their range it gives the y
/// of the nearest one.
fn interpolate(points: impl Iterator<Item = (f64, f64)>, x: f64) -> f64 {
    let mut before: Option<(f64, f64)> = None;
    for (x1, y1) in points {
        if x <= x1 {
            return before.map_or(y1, |(x0, y0)| y0 + (y1 - y0) * (x - x0) / (x1 - x0));
        }
        before = Some((x1, y1));
    }
    before.map_or(0.0, |(_, y)| y)
}
