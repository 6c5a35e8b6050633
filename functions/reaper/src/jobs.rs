//! The steps that move jobs whose `due_at` has passed, and that wake workers.

use anyhow::Result;
use imgpress_aws::Wakeup;
use imgpress_db::{
    Claim,
    jobs::{
        interruptions,
        queue::{self, TimedState},
        transitions,
    },
};
use imgpress_model::job::{Cause, Outcome};
use imgpress_ops::{
    crash_point,
    jobs::{report_interruption, report_outcome},
};
use tracing::{Instrument, Span};

use crate::{
    failures::Failures,
    reaper::{BATCH, Reaper},
};

impl Reaper {
    pub(crate) async fn take_over_expired_leases(&self, failures: &mut Failures) -> Result<usize> {
        let expired = queue::due(&self.db, TimedState::Processing, &failures.next_batch(BATCH)).await?;
        for claim in &expired {
            failures.record(claim.id, self.take_over(claim).instrument(span(claim)).await);
        }
        Ok(expired.len())
    }

    async fn take_over(&self, claim: &Claim) -> Result<()> {
        crash_point!("reaper.before_requeue");
        // What this leaves to no file is swept later in the run.
        let outcome = interruptions::record(&self.db, claim, Cause::WorkerDied, &self.queue).await?.outcome;
        match outcome {
            Outcome::Superseded => transitions::release_slot(&self.db, claim).await?,
            _ => report_interruption(Cause::WorkerDied, "its lease ended with no word from its worker"),
        }
        report_outcome(outcome);
        if outcome.has_event() {
            self.webhook_wakeups
                .send(&[Wakeup { job_id: Some(claim.id), project_id: claim.project_id }])
                .await;
        }
        Ok(())
    }

    pub(crate) async fn resume_delayed_jobs(&self, failures: &mut Failures) -> Result<usize> {
        let due = queue::due(&self.db, TimedState::Delayed, &failures.next_batch(BATCH)).await?;
        let ids = due.iter().map(|job| job.id).collect();
        failures.together_or_singly(ids, |jobs| transitions::resume(&self.db, jobs)).await;
        Ok(due.len())
    }

    /// One wakeup for each free slot that has work.
    pub(crate) async fn wake_workers(&self) -> Result<usize> {
        let waiting = queue::ready_to_start(&self.db, &self.queue, BATCH).await?;
        let wakeups: Vec<_> =
            waiting.iter().map(|job| Wakeup { job_id: Some(job.id), project_id: job.project_id }).collect();
        self.job_wakeups.send(&wakeups).await;
        Ok(wakeups.len())
    }
}

fn span(job: &Claim) -> Span {
    tracing::info_span!("job", job_id = %job.id, project_id = %job.project_id)
}
