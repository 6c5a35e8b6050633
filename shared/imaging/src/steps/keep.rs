//! `quality=keep`: an output that needs no change to the input's pixels is the input itself, without its metadata.

use imgpress_model::output::{Format, KeepData, OutputSpec};

use crate::{
    colour::ColourSpace,
    decode::{ImageFile, Input},
    pixel_aspect::PixelAspect,
    plan,
};

/// The spec as it is if the input turns out to be one that [`stripped_input`] can give. It then has `keep_data` only if
/// the header allows that, and in that case has the input's format.
pub fn if_strippable(spec: &OutputSpec, file: &ImageFile) -> OutputSpec {
    let own_format =
        Format::ALL.iter().copied().find(|format| format.mime_type() == file.image_type.mime_type());
    let is_wanted = |format: &Format| match spec.keep_data {
        None => false,
        Some(KeepData::SameFormat) => *format == spec.format,
        // Stripping leaves only the first frame of an animated PNG or AVIF.
        Some(KeepData::AnyFormat) => file.header.animation.is_none() || *format == Format::Webp,
    };
    // The format comes first, since it can limit the size.
    let kept = own_format.filter(is_wanted).map(|format| OutputSpec { format, ..*spec });
    let is_unchanged = |kept: &OutputSpec| {
        file.header.pixel_aspect == PixelAspect::SQUARE
            && plan::geometry(&file.header, kept).is_ok_and(|geometry| geometry.is_unchanged())
    };
    kept.filter(is_unchanged).unwrap_or(OutputSpec { keep_data: None, ..*spec })
}

/// The input's own picture data, upright and without metadata. None if it would not look the same.
pub fn stripped_input(input: &Input) -> Option<Vec<u8>> {
    // Stripping removes the colour profile, so only an sRGB file looks the same afterwards.
    matches!(input.colour_space, ColourSpace::Srgb).then(|| input.file.stripped()).flatten()
}
