//! Migrations on deploy. CloudFormation waits for an answer, so every path gives one.

use std::time::Duration;

use anyhow::{Context, Result};
use imgpress_ops::Settings;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use crate::{command::Command, database_change, dispatch};

const TRIES: u32 = 3;
const TRY_TIMEOUT: Duration = Duration::from_secs(4);
const PAUSE: Duration = Duration::from_millis(500);
/// The migrations must end this long before the function does, which leaves time for every try at sending the answer.
const TIME_TO_ANSWER: Duration = TRY_TIMEOUT.saturating_add(PAUSE).saturating_mul(TRIES);
/// The whole answer must fit in 4,096 bytes.
const REASON_CHARACTERS: usize = 500;

pub async fn answer(settings: &Settings, event: Value, killed_at: Instant) -> Result<Value> {
    let url = event["ResponseURL"].as_str().context("the event has no ResponseURL")?;
    let outcome = match event["RequestType"].as_str() {
        // The data outlives the stack, and a stack whose database is gone must still be removable.
        Some("Delete") => Ok(()),
        _ => migrate_in_time(settings.clone(), event.clone(), killed_at - TIME_TO_ANSWER).await,
    };
    let reason = outcome.as_ref().err().map(|error| format!("{error:#}")).unwrap_or_default();
    if outcome.is_err() {
        tracing::error!(error = reason, "the deploy is stopped");
    }
    let answer = json!({
        "Status": if outcome.is_ok() { "SUCCESS" } else { "FAILED" },
        "Reason": reason.chars().take(REASON_CHARACTERS).collect::<String>(),
        // A new id would make CloudFormation delete the old one.
        "PhysicalResourceId": "migrations",
        "StackId": event["StackId"],
        "RequestId": event["RequestId"],
        "LogicalResourceId": event["LogicalResourceId"],
    });
    send(url, &answer).await.context("CloudFormation did not get its answer")?;
    Ok(answer)
}

async fn migrate_in_time(settings: Settings, event: Value, deadline: Instant) -> Result<()> {
    // It runs in a task of its own, so that CloudFormation gets an answer even after a panic.
    let task = tokio::spawn(async move { timeout_at(deadline, migrate(&settings, &event)).await });
    task.await?.context("the migrations did not finish in time")?
}

async fn migrate(settings: &Settings, event: &Value) -> Result<()> {
    if event["RequestType"] == "Update" {
        let source = |name: &str| Option::deserialize(&event[name]).map(Option::unwrap_or_default);
        database_change::check(settings, &source("OldResourceProperties")?, &source("ResourceProperties")?)
            .await?;
    }
    let report = dispatch::run(settings, Command::Migrate).await?;
    tracing::info!(%report, "migrated");
    Ok(())
}

/// The URL is presigned without a content type, and is a credential: no error may hold it.
async fn send(url: &str, answer: &Value) -> Result<()> {
    let client = reqwest::Client::builder().timeout(TRY_TIMEOUT).tcp_user_timeout(None).build()?;
    let put = async || client.put(url).body(answer.to_string()).send().await?.error_for_status();
    for _ in 1..TRIES {
        if put().await.is_ok() {
            return Ok(());
        }
        sleep(PAUSE).await;
    }
    Ok(put().await.map(drop).map_err(reqwest::Error::without_url)?)
}
