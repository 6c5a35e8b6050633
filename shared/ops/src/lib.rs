//! What every function needs to be operated: settings, logs, metrics and crash points.

pub mod crash;
pub mod jobs;
pub mod metrics;
mod settings;

pub use settings::{QueueSettings, Settings};
use tracing::Level;
use tracing_subscriber::{filter::Targets, prelude::*};

/// Reads a Lambda function's settings, and starts its JSON logs and its metrics.
pub fn start_function() -> anyhow::Result<Settings> {
    let settings = Settings::from_process();
    let format = tracing_subscriber::fmt::layer().json().flatten_event(true).with_current_span(false);
    tracing_subscriber::registry().with(format).with(log_filter(&settings)?).init();
    metrics::start(&settings);
    Ok(settings)
}

/// Starts logs for a person to read, on standard error.
pub fn start_terminal_logs(settings: &Settings) -> anyhow::Result<()> {
    use std::io::{IsTerminal, stderr};
    let format = tracing_subscriber::fmt::layer().with_target(false).with_ansi(stderr().is_terminal());
    tracing_subscriber::registry().with(format.with_writer(stderr)).with(log_filter(settings)?).init();
    Ok(())
}

/// `LOG_LEVEL` applies only to our own crates. At the debug level, libraries print query parameters and whole events,
/// which can hold secrets.
fn log_filter(settings: &Settings) -> anyhow::Result<Targets> {
    let level = settings.optional("LOG_LEVEL")?.unwrap_or(Level::INFO);
    // The runtime's span carries Lambda's request id.
    Ok(Targets::new()
        .with_default(Level::WARN)
        .with_target("imgpress", level)
        .with_target("lambda_runtime", Level::INFO))
}
