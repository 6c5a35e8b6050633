//! The URLs that clients read and write the bucket with. Signing one makes no call.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use aws_sdk_s3::presigning::PresigningConfig;
use chrono::{DateTime, DurationRound, TimeDelta, Utc};
use imgpress_model::object::{ObjectKey, Visibility};
use imgpress_ops::Settings;

use crate::Bucket;

/// It has no `max-age`, so a browser keeps its copy until the `Expires` header's time, when the URL expires too. A
/// `max-age` would count from the download instead, and could outlast the URL.
const UNTIL_EXPIRES: &str = "private, must-revalidate";

#[derive(Clone)]
pub struct Urls {
    bucket: Bucket,
    public_base: String,
    private_life: Duration,
}

pub struct Link {
    pub url: String,
    pub expires_at: Option<DateTime<Utc>>,
}

pub struct UploadTarget {
    pub url: String,
    pub headers: BTreeMap<String, String>,
}

impl Urls {
    pub fn new(settings: &Settings, bucket: Bucket) -> Result<Self> {
        Ok(Self {
            bucket,
            public_base: settings.required("PUBLIC_BASE_URL")?.trim_end_matches('/').to_owned(),
            private_life: settings.seconds("URL_TTL_SEC", 3600, 6 * 3600)?,
        })
    }

    /// `disposition` overrides the stored header, which only a signed request can do.
    pub async fn link(&self, key: &ObjectKey, disposition: Option<String>) -> Result<Link> {
        // The first release stored private objects with a `max-age` of a year. S3 overrides that only in a 200, so a
        // browser that revalidated one would get the year back in a 304. Such an object is therefore not cached at all.
        let cache_control = if key.is_from_first_release() { "no-store" } else { UNTIL_EXPIRES };
        self.link_with(key, disposition, cache_control).await
    }

    /// For an upload that its job may still replace.
    pub async fn link_to_original(&self, key: &ObjectKey, disposition: Option<String>) -> Result<Link> {
        self.link_with(key, disposition, "no-store").await
    }

    async fn link_with(
        &self,
        key: &ObjectKey,
        disposition: Option<String>,
        cache_control: &str,
    ) -> Result<Link> {
        if key.visibility() == Visibility::Public {
            return Ok(Link { url: format!("{}/{key}", self.public_base), expires_at: None });
        }
        // Signed as of a round time, so that the URL stays the same for a while and browsers can cache its bytes.
        let step = TimeDelta::seconds((self.private_life.as_secs() / 6).max(1).cast_signed());
        let start = Utc::now().duration_trunc(step)?;
        let config =
            PresigningConfig::builder().start_time(start.into()).expires_in(self.private_life).build()?;
        let expires_at = start + self.private_life;
        let request = (self.bucket.client.get_object().bucket(&self.bucket.name).key(&key.0))
            .set_response_content_disposition(disposition)
            .response_cache_control(cache_control)
            .response_expires(SystemTime::from(expires_at).into());
        let signed = Box::pin(request.presigned(config)).await?;
        Ok(Link { url: signed.uri().to_owned(), expires_at: Some(expires_at) })
    }

    /// A PUT of exactly `size` bytes, which stops working at `expires_at`, even if that is past.
    pub async fn upload_target(
        &self,
        key: &ObjectKey,
        size: i64,
        expires_at: DateTime<Utc>,
    ) -> Result<UploadTarget> {
        let start = Utc::now().duration_trunc(TimeDelta::seconds(1))?.min(expires_at - TimeDelta::seconds(1));
        let config =
            PresigningConfig::builder().start_time(start.into()).expires_in((expires_at - start).to_std()?);
        let request =
            self.bucket.client.put_object().bucket(&self.bucket.name).key(&key.0).content_length(size);
        let signed = Box::pin(request.presigned(config.build()?)).await?;
        let headers = signed.headers().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(UploadTarget { url: signed.uri().to_owned(), headers })
    }
}
