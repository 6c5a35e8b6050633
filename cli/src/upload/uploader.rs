//! Uploads one file and waits for its job to end.

use std::time::{Duration, Instant};

use imgpress_model::id::JobId;

use super::{job::Job, journal::Journal, sources::Source};
use crate::transfer::{
    api::{Api, Owner},
    failure::Failure,
    flags::Fields,
    local_file::{self, LocalFile},
    progress::FileProgress,
    send::{self, Upload},
};

const WAIT: Duration = Duration::from_secs(20);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// A file that has been read, with the fields to send it with.
pub struct Prepared {
    file: LocalFile,
    fields: Fields,
    pub fingerprint: String,
}

impl Prepared {
    pub async fn new(source: &Source, fields: &Fields, keeps_subfolder: bool) -> Result<Self, Failure> {
        source.size_or_error.as_ref().map_err(Failure::unreadable)?;
        let name = source.path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (file, mut fields) =
            (LocalFile::new(local_file::open(&source.path)?, name, true).await?, fields.clone());
        if keeps_subfolder && !source.subfolder.is_empty() {
            let folder = fields.entry("folder").or_default();
            *folder = format!("{folder}/{}", source.subfolder);
        }
        Ok(Self { fingerprint: send::fingerprint(&file, &fields), file, fields })
    }
}

/// The service remembers an idempotency key for a week, so this is how many times the same file can be uploaded and
/// deleted in a week.
const MAX_KEYS_PER_FILE: u32 = 100;

pub struct Uploader<'a> {
    pub api: &'a Api,
    pub owner: Owner<'a>,
    pub journal: &'a Journal,
}

impl Uploader<'_> {
    pub async fn upload(&self, prepared: &Prepared, progress: &FileProgress) -> Result<Job, Failure> {
        let Prepared { file, fields, fingerprint } = prepared;
        if let Some(job_id) = self.journal.job(fingerprint)
            && let Some(job) = self.wait_for_job(job_id).await?
        {
            return Ok(job);
        }
        let upload = Upload {
            api: self.api,
            owner: self.owner,
            file,
            fields,
            compress: true,
            progress: Some(progress),
        };
        for key_number in 0..MAX_KEYS_PER_FILE {
            let stored = upload.send_with_key(&format!("{fingerprint}.{key_number}")).await?;
            let Some(job_id) = stored.and_then(|stored| stored.job_id) else { continue };
            self.journal.record(fingerprint, job_id);
            if let Some(job) = self.wait_for_job(job_id).await? {
                return Ok(job);
            }
        }
        let message =
            format!("It was uploaded and deleted {MAX_KEYS_PER_FILE} times this week; rename it to go on.");
        Err(Failure::new("conflict", message))
    }

    /// `None` if the job no longer exists, which happens when its file is deleted.
    async fn wait_for_job(&self, job_id: JobId) -> Result<Option<Job>, Failure> {
        let mut url = self.api.project_url(&["jobs", &job_id.to_string()]);
        url.set_query(Some(&format!("wait={}", WAIT.as_secs())));
        let mut pause = SHORTEST_PAUSE;
        loop {
            let asked_at = Instant::now();
            match self.api.find::<Job>(url.clone()).await? {
                // An early answer means that the service is too busy to wait.
                Some(job) if !job.status.has_ended() && asked_at.elapsed() < WAIT => {
                    tokio::time::sleep(pause.mul_f64(1.0 + fastrand::f64() / 2.0)).await;
                    pause = (2 * pause).min(LONGEST_PAUSE);
                }
                Some(job) if !job.status.has_ended() => {}
                ended => return Ok(ended),
            }
        }
    }
}
