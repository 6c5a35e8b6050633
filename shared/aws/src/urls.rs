//! The URLs that clients read and write the bucket with. Signing one makes no call.

use std::{
    collections::BTreeMap,
    ops::Range,
    time::{Duration, SystemTime},
};

use anyhow::Result;
use aws_sdk_s3::presigning::PresigningConfig;
use chrono::{DateTime, DurationRound, TimeDelta, Utc};
use imgpress_model::{
    focus::Focus,
    id::JobId,
    object::{Exposure, ObjectKey, Visibility},
    render_path::{RenderPath, View},
    style::{StyleLimit, StyleName},
};
use imgpress_ops::Settings;
use url::Url;

use crate::{Bucket, RenderSigner, StorageError};

/// It has no `max-age`, so a browser keeps its copy until the `Expires` header's time, when the URL expires too. A
/// `max-age` would count from the download instead, and could outlast the URL.
const UNTIL_EXPIRES: &str = "private, must-revalidate";

/// From when a signed URL works, and until when.
type Validity = Range<DateTime<Utc>>;

#[derive(Clone)]
pub struct Urls {
    bucket: Bucket,
    public_base: String,
    pub private_life: Duration,
    /// None if rendering is off.
    pub render_signer: Option<RenderSigner>,
    /// The look that the reader has asked private pictures to be shown with.
    pub style: Option<StyleName>,
    pub style_limit: Option<StyleLimit>,
    versions: BTreeMap<ObjectKey, String>,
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
            render_signer: RenderSigner::new(settings)?,
            style: None,
            style_limit: None,
            versions: BTreeMap::new(),
        })
    }

    /// The origins of public and of signed links. Only the SDK knows the bucket's, so a link is signed to learn it.
    pub async fn origins(&self) -> Result<[String; 2]> {
        let signed = self.link(&ObjectKey("private/any".into()), None).await?.url;
        let origin = |url: &str| Url::parse(url).map(|url| url.origin().ascii_serialization());
        Ok([origin(&self.public_base)?, origin(&signed)?])
    }

    /// Its links reach the objects at `keys` although they are hidden. They are all signed, and expire.
    pub async fn for_hidden(&self, keys: &[ObjectKey]) -> Result<Self, StorageError> {
        let histories = self.bucket.histories(keys).await?;
        let versions = histories.iter().filter_map(|it| Some((it.key.clone(), it.newest()?.id.clone())));
        Ok(Self { versions: versions.collect(), render_signer: None, ..self.clone() })
    }

    /// Whether this object is shown through a style. A moderator sees a hidden one as it is.
    pub fn is_styled(&self, key: &ObjectKey) -> bool {
        (key.style().is_some() || self.style.is_some()) && !self.versions.contains_key(key)
    }

    /// The limit of the style that this object is shown through. `own` is that of its file's style.
    pub fn limit_of(&self, key: &ObjectKey, own: Option<StyleLimit>) -> Option<StyleLimit> {
        self.style_limit.or(own).filter(|_| self.is_styled(key))
    }

    /// The link that may be given to viewers. For a styled picture it leads to `render`, even if that is turned off.
    pub async fn link_to_show(&self, key: &ObjectKey, disposition: Option<String>) -> Result<Link> {
        if !self.is_styled(key) {
            return self.link(key, disposition).await;
        }
        let expires_at = (key.visibility() == Visibility::Private).then_some(self.validity()?.end);
        Ok(Link {
            url: self.render_url_of(RenderPath { key: key.clone(), view: View::Stored }, expires_at),
            expires_at,
        })
    }

    /// The link to the object's own bytes. `disposition` overrides the stored header, which only a signed request can do.
    pub async fn link(&self, key: &ObjectKey, disposition: Option<String>) -> Result<Link> {
        self.link_with(key, self.validity()?, disposition).await
    }

    /// For the holder of a render URL, who may not read a private picture after that expires.
    pub async fn link_until(&self, key: &ObjectKey, expires_at: DateTime<Utc>) -> Result<Link> {
        self.link_with(key, until(expires_at)?, None).await
    }

    /// A signature covers the method, so the URL from [`Self::link`] refuses a HEAD.
    pub async fn link_for_head(&self, key: &ObjectKey) -> Result<String> {
        if self.is_public(key) {
            return Ok(self.link(key, None).await?.url);
        }
        let request = (self.bucket.client.head_object().bucket(&self.bucket.name).key(&key.0))
            .set_version_id(self.versions.get(key).cloned());
        Ok(Box::pin(request.presigned(presigning(&self.validity()?)?)).await?.uri().to_owned())
    }

    fn is_public(&self, key: &ObjectKey) -> bool {
        key.exposure() == Exposure::Public && !self.versions.contains_key(key)
    }

    /// The render URL of the picture that `job` made at `key`, which expires when `link` does. None if rendering is off.
    pub fn render_url(
        &self,
        key: &ObjectKey,
        job: JobId,
        focus: Option<Focus>,
        link: &Link,
    ) -> Option<String> {
        self.render_signer.as_ref()?;
        let focused =
            |focus| View::Focused { focus, seal: self.is_styled(key).then(|| View::seal(focus, job)) };
        let path = RenderPath { key: key.clone(), view: focus.map_or(View::Plain, focused) };
        Some(self.render_url_of(path, link.expires_at))
    }

    fn render_url_of(&self, path: RenderPath, expires_at: Option<DateTime<Utc>>) -> String {
        let mut url = format!("{}/render/{path}", self.public_base);
        if let Some((signer, expires_at)) =
            self.render_signer.as_ref().zip(expires_at.map(|time| time.timestamp()))
        {
            url +=
                &format!("?exp={expires_at}&sig={}", signer.sign(&path.key, self.style.as_ref(), expires_at));
            url.extend(self.style.as_ref().map(|style| format!("&style={style}")));
        }
        url
    }

    /// It starts at a round time, so that a URL stays the same for a while and browsers can cache its bytes.
    fn validity(&self) -> Result<Validity> {
        let step = TimeDelta::seconds((self.private_life.as_secs() / 6).max(1).cast_signed());
        let start = Utc::now().duration_trunc(step)?;
        Ok(start..start + self.private_life)
    }

    async fn link_with(
        &self,
        key: &ObjectKey,
        validity: Validity,
        disposition: Option<String>,
    ) -> Result<Link> {
        if self.is_public(key) {
            return Ok(Link { url: format!("{}/{key}", self.public_base), expires_at: None });
        }
        let request = (self.bucket.client.get_object().bucket(&self.bucket.name).key(&key.0))
            .set_version_id(self.versions.get(key).cloned())
            .set_response_content_disposition(disposition)
            .response_cache_control(UNTIL_EXPIRES)
            .response_expires(SystemTime::from(validity.end).into());
        let signed = Box::pin(request.presigned(presigning(&validity)?)).await?;
        Ok(Link { url: signed.uri().to_owned(), expires_at: Some(validity.end) })
    }

    /// A PUT of exactly `size` bytes, which stops working at `expires_at`, even if that is past.
    pub async fn upload_target(
        &self,
        key: &ObjectKey,
        size: i64,
        expires_at: DateTime<Utc>,
    ) -> Result<UploadTarget> {
        let request = self
            .bucket
            .client
            .put_object()
            .bucket(self.bucket.name_for(&key.0))
            .key(&key.0)
            .content_length(size);
        let signed = Box::pin(request.presigned(presigning(&until(expires_at)?)?)).await?;
        let headers = signed.headers().map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(UploadTarget { url: signed.uri().to_owned(), headers })
    }
}

/// `expires_at` may be past.
fn until(expires_at: DateTime<Utc>) -> Result<Validity> {
    Ok(Utc::now().duration_trunc(TimeDelta::seconds(1))?.min(expires_at - TimeDelta::seconds(1))..expires_at)
}

fn presigning(Range { start, end }: &Validity) -> Result<PresigningConfig> {
    Ok(PresigningConfig::builder()
        .start_time((*start).into())
        .expires_in((*end - start).to_std()?)
        .build()?)
}
