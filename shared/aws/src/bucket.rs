//! The two buckets, as one store. A key's prefix says which of them holds it.

use std::{
    collections::{BTreeMap, HashMap},
    fs::File,
    io,
    pin::Pin,
    time::Duration,
};

use aws_lc_rs::digest;
use aws_sdk_s3::{Client, primitives::ByteStream};
use bytes::Bytes;
use imgpress_model::{
    id::JobId,
    object::{INCOMING, JOURNAL, ObjectHeaders, ObjectKey},
};
use imgpress_ops::Settings;
use tokio::io::{AsyncSeekExt, AsyncWrite, AsyncWriteExt, BufWriter};

use crate::{StorageError, client};

type Result<T> = std::result::Result<T, StorageError>;

/// The name of the metadata that holds the id of the job that made an object.
const MADE_BY_METADATA: &str = "imgpress-job";
/// A call's timeout is extended by the time that its bytes would take at this speed.
const SLOWEST_BYTES_PER_SECOND: u64 = 20_000_000;

#[derive(Clone)]
pub struct Bucket {
    pub(crate) client: Client,
    /// It has versions, so deleting an object only hides it.
    pub(crate) name: String,
    /// It has none, since each use of a direct upload's URL would leave one.
    short_term_name: String,
    timeout: Duration,
    pub(crate) is_seaweedfs: bool,
}

/// What the bucket says of an object.
#[derive(Debug, Clone)]
pub struct ObjectInfo {
    pub etag: String,
    pub size: u64,
    /// A header that the object lacks is empty.
    pub headers: ObjectHeaders,
    /// None for bytes that are as a user sent them.
    pub made_by: Option<JobId>,
}

/// The answers to HEAD and GET have the same fields but no common type.
macro_rules! object_info {
    ($answer:ident) => {{
        let mut metadata = BTreeMap::from_iter($answer.metadata.unwrap_or_default());
        ObjectInfo {
            made_by: metadata.remove(MADE_BY_METADATA).and_then(|job| job.parse().ok()),
            etag: $answer.e_tag.unwrap_or_default(),
            size: $answer.content_length.unwrap_or_default().cast_unsigned(),
            headers: ObjectHeaders {
                content_type: $answer.content_type.unwrap_or_default(),
                content_disposition: $answer.content_disposition.unwrap_or_default(),
                cache_control: $answer.cache_control.unwrap_or_default(),
                metadata,
            },
        }
    }};
}

pub(crate) fn user_metadata(
    headers: &ObjectHeaders,
    made_by: Option<JobId>,
) -> Option<HashMap<String, String>> {
    let made_by = made_by.map(|job| (MADE_BY_METADATA.to_owned(), job.to_string()));
    Some(headers.metadata.clone().into_iter().chain(made_by).collect())
}

/// An object whose bytes have yet to be read.
pub struct Download {
    pub stored: ObjectInfo,
    pub body: ByteStream,
}

pub struct Saved {
    /// It is ready to be read from its start. It has no name, so a killed function leaves nothing behind in /tmp.
    pub file: File,
    pub sha256: Vec<u8>,
}

pub struct ListedObject {
    pub key: ObjectKey,
    pub size: u64,
}

impl Bucket {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let name = settings.required("BUCKET")?.to_owned();
        Ok(Self {
            short_term_name: settings
                .text("SHORT_TERM_BUCKET")
                .map_or(format!("{name}-short-term"), Into::into),
            name,
            client: client::s3(settings)?,
            is_seaweedfs: settings.optional("S3_IS_SEAWEEDFS")?.unwrap_or(false),
            timeout: settings.seconds("S3_TIMEOUT_SEC", 10, 300)?,
        })
    }

    pub(crate) fn is_short_term(&self, key: &str) -> bool {
        self.name_for(key) != self.name
    }

    pub(crate) fn name_for(&self, key: &str) -> &str {
        if key.starts_with(INCOMING) || key.starts_with(JOURNAL) { &self.short_term_name } else { &self.name }
    }

    /// The main bucket alone, in which earlier releases kept everything.
    #[must_use]
    pub fn without_short_term(&self) -> Self {
        Self { short_term_name: self.name.clone(), ..self.clone() }
    }

    /// The short-term bucket alone.
    #[must_use]
    pub fn only_short_term(&self) -> Self {
        Self { name: self.short_term_name.clone(), ..self.clone() }
    }

    /// For `imgpress dev`; a stack makes its own buckets.
    pub async fn create_if_missing(&self) -> Result<()> {
        for name in [&self.name, &self.short_term_name] {
            match self.with_timeout(0, self.client.create_bucket().bucket(name).send()).await {
                Ok(_) | Err(StorageError::Changed) => {}
                Err(error) => return Err(error),
            }
        }
        self.keep_versions().await
    }

    /// `key` must be one that nothing else writes to, so that a late or repeated write does no harm.
    pub async fn put(
        &self,
        key: &ObjectKey,
        bytes: Bytes,
        headers: ObjectHeaders,
        made_by: Option<JobId>,
    ) -> Result<ObjectInfo> {
        let size = bytes.len() as u64;
        let request = (self.client.put_object().bucket(self.name_for(&key.0)).key(&key.0).body(bytes.into()))
            .set_metadata(user_metadata(&headers, made_by))
            .content_type(&headers.content_type)
            .content_disposition(&headers.content_disposition)
            .cache_control(&headers.cache_control);
        let answer = self.with_timeout(size, request.send()).await?;
        Ok(ObjectInfo { etag: answer.e_tag.unwrap_or_default(), size, headers, made_by })
    }

    pub async fn head(&self, key: &ObjectKey) -> Result<Option<ObjectInfo>> {
        self.head_version(key, None).await
    }

    pub async fn head_version(&self, key: &ObjectKey, version: Option<&str>) -> Result<Option<ObjectInfo>> {
        let request = self.client.head_object().bucket(self.name_for(&key.0)).key(&key.0);
        match self.with_timeout(0, request.set_version_id(version.map(Into::into)).send()).await {
            Ok(head) => Ok(Some(object_info!(head))),
            Err(StorageError::Missing) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn get(&self, key: &ObjectKey) -> Result<Download> {
        self.get_version(key, None).await
    }

    /// With a version's id, it reads an object that is hidden too.
    pub async fn get_version(&self, key: &ObjectKey, version: Option<&str>) -> Result<Download> {
        let request = self.client.get_object().bucket(self.name_for(&key.0)).key(&key.0);
        let object = self.with_timeout(0, request.set_version_id(version.map(Into::into)).send()).await?;
        Ok(Download { stored: object_info!(object), body: object.body })
    }

    /// For a small object.
    pub async fn read(&self, key: &ObjectKey) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.save(self.get(key).await?, &mut bytes).await?.map_err(StorageError::unavailable)?;
        Ok(bytes)
    }

    pub async fn sha256(&self, download: Download) -> Result<Vec<u8>> {
        self.save(download, &mut tokio::io::sink()).await?.map_err(StorageError::unavailable)
    }

    /// Returns the SHA-256 of the bytes. The inner error is the writer's, and so says nothing about S3.
    async fn save(
        &self,
        mut download: Download,
        to: &mut (impl AsyncWrite + Send + Unpin),
    ) -> Result<io::Result<Vec<u8>>> {
        let copy = async {
            let mut hash = digest::Context::new(&digest::SHA256);
            while let Some(bytes) = download.body.try_next().await.map_err(StorageError::unavailable)? {
                hash.update(&bytes);
                if let Err(error) = to.write_all(&bytes).await {
                    return Ok(Err(error));
                }
            }
            Ok::<_, StorageError>(to.flush().await.map(|()| hash.finish().as_ref().to_vec()))
        };
        self.with_timeout(download.stored.size, copy).await
    }

    /// The inner error is the disk's.
    pub async fn save_to_temporary_file(&self, download: Download) -> Result<io::Result<Saved>> {
        let mut writer = match tempfile::tempfile() {
            Ok(file) => BufWriter::with_capacity(1 << 20, tokio::fs::File::from_std(file)),
            Err(error) => return Ok(Err(error)),
        };
        let saved = self.save(download, &mut writer).await?;
        Ok(async {
            let sha256 = saved?;
            writer.rewind().await?;
            Ok(Saved { file: writer.into_inner().into_std().await, sha256 })
        }
        .await)
    }

    /// Up to `count` bytes from the start of the object that `seen` describes.
    pub async fn first_bytes(&self, key: &ObjectKey, seen: &ObjectInfo, count: usize) -> Result<Bytes> {
        // S3 refuses every range of an empty object.
        if seen.size == 0 {
            return Ok(Bytes::new());
        }
        let request = self.client.get_object().bucket(self.name_for(&key.0)).key(&key.0).if_match(&seen.etag);
        let read = async {
            let object = request.range(format!("bytes=0-{}", count - 1)).send().await?;
            object.body.collect().await.map_err(StorageError::unavailable)
        };
        Ok(self.with_timeout(0, read).await?.into_bytes())
    }

    /// The sizes of those of the objects that exist.
    pub async fn sizes(&self, keys: Vec<ObjectKey>) -> Result<HashMap<ObjectKey, u64>> {
        let mut sizes = HashMap::new();
        for key in keys {
            sizes.extend(self.head(&key).await?.map(|object| (key, object.size)));
        }
        Ok(sizes)
    }

    /// One page of the keys under `prefix` that come after `after`. If more follow, it also returns the page's last key.
    pub async fn list(
        &self,
        prefix: &str,
        after: Option<ObjectKey>,
    ) -> Result<(Vec<ListedObject>, Option<ObjectKey>)> {
        let request = self.client.list_objects_v2().bucket(self.name_for(prefix)).prefix(prefix);
        let answer = self.with_timeout(0, request.set_start_after(after.map(|key| key.0)).send()).await?;
        let listed =
            Vec::from_iter(answer.contents.unwrap_or_default().into_iter().map(|object| ListedObject {
                key: ObjectKey(object.key.unwrap_or_default()),
                size: object.size.unwrap_or_default().cast_unsigned(),
            }));
        let last = listed.last().filter(|_| answer.is_truncated == Some(true)).map(|last| last.key.clone());
        Ok((listed, last))
    }

    /// The timeout covers the SDK's own retries. The future is boxed because the SDK's futures are large, and every
    /// caller's future would otherwise hold one.
    pub(crate) fn with_timeout<'a, T, E: Into<StorageError>>(
        &self,
        bytes: u64,
        call: impl Future<Output = std::result::Result<T, E>> + Send + 'a,
    ) -> Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>> {
        let limit = self.timeout + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND);
        Box::pin(async move {
            match tokio::time::timeout(limit, call).await {
                Ok(outcome) => outcome.map_err(Into::into),
                Err(_) => Err(StorageError::Unavailable(format!("no answer in {} s", limit.as_secs()))),
            }
        })
    }
}
