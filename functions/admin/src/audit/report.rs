//! An audit in progress, and what it has found.

use imgpress_aws::{Bucket, Wakeups};
use imgpress_db::Db;
use imgpress_sync::Syncer;
use serde::{Deserialize, Serialize};

pub(super) const BATCH: i64 = 1000;
/// Findings beyond these are only counted and logged, so that memory stays flat.
const USUALLY_LISTED: usize = 200;

#[derive(Debug, Default, Clone, Copy, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Bring a restored database up to date, and mend what else can be mended; never destroys the last copy of anything
    #[arg(long)]
    pub repair: bool,
    /// Print every finding, and not only the first 200
    #[arg(long)]
    pub all: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// False while any mismatch is not repaired.
    pub ok: bool,
    pub subjects: u64,
    pub files: u64,
    pub objects: u64,
    /// Those that lie beneath a newer version of a file's object. A write that is repeated leaves one.
    pub old_versions: u64,
    pub mismatches: u64,
    pub repaired: u64,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub detail: String,
    pub repaired: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    NoVersions,
    LostChange,
    UnownedFile,
    Counter,
    Charge,
    MissingObject,
    ObjectSize,
    ObjectState,
    StrayObject,
    StuckJob,
    StuckReservation,
    OrphansGivenUp,
}

pub(super) struct Audit<'a> {
    pub db: &'a Db,
    pub bucket: &'a Bucket,
    pub repair: bool,
    most_listed: usize,
    pub report: Report,
}

impl<'a> Audit<'a> {
    pub fn new(db: &'a Db, bucket: &'a Bucket, Options { repair, all }: Options) -> Self {
        let most_listed = if all { usize::MAX } else { USUALLY_LISTED };
        Self { db, bucket, repair, most_listed, report: Report::default() }
    }

    /// A job that it resumes waits for the schedule.
    pub fn syncer(&self) -> Syncer<'a> {
        Syncer { db: self.db, bucket: self.bucket, job_wakeups: &Wakeups::Polling }
    }

    pub fn found(&mut self, kind: Kind, detail: String) {
        use Kind::*;
        let repaired = self.repair
            && !matches!(kind, NoVersions | MissingObject | ObjectSize | StuckJob | StuckReservation);
        tracing::info!(?kind, detail, repaired, "finding");
        self.report.mismatches += 1;
        self.report.repaired += u64::from(repaired);
        if self.report.findings.len() < self.most_listed {
            self.report.findings.push(Finding { kind, detail, repaired });
        }
    }
}
