//! The log lines and metrics for what happens to jobs, which `compress` and the reaper both write. Call these inside the
//! job's span.

use imgpress_model::{
    job::{Cause, Outcome},
    output::FailureCode,
};

use crate::metrics::{self, Metric};

pub fn report_outcome(outcome: Outcome) {
    let (outcome, counts): (_, &[_]) = match outcome {
        Outcome::Done { .. } => ("done", &[(Metric::JobsDone, 1)]),
        Outcome::Failed { code: code @ FailureCode::AttemptsExhausted, .. } => {
            (code.as_str(), &[(Metric::JobsFailed, 1), (Metric::DeadLetters, 1)])
        }
        Outcome::Failed { code, .. } => (code.as_str(), &[(Metric::JobsFailed, 1)]),
        Outcome::Requeued => ("requeued", &[]),
        Outcome::Delayed(_) => ("delayed", &[]),
        Outcome::Superseded => ("let go", &[]),
    };
    tracing::info!(outcome, "job moved");
    if !counts.is_empty() {
        metrics::emit(counts);
    }
}

pub fn report_interruption(cause: Cause, detail: &str) {
    tracing::warn!(%cause, detail, "an attempt was interrupted");
    let metric = match cause {
        Cause::EncoderDied => Metric::EncoderDied,
        Cause::WorkerDied => Metric::WorkerDied,
        Cause::LeaseOverrun => Metric::LeaseOverrun,
        Cause::StorageUnavailable => Metric::StorageUnavailable,
        Cause::EncoderUnavailable => Metric::EncoderUnavailable,
        Cause::DiskFull => Metric::DiskFull,
        Cause::UnsupportedOption => Metric::UnsupportedOption,
    };
    metrics::emit(&[(metric, 1)]);
}
