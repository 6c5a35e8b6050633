//! Deleting, in its two strengths. `delete` ends an object's URLs and can be undone, and `destroy` removes its bytes.

use std::{
    collections::{BTreeSet, HashSet},
    time::Duration,
};

use aws_sdk_s3::types::{Delete, ObjectIdentifier};
use imgpress_model::object::ObjectKey;

use crate::{Bucket, StorageError};

type Result<T> = std::result::Result<T, StorageError>;

const KEYS_PER_REQUEST: usize = 1000;

/// A key, with the id of one of its versions or delete markers if only that is meant.
pub(crate) type Target = (ObjectKey, Option<String>);

impl Bucket {
    /// Puts a delete marker over each key, in the bucket that has versions.
    pub async fn delete(&self, keys: Vec<ObjectKey>) -> Result<()> {
        self.delete_all(keys.into_iter().map(|key| (key, None)).collect()).await
    }

    /// For objects that the reaper deals with later if this fails.
    pub async fn try_delete(&self, keys: Vec<ObjectKey>) {
        if let Ok(Err(error)) = tokio::time::timeout(Duration::from_secs(2), self.delete(keys)).await {
            tracing::warn!(%error, "objects are left to the reaper");
        }
    }

    /// Deletes every version of the keys, and returns those that are now gone.
    pub async fn destroy(&self, mut keys: Vec<ObjectKey>) -> Result<Vec<ObjectKey>> {
        let (short_term, versioned): (Vec<_>, Vec<_>) =
            keys.iter().cloned().partition(|key| self.is_short_term(&key.0));
        let (mut data, mut markers) =
            (Vec::from_iter(short_term.into_iter().map(|key| (key, None))), Vec::new());
        for history in self.histories(&versioned).await? {
            data.extend(history.targets(history.versions.iter().map(|version| &version.id)));
            markers.extend(history.targets(&history.markers));
        }
        // The markers go last, or the bytes beneath them would be served again.
        let mut left = self.delete_targets(data).await?;
        markers.retain(|(key, _)| !left.contains(key));
        left.extend(self.delete_targets(markers).await?);
        keys.retain(|key| !left.contains(key));
        Ok(keys)
    }

    /// Like [`Self::destroy`], but it fails unless every key is gone.
    pub async fn destroy_all(&self, keys: Vec<ObjectKey>) -> Result<()> {
        expect_none_left(keys.len() - self.destroy(keys).await?.len())
    }

    pub(crate) async fn delete_all(&self, targets: Vec<Target>) -> Result<()> {
        expect_none_left(self.delete_targets(targets).await?.len())
    }

    /// Returns the keys of the targets that are left.
    async fn delete_targets(&self, targets: Vec<Target>) -> Result<HashSet<ObjectKey>> {
        let mut left = HashSet::new();
        for bucket in BTreeSet::from_iter(targets.iter().map(|(key, _)| self.name_for(&key.0))) {
            let targets = Vec::from_iter(targets.iter().filter(|(key, _)| self.name_for(&key.0) == bucket));
            for batch in targets.chunks(KEYS_PER_REQUEST) {
                left.extend(self.delete_batch(bucket, batch).await?);
            }
        }
        Ok(left)
    }

    async fn delete_batch(&self, bucket: &str, targets: &[&Target]) -> Result<Vec<ObjectKey>> {
        let identifier = |(key, version): &&Target| {
            ObjectIdentifier::builder().key(&key.0).set_version_id(version.clone()).build()
        };
        let delete = (targets.iter().map(identifier).collect::<std::result::Result<_, _>>())
            .and_then(|objects| Delete::builder().set_objects(Some(objects)).quiet(true).build())
            .map_err(StorageError::unavailable)?;
        let request = async {
            match self.client.delete_objects().bucket(bucket).delete(delete).send().await {
                Err(error) if error.raw_response().is_some_and(|it| it.status().as_u16() == 400) => Ok(None),
                answer => answer.map(Some),
            }
        };
        // One key that XML cannot carry makes S3 refuse the whole request, so the keys are then deleted one at a time.
        let Some(answer) = self.with_timeout(0, request).await? else {
            return Ok(self.delete_singly(bucket, targets).await);
        };
        // S3 answers 200 even if some keys were not deleted, and lists those in the body.
        let mut left = Vec::new();
        for failure in answer.errors() {
            tracing::warn!(key = failure.key(), code = failure.code(), "an object was not deleted");
            left.push(ObjectKey(failure.key().unwrap_or_default().to_owned()));
        }
        Ok(left)
    }

    async fn delete_singly(&self, bucket: &str, targets: &[&Target]) -> Vec<ObjectKey> {
        let mut left = Vec::new();
        for (key, version) in targets {
            let request =
                self.client.delete_object().bucket(bucket).key(&key.0).set_version_id(version.clone());
            match self.with_timeout(0, request.send()).await {
                Ok(_) | Err(StorageError::Missing) => {}
                Err(error) => {
                    tracing::warn!(%key, %error, "an object was not deleted");
                    left.push(key.clone());
                }
            }
        }
        left
    }
}

fn expect_none_left(left: usize) -> Result<()> {
    match left {
        0 => Ok(()),
        left => Err(StorageError::Unavailable(format!("{left} objects were not deleted"))),
    }
}
