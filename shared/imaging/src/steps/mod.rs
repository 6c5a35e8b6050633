//! The steps that `pipeline.rs` applies to each output, one a file.

pub mod alpha;
pub mod keep;
pub mod lossless;
pub mod never_bigger;
pub mod orient;
pub mod placeholder;
pub mod resize;
