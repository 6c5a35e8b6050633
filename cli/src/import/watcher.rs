//! Waits for many jobs with few requests. A long poll for each job would occupy an instance of the service's `api`
//! function, and a database connection, that live users need.

use std::{cell::RefCell, collections::BTreeMap, time::Duration};

use futures_util::TryStreamExt;
use imgpress_model::{id::FileId, page::MAX_PAGE_SIZE};
use tokio::sync::oneshot;

use crate::transfer::{api::Api, failure::Failure, resources::StoredFile};

pub const IDS_PER_REQUEST: usize = MAX_PAGE_SIZE as usize;
const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub enum Ending {
    /// Its job, if it has one, has ended.
    Finished(Box<StoredFile>),
    /// It was deleted while it was being watched.
    Deleted,
    NeverSeen,
}

#[derive(Default)]
struct Watch {
    waiters: Vec<oneshot::Sender<Ending>>,
    has_seen_file: bool,
}

pub struct Watcher<'a> {
    api: &'a Api,
    watches: RefCell<BTreeMap<FileId, Watch>>,
}

impl<'a> Watcher<'a> {
    pub fn new(api: &'a Api) -> Self {
        Self { api, watches: RefCell::default() }
    }

    /// [`Self::run`] must be running.
    pub async fn wait_for(&self, file: FileId) -> Ending {
        let (sender, receiver) = oneshot::channel();
        self.watches.borrow_mut().entry(file).or_default().waiters.push(sender);
        receiver.await.expect("a waiter is removed only to be answered")
    }

    /// Ends only if the service cannot be asked.
    pub async fn run(&self) -> Failure {
        let mut pause = SHORTEST_PAUSE;
        loop {
            tokio::time::sleep(pause).await;
            let asked: Vec<FileId> = self.watches.borrow().keys().copied().collect();
            let mut answered = 0;
            for ids in asked.chunks(IDS_PER_REQUEST) {
                match look_up(self.api, ids).await {
                    Ok(files) => answered += self.answer(ids, files),
                    Err(failure) => return failure,
                }
            }
            // It aims to look again when a quarter of the jobs have ended, long before the workers run out of them.
            let factor = if 4 * answered >= asked.len() { 0.5 } else { 1.5 };
            pause = pause.mul_f64(factor).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        }
    }

    /// Returns how many files are no longer waited for.
    fn answer(&self, ids: &[FileId], mut files: BTreeMap<FileId, StoredFile>) -> usize {
        let (mut watches, mut answered) = (self.watches.borrow_mut(), 0);
        for id in ids {
            let watch = watches.entry(*id).or_default();
            let ending = match files.remove(id) {
                Some(file) if file.is_unfinished() => {
                    watch.has_seen_file = true;
                    continue;
                }
                Some(file) => Ending::Finished(Box::new(file)),
                None if watch.has_seen_file => Ending::Deleted,
                None => Ending::NeverSeen,
            };
            for waiter in watches.remove(id).unwrap_or_default().waiters {
                waiter.send(ending.clone()).ok();
            }
            answered += 1;
        }
        answered
    }
}

/// Those of the files that exist.
pub async fn look_up(api: &Api, ids: &[FileId]) -> Result<BTreeMap<FileId, StoredFile>, Failure> {
    let mut url = api.project_url(&["files"]);
    // The commas are not percent-encoded, which keeps the URL well within CloudFront's 8,192 bytes.
    url.set_query(Some(&format!("id={}", Vec::from_iter(ids.iter().map(FileId::to_string)).join(","))));
    api.list::<StoredFile>(url).map_ok(|file| (file.id, file)).try_collect().await
}
