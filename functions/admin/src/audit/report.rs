//! An audit in progress, and what it has found.

use imgpress_aws::Bucket;
use imgpress_db::Db;
use serde::Serialize;

pub(super) const BATCH: i64 = 1000;
/// Findings beyond these are only counted, so that memory stays flat and the answer fits in a Lambda response.
const MAX_LISTED: usize = 200;

#[derive(Debug, Default, Serialize)]
pub struct Report {
    /// False while any mismatch is not repaired.
    pub ok: bool,
    pub subjects: u64,
    pub files: u64,
    pub objects: u64,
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
    Counter,
    Charge,
    MissingObject,
    ObjectSize,
    StrayObject,
    StuckJob,
    StuckReservation,
    OrphansGivenUp,
}

pub(super) struct Audit<'a> {
    pub db: &'a Db,
    pub bucket: &'a Bucket,
    pub repair: bool,
    pub report: Report,
}

impl Audit<'_> {
    pub fn found(&mut self, kind: Kind, detail: String) {
        let is_repairable =
            matches!(kind, Kind::Counter | Kind::Charge | Kind::StrayObject | Kind::OrphansGivenUp);
        let repaired = self.repair && is_repairable;
        self.report.mismatches += 1;
        self.report.repaired += u64::from(repaired);
        if self.report.findings.len() < MAX_LISTED {
            self.report.findings.push(Finding { kind, detail, repaired });
        }
    }
}
