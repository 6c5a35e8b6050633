//! Finds the lowest quality that reaches the target, in few probes.
//!
//! From picture to picture, the log of the distance from a perfect score follows nearly the same curve over
//! quality, moved up or down. So one probe places the curve, and a second gives its slope.

use imgpress_model::output::Format;

use crate::failure::Result;

const TARGET: f64 = 75.0;

pub struct Probe<T> {
    pub quality: u8,
    pub score: f64,
    pub result: T,
}

pub struct Search {
    curve: Curve,
    max_probes: usize,
}

impl Search {
    pub fn new(format: Format, pixels: u64) -> Self {
        // Small pictures stray furthest from the curve, and cost least to probe.
        Self { curve: Curve::of(format), max_probes: if pixels <= 100_000 { 10 } else { 6 } }
    }

    /// The lowest passing probe or, if none passes, the one at quality 100.
    pub fn run<T>(&self, mut measure: impl FnMut(u8) -> Result<(f64, T)>) -> Result<Probe<T>> {
        let (mut passing, mut failing): (Option<Probe<T>>, u8) = (None, 0);
        let (mut quality, mut previous) = (self.curve.quality_at(loss(TARGET)).ceil() as u8, None);
        for probes in 1.. {
            let (score, result) = measure(quality)?;
            let crossing = self.curve.crossing((quality, score), previous);
            previous = Some((quality, score));
            if score >= TARGET {
                passing = Some(Probe { quality, score, result });
            } else if quality == 100 {
                return Ok(Probe { quality, score, result });
            } else {
                failing = quality;
            }

            let next = crossing.ceil() as u8;
            let ceiling = passing.as_ref().map_or(101, |probe| probe.quality);
            let settled = next >= ceiling || failing + 1 >= ceiling || probes >= self.max_probes;
            if let Some(best) = passing.take_if(|_| settled) {
                return Ok(best);
            }
            // Running out of probes with none passing, aim higher each time.
            let haste =
                if ceiling > 100 { (probes + 2).saturating_sub(self.max_probes).pow(2).min(100) } else { 0 };
            quality = next.max(failing + 1).saturating_add(haste as u8).min(ceiling - 1);
        }
        unreachable!("every probe narrows the range of qualities")
    }
}

/// A better quality for an output that turned out below the target, or far above it.
pub fn correction(format: Format, quality: u8, score: f64) -> Option<u8> {
    let aim = Curve::of(format).crossing((quality, score - 0.3), None).ceil() as u8;
    (!(TARGET..TARGET + 2.0).contains(&score) && aim != quality).then_some(aim)
}

fn loss(score: f64) -> f64 {
    (100.0 - score).max(0.1).ln()
}

/// A typical photo's score at rising qualities.
struct Curve(&'static [(f64, f64)]);

impl Curve {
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

    /// The quality, from 1 to 100, at which a picture with these measurements should meet the target.
    fn crossing(&self, (quality, score): (u8, f64), earlier: Option<(u8, f64)>) -> f64 {
        let typical = self.loss_at(quality);
        let slope = earlier.map_or(1.0, |(earlier_quality, earlier_score)| {
            ((loss(score) - loss(earlier_score)) / (typical - self.loss_at(earlier_quality))).clamp(0.2, 3.0)
        });
        self.quality_at(typical + (loss(TARGET) - loss(score)) / slope)
    }

    fn loss_at(&self, quality: u8) -> f64 {
        interpolate(self.0.iter().map(|&(quality, score)| (quality, loss(score))), quality.into())
    }

    fn quality_at(&self, wanted: f64) -> f64 {
        interpolate(self.0.iter().rev().map(|&(quality, score)| (loss(score), quality)), wanted)
    }
}

/// Along straight lines between points of rising x, and level beyond them.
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
