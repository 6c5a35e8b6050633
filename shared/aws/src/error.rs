use aws_sdk_s3::{
    config::http::HttpResponse,
    error::{ProvideErrorMetadata, SdkError},
};

#[derive(Debug, thiserror::Error)]
pub enum StorageError {
    #[error("there is no such object")]
    Missing,
    /// A write's condition did not hold, or another write raced it.
    #[error("the object is not as it was expected to be")]
    Changed,
    /// Any other failure. That includes a 403, which does not show that the object is missing. If the call was a write, it
    /// may still have taken effect.
    #[error("S3 is unavailable: {0}")]
    Unavailable(String),
}

impl<E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static> From<SdkError<E, HttpResponse>>
    for StorageError
{
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        match error.raw_response().map(|response| response.status().as_u16()) {
            Some(404) if error.code() != Some("NoSuchBucket") => Self::Missing,
            Some(409 | 412) => Self::Changed,
            // Only the code is kept, since the body of a refusal can quote the session token.
            Some(status) => Self::Unavailable(format!("{status} {}", error.code().unwrap_or_default())),
            None => Self::unavailable(error),
        }
    }
}

impl StorageError {
    /// None if the object was replaced or deleted after it was looked at.
    pub fn none_if_changed<T>(outcome: Result<T, Self>) -> Result<Option<T>, Self> {
        match outcome {
            Err(Self::Missing | Self::Changed) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub(crate) fn unavailable(error: impl Into<anyhow::Error>) -> Self {
        Self::Unavailable(format!("{:#}", error.into()))
    }
}
