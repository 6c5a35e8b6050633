//! CloudWatch embedded metrics: bare JSON lines on standard output, so a function in a VPC needs no endpoint.

use std::sync::OnceLock;

use serde_json::json;

use crate::Settings;

static STACK: OnceLock<String> = OnceLock::new();

#[derive(Debug, Clone, Copy)]
pub enum Metric {
    JobsDone,
    JobsFailed,
    DeadLetters,
    EncoderDied,
    WorkerDied,
    LeaseOverrun,
    StorageUnavailable,
    EncoderUnavailable,
    DiskFull,
    UnsupportedOption,
    BytesSaved,
    EncodeMilliseconds,
    PendingJobs,
    OldestPendingSeconds,
    PendingLowJobs,
    OldestPendingLowSeconds,
    OrphansGivenUp,
    RestoredDatabase,
    ReaperRuns,
    ReaperErrors,
    WebhooksDelivered,
    WebhooksGivenUp,
    RelayErrors,
    ConnectionsBorrowed,
    ConnectionsRefused,
    WaitsDeclined,
    Renders,
    RenderMilliseconds,
    RenderRevalidations,
    RenderRedirects,
    RenderErrors,
}

impl Metric {
    fn unit(self) -> &'static str {
        match self {
            Self::BytesSaved => "Bytes",
            Self::EncodeMilliseconds | Self::RenderMilliseconds => "Milliseconds",
            Self::OldestPendingSeconds | Self::OldestPendingLowSeconds => "Seconds",
            _ => "Count",
        }
    }
}

pub(crate) fn start(settings: &Settings) {
    if let Some(stack) = settings.text("METRICS_STACK") {
        STACK.get_or_init(|| stack.to_owned());
    }
}

/// Does nothing unless `METRICS_STACK` is set.
pub fn emit(values: &[(Metric, i64)]) {
    let Some(stack) = STACK.get() else { return };
    let definitions: Vec<_> = values
        .iter()
        .map(|(metric, _)| json!({"Name": format!("{metric:?}"), "Unit": metric.unit()}))
        .collect();
    let mut line = json!({
        "_aws": {
            "Timestamp": chrono::Utc::now().timestamp_millis(),
            "CloudWatchMetrics": [{"Namespace": "imgpress", "Dimensions": [["Stack"]], "Metrics": definitions}],
        },
        "Stack": stack,
    });
    for (metric, value) in values {
        line[format!("{metric:?}")] = json!(value);
    }
    println!("{line}");
}
