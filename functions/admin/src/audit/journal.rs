//! Finds the changes that a restored database has lost, and replays them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use imgpress_aws::StorageError;
use imgpress_db::{
    Batch,
    journal::{
        entries, position,
        replay::{self, Entry},
        sync,
    },
    tenants::{spaces, users},
};
use imgpress_model::{
    id::UserId,
    object::{JOURNAL, ObjectKey},
};
use imgpress_ops::crash_point;

use super::report::{Audit, BATCH, Kind};

const FILES_AT_ONCE: usize = 16;

/// Of the users, spaces and files that have been deleted for good, by their names.
type Tombstones = BTreeMap<String, ObjectKey>;

impl Audit<'_> {
    /// Returns whether the database is up to date now.
    pub(super) async fn check_journal(&mut self) -> Result<bool> {
        if imgpress_sync::knows_whole_journal(self.db, self.bucket).await? {
            return Ok(true);
        }
        let (mut tombstones, mut unknown_tombstones) = (Tombstones::new(), Vec::new());
        let mut after = Some(ObjectKey(JOURNAL.to_owned()));
        while after.is_some() {
            let keys;
            (keys, after) = self.page(after, true).await?;
            tombstones.extend(keys.iter().map(|key| (entries::name_in(key).to_owned(), key.clone())));
            unknown_tombstones.extend(entries::unknown(self.db, &keys).await?);
        }
        self.replay_entries(&tombstones).await?;
        self.obey(&tombstones).await?;
        if self.repair {
            crash_point!("repair.before_caught_up");
            replay::record_as_known(self.db, &unknown_tombstones).await?;
            replay::return_displaced_names(self.db).await?;
            replay::assume_lost_attempts(self.db, BATCH).await?;
            position::caught_up(self.db).await?;
            self.sync_replayed_files().await?;
        } else if self.report.mismatches == 0 {
            self.found(
                Kind::LostChange,
                "the database has been restored, and has yet to be repaired".to_owned(),
            );
        }
        Ok(self.repair)
    }

    /// The tombstones, which are empty, or the other entries in one page of the journal.
    async fn page(
        &self,
        after: Option<ObjectKey>,
        of_tombstones: bool,
    ) -> Result<(Vec<ObjectKey>, Option<ObjectKey>)> {
        let (listed, last) = self.bucket.list(JOURNAL, after).await?;
        Ok((
            listed
                .into_iter()
                .filter(|entry| (entry.size == 0) == of_tombstones)
                .map(|entry| entry.key)
                .collect(),
            last,
        ))
    }

    /// Several files are replayed at once, and each file's entries in their order.
    async fn replay_entries(&mut self, tombstones: &Tombstones) -> Result<()> {
        let mut after = Some(ObjectKey(JOURNAL.to_owned()));
        while after.is_some() {
            let (keys, mut by_file);
            ((keys, after), by_file) = (self.page(after, false).await?, BTreeMap::<_, Vec<_>>::new());
            for key in entries::unknown(self.db, &keys).await? {
                by_file.entry(entries::name_in(&key).to_owned()).or_default().push(key);
            }
            let replay = |keys: Vec<ObjectKey>| self.replay_file(keys, tombstones);
            let findings: Vec<_> = stream::iter(by_file.into_values())
                .map(replay)
                .buffered(FILES_AT_ONCE)
                .boxed()
                .try_collect()
                .await?;
            findings.into_iter().flatten().for_each(|(kind, detail)| self.found(kind, detail));
        }
        Ok(())
    }

    /// Returns one finding for all the entries.
    async fn replay_file(
        &self,
        keys: Vec<ObjectKey>,
        tombstones: &Tombstones,
    ) -> Result<Option<(Kind, String)>> {
        let mut finding = None;
        for key in keys {
            let Some(json) = StorageError::none_if_changed(self.bucket.read(&key).await)? else { continue };
            let json = String::from_utf8(json)?;
            let entry: Entry =
                serde_json::from_str(&json).with_context(|| format!("cannot read the entry {key}"))?;
            let (file, user) = (entry.file.id, entry.file.user_id);
            if [file.0, user.0].iter().any(|id| tombstones.contains_key(&entries::name_of(*id))) {
                if self.repair {
                    replay::discard(self.db, &key, &entry).await?;
                }
            } else if replay::has_user(self.db, user).await? {
                finding =
                    Some((Kind::LostChange, format!("file {file} was stored or changed after the backup")));
                if self.repair {
                    replay::apply(self.db, &key, &entry, &json, self.has_objects_of(&entry).await?).await?;
                    crash_point!("repair.after_entry");
                }
            } else {
                let (owner, keys) =
                    (&entry.owner, Vec::from_iter(entry.objects().settled().into_iter().map(|key| key.0)));
                let detail = format!(
                    "file {file} is of the user {owner:?}, who is not in the backup: {}",
                    keys.join(", ")
                );
                finding = Some((Kind::UnownedFile, detail));
                if self.repair {
                    self.set_aside(&key, None).await?;
                    replay::record_as_known(self.db, &[key]).await?;
                }
            }
        }
        Ok(finding)
    }

    /// The reaper would do this too, but a repair should end with every URL right.
    async fn sync_replayed_files(&self) -> Result<()> {
        loop {
            let due = sync::due(self.db, &Batch { limit: BATCH, skipped: Vec::new() }).await?;
            let is_last = due.len() < BATCH as usize;
            stream::iter(due)
                .map(Ok)
                .try_for_each_concurrent(FILES_AT_ONCE, |id| self.syncer().sync(id))
                .await?;
            if is_last {
                return Ok(());
            }
        }
    }

    async fn has_objects_of(&self, entry: &Entry) -> Result<bool> {
        let keys = entry.objects().settled();
        Ok(self.bucket.histories(&keys).await?.iter().filter(|history| history.newest().is_some()).count()
            == keys.len())
    }

    async fn obey(&mut self, tombstones: &Tombstones) -> Result<()> {
        for buried in replay::buried(self.db, tombstones.keys().map(String::as_str).collect()).await? {
            let subject = buried.subject();
            let what = buried
                .file_id
                .map_or(format!("{} {}", subject.kind(), subject.id()), |id| format!("file {id}"));
            self.found(Kind::LostChange, format!("{what} was deleted for good after the backup"));
            match (buried.file_id, subject.space) {
                _ if !self.repair => {}
                (Some(file), _) => replay::purge(self.db, subject.user, file).await?,
                (None, Some(_)) => spaces::delete(self.db, subject, true).await.map(drop)?,
                (None, None) => {
                    self.erase(subject.user, &tombstones[&entries::name_of(subject.user.0)]).await?
                }
            }
        }
        Ok(())
    }

    /// The restore has given the user's external id back to this row, so it may have taken the uploads of a new account.
    async fn erase(&mut self, user: UserId, tombstone: &ObjectKey) -> Result<()> {
        for file in replay::uploaded_since(self.db, user, tombstone).await? {
            for key in file.keys() {
                self.set_aside(&key, None).await?;
            }
            let (id, key) = (file.id, file.content_key());
            self.found(Kind::UnownedFile, format!("file {id} was uploaded to the erased user {user}: {key}"));
        }
        Ok(users::delete(self.db, user).await?)
    }
}
