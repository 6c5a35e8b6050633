//! One run of the reaper: its steps in order, each with a share of the time.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use imgpress_db::{files::orphans, schema::version, upkeep::stats};
use imgpress_ops::{
    crash_point,
    metrics::{self, Metric},
};
use serde::Serialize;
use tokio::time::{Instant, timeout_at};

use crate::{
    failures::Failures,
    reaper::{BATCH, Reaper},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    ExpiredLeases,
    Changes,
    DelayedJobs,
    Wakeups,
    ExpiredUploads,
    ExpiredDrafts,
    Trash,
    Deletions,
    OldJournal,
    Orphans,
    Erasures,
    OldRows,
}

impl Step {
    /// The steps that users are waiting for come first. A delayed job may be waiting for `Changes` to show its original.
    /// Several steps queue objects for deletion, and `Orphans` takes those only once `Changes` has run again.
    const ALL: [Self; 13] = [
        Self::ExpiredLeases,
        Self::Changes,
        Self::DelayedJobs,
        Self::Wakeups,
        Self::ExpiredUploads,
        Self::ExpiredDrafts,
        Self::Trash,
        Self::Deletions,
        Self::Changes,
        Self::OldJournal,
        Self::Orphans,
        Self::Erasures,
        Self::OldRows,
    ];

    /// Whether it could lose anything if it acted on rows that are out of date.
    fn needs_current_rows(self) -> bool {
        !matches!(
            self,
            Self::ExpiredLeases | Self::DelayedJobs | Self::Wakeups | Self::ExpiredUploads | Self::OldRows
        )
    }
}

/// How many items each step dealt with, for the steps that found any.
pub type Report = BTreeMap<Step, usize>;

impl Reaper {
    /// Runs every step, even if a step or a row fails, and returns an error at the end if one did.
    pub async fn run(&self, deadline: Instant) -> Result<Report> {
        let (mut report, mut failed) = (Report::new(), Vec::new());
        let is_caught_up = match timeout_at(
            half_way_to(deadline),
            imgpress_sync::is_caught_up(&self.db, &self.bucket),
        )
        .await
        {
            Ok(Ok(is_caught_up)) => Some(is_caught_up),
            Ok(Err(error)) => {
                failed.push(format!("the journal could not be read: {error:#}"));
                None
            }
            Err(_) => {
                failed.push("the journal was not read in time".to_owned());
                None
            }
        };
        if is_caught_up == Some(false) {
            tracing::error!(
                "the database has been restored; nothing is run or deleted until `imgpress admin audit --repair`"
            );
        }
        metrics::emit(&[(Metric::RestoredDatabase, i64::from(is_caught_up == Some(false)))]);
        for step in Step::ALL.into_iter().filter(|step| is_caught_up.unwrap_or(!step.needs_current_rows())) {
            // Each step gets half of the time that is left, so that its backlog cannot starve the later ones. Stopping it
            // anywhere is as safe as a crash there, and the next run continues its work.
            let mut failures = Failures::default();
            match timeout_at(half_way_to(deadline), self.repeat(step, &mut report, &mut failures)).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => failed.push(format!("{step:?}: {error:#}")),
                Err(_) => tracing::warn!(?step, "out of time, with work left for the next run"),
            }
            if failures.count() > 0 {
                failed.push(format!("{step:?}: {} rows failed", failures.count()));
            }
            crash_point!("reaper.after_step");
        }
        if !report.is_empty() {
            tracing::info!(?report, "reaped");
        }
        self.emit_gauges().await?;
        metrics::emit(&[(Metric::ReaperRuns, 1), (Metric::ReaperErrors, failed.len() as i64)]);
        ensure!(failed.is_empty(), "{}", failed.join("; "));
        Ok(report)
    }

    async fn repeat(&self, step: Step, report: &mut Report, failures: &mut Failures) -> Result<()> {
        loop {
            version::check(&self.db).await?;
            let count = self.batch(step, failures).await?;
            if count > 0 {
                *report.entry(step).or_default() += count;
            }
            let may_have_more = match step {
                Step::Wakeups => false,
                Step::Deletions => count > 0,
                _ => count >= BATCH as usize,
            };
            if !may_have_more {
                return Ok(());
            }
        }
    }

    async fn batch(&self, step: Step, failures: &mut Failures) -> Result<usize> {
        match step {
            Step::ExpiredLeases => self.take_over_expired_leases(failures).await,
            Step::Changes => self.sync_changes(failures).await,
            Step::DelayedJobs => self.resume_delayed_jobs(failures).await,
            Step::Wakeups => self.wake_workers().await,
            Step::ExpiredUploads => self.close_expired_uploads(failures).await,
            Step::ExpiredDrafts => self.expire_drafts(failures).await,
            Step::Trash => self.empty_trash(failures).await,
            Step::Deletions => self.continue_deletions(failures).await,
            Step::OldJournal => self.expire_journal().await,
            Step::Orphans => self.sweep_orphans(failures).await,
            Step::Erasures => self.announce_erasures(failures).await,
            Step::OldRows => self.purge_old_rows(failures).await,
        }
    }

    async fn emit_gauges(&self) -> Result<()> {
        let backlog = stats::backlog(&self.db, None).await?;
        metrics::emit(&[
            (Metric::PendingJobs, backlog.pending),
            (Metric::OldestPendingSeconds, backlog.oldest_pending_seconds),
            (Metric::PendingLowJobs, backlog.pending_low),
            (Metric::OldestPendingLowSeconds, backlog.oldest_pending_low_seconds),
            (Metric::OrphansGivenUp, orphans::count_given_up(&self.db).await?),
        ]);
        Ok(())
    }
}

fn half_way_to(deadline: Instant) -> Instant {
    Instant::now() + deadline.saturating_duration_since(Instant::now()) / 2
}
