//! The sRGB transfer function, which relates 8-bit samples to linear light.

pub fn srgb_to_linear(sample: u8) -> f32 {
    let sample = f32::from(sample) / 255.0;
    if sample < 0.04045 { sample / 12.92 } else { ((sample + 0.055) / 1.055).powf(2.4) }
}

/// The sRGB sample for an amount of linear light from 0 to 1.
pub fn linear_to_srgb(light: f32) -> u8 {
    let sample = if light < 0.003_130_8 { 12.92 * light } else { 1.055 * light.powf(1.0 / 2.4) - 0.055 };
    (sample * 255.0).round() as u8
}
