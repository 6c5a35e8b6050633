//! Halves a plane's width and height, for a picture that will be reduced much further.

use super::{sample::Sample, ycbcr::Plane};
use crate::ffi::cpu::with_wide_vectors;

/// A halved plane must still be at least this many times the size of the output. The filter softens and aliases the finest
/// detail, which only a further reduction removes.
pub const MIN_OVERSAMPLING: f64 = 1.8;
/// How many samples it reads beyond each side of a pair.
const REACH: usize = 2;

/// Each side is rounded up. No sample rises above `max_sample`.
pub fn halve<T: Sample>(plane: &Plane<T>, max_sample: f32) -> Vec<T> {
    let (width, height) = (plane.size.width as usize, plane.size.height as usize);
    let mut halved = vec![T::DEFAULT_MIN_VALUE; plane.size.halved().pixels() as usize];
    let mut sums = vec![0.0; width.next_multiple_of(2) + 2 * REACH];
    let type_max: f32 = T::DEFAULT_MAX_VALUE.into();
    with_wide_vectors(
        #[inline(always)]
        || {
            for (y, row) in halved.chunks_exact_mut(width.div_ceil(2)).enumerate() {
                let [a, b, c, d, e, f] = std::array::from_fn(|nth| {
                    let y = (2 * y + nth).saturating_sub(REACH).min(height - 1);
                    &plane.samples[y * plane.stride..][..width]
                });
                let (before, rest) = sums.split_at_mut(REACH);
                let (within, after) = rest.split_at_mut(width);
                for x in 0..width {
                    within[x] = filter([
                        a[x].into(),
                        b[x].into(),
                        c[x].into(),
                        d[x].into(),
                        e[x].into(),
                        f[x].into(),
                    ]);
                }
                before.fill(within[0]);
                after.fill(within[width - 1]);
                let pairs = sums.as_chunks::<2>().0;
                for (((sample, &[a, b]), &[c, d]), &[e, f]) in
                    row.iter_mut().zip(pairs).zip(&pairs[1..]).zip(&pairs[2..])
                {
                    let value = filter([a, b, c, d, e, f]);
                    *sample = T::from_fraction(
                        if value < max_sample { value } else { max_sample } * (1.0 / type_max),
                    );
                }
            }
        },
    );
    halved
}

#[inline(always)]
fn filter([a, b, c, d, e, f]: [f32; 6]) -> f32 {
    (30.0 / 64.0) * (c + d) + (6.0 / 64.0) * (b + e) - (4.0 / 64.0) * (a + f)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::size::Size;

    /// How much is left of a wave with this many cycles a sample.
    fn gain(frequency: f64) -> f64 {
        let wave = |x: usize| 512.0 + 400.0 * (std::f64::consts::TAU * frequency * x as f64).sin();
        let samples = Vec::from_iter((0..400 * 3).map(|at| wave(at % 400).round() as u16));
        let halved = halve(&Plane::packed(&samples, Size::new(400, 3)), 1023.0);
        halved[4..196].iter().map(|&sample| (f64::from(sample) - 512.0).abs() / 400.0).fold(0.0, f64::max)
    }

    #[test]
    fn it_keeps_the_detail_that_an_output_can_show_and_stops_what_would_alias_to_it() {
        for frequency in [0.011, 0.051, 0.121] {
            assert!((gain(frequency) - 1.0).abs() < 0.025, "{frequency}");
            assert!(gain(0.5 - frequency) < 0.09, "{frequency}");
        }
    }

    #[test]
    fn a_flat_plane_of_any_size_stays_flat_and_an_edge_stays_within_its_depth() {
        for size in [(1, 1), (2, 1), (3, 5), (8, 7)].map(Size::from) {
            let halved = halve(&Plane::packed(&vec![201_u8; size.pixels() as usize], size), 255.0);
            assert_eq!(halved, vec![201; size.halved().pixels() as usize]);
        }
        let edge = [0, 0, 0, 1023, 1023, 1023, 1023, 1023_u16];
        assert_eq!(halve(&Plane::packed(&edge, Size::new(8, 1)), 1023.0), [0, 512, 1023, 1023]);
    }
}
