//! From an object's key and some options to the bytes of a picture.

use std::{fs::File, sync::Arc};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use imgpress_aws::{Bucket, ObjectInfo, StorageError, Urls};
use imgpress_http::{Problem, Result};
use imgpress_imaging::{
    Output,
    child::{EncodeError, Encoder},
    limits::DEFAULT_MAX_PIXELS,
};
use imgpress_model::{
    object::ObjectKey,
    render::{Bounds, RenderOptions},
    secret::sha256,
};
use imgpress_ops::Settings;
use serde_json::json;
use tokio::sync::Semaphore;

/// Lambda limits an answer to 6,291,456 bytes. Base64 makes a picture a third larger, and the headers need some room too.
const MAX_ANSWER_BYTES: u64 = 4_700_000;
const MAX_STORED_BYTES: u64 = 100_000_000;
/// Part of every tag. Raise it when renders change so much that caches should replace their copies.
const RENDER_REVISION: u32 = 2;

#[derive(Clone)]
pub struct Renderer {
    bucket: Bucket,
    pub(crate) urls: Urls,
    pub encoder: Encoder,
    /// Empty if any size is allowed.
    pub(crate) allowed_sizes: Arc<[Bounds]>,
    /// One for each core. Lambda sends one request at a time, but `imgpress dev` gets a whole page of them.
    encoder_slots: Arc<Semaphore>,
}

pub(crate) enum Rendered {
    Picture {
        output: Output,
        etag: String,
    },
    /// The client's copy is still right.
    Unchanged {
        etag: String,
    },
    /// It would take too long, or too much memory, or be too large an answer.
    OverLimit,
}

impl Renderer {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let bucket = Bucket::new(settings)?;
        let max_pixels = settings.number("MAX_INPUT_PIXELS", DEFAULT_MAX_PIXELS, 1..=1_000_000_000)?;
        let timeout = settings.seconds("RENDER_TIMEOUT_SEC", 10, 20)?;
        let sizes = settings.text("RENDER_SIZES").unwrap_or_default().split(',');
        let sizes = sizes.filter(|size| !size.trim().is_empty()).map(|size| {
            let context =
                format!("the setting RENDER_SIZES has {size:?}, which is not like 640, x480 or 640x480");
            size.parse().map_err(anyhow::Error::msg).context(context)
        });
        Ok(Self {
            urls: Urls::new(settings, bucket.clone())?,
            bucket,
            encoder: Encoder::new(max_pixels, timeout)?.on_lambda(settings.lambda_megabytes()?),
            allowed_sizes: sizes.collect::<anyhow::Result<_>>()?,
            encoder_slots: Semaphore::new(std::thread::available_parallelism()?.get()).into(),
        })
    }

    pub(crate) async fn render(
        &self,
        key: &ObjectKey,
        options: RenderOptions,
        if_none_match: Option<&str>,
    ) -> Result<Rendered> {
        if let Some(held) = if_none_match {
            let etag = etag_of(&self.bucket.head(key).await?.ok_or_else(no_picture)?, options)?;
            if held.trim() == "*" || held.contains(etag.trim_start_matches("W/")) {
                return Ok(Rendered::Unchanged { etag });
            }
        }
        let download = match self.bucket.get(key).await {
            Err(StorageError::Missing) => return Err(no_picture()),
            download => download?,
        };
        let etag = etag_of(&download.stored, options)?;
        if download.stored.size > MAX_STORED_BYTES {
            return Ok(over_limit("the stored picture is too large"));
        }
        let input = self.bucket.save_to_temporary_file(download).await?.map_err(Problem::unavailable)?;
        Ok(match self.encode(input.file, options).await? {
            Ok(output) => Rendered::Picture { output, etag },
            Err(cause) => over_limit(&cause),
        })
    }

    /// The inner error says why this picture cannot be rendered with these options.
    async fn encode(
        &self,
        input: File,
        options: RenderOptions,
    ) -> Result<std::result::Result<Output, String>> {
        let slot = self.encoder_slots.clone().acquire_owned().await.map_err(anyhow::Error::new)?;
        let encoder = self.encoder.clone();
        let encoding = tokio::task::spawn_blocking(move || {
            let _held_until_the_child_ends = slot;
            match encoder.render(input, options) {
                Ok(outputs) if outputs.infos().any(|info| info.size > MAX_ANSWER_BYTES) => {
                    Ok(Err("the answer would be too large".to_owned()))
                }
                Ok(mut outputs) => outputs.read(0).map(Ok).map_err(|error| error.to_string()),
                Err(error @ (EncodeError::Failed(_) | EncodeError::Died(_))) => Ok(Err(error.to_string())),
                Err(error @ EncodeError::Unavailable(_)) => Err(error.to_string()),
            }
        });
        encoding.await.map_err(anyhow::Error::new)?.map_err(Problem::unavailable)
    }
}

/// Refuses an object that no job has made, because that is a file as its owner sent it, perhaps with a GPS position.
///
/// The tag is weak because another release, or another kind of processor, may give the same picture in other bytes.
fn etag_of(stored: &ObjectInfo, options: RenderOptions) -> Result<String> {
    stored.made_by.ok_or_else(no_picture)?;
    let hash = sha256(json!([RENDER_REVISION, stored.etag, options]).to_string());
    Ok(format!("W/\"{}\"", BASE64_URL_SAFE_NO_PAD.encode(&hash[..18])))
}

pub(crate) fn no_picture() -> Problem {
    imgpress_http::Code::NotFound
        .because("There is no such picture. It may have been deleted, or its job is not done.")
}

fn over_limit(cause: &str) -> Rendered {
    tracing::warn!(cause, "a render is redirected to the stored picture");
    Rendered::OverLimit
}
