//! Converts the YCbCr planes that video codecs decode into RGB, by the formulas of ITU-T H.273.

use image::DynamicImage;

use super::sample::Sample;
use crate::{ffi::cpu::with_wide_vectors, size::Size};

#[derive(Clone, Copy)]
pub struct Plane<'a, T> {
    pub samples: &'a [T],
    /// The number of samples from the start of one row to the start of the next.
    pub stride: usize,
    pub size: Size,
}

pub struct Planes<'a, T> {
    pub luma: Plane<'a, T>,
    /// Cb and Cr, or `None` in a grey picture.
    pub chroma: Option<(Plane<'a, T>, Plane<'a, T>)>,
    /// The number of bits in a sample.
    pub depth: u32,
    /// The number that H.273 gives to the matrix between RGB and YCbCr.
    pub matrix: u8,
    /// Whether samples use their whole range, and not the narrower one of video (16 to 235 at 8 bits).
    pub full_range: bool,
}

const IDENTITY_MATRIX: u8 = 0;

impl<T: Sample> Planes<'_, T> {
    pub fn to_rgb(&self) -> Result<DynamicImage, String> {
        let size = self.luma.size;
        let width = size.width as usize;
        let weights = self.weights()?;
        let channels = if self.chroma.is_some() { 3 } else { 1 };
        let mut samples = vec![T::DEFAULT_MIN_VALUE; size.pixels() as usize * channels];
        let [mut luma, mut blue, mut red, mut scratch] = [(); 4].map(|()| vec![0.0; width]);
        with_wide_vectors(
            #[inline(always)]
            || {
                for (y, row) in samples.chunks_exact_mut(width * channels).enumerate() {
                    self.luma.read_row(y, size, &mut luma, &mut scratch);
                    let Some((cb, cr)) = &self.chroma else {
                        for (sample, &luma) in row.iter_mut().zip(&luma) {
                            *sample = weigh(weights[0], [luma, 0.0, 0.0]);
                        }
                        continue;
                    };
                    cb.read_row(y, size, &mut blue, &mut scratch);
                    cr.read_row(y, size, &mut red, &mut scratch);
                    let [to_red, to_green, to_blue] = weights;
                    for (((pixel, &y), &cb), &cr) in
                        row.as_chunks_mut().0.iter_mut().zip(&luma).zip(&blue).zip(&red)
                    {
                        *pixel = [
                            weigh(to_red, [y, cb, cr]),
                            weigh(to_green, [y, cb, cr]),
                            weigh(to_blue, [y, cb, cr]),
                        ];
                    }
                }
            },
        );
        T::build_image(size, channels, samples).ok_or_else(|| "its planes differ in size".into())
    }

    /// Like [`Self::to_rgb`], at 1/`divisor` of the width and height. `divisor` is a power of two.
    #[cfg(feature = "heic")]
    pub fn to_reduced_rgb(&self, divisor: u32) -> Result<DynamicImage, String> {
        if divisor == 1 {
            return self.to_rgb();
        }
        let halve = |plane: &Plane<T>| super::halve::halve(plane, self.max_sample());
        let (size, luma) = (self.luma.size.halved(), halve(&self.luma));
        // Subsampled chroma is small enough as it is.
        let halved_chroma = (self.chroma.as_ref().filter(|(cb, _)| !cb.size.fits(size)))
            .map(|(cb, cr)| (cb.size.halved(), halve(cb), halve(cr)));
        let chroma =
            halved_chroma.as_ref().map(|(size, cb, cr)| (Plane::packed(cb, *size), Plane::packed(cr, *size)));
        Planes { luma: Plane::packed(&luma, size), chroma: chroma.or(self.chroma), ..*self }
            .to_reduced_rgb(divisor / 2)
    }

    fn max_sample(&self) -> f32 {
        ((1 << self.depth) - 1) as f32
    }

    /// Red, green and blue are each a weighted sum of the stored Y, Cb and Cr samples, plus a constant. This
    /// gives the three weights and the constant for each.
    fn weights(&self) -> Result<[[f32; 4]; 3], String> {
        let from_luma_weights = |red: f32, blue: f32| {
            let green = 1.0 - red - blue;
            let (cr, cb) = (2.0 * (1.0 - red), 2.0 * (1.0 - blue));
            [[1.0, 0.0, cr], [1.0, -cb * blue / green, -cr * red / green], [1.0, cb, 0.0]]
        };
        let matrix = match self.matrix {
            _ if self.chroma.is_none() => [[1.0, 0.0, 0.0]; 3],
            IDENTITY_MATRIX => [[0.0, 0.0, 1.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]],
            1 | 12 => from_luma_weights(0.2126, 0.0722),
            2 | 5 | 6 => from_luma_weights(0.299, 0.114),
            4 => from_luma_weights(0.30, 0.11),
            7 => from_luma_weights(0.212, 0.087),
            8 => [[1.0, -1.0, 1.0], [1.0, 1.0, 0.0], [1.0, -1.0, -1.0]],
            9 | 10 => from_luma_weights(0.2627, 0.0593),
            other => return Err(format!("its colour matrix, number {other}, is not supported")),
        };
        // `luma` and `chroma` each hold the stored value that means zero, and the width of the range of
        // values.
        let step = (1 << (self.depth - 8)) as f32;
        let luma = if self.full_range { (0.0, self.max_sample()) } else { (16.0 * step, 219.0 * step) };
        let chroma = match self.matrix {
            IDENTITY_MATRIX => luma,
            _ => (128.0 * step, if self.full_range { self.max_sample() } else { 224.0 * step }),
        };
        Ok(matrix.map(|[y, cb, cr]| {
            let [y, cb, cr] = [y / luma.1, cb / chroma.1, cr / chroma.1];
            [y, cb, cr, -y * luma.0 - (cb + cr) * chroma.0]
        }))
    }
}

#[inline(always)]
fn weigh<T: Sample>([of_luma, of_blue, of_red, offset]: [f32; 4], [luma, blue, red]: [f32; 3]) -> T {
    T::from_fraction(of_luma * luma + of_blue * blue + of_red * red + offset)
}

impl<'a, T: Sample> Plane<'a, T> {
    /// One whose rows have no padding.
    #[cfg(feature = "heic")]
    pub fn packed(samples: &'a [T], size: Size) -> Self {
        Self { samples, stride: size.width as usize, size }
    }

    /// Fills `row` with row `y` of a picture of size `full`. If this plane has only half the rows or columns,
    /// as subsampled chroma does, the missing samples are interpolated.
    #[inline(always)]
    fn read_row(&self, y: usize, full: Size, row: &mut [f32], scratch: &mut [f32]) {
        let (width, last_row) = (self.size.width as usize, self.size.height as usize - 1);
        let (near, far) = match self.size.height < full.height {
            true if y.is_multiple_of(2) => (y / 2, (y / 2).saturating_sub(1)),
            true => (y / 2, y / 2 + 1),
            false => (y, y),
        };
        let [near, far] = [near, far].map(|y| &self.samples[y.min(last_row) * self.stride..][..width]);
        let is_half_width = self.size.width < full.width;
        let blended = if is_half_width { &mut *scratch } else { &mut *row };
        for ((to, &near), &far) in blended.iter_mut().zip(near).zip(far) {
            *to = 0.75 * near.into() + 0.25 * far.into();
        }
        if is_half_width {
            let Some((first, between)) = row.split_first_mut() else { return };
            *first = scratch[0];
            between[2 * (width - 1)..].fill(scratch[width - 1]);
            for (pair, ends) in between.as_chunks_mut().0.iter_mut().zip(scratch[..width].windows(2)) {
                *pair = [0.75 * ends[0] + 0.25 * ends[1], 0.25 * ends[0] + 0.75 * ends[1]];
            }
        }
    }
}
