//! Why a file could not be uploaded, and what to do next.

use std::{fmt::Display, io};

use super::retry::Retry;

#[derive(Debug)]
pub struct Failure {
    pub code: String,
    pub message: String,
    pub retry: Retry,
    /// Whether every other file would fail in the same way, in which case the run stops.
    pub affects_all_files: bool,
}

impl Failure {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), retry: Retry::Never, affects_all_files: false }
    }

    pub fn unreadable(cause: impl Display) -> Self {
        Self::new("unreadable", format!("It cannot be read: {cause}."))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::unreadable(error)
    }
}
