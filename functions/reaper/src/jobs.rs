//! The steps that move jobs whose `due_at` has passed, and that wake workers.

use anyhow::Result;
use imgpress_aws::Wakeup;
use imgpress_db::{
    Claim,
    jobs::{
        interruptions,
        queue::{self, TimedState},
        settlement, transitions,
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
        let outcome = interruptions::record(&self.db, claim, Cause::WorkerDied, &self.queue).await?;
        match outcome {
            Outcome::Superseded => transitions::release_slot(&self.db, claim).await?,
            _ => report_interruption(Cause::WorkerDied, "its lease ended with no word from its worker"),
        }
        self.report(claim, outcome).await;
        Ok(())
    }

    pub(crate) async fn resume_delayed_jobs(&self, failures: &mut Failures) -> Result<usize> {
        let due = queue::due(&self.db, TimedState::Delayed, &failures.next_batch(BATCH)).await?;
        let ids = due.iter().map(|job| job.id).collect();
        failures.together_or_singly(ids, |jobs| transitions::resume(&self.db, jobs)).await;
        Ok(due.len())
    }

    /// For the jobs that are `settling` or `rechecking`.
    pub(crate) async fn check_objects(&self, state: TimedState, failures: &mut Failures) -> Result<usize> {
        let due = queue::due(&self.db, state, &failures.next_batch(BATCH)).await?;
        for job in &due {
            failures.record(job.id, self.check_object(job, state).instrument(span(job)).await);
        }
        Ok(due.len())
    }

    /// The job's worker was allowed to write, so the job is done if the object has been replaced, and failed if not.
    async fn check_object(&self, job: &Claim, state: TimedState) -> Result<()> {
        let key = &job.object_key;
        let is_replaced =
            self.bucket.head(key).await?.is_some_and(|object| object.replaced_by == Some(job.id));
        crash_point!("reaper.after_check");
        let outcome = match job.result.as_ref().filter(|_| is_replaced) {
            Some(recorded) => {
                let result = recorded.0.parse()?;
                let sizes = self.bucket.sizes(result.keys(key)).await?;
                settlement::complete(&self.db, job, &result.with_stored_sizes(key, &sizes)).await?
            }
            None if state == TimedState::Settling => {
                transitions::confirm_failure(&self.db, job, self.queue.lease).await?
            }
            None => return Ok(settlement::close(&self.db, job).await?),
        };
        self.report(job, outcome).await;
        Ok(())
    }

    /// One wakeup for each free slot that has work.
    pub(crate) async fn wake_workers(&self) -> Result<usize> {
        let waiting = queue::ready_to_start(&self.db, &self.queue, BATCH).await?;
        let wakeups: Vec<_> =
            waiting.iter().map(|job| Wakeup { job_id: job.id, project_id: job.project_id }).collect();
        self.job_wakeups.send(&wakeups).await;
        Ok(wakeups.len())
    }

    async fn report(&self, job: &Claim, outcome: Outcome) {
        report_outcome(outcome);
        if outcome.has_event() {
            self.webhook_wakeups.send(&[Wakeup { job_id: job.id, project_id: job.project_id }]).await;
        }
    }
}

fn span(job: &Claim) -> Span {
    tracing::info_span!("job", job_id = %job.id, project_id = %job.project_id)
}
