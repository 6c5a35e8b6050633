//! The versions of an object, and the delete markers that hide them.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_s3::types::{BucketVersioningStatus, VersioningConfiguration};
use futures_util::{StreamExt, TryStreamExt, stream};
use imgpress_model::object::ObjectKey;

use crate::{Bucket, StorageError, delete::Target};

type Result<T> = std::result::Result<T, StorageError>;

const LISTINGS_AT_ONCE: usize = 32;

/// All that the bucket holds under one key.
#[derive(Debug, Clone)]
pub struct History {
    pub key: ObjectKey,
    /// Newest first.
    pub versions: Vec<Version>,
    pub markers: Vec<String>,
    /// Whether a marker lies on top.
    pub is_hidden: bool,
}

#[derive(Debug, Clone)]
pub struct Version {
    pub id: String,
    pub size: u64,
}

impl History {
    pub fn newest(&self) -> Option<&Version> {
        self.versions.first()
    }

    pub(crate) fn targets<'a>(&self, ids: impl IntoIterator<Item = &'a String>) -> Vec<Target> {
        ids.into_iter().map(|id| (self.key.clone(), Some(id.clone()))).collect()
    }
}

impl Bucket {
    pub(crate) async fn keep_versions(&self) -> Result<()> {
        let enabled = VersioningConfiguration::builder().status(BucketVersioningStatus::Enabled).build();
        let request =
            self.client.put_bucket_versioning().bucket(&self.name).versioning_configuration(enabled);
        self.with_timeout(0, request.send()).await.map(drop)
    }

    pub async fn keeps_versions(&self) -> Result<bool> {
        let answer =
            self.with_timeout(0, self.client.get_bucket_versioning().bucket(&self.name).send()).await?;
        Ok(answer.status == Some(BucketVersioningStatus::Enabled))
    }

    /// The histories of those of the keys that have one. An object and its variants take one listing together.
    pub async fn histories(&self, keys: &[ObjectKey]) -> Result<Vec<History>> {
        let wanted = BTreeSet::from_iter(keys);
        let list = async |prefix: String| {
            let (mut found, mut after) = (Vec::new(), None);
            loop {
                let listed;
                (listed, after) = self.list_histories(&prefix, after).await?;
                found.extend(listed.into_iter().filter(|history| wanted.contains(&history.key)));
                if after.is_none() {
                    return Ok(found);
                }
            }
        };
        stream::iter(self.prefixes_of(keys)).map(list).buffered(LISTINGS_AT_ONCE).boxed().try_concat().await
    }

    /// SeaweedFS reads a whole folder for any listing in it. So there, many keys are listed by their folders.
    fn prefixes_of(&self, keys: &[ObjectKey]) -> BTreeSet<String> {
        let by_folder = self.is_seaweedfs && keys.len() > LISTINGS_AT_ONCE;
        let prefix = |key: &ObjectKey| match key.0.rsplit_once('/') {
            Some((folder, _)) if by_folder => format!("{folder}/"),
            _ => key.stem().0,
        };
        keys.iter().map(prefix).collect()
    }

    /// Like [`Self::list`], with each key's whole history.
    pub async fn list_histories(
        &self,
        prefix: &str,
        after: Option<ObjectKey>,
    ) -> Result<(Vec<History>, Option<ObjectKey>)> {
        let (mut histories, mut markers) = (BTreeMap::new(), (after.map(|key| key.0), None));
        loop {
            let request = (self.client.list_object_versions().bucket(self.name_for(prefix)).prefix(prefix))
                .set_key_marker(markers.0)
                .set_version_id_marker(markers.1);
            let page = self.with_timeout(0, request.send()).await?;
            for version in page.versions.unwrap_or_default() {
                let size = version.size.unwrap_or_default().cast_unsigned();
                let id = version.version_id.unwrap_or_default();
                history_of(&mut histories, version.key).versions.push(Version { id, size });
            }
            for marker in page.delete_markers.unwrap_or_default() {
                let history = history_of(&mut histories, marker.key);
                history.markers.extend(marker.version_id);
                history.is_hidden |= marker.is_latest == Some(true);
            }
            if page.is_truncated != Some(true) {
                return Ok((histories.into_values().collect(), None));
            }
            // The last file is left for the next call. Its last history may go on in the next page, and on SeaweedFS
            // so may that of any of its objects.
            let last_stem = histories.keys().next_back().map(ObjectKey::stem);
            if let Some(last) = histories.keys().rfind(|key| Some(key.stem()) != last_stem).cloned() {
                histories.retain(|key, _| *key <= last);
                return Ok((histories.into_values().collect(), Some(last)));
            }
            markers = (page.next_key_marker, page.next_version_id_marker);
        }
    }

    /// Undoes [`Self::delete`].
    pub async fn remove_markers(&self, histories: &[History]) -> Result<()> {
        self.delete_all(histories.iter().flat_map(|history| history.targets(&history.markers)).collect())
            .await
    }

    /// Destroys all but the newest version of each key.
    pub async fn remove_old_versions(&self, histories: &[&History]) -> Result<()> {
        let old =
            |history: &&History| history.targets(history.versions.iter().skip(1).map(|version| &version.id));
        self.delete_all(histories.iter().flat_map(old).collect()).await
    }
}

fn history_of(histories: &mut BTreeMap<ObjectKey, History>, key: Option<String>) -> &mut History {
    histories.entry(ObjectKey(key.unwrap_or_default())).or_insert_with_key(|key| History {
        key: key.clone(),
        versions: Vec::new(),
        markers: Vec::new(),
        is_hidden: false,
    })
}
