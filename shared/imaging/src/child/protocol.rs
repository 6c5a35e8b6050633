//! The messages between the parent and the child.
//!
//! The parent passes [`CHILD_FLAG`] and a [`Request`] as arguments, and the input file as standard input. On
//! standard output the child writes a line of JSON with [`Ready`], then one with its [`Reply`], and then the
//! bytes of each output.

use imgpress_model::output::{Failure, OutputInfo, OutputSpec};
use serde::{Deserialize, Serialize};

pub const CHILD_FLAG: &str = "--imgpress-encoder-child";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub specs: Vec<OutputSpec>,
    pub max_pixels: u64,
    pub memory_bytes: u64,
    pub parent: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Ready {
    /// The system calls that were refused while the child set its limits, each with its error.
    pub refused: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Done { outputs: Vec<OutputInfo>, placeholder: String },
    Failed(Failure),
}
