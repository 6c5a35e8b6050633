//! What the TIFF decoder's failures have in common.

use imgpress_model::output::Failure;

use crate::failure;

pub const FORMAT_NAME: &str = "TIFF";

pub fn unreadable(cause: impl std::fmt::Display) -> Failure {
    failure::unreadable(FORMAT_NAME, cause)
}
