//! Saves bytes from elsewhere in a local file, within limits on their size and time. Nothing here has the service's token.

use std::{
    fs::File,
    io::{Seek, Write},
    net::IpAddr,
    pin::pin,
    time::Duration,
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::{Client, Url, redirect};
use tokio::time::{Instant, timeout, timeout_at};

use super::{
    failure::Failure,
    response::{self, CONNECT_TIMEOUT, TIMEOUT, USER_AGENT, transfer_timeout},
    retry::{Backoff, Retry},
};

const MAX_REDIRECTS: usize = 5;
/// Fewer than for the service, since a dead host can be named by a great many rows.
const MAX_TRIES: usize = 3;
/// A row that waits holds up the others, and the next run tries a failed one again.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// How much of a download is wanted.
#[derive(Clone, Copy)]
pub struct Extent {
    /// A longer download fails.
    pub max_bytes: u64,
    /// The download ends early, without an error, once it has this many bytes.
    pub enough_bytes: Option<u64>,
}

pub struct Downloader {
    http: Client,
}

impl Downloader {
    pub fn new() -> reqwest::Result<Self> {
        let redirects = redirect::Policy::custom(|attempt| {
            // A server elsewhere must not make this program read from the machine that it runs on.
            let is_local = attempt.previous().iter().all(is_loopback);
            if attempt.previous().len() > MAX_REDIRECTS {
                attempt.error(format!("it redirects more than {MAX_REDIRECTS} times"))
            } else if !is_secure(attempt.url()) || (is_loopback(attempt.url()) && !is_local) {
                attempt.error("it redirects to an address that is not https://, or to this machine")
            } else {
                attempt.follow()
            }
        });
        // The Referer header would give a signed URL to the host that it redirects to.
        let client = Client::builder().user_agent(USER_AGENT).redirect(redirects).referer(false);
        Ok(Self { http: client.connect_timeout(CONNECT_TIMEOUT).build()? })
    }

    pub async fn save(&self, url: &Url, extent: Extent, file: &File) -> Result<(), Failure> {
        let failure = |error: reqwest::Error| {
            let retry = if error.is_redirect() { Retry::Never } else { Retry::WithBackoff };
            Failure { retry, affects_all_files: false, ..response::network_failure(error) }
        };
        with_retries(async || {
            let request = self.http.get(url.clone()).send();
            let answer = timeout(TIMEOUT, request).await.map_err(|_| too_slow())?.map_err(failure)?;
            // Any other 2xx has a part of the file, or none of it.
            if answer.status() != 200 {
                let message =
                    format!("{} answered {}.", answer.url().host_str().unwrap_or_default(), answer.status());
                return Err(Failure {
                    retry: response::retry_for(&answer),
                    ..Failure::new("unreadable", message)
                });
            }
            save_stream(answer.content_length(), answer.bytes_stream().map_err(failure), extent, file).await
        })
        .await
    }
}

/// Plain HTTP is safe only if it never leaves the machine.
pub fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let is_own = |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(is_own)
}

pub async fn with_retries(step: impl AsyncFn() -> Result<(), Failure>) -> Result<(), Failure> {
    let mut backoff = Backoff::default();
    for _ in 1..MAX_TRIES {
        let Err(failure) = step().await else { return Ok(()) };
        let pause = backoff.next_pause(failure.retry).filter(|pause| *pause <= LONGEST_PAUSE);
        tokio::time::sleep(pause.ok_or(failure)?).await;
    }
    step().await
}

/// Replaces the contents of `file`. `length` is what the server has announced, if anything.
pub async fn save_stream(
    length: Option<u64>,
    chunks: impl Stream<Item = Result<Bytes, Failure>>,
    Extent { max_bytes, enough_bytes }: Extent,
    mut file: &File,
) -> Result<(), Failure> {
    let check_size = |bytes: u64| if bytes > max_bytes { Err(Failure::too_large(max_bytes)) } else { Ok(()) };
    check_size(length.unwrap_or(0))?;
    file.set_len(0).and_then(|()| file.rewind()).map_err(Failure::unwritable)?;
    let (mut chunks, mut saved, started) = (pin!(chunks), 0, Instant::now());
    while enough_bytes.is_none_or(|enough| saved < enough) {
        let deadline = (started + transfer_timeout(saved)).min(Instant::now() + TIMEOUT);
        let Some(chunk) = timeout_at(deadline, chunks.next()).await.map_err(|_| too_slow())?.transpose()?
        else {
            break;
        };
        saved += chunk.len() as u64;
        check_size(saved)?;
        file.write_all(&chunk).map_err(Failure::unwritable)?;
    }
    Ok(())
}

pub fn too_slow() -> Failure {
    Failure {
        retry: Retry::WithBackoff,
        ..Failure::new("unreachable", "Its server is silent, or sends it too slowly.")
    }
}
