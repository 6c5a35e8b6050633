//! Checks that the database and the bucket agree. It works in batches, and is safe to run on a live system.

mod objects;
mod report;
mod rows;

use anyhow::Result;
use imgpress_aws::Bucket;
use imgpress_db::Db;
use imgpress_model::scope::SubjectKind;
use report::Audit;
pub use report::{Finding, Kind, Report};

pub async fn run(db: &Db, bucket: &Bucket, repair: bool) -> Result<Report> {
    let mut audit = Audit { db, bucket, repair, report: Report::default() };
    // A counter is the sum of its files' charges, so the charges are checked, and repaired, first.
    audit.check_objects().await?;
    for kind in SubjectKind::ALL {
        audit.check_counters(*kind).await?;
    }
    audit.check_progress().await?;
    Ok(Report { ok: audit.report.mismatches == audit.report.repaired, ..audit.report })
}
