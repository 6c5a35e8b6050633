//! Operations on pixel buffers that the decoders and the steps share.

pub mod alpha;
pub mod decimate;
pub mod ownership;
pub mod resample;
pub mod sample;
pub mod ycbcr;
