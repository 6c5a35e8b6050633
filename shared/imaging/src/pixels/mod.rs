//! Operations on pixel buffers that the decoders and the steps share.

pub mod alpha;
pub mod blend;
pub mod blur;
#[cfg(feature = "heic")]
pub mod halve;
pub mod ownership;
pub mod resample;
mod ripples;
pub mod sample;
pub mod ycbcr;
