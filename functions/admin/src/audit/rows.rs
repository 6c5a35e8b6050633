//! The checks that need only the database.

use anyhow::Result;
use imgpress_db::{files::orphans, upkeep::audit};
use imgpress_model::scope::SubjectKind;
use uuid::Uuid;

use super::report::{Audit, BATCH, Kind};

impl Audit<'_> {
    pub(super) async fn check_counters(&mut self, kind: SubjectKind) -> Result<()> {
        let mut after = Uuid::nil();
        loop {
            let counters = audit::counters(self.db, kind, after, BATCH).await?;
            let Some(last) = counters.last() else { return Ok(()) };
            after = last.id;
            self.report.subjects += counters.len() as u64;
            for counter in counters.iter().filter(|counter| counter.storage_used != counter.charged) {
                let audit::Counter { id, storage_used, charged, .. } = counter;
                self.found(
                    Kind::Counter,
                    format!("{kind} {id} counts {storage_used} bytes; its files are charged {charged}"),
                );
                if self.repair {
                    audit::recount(self.db, kind, counter).await?;
                }
            }
        }
    }

    /// Finds jobs, reservations and orphans that are stuck.
    pub(super) async fn check_progress(&mut self) -> Result<()> {
        for job in audit::stuck_jobs(self.db, BATCH).await? {
            self.found(Kind::StuckJob, format!("job {} {}", job.id, job.reason));
        }
        for file in audit::stuck_reservations(self.db, BATCH).await? {
            self.found(
                Kind::StuckReservation,
                format!("file {file} reserves quota for an upload that is not open"),
            );
        }
        let given_up = orphans::count_given_up(self.db).await?;
        if given_up > 0 {
            self.found(Kind::OrphansGivenUp, format!("the reaper has given up deleting {given_up} objects"));
            if self.repair {
                orphans::retry_given_up(self.db).await?;
            }
        }
        Ok(())
    }
}
