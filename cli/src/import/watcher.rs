//! Waits for many jobs with few requests. A long poll for each job would occupy an instance of the service's `api`
//! function, and a database connection, that live users need.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use futures_util::TryStreamExt;
use imgpress_model::{id::FileId, job::JobStatus, page::MAX_PAGE_SIZE};
use tokio::sync::oneshot;

use super::parallelism::Parallelism;
use crate::transfer::{api::Api, failure::Failure, resources::StoredFile};

pub const IDS_PER_REQUEST: usize = MAX_PAGE_SIZE as usize;
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

type Waiter = oneshot::Sender<Option<StoredFile>>;

pub struct Watcher<'a> {
    api: &'a Api,
    watches: RefCell<BTreeMap<FileId, Vec<Waiter>>>,
}

impl<'a> Watcher<'a> {
    pub fn new(api: &'a Api) -> Self {
        Self { api, watches: RefCell::default() }
    }

    /// The file once its job, if it has one, has ended. `None` if it is deleted or blocked. [`Self::run`] must be running.
    pub async fn wait_for(&self, file: FileId) -> Option<StoredFile> {
        let (sender, receiver) = oneshot::channel();
        self.watches.borrow_mut().entry(file).or_default().push(sender);
        receiver.await.expect("a waiter is removed only to be answered")
    }

    /// Ends only if the service cannot be asked.
    pub async fn run(&self, parallelism: &Parallelism) -> Failure {
        let mut pause = SHORTEST_PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            let asked: Vec<FileId> = self.watches.borrow().keys().copied().collect();
            let (mut answered, mut statuses) = (0, Vec::new());
            for ids in asked.chunks(IDS_PER_REQUEST) {
                let files = match look_up(self.api, ids).await {
                    Ok(files) => files,
                    Err(failure) => return failure,
                };
                statuses.extend(files.values().filter_map(|file| file.status));
                answered += self.answer(ids, files);
            }
            let pending = statuses.iter().filter(|status| **status == JobStatus::Pending).count();
            parallelism.review((!statuses.is_empty()).then_some(pending));
            // It aims to look again when a quarter of the jobs have ended, long before the workers run out of them.
            let factor = if 4 * answered >= asked.len() { 0.5 } else { 1.5 };
            pause = pause.mul_f64(factor).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
    }

    /// Returns how many files are no longer waited for.
    fn answer(&self, ids: &[FileId], mut files: BTreeMap<FileId, StoredFile>) -> usize {
        let (mut watches, mut answered) = (self.watches.borrow_mut(), 0);
        for id in ids {
            let file = files.remove(id);
            if file.as_ref().is_some_and(StoredFile::is_unfinished) {
                continue;
            }
            for waiter in watches.remove(id).unwrap_or_default() {
                waiter.send(file.clone()).ok();
            }
            answered += 1;
        }
        answered
    }
}

/// Those of the files that are live.
pub async fn look_up(api: &Api, ids: &[FileId]) -> Result<BTreeMap<FileId, StoredFile>, Failure> {
    let mut url = api.project_url(&["files"]);
    // The commas are not percent-encoded, which keeps the URL well within CloudFront's 8,192 bytes.
    url.set_query(Some(&format!("id={}", Vec::from_iter(ids.iter().map(FileId::to_string)).join(","))));
    api.list::<StoredFile>(url).map_ok(|file| (file.id, file)).try_collect().await
}
