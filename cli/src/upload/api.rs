//! Sends requests to the service and its bucket, and turns their errors into failures.

use std::time::Duration;

use anyhow::Context;
use imgpress_model::id::UserId;
use indicatif::ProgressBar;
use reqwest::{
    Client, Method, RequestBuilder, Response, StatusCode, Url,
    header::{AUTHORIZATION, HeaderValue, RETRY_AFTER},
    redirect,
};
use serde::{Deserialize, de::DeserializeOwned};

use super::{
    failure::Failure,
    retry::{Backoff, Retry},
    terminal::replace_control_characters,
};

/// This is longer than API Gateway waits, so that its own timeout is seen first.
const TIMEOUT: Duration = Duration::from_secs(45);
/// The slowest connection on which an upload still finishes before its timeout.
const MIN_BYTES_PER_SECOND: u64 = 8_000;

pub struct Api {
    pub http: Client,
    base: Url,
    /// The part of a URL that names the user: an id, or `ext` and an external id.
    user_segments: Vec<String>,
    authorization: HeaderValue,
    /// The bar has to be hidden while a message about a retry is printed.
    bar: ProgressBar,
}

impl Api {
    pub fn new(base: &Url, token: &str, user: &str, bar: ProgressBar) -> anyhow::Result<Self> {
        let token = token.trim();
        let bearer = format!("Bearer {}", token.strip_prefix("Bearer ").unwrap_or(token));
        let mut authorization = HeaderValue::try_from(bearer).context("the token holds a line break")?;
        authorization.set_sensitive(true);
        let user_segments = match user.parse::<UserId>() {
            Ok(id) => vec![id.to_string()],
            Err(_) => vec!["ext".into(), user.strip_prefix("ext/").unwrap_or(user).into()],
        };
        let http = Client::builder()
            .user_agent(concat!("imgpress/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .connect_timeout(Duration::from_secs(10))
            .timeout(TIMEOUT)
            .build()?;
        Ok(Self { http, base: base.clone(), user_segments, authorization, bar })
    }

    pub fn project_url(&self, segments: &[&str]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .push("project")
            .extend(segments);
        url
    }

    pub fn user_url(&self, segments: &[&str]) -> Url {
        let user: Vec<&str> = self.user_segments.iter().map(String::as_str).collect();
        self.project_url(&[&["users"], &user[..], segments].concat())
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.http.request(method, url).header(AUTHORIZATION, self.authorization.clone())
    }

    /// Runs `step` until it succeeds or its failure should not be retried any more. `step` must be safe to
    /// repeat.
    pub async fn with_retries<T>(&self, step: impl AsyncFn() -> Result<T, Failure>) -> Result<T, Failure> {
        let mut backoff = Backoff::default();
        loop {
            let failure = match step().await {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            let Some(pause) = backoff.next_pause(failure.retry) else { return Err(failure) };
            let (cause, seconds) = (replace_control_characters(&failure.message), pause.as_secs_f32());
            self.bar.suspend(|| eprintln!("Waiting {seconds:.1} s: {cause}"));
            tokio::time::sleep(pause).await;
        }
    }
}

pub fn upload_timeout(bytes: u64) -> Duration {
    TIMEOUT + Duration::from_secs(bytes / MIN_BYTES_PER_SECOND)
}

pub async fn fetch_json<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Failure> {
    let body = send(request).await?.bytes().await.map_err(network_failure)?;
    serde_json::from_slice(&body).map_err(|_| Failure {
        affects_all_files: true,
        ..Failure::new("unexpected_answer", "The answer is not one that imgpress gives; check --url.")
    })
}

pub async fn send(request: RequestBuilder) -> Result<Response, Failure> {
    let response = request.send().await.map_err(network_failure)?;
    if response.status().is_success() { Ok(response) } else { Err(response_failure(response).await) }
}

/// The message gives only the host and not the URL, because a presigned URL is a secret.
fn network_failure(error: reqwest::Error) -> Failure {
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
    }
    let (status, host) = (response.status(), response.url().authority().to_owned());
    let retry_after_seconds =
        response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
    let is_temporary = status.is_server_error()
        || matches!(status, StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT);
    let retry = match retry_after_seconds {
        _ if !is_temporary => Retry::Never,
        Some(seconds) => Retry::After(Duration::from_secs(seconds)),
        None => Retry::WithBackoff,
    };
    let failure = match response.json::<Problem>().await {
        Ok(problem) => Failure::new(&problem.code, problem.detail),
        // The body is not one of the service's errors, so the answer came from a gateway or from the bucket.
        Err(_) => Failure::new("unexpected_answer", format!("{host} answered {status}.")),
    };
    // These mean that the URL, the token or the user is wrong, or that the service is not taking uploads.
    let affects_all_files =
        status.is_redirection() || matches!(status.as_u16(), 401 | 403 | 404 | 405 | 429 | 503);
    Failure { retry, affects_all_files, ..failure }
}
