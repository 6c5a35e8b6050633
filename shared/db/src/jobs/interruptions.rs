//! Decides what becomes of a job whose attempt was interrupted. That depends on whether its file can be to blame.

use std::time::Duration;

use imgpress_model::{
    job::{Cause, Outcome},
    output::{Failure, FailureCode},
};
use imgpress_ops::QueueSettings;

use crate::{
    Claim, Db, Result,
    jobs::transitions::{self, DelayTerms, Transition},
};

const DAY: Duration = Duration::from_secs(86_400);

/// Requeues the job, delays it or gives it up.
pub async fn record(db: &Db, claim: &Claim, cause: Cause, settings: &QueueSettings) -> Result<Transition> {
    let delay = |refunds_attempt, give_up_after| {
        transitions::delay(db, claim, cause, DelayTerms { refunds_attempt, give_up_after })
    };
    let has_attempts_left = claim.attempts < settings.max_attempts;
    let retried = match cause {
        // The file may have caused these, so each uses up an attempt.
        Cause::EncoderDied | Cause::WorkerDied if has_attempts_left => {
            Some(transitions::requeue(db, claim, cause).await?)
        }
        // So does this, but the job waits first, in case S3 or the machine was only slow for a while.
        Cause::LeaseOverrun if has_attempts_left => Some(delay(false, None).await?),
        Cause::EncoderDied | Cause::WorkerDied | Cause::LeaseOverrun => None,
        // These usually pass. But they can last for ever for one object or one job, so the job waits a day at most.
        Cause::StorageUnavailable | Cause::UnsupportedOption => Some(delay(true, Some(DAY)).await?),
        // The machine is at fault. An alarm tells the operator, and the job waits however long the repair takes.
        Cause::EncoderUnavailable | Cause::DiskFull => Some(delay(true, None).await?),
    };
    // A job that did not move has no attempts left, has waited its day, or is no longer this worker's. In the last
    // case `fail` changes nothing either.
    match (retried.filter(|outcome| *outcome != Outcome::Superseded), failure(cause, claim.attempts)) {
        (Some(outcome), _) => Ok(outcome.into()),
        (None, Some(failure)) => transitions::fail(db, claim, &failure, Some(cause)).await,
        (None, None) => Ok(Outcome::Superseded.into()),
    }
}

/// What the user is told if the job is given up. None for the causes that never make a job fail.
fn failure(cause: Cause, attempts: i32) -> Option<Failure> {
    let exhausted = |what: &str| {
        let message = format!(
            "{what}, and compression was given up after {attempts} attempts. The original is unchanged; \
             upload it again, or a smaller version of it."
        );
        Failure::new(FailureCode::AttemptsExhausted, message)
    };
    Some(match cause {
        Cause::EncoderDied => exhausted("The encoder stopped unexpectedly"),
        Cause::WorkerDied => exhausted("The worker stopped unexpectedly"),
        Cause::LeaseOverrun => exhausted("Reading, compressing and storing the picture took too long"),
        Cause::StorageUnavailable => Failure::new(
            FailureCode::StorageError,
            "Storage stayed unavailable for a day, so compression was given up. The original is unchanged.",
        ),
        Cause::UnsupportedOption => Failure::new(
            FailureCode::UnsupportedOption,
            "The upload has an option that this version of the service does not know. The original is unchanged.",
        ),
        Cause::EncoderUnavailable | Cause::DiskFull => return None,
    })
}
