//! Why a file could not be transferred, and what to do next.

use std::{
    fmt::{self, Display},
    io,
};

use imgpress_model::{Invalid, id::FileId};

use super::{retry::Retry, terminal::replace_control_characters};

#[derive(Debug, Clone)]
pub struct Failure {
    pub code: String,
    pub message: String,
    pub retry: Retry,
    /// Whether the service asked for fewer requests from everyone who shares its limits.
    pub is_throttled: bool,
    /// Whether every other file would fail in the same way, in which case the run stops.
    pub affects_all_files: bool,
    /// The file that has the external id which was asked for.
    pub holder: Option<FileId>,
}

impl Failure {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self {
            code: code.to_owned(),
            message: message.into(),
            retry: Retry::Never,
            is_throttled: false,
            affects_all_files: false,
            holder: None,
        }
    }

    pub fn unreadable(cause: impl Display) -> Self {
        Self::new("unreadable", format!("It cannot be read: {cause}."))
    }

    /// For a file that this program writes, where the next would fail too.
    pub fn unwritable(cause: impl Display) -> Self {
        Self {
            affects_all_files: true,
            ..Self::new("unwritable", format!("A local file cannot be written: {cause}."))
        }
    }

    pub fn too_large(limit: u64) -> Self {
        Self::new("file_too_large", format!("It is over the limit of {limit} bytes."))
    }

    pub fn none_if_not_found<T>(outcome: Result<T, Self>) -> Result<Option<T>, Self> {
        match outcome {
            Err(failure) if failure.code == "not_found" => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::unreadable(error)
    }
}

impl From<Invalid> for Failure {
    fn from(invalid: Invalid) -> Self {
        Self::new("invalid_request", invalid.detail)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&replace_control_characters(&self.message))
    }
}

impl std::error::Error for Failure {}
