//! Copies inside the buckets. SeaweedFS, which `imgpress dev` and the tests run, does that differently from S3. The
//! setting `S3_IS_SEAWEEDFS` makes up for that.

use aws_sdk_s3::types::{MetadataDirective, TaggingDirective};
use imgpress_model::{
    id::JobId,
    object::{ObjectHeaders, ObjectKey},
};

use crate::{
    StorageError,
    bucket::{Bucket, ObjectInfo, user_metadata},
};

/// On SeaweedFS, an object up to this size is copied through memory, because the SDK cannot retry a streamed write. SeaweedFS
/// sometimes fails a write when another client hangs up.
const MAX_BUFFERED_BYTES: u64 = 32 << 20;

/// The object that is to be copied.
pub struct Original<'a> {
    pub bucket: &'a Bucket,
    pub key: &'a ObjectKey,
    /// With it, an object that is hidden can be copied too.
    pub version: Option<&'a str>,
    /// The copy is made only if it is still this object.
    pub seen: &'a ObjectInfo,
}

impl Bucket {
    /// Copies only if `from` is still the object that `seen` describes. The copy has `headers`, and says that the job
    /// `made_by` made it.
    pub async fn copy(
        &self,
        from: &ObjectKey,
        seen: &ObjectInfo,
        to: &ObjectKey,
        headers: &ObjectHeaders,
        made_by: Option<JobId>,
    ) -> Result<(), StorageError> {
        self.copy_from(Original { bucket: self, key: from, version: None, seen }, to, headers, made_by).await
    }

    pub async fn copy_from(
        &self,
        Original { bucket, key: from, version, seen }: Original<'_>,
        to: &ObjectKey,
        headers: &ObjectHeaders,
        made_by: Option<JobId>,
    ) -> Result<(), StorageError> {
        let (from_bucket, to_bucket) = (bucket.name_for(&from.0), self.name_for(&to.0));
        // Without this, a copy onto itself could bring back an object that is deleted while S3 is copying it.
        let if_unchanged = ((from_bucket, from) == (to_bucket, to)).then(|| seen.etag.clone());
        let metadata = user_metadata(headers, made_by);
        macro_rules! to_target {
            ($request:expr) => {
                ($request.bucket(to_bucket).key(&to.0).set_if_match(if_unchanged).set_metadata(metadata))
                    .content_type(&headers.content_type)
                    .content_disposition(&headers.content_disposition)
                    .cache_control(&headers.cache_control)
            };
        }
        // SeaweedFS gives a copy the headers of its original, whatever the request says, and an ETag that no `If-Match` meets.
        if self.is_seaweedfs {
            let original = bucket.get_version(from, version).await?;
            if original.stored.etag != seen.etag {
                return Err(StorageError::Changed);
            }
            let put = to_target!(self.client.put_object()).content_length(seen.size.cast_signed());
            let put = async {
                let mut body = original.body;
                if seen.size <= MAX_BUFFERED_BYTES {
                    body = body.collect().await.map_err(StorageError::unavailable)?.into_bytes().into();
                }
                Ok::<_, StorageError>(put.body(body).send().await?)
            };
            return self.with_timeout(seen.size, put).await.map(drop);
        }
        let version = version.map(|id| format!("?versionId={}", encode(id))).unwrap_or_default();
        let request = to_target!(self.client.copy_object())
            .copy_source(format!("{from_bucket}/{}{version}", encode(&from.0)))
            .copy_source_if_match(&seen.etag)
            .metadata_directive(MetadataDirective::Replace)
            // Copying tags would need rights that no function has, as soon as a scanner such as GuardDuty tags an object.
            .tagging_directive(TaggingDirective::Replace);
        self.with_timeout(seen.size, request.send()).await.map(drop)
    }
}

fn encode(text: &str) -> impl std::fmt::Display {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    utf8_percent_encode(text, &const { NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_') })
}
