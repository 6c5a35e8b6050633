//! Which part of a picture an output shows, and at what size.

use image::math::Rect;
use imgpress_model::{
    edits::Crop,
    output::{Fit, Format, OutputSpec},
};

use crate::{
    failure::{self, Result},
    orientation::Orientation,
    size::Size,
};

/// Everything is measured on the picture as the output shows it: upright, and then rotated as the spec asks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Geometry {
    pub source: Size,
    /// The part of the source that the output shows.
    pub area: Rect,
    pub output: Size,
    is_rotated: bool,
}

impl Geometry {
    pub fn new(upright: Size, spec: &OutputSpec) -> Result<Self> {
        let rotation = Orientation::from(spec.rotate);
        let cropped = spec.crop.map_or(Ok(upright.at(0, 0)), |crop| cut_to_picture(crop, upright))?;
        let cropped = rotation.turn_area(cropped, upright);
        let available = Size::from(cropped);

        let side = |bound: Option<u32>| bound.unwrap_or(u32::MAX).max(1);
        let bounds = Size::new(side(spec.width), side(spec.height));
        let (shown, output) = match spec.fit {
            Fit::Inside => (available, available.shrunk_to(bounds)),
            Fit::Cover => {
                let shown = bounds.scaled_to_fit(available);
                (shown, if bounds.fits(available) { bounds } else { shown })
            }
        };
        let [across, down] = spec.focus.fractions();
        let area = shown.at(
            cropped.x + start_nearest(across, shown.width, available.width),
            cropped.y + start_nearest(down, shown.height, available.height),
        );
        let largest = max_side(spec.format);
        Ok(Self {
            source: rotation.turn(upright),
            area,
            output: output.shrunk_to(Size::new(largest, largest)),
            is_rotated: rotation != Orientation::UPRIGHT,
        })
    }

    /// The output's size as a fraction of the area's. Rounding can make the two axes differ, and this is the larger.
    pub fn scale(&self) -> f64 {
        let along = |output: u32, area: u32| f64::from(output) / f64::from(area);
        along(self.output.width, self.area.width).max(along(self.output.height, self.area.height))
    }

    /// Whether the output is the whole upright picture, at its own size.
    pub fn is_unchanged(&self) -> bool {
        self.output == self.source && !self.is_rotated
    }

    /// The same geometry measured on the pixels as they are stored, before `orientation` is applied.
    pub fn before_orienting(&self, orientation: Orientation) -> Self {
        let back = orientation.inverse();
        let (source, output) = (back.turn(self.source), back.turn(self.output));
        Self { source, area: back.turn_area(self.area, self.source), output, ..*self }
    }
}

fn cut_to_picture(crop: Crop, picture: Size) -> Result<Rect> {
    let span = |start: i32, length: u32, available: u32| {
        let within = |position: i64| position.clamp(0, available.into()) as u32;
        let (start, end) = (within(start.into()), within(i64::from(start) + i64::from(length)));
        (start < end).then_some((start, end - start))
    };
    let spans = span(crop.x, crop.width, picture.width).zip(span(crop.y, crop.height, picture.height));
    let ((x, width), (y, height)) = spans.ok_or_else(|| failure::crop_outside(crop, picture))?;
    Ok(Rect { x, y, width, height })
}

/// Where a span of `length` starts, if its middle is as near as it can be to the fraction `focus` of `available`.
fn start_nearest(focus: f64, length: u32, available: u32) -> u32 {
    ((focus * f64::from(available) - f64::from(length) / 2.0) as u32).min(available - length)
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
            assert_eq!(
                Geometry::new(source.into(), &spec).unwrap().output,
                expected.into(),
                "{source:?} {spec:?}"
            );
        }
    }

    #[test]
    fn inside_keeps_the_shape_and_meets_the_tightest_bound() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50_000 {
            let source = Size::new(side(&mut rng, 16_383), side(&mut rng, 16_383));
            let [width, height] = [(); 2].map(|()| rng.bool().then(|| side(&mut rng, 10_000)));
            let Geometry { area, output, .. } =
                Geometry::new(source, &spec(width, height, Fit::Inside)).unwrap();
            let bounds = Size::new(width.unwrap_or(u32::MAX), height.unwrap_or(u32::MAX));
            let case = format!("{source:?} in {bounds:?} gave {output:?}");
            assert!(output.pixels() > 0 && output.fits(source) && output.fits(bounds), "{case}");
            assert!(area == source.at(0, 0) && has_shape(output, source), "{case}");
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
            let Geometry { area, output, .. } = Geometry::new(source, &spec).unwrap();
            let crop = Size::from(area);
            let case = format!("{source:?} over {bounds:?} gave {crop:?} as {output:?}");
            assert!(output.pixels() > 0 && output.fits(crop) && output.fits(bounds), "{case}");
            assert!(crop.fits(source) && has_shape(crop, bounds), "{case}");
            assert!(crop.width == source.width || crop.height == source.height, "{case}");
            assert_eq!(output == bounds, bounds.fits(source), "{case}");
        }
    }
}
