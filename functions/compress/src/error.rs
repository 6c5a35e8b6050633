use std::io;

use imgpress_aws::StorageError;
use imgpress_imaging::child::EncodeError;
use imgpress_model::{
    job::Cause,
    output::{Failure, FailureCode},
    plan::QuotaLimit,
};

/// Why an attempt did not complete its job. The kind decides what becomes of the job.
#[derive(Debug)]
pub enum AttemptError {
    /// Trying again would not help.
    Permanent(Failure),
    /// Another attempt may succeed. The text is for the log.
    Interrupted(Cause, String),
    /// The job has been taken from this worker, or its file has been deleted or hidden.
    Superseded,
    /// Postgres has failed, so nothing can be recorded. The lease will run out, and the reaper will take over.
    Database(imgpress_db::Error),
}

impl AttemptError {
    pub fn over_quota(limit: QuotaLimit) -> Self {
        let message = format!(
            "The outputs are larger than the upload and do not fit in the {limit}'s storage limit. \
             Delete files, or ask for fewer or smaller outputs."
        );
        Self::Permanent(Failure::new(FailureCode::QuotaExceeded, message))
    }
}

impl From<StorageError> for AttemptError {
    fn from(error: StorageError) -> Self {
        match error {
            StorageError::Missing => Self::Permanent(Failure::new(
                FailureCode::StorageError,
                "The upload is no longer in storage. Upload it again.",
            )),
            StorageError::Changed => Self::Interrupted(Cause::StorageUnavailable, error.to_string()),
            StorageError::Unavailable(detail) => Self::Interrupted(Cause::StorageUnavailable, detail),
        }
    }
}

impl From<EncodeError> for AttemptError {
    fn from(error: EncodeError) -> Self {
        match error {
            EncodeError::Failed(failure) => Self::Permanent(failure),
            EncodeError::Died(detail) => Self::Interrupted(Cause::EncoderDied, detail),
            EncodeError::Unavailable(detail) => Self::Interrupted(Cause::EncoderUnavailable, detail),
        }
    }
}

/// From the temporary files that hold the upload and its outputs.
impl From<io::Error> for AttemptError {
    fn from(error: io::Error) -> Self {
        let cause = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Cause::DiskFull,
            _ => Cause::EncoderUnavailable,
        };
        Self::Interrupted(cause, format!("a temporary file could not be used: {error}"))
    }
}

/// From reading a job that a later release wrote.
impl From<serde_json::Error> for AttemptError {
    fn from(error: serde_json::Error) -> Self {
        Self::Interrupted(Cause::UnsupportedOption, error.to_string())
    }
}

impl From<imgpress_db::Error> for AttemptError {
    fn from(error: imgpress_db::Error) -> Self {
        Self::Database(error)
    }
}
