//! Which part of a picture an output shows, and at what size.

use imgpress_model::output::{Fit, Format, OutputSpec};

use crate::{orientation::Orientation, size::Size};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Geometry {
    pub source: Size,
    /// The size of the part of the source that the output shows. That part is centred.
    pub crop: Size,
    pub output: Size,
}

impl Geometry {
    pub fn new(source: Size, spec: &OutputSpec) -> Self {
        let side = |bound: Option<u32>| bound.unwrap_or(u32::MAX).max(1);
        let bounds = Size::new(side(spec.width), side(spec.height));
        let (crop, output) = match spec.fit {
            Fit::Inside => (source, source.shrunk_to(bounds)),
            Fit::Cover => {
                let crop = bounds.scaled_to_fit(source);
                (crop, if bounds.fits(source) { bounds } else { crop })
            }
        };
        let largest = max_side(spec.format);
        Self { source, crop, output: output.shrunk_to(Size::new(largest, largest)) }
    }

    /// The output's size as a fraction of the crop's. Rounding can make the two axes differ, and this is the
    /// larger.
    pub fn scale(&self) -> f64 {
        let along = |output: u32, crop: u32| f64::from(output) / f64::from(crop);
        along(self.output.width, self.crop.width).max(along(self.output.height, self.crop.height))
    }

    pub fn is_unchanged(&self) -> bool {
        self.output == self.source
    }

    /// The same geometry measured on the pixels as they are stored, before `orientation` is applied. Width
    /// and height change places if it transposes the picture.
    pub fn before_orienting(&self, orientation: Orientation) -> Self {
        let [source, crop, output] = [self.source, self.crop, self.output].map(|size| orientation.turn(size));
        Self { source, crop, output }
    }
}

fn max_side(format: Format) -> u32 {
    match format {
        Format::Webp => 16_383,
        // AV1 allows twice this, but browsers decode with libavif, which refuses anything larger.
        Format::Avif => 32_768,
        Format::Jpeg => 65_500,
        Format::Png => u32::MAX,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spec(width: Option<u32>, height: Option<u32>, fit: Fit) -> OutputSpec {
        OutputSpec { width, height, fit, ..OutputSpec::default() }
    }

    /// A random length on a logarithmic scale, so that very thin pictures are as common as ordinary ones.
    fn side(rng: &mut fastrand::Rng, largest: u32) -> u32 {
        f64::from(largest).powf(rng.f64()).round() as u32
    }

    /// Whether `size` has the aspect ratio of `shape`, to within one pixel on either side.
    fn has_shape(size: Size, shape: Size) -> bool {
        let ratio = f64::from(shape.width) / f64::from(shape.height);
        let (width, height) = (f64::from(size.width), f64::from(size.height));
        (height - width / ratio).abs() <= 1.0 || (width - height * ratio).abs() <= 1.0
    }

    #[test]
    fn known_sizes() {
        for (source, spec, expected) in [
            ((3264, 2448), spec(Some(800), None, Fit::Inside), (800, 600)),
            ((3024, 4032), spec(Some(150), Some(150), Fit::Inside), (113, 150)),
            ((100, 50), spec(Some(800), None, Fit::Inside), (100, 50)),
            ((10_000, 1), spec(Some(100), None, Fit::Inside), (100, 1)),
            ((720, 20_000), spec(None, None, Fit::Inside), (590, 16_383)),
            ((4000, 3000), spec(Some(200), Some(200), Fit::Cover), (200, 200)),
            ((300, 100), spec(Some(200), Some(200), Fit::Cover), (100, 100)),
        ] {
            assert_eq!(Geometry::new(source.into(), &spec).output, expected.into(), "{source:?} {spec:?}");
        }
    }

    #[test]
    fn inside_keeps_the_shape_and_meets_the_tightest_bound() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let source = Size::new(side(&mut rng, 16_383), side(&mut rng, 16_383));
            let [width, height] = [(); 2].map(|()| rng.bool().then(|| side(&mut rng, 10_000)));
            let Geometry { crop, output, .. } = Geometry::new(source, &spec(width, height, Fit::Inside));
            let bounds = Size::new(width.unwrap_or(u32::MAX), height.unwrap_or(u32::MAX));
            let case = format!("{source:?} in {bounds:?} gave {output:?}");
            assert!(output.pixels() > 0 && output.fits(source) && output.fits(bounds), "{case}");
            assert!(crop == source && has_shape(output, source), "{case}");
            assert!(
                output == source || output.width == bounds.width || output.height == bounds.height,
                "{case}"
            );
        }
    }

    #[test]
    fn cover_takes_the_largest_crop_of_the_asked_shape() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..50_000 {
            let source = Size::new(side(&mut rng, 100_000), side(&mut rng, 100_000));
            let bounds = Size::new(side(&mut rng, 10_000), side(&mut rng, 10_000));
            let spec = spec(Some(bounds.width), Some(bounds.height), Fit::Cover);
            let Geometry { crop, output, .. } = Geometry::new(source, &spec);
            let case = format!("{source:?} over {bounds:?} gave {crop:?} as {output:?}");
            assert!(output.pixels() > 0 && output.fits(crop) && output.fits(bounds), "{case}");
            assert!(crop.fits(source) && has_shape(crop, bounds), "{case}");
            assert!(crop.width == source.width || crop.height == source.height, "{case}");
            assert_eq!(output == bounds, bounds.fits(source), "{case}");
        }
    }
}
