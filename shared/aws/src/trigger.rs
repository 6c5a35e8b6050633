use serde::Deserialize;
use serde_json::{Value, json};

use crate::Wakeup;

/// What invoked a function that both a queue and a schedule can start. A scheduled event has no records.
#[derive(Debug, Deserialize)]
pub struct Trigger {
    #[serde(default, rename = "Records")]
    records: Vec<Record>,
}

#[derive(Debug, Deserialize)]
struct Record {
    #[serde(rename = "messageId")]
    message_id: String,
    body: String,
}

impl Trigger {
    /// None for a schedule, or for a message that cannot be read. The function then looks for work in every project.
    pub fn wakeup(&self) -> Option<Wakeup> {
        self.records.iter().find_map(|record| serde_json::from_str(&record.body).ok())
    }

    /// Hands the messages back to SQS if the work failed. A schedule has none, so its invocation fails instead.
    pub fn answer<T>(self, work: anyhow::Result<T>) -> anyhow::Result<Value> {
        let failed = match work {
            Ok(_) => Vec::new(),
            Err(error) if self.records.is_empty() => return Err(error),
            Err(error) => {
                tracing::error!(error = format!("{error:#}"), "the wakeup goes back to its queue");
                self.records.iter().map(|record| json!({"itemIdentifier": record.message_id})).collect()
            }
        };
        Ok(json!({"batchItemFailures": failed}))
    }
}
