//! Chooses how hard each encoder works, so that a whole request fits its time.
//!
//! The choice follows from the picture and the outputs alone. If it followed the clock, the same request would not always
//! give the same bytes.

use imgpress_model::rates::{Effort, Load};

/// Outputs get less effort until the request's estimate is within this. It is well under the default limit of 30 s, to
/// allow for slower processors and harder pictures.
const TARGET_SECONDS: f64 = 12.0;

/// Returns each output's effort.
pub fn choose(decoding_seconds: f64, loads: &[Load]) -> Vec<Effort> {
    let mut efforts: Vec<_> = loads.iter().map(Load::highest_effort).collect();
    while decoding_seconds + seconds(loads, &efforts) > TARGET_SECONDS {
        // The output that can save most goes first, so that small ones keep their full effort.
        let saving =
            |(load, effort): &(&Load, &mut Effort)| load.seconds(**effort) - load.seconds(Effort::Least);
        let costliest = (loads.iter().zip(&mut efforts))
            .filter(|output| saving(output) > 0.0)
            .max_by(|a, b| saving(a).total_cmp(&saving(b)));
        let Some((_, effort)) = costliest else { break };
        *effort = if *effort == Effort::Full { Effort::Reduced } else { Effort::Least };
    }
    efforts
}

fn seconds(loads: &[Load], efforts: &[Effort]) -> f64 {
    loads.iter().zip(efforts).map(|(load, effort)| load.seconds(*effort)).sum()
}

#[cfg(test)]
mod tests {
    use imgpress_model::output::{Format, Quality};

    use super::*;

    fn still(format: Format, quality: Quality, pixels: u64) -> Load {
        Load { format, quality, input_pixels: pixels, frame_pixels: pixels, total_pixels: pixels }
    }

    #[test]
    fn a_request_meets_the_target_unless_every_output_is_at_its_cheapest() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let load = |random: &mut fastrand::Rng| {
                let quality = if random.bool() { Quality::Auto } else { Quality::Fixed(80) };
                still(
                    *random.choice(Format::ALL).unwrap(),
                    quality,
                    50e6_f64.powf(0.6 + 0.4 * random.f64()) as u64,
                )
            };
            let loads: Vec<_> = (0..random.usize(1..=9)).map(|_| load(&mut random)).collect();

            let efforts = choose(0.5, &loads);

            let seconds = 0.5 + seconds(&loads, &efforts);
            let outputs = || loads.iter().zip(&efforts);
            let is_cheapest =
                outputs().all(|(load, effort)| load.seconds(*effort) == load.seconds(Effort::Least));
            assert!(seconds <= TARGET_SECONDS || is_cheapest, "{seconds} s at {efforts:?}");
            assert!(outputs().all(|(load, effort)| *effort <= load.highest_effort()));
        }
    }

    #[test]
    fn a_thumbnail_keeps_its_effort_beside_large_outputs() {
        let loads = [4_000_000, 4_000_000, 4_000_000, 4_000_000, 20_000]
            .map(|pixels| still(Format::Avif, Quality::Fixed(80), pixels));
        let efforts = choose(0.1, &loads);
        assert_eq!((efforts.contains(&Effort::Reduced), efforts[4]), (true, Effort::Full));
    }
}
