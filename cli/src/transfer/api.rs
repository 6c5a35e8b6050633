//! The service's API: its URLs, its credential, and how requests to it are paced and repeated.

use std::{sync::Mutex, time::Duration};

use anyhow::Context;
use futures_util::{Stream, TryStreamExt, stream};
use imgpress_model::{
    id::UserId,
    text::{EXTERNAL_ID_HEADER, ID_IS_IN_HEADER},
};
use indicatif::ProgressBar;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{
    Client, Method, RequestBuilder, Url,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
    redirect,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tokio::time::Instant;

use super::{
    failure::Failure,
    flags::ServiceFlags,
    pacer::Pacer,
    response::{self, CONNECT_TIMEOUT, TIMEOUT, USER_AGENT},
    retry::{Backoff, Retry},
    terminal::replace_control_characters,
};

/// A user, as a URL names one.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Id(UserId),
    ExternalId(&'a str),
}

pub struct Api {
    pub http: Client,
    base: Url,
    authorization: HeaderValue,
    pacer: Mutex<Pacer>,
    /// The bar has to be hidden while a message about a retry is printed.
    bar: ProgressBar,
}

impl Api {
    pub fn new(service: &ServiceFlags, bar: ProgressBar) -> anyhow::Result<Self> {
        let bearer = format!("Bearer {}", service.token());
        let mut authorization = HeaderValue::try_from(bearer).context("the token holds a line break")?;
        authorization.set_sensitive(true);
        let http = Client::builder()
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .timeout(TIMEOUT)
            .build()?;
        let (base, pacer) = (service.url.clone(), Mutex::new(Pacer::new(Instant::now())));
        Ok(Self { http, base, authorization, pacer, bar })
    }

    pub fn project_url(&self, segments: &[&str]) -> Url {
        // `Url`'s own way of adding a segment drops tabs and line breaks, and so would name another user.
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let segments = segments.iter().map(|segment| format!("/{}", utf8_percent_encode(segment, RESERVED)));
        let mut url = self.base.clone();
        url.set_path(&format!(
            "{}/project{}",
            self.base.path().trim_end_matches('/'),
            String::from_iter(segments)
        ));
        url
    }

    pub fn user_url(&self, owner: Owner, segments: &[&str]) -> Url {
        match owner {
            Owner::Id(id) => self.project_url(&[&["users", &id.to_string()], segments].concat()),
            Owner::ExternalId(id) => self.project_url(&[&["users", "ext", id], segments].concat()),
        }
    }

    /// An external id moves from the path to a header, which API Gateway cannot garble.
    pub fn request(&self, method: Method, mut url: Url) -> RequestBuilder {
        let mut headers = HeaderMap::from_iter([(AUTHORIZATION, self.authorization.clone())]);
        let (path, prefix) = (url.path().to_owned(), self.project_url(&["users", "ext", ""]));
        if let Some(named) = path.strip_prefix(prefix.path()) {
            let (id, rest) = named.split_at(named.find('/').unwrap_or(named.len()));
            headers.insert(EXTERNAL_ID_HEADER, id.try_into().expect("a URL's path is ASCII"));
            url.set_path(&format!("{}{ID_IS_IN_HEADER}{rest}", prefix.path()));
        }
        self.http.request(method, url).headers(headers)
    }

    /// Sends the request once.
    pub async fn fetch_json<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Failure> {
        let body = response::send(request).await?.bytes().await.map_err(response::network_failure)?;
        serde_json::from_slice(&body).map_err(|_| Failure {
            affects_all_files: true,
            ..Failure::new("unexpected_answer", "The answer is not one that imgpress gives; check --url.")
        })
    }

    pub async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T, Failure> {
        self.with_retries(async || self.fetch_json(self.request(Method::GET, url.clone())).await).await
    }

    /// The request must be safe to repeat.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        url: Url,
        body: &Value,
    ) -> Result<T, Failure> {
        self.with_retries(async || {
            self.fetch_json(self.request(method.clone(), url.clone()).json(body)).await
        })
        .await
    }

    /// `None` if there is no such thing.
    pub async fn find<T: DeserializeOwned>(&self, url: Url) -> Result<Option<T>, Failure> {
        Failure::none_if_not_found(self.get(url).await)
    }

    /// The URL that this one redirects to. It is not followed, since the token must go nowhere else.
    pub async fn redirect(&self, url: Url) -> Result<String, Failure> {
        self.with_retries(async || response::location(self.request(Method::GET, url.clone())).await).await
    }

    /// Succeeds too if there is no such thing.
    pub async fn delete(&self, url: Url) -> Result<(), Failure> {
        let delete = async || response::send(self.request(Method::DELETE, url.clone())).await;
        Failure::none_if_not_found(self.with_retries(delete).await).map(drop)
    }

    /// Every item of a list. Each page is fetched when the one before has been used up.
    pub fn list<T: DeserializeOwned>(&self, mut url: Url) -> impl Stream<Item = Result<T, Failure>> {
        #[derive(Deserialize)]
        struct Page<T> {
            items: Vec<T>,
            next_cursor: Option<String>,
        }
        url.query_pairs_mut().append_pair("limit", "200");
        let pages = stream::try_unfold(Some(url.clone()), move |page_url| {
            let mut next = url.clone();
            async move {
                let Some(page_url) = page_url else { return Ok::<_, Failure>(None) };
                let Page { items, next_cursor } = self.get::<Page<T>>(page_url).await?;
                let next = next_cursor
                    .map(|cursor| next.query_pairs_mut().append_pair("cursor", &cursor).finish().clone());
                Ok(Some((stream::iter(items.into_iter().map(Ok)), next)))
            }
        });
        pages.try_flatten()
    }

    /// Runs `step` until it succeeds or its failure should not be retried any more. `step` must be safe to
    /// repeat.
    pub async fn with_retries<T>(&self, step: impl AsyncFn() -> Result<T, Failure>) -> Result<T, Failure> {
        let pacer = || self.pacer.lock().expect("no holder panics");
        let try_start = || pacer().try_start(Instant::now());
        let mut backoff = Backoff::default();
        loop {
            while let Err(turn) = try_start() {
                tokio::time::sleep_until(turn).await;
            }
            let failure = match step().await {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            if failure.is_throttled {
                let wait = if let Retry::After(wait) = failure.retry { wait } else { Duration::ZERO };
                pacer().slow_down(Instant::now(), wait);
            }
            let Some(pause) = backoff.next_pause(failure.retry) else { return Err(failure) };
            let (cause, seconds) = (replace_control_characters(&failure.message), pause.as_secs_f32());
            self.bar.suspend(|| eprintln!("Waiting {seconds:.1} s: {cause}"));
            tokio::time::sleep(pause).await;
        }
    }
}
