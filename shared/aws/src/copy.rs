//! Copies inside the bucket. SeaweedFS, which `imgpress dev` runs, does that differently from S3 in three ways, and each is
//! made up for here.

use aws_sdk_s3::{error::ProvideErrorMetadata, types::MetadataDirective};
use imgpress_model::{
    id::JobId,
    object::{ObjectHeaders, ObjectKey},
};

use crate::{
    StorageError,
    bucket::{Bucket, ObjectInfo, REPLACED_BY_METADATA},
};

impl Bucket {
    /// Copies only if `from` is still the object that `seen` describes. The copy is no job's output.
    pub async fn copy(
        &self,
        from: &ObjectKey,
        seen: &ObjectInfo,
        to: &ObjectKey,
        headers: ObjectHeaders,
    ) -> Result<(), StorageError> {
        self.copy_marked(from, seen, to, headers, None).await
    }

    /// Like [`Self::copy`], but the copy is marked as the output of the job `mark`.
    pub async fn copy_marked(
        &self,
        from: &ObjectKey,
        seen: &ObjectInfo,
        to: &ObjectKey,
        headers: ObjectHeaders,
        mark: Option<JobId>,
    ) -> Result<(), StorageError> {
        // The mark is always sent, because SeaweedFS keeps whatever metadata a copy does not name.
        let mark = mark.map_or("none".to_owned(), |job| job.to_string());
        let request = (self.client.copy_object().bucket(&self.name).key(&to.0))
            .copy_source(format!("{}/{from}", self.name))
            .copy_source_if_match(&seen.etag)
            .metadata_directive(MetadataDirective::Replace)
            .metadata(REPLACED_BY_METADATA, &mark)
            .content_type(&headers.content_type)
            .content_disposition(&headers.content_disposition)
            .cache_control(headers.cache_control);
        let copy = async {
            match request.send().await {
                // This is how SeaweedFS says that `from` does not exist.
                Err(error) if !self.is_aws && error.code() == Some("InvalidArgument") => {
                    Err(StorageError::Missing)
                }
                copied => Ok(copied?),
            }
        };
        self.with_timeout(seen.size, copy).await?;
        if self.is_aws { Ok(()) } else { self.correct_headers(to, headers, mark).await }
    }

    /// SeaweedFS gives a copy the headers of its source, whatever the request says. Only a PUT can set them.
    async fn correct_headers(
        &self,
        key: &ObjectKey,
        headers: ObjectHeaders,
        mark: String,
    ) -> Result<(), StorageError> {
        let copy = self.get(key).await?;
        let wanted = [&*headers.content_type, &headers.content_disposition, headers.cache_control].map(Some);
        if copy.headers.each_ref().map(|(_, value)| value.as_deref()) == wanted {
            return Ok(());
        }
        let request = (self.client.put_object().bucket(&self.name).key(&key.0).body(copy.body))
            .content_length(copy.stored.size.cast_signed())
            .metadata(REPLACED_BY_METADATA, mark)
            .content_type(headers.content_type)
            .content_disposition(headers.content_disposition)
            .cache_control(headers.cache_control);
        self.with_timeout(copy.stored.size, request.send()).await.map(drop)
    }
}
