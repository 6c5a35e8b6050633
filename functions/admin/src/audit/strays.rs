//! Objects that belong to no file. A repair deletes one only if it knows of a better copy, and otherwise sets it aside.

use anyhow::Result;
use imgpress_aws::Original;
use imgpress_db::{files::orphans, upkeep::audit};
use imgpress_model::{
    id::UserId,
    object::{INCOMING, LOST_AND_FOUND, ObjectKey, Visibility},
};

use super::report::{Audit, Kind};

impl Audit<'_> {
    pub(super) async fn check_strays(&mut self, keys: Vec<ObjectKey>) -> Result<()> {
        for key in audit::unaccounted(self.db, keys).await? {
            // Its upload was never accepted, so its sender still has it.
            if key.0.starts_with(INCOMING) {
                if self.bucket.head(&key).await?.is_some() {
                    self.remove(key, None, "is left from a direct upload").await?;
                }
                continue;
            }
            // An object that was swept after the listing has no row either.
            let histories = self.bucket.histories(std::slice::from_ref(&key)).await?;
            let Some(version) = histories.first().and_then(|history| history.newest()) else { continue };
            if let Some(user) = self.owner_of_better_copy(&key, &version.id).await? {
                self.remove(key, Some(user), "is left from the job of a file that is whole").await?;
            } else {
                if self.repair {
                    self.set_aside(&key, Some(&version.id)).await?;
                }
                self.remove(
                    key,
                    None,
                    &format!("belongs to no file; a repair keeps it under {LOST_AND_FOUND}"),
                )
                .await?;
            }
        }
        Ok(())
    }

    async fn remove(&mut self, key: ObjectKey, user: Option<UserId>, why: &str) -> Result<()> {
        self.found(Kind::StrayObject, format!("object {key} {why}"));
        if self.repair {
            orphans::queue(self.db, user, vec![key.clone()]).await?;
            self.bucket.try_delete(vec![key]).await;
        }
        Ok(())
    }

    /// The user of the file whose job made the object, if the bucket has every object of that file.
    async fn owner_of_better_copy(&self, key: &ObjectKey, version: &str) -> Result<Option<UserId>> {
        let object = self.bucket.head_version(key, Some(version)).await?;
        let Some(job) = object.and_then(|object| object.made_by) else { return Ok(None) };
        let Some(file) = audit::file_of_job(self.db, job).await? else { return Ok(None) };
        let histories = self.bucket.histories(&file.keys()).await?;
        let stored =
            Vec::from_iter(histories.iter().filter_map(|it| Some((it.key.clone(), it.newest()?.size))));
        Ok(file.objects().iter().all(|object| stored.contains(object)).then_some(file.user_id))
    }

    /// Copies it to a private key that nothing deletes.
    pub(super) async fn set_aside(&self, key: &ObjectKey, version: Option<&str>) -> Result<()> {
        let Some(seen) = self.bucket.head_version(key, version).await? else { return Ok(()) };
        let (to, headers) = (
            ObjectKey(format!("{LOST_AND_FOUND}{key}")),
            seen.headers.clone().with_visibility(Visibility::Private),
        );
        let original = Original { bucket: self.bucket, key, version, seen: &seen };
        Ok(self.bucket.copy_from(original, &to, &headers, seen.made_by).await?)
    }
}
