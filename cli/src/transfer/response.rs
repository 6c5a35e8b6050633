//! Sends one request, to the service or to anywhere else, and turns its errors into failures.

use std::time::Duration;

use imgpress_model::id::FileId;
use reqwest::{
    RequestBuilder, Response, StatusCode, Url,
    header::{LOCATION, RETRY_AFTER},
};
use serde::Deserialize;

use super::{failure::Failure, retry::Retry};

/// This is longer than API Gateway waits, so that its own timeout is seen first.
pub const TIMEOUT: Duration = Duration::from_secs(45);
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub const USER_AGENT: &str = concat!("imgpress/", env!("CARGO_PKG_VERSION"));
/// The slowest connection on which a transfer still finishes before its timeout.
const MIN_BYTES_PER_SECOND: u64 = 8_000;
/// The service's limits on requests end within a minute. A longer wait is for one user's allowance.
const LONGEST_SHARED_WAIT_SECONDS: u64 = 60;

pub fn transfer_timeout(bytes: u64) -> Duration {
    TIMEOUT + Duration::from_secs(bytes / MIN_BYTES_PER_SECOND)
}

pub async fn send(request: RequestBuilder) -> Result<Response, Failure> {
    let response = request.send().await.map_err(network_failure)?;
    if response.status().is_success() { Ok(response) } else { Err(response_failure(response).await) }
}

/// Returns where the answer redirects to.
pub async fn location(request: RequestBuilder) -> Result<String, Failure> {
    let response = request.send().await.map_err(network_failure)?;
    match response.headers().get(LOCATION).and_then(|url| url.to_str().ok()) {
        Some(url) if response.status() == StatusCode::FOUND => Ok(url.to_owned()),
        _ => Err(response_failure(response).await),
    }
}

/// The message gives only the host and not the URL, because a presigned URL is a secret.
pub fn network_failure(error: reqwest::Error) -> Failure {
    let host = error.url().map_or("the server", Url::authority).to_owned();
    let affects_all_files = error.is_connect();
    let message = format!("No answer from {host}: {}.", anyhow::Error::new(error.without_url()).root_cause());
    Failure { retry: Retry::WithBackoff, affects_all_files, ..Failure::new("unreachable", message) }
}

async fn response_failure(response: Response) -> Failure {
    #[derive(Deserialize)]
    struct Problem {
        code: String,
        detail: String,
        file_id: Option<FileId>,
    }
    let (status, host, retry) =
        (response.status(), response.url().authority().to_owned(), retry_for(&response));
    let failure = match response.json::<Problem>().await {
        Ok(problem) => Failure { holder: problem.file_id, ..Failure::new(&problem.code, problem.detail) },
        // The body is not one of the service's errors, so the answer came from a gateway or from the bucket.
        Err(_) => Failure::new("unexpected_answer", format!("{host} answered {status}.")),
    };
    let is_one_users = matches!(retry, Retry::After(wait) if wait.as_secs() > LONGEST_SHARED_WAIT_SECONDS);
    let is_throttled = status == StatusCode::TOO_MANY_REQUESTS && !is_one_users;
    // These mean that the URL, the token or the user is wrong, or that the service is not taking uploads.
    let affects_all_files =
        status.is_redirection() || matches!(status.as_u16(), 401 | 403 | 404 | 405 | 429 | 503);
    Failure { retry, is_throttled, affects_all_files, ..failure }
}

pub fn retry_for(response: &Response) -> Retry {
    let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    match (Retry::for_status(response.status().as_u16()), seconds) {
        (Retry::WithBackoff, Some(seconds)) => Retry::After(Duration::from_secs(seconds)),
        (retry, _) => retry,
    }
}
