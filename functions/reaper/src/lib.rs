//! The reaper runs on a schedule, and finishes or undoes whatever a crash has left half done. It also deletes what is no
//! longer needed. Every step works in bounded batches, and runs may overlap.

mod failures;
mod files;
mod jobs;
mod reaper;
mod steps;
mod storage;

pub use reaper::Reaper;
pub use steps::{Report, Step};
