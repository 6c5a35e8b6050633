//! A wakeup is a message that tells a function to look for work in Postgres now. It carries no work itself, so one that is
//! lost, repeated or out of order changes only how soon the work starts.

use std::time::Duration;

use anyhow::{Context, Result};
use aws_sdk_sqs::{error::ProvideErrorMetadata, types::SendMessageBatchRequestEntry};
use imgpress_model::id::{JobId, ProjectId};
use imgpress_ops::Settings;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::client;

/// The settings that name the two queues.
pub const JOB_QUEUE: &str = "WAKEUP_QUEUE_URL";
pub const WEBHOOK_QUEUE: &str = "WEBHOOK_QUEUE_URL";

/// Short, since an upload's answer waits for it.
const SEND_TIMEOUT: Duration = Duration::from_secs(1);
const SQS_BATCH: usize = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wakeup {
    /// The job that gave cause for it, if one did. It is only for a person who reads the message.
    pub job_id: Option<JobId>,
    pub project_id: ProjectId,
}

#[derive(Clone)]
pub enum Wakeups {
    /// No queue: the receiver's own schedule finds the work.
    Polling,
    Sqs {
        client: aws_sdk_sqs::Client,
        url: String,
    },
    InProcess(mpsc::Sender<Wakeup>),
}

impl Wakeups {
    pub fn new(settings: &Settings, queue: &str) -> Result<Self> {
        let Some(url) = settings.text(queue) else { return Ok(Self::Polling) };
        Ok(Self::Sqs { client: client::sqs(settings)?, url: url.to_owned() })
    }

    /// Best effort, and stops at the first failure.
    pub async fn send(&self, wakeups: &[Wakeup]) {
        match self {
            Self::Polling => {}
            // If the channel is full, every receiver is about to look for work anyway.
            Self::InProcess(channel) => wakeups.iter().for_each(|wakeup| _ = channel.try_send(*wakeup)),
            Self::Sqs { client, url } => {
                for batch in wakeups.chunks(SQS_BATCH) {
                    if let Err(error) = send_batch(client, url, batch).await {
                        return tracing::warn!(%error, "a wakeup was not sent; the schedule will find the work");
                    }
                }
            }
        }
    }
}

async fn send_batch(client: &aws_sdk_sqs::Client, url: &str, batch: &[Wakeup]) -> Result<()> {
    let mut request = client.send_message_batch().queue_url(url);
    for (index, wakeup) in batch.iter().enumerate() {
        let entry = SendMessageBatchRequestEntry::builder().id(index.to_string());
        request = request.entries(entry.message_body(serde_json::to_string(wakeup)?).build()?);
    }
    let answer = tokio::time::timeout(SEND_TIMEOUT, Box::pin(request.send())).await.context("SQS is slow")?;
    let answer = answer.map_err(|error| anyhow::anyhow!("{error} {}", error.code().unwrap_or_default()))?;
    anyhow::ensure!(answer.failed.is_empty(), "SQS refused {} messages", answer.failed.len());
    Ok(())
}
