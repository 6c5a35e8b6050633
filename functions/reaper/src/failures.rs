//! Keeps one bad row from holding up the rows behind it.

use std::fmt::Display;

use imgpress_db::Batch;

/// The rows that one step has failed on in this run. It passes over them, and the next run tries them again.
#[derive(Default)]
pub struct Failures {
    rows: Vec<String>,
}

impl Failures {
    pub fn count(&self) -> usize {
        self.rows.len()
    }

    pub fn next_batch(&self, limit: i64) -> Batch {
        Batch { limit, skipped: self.rows.clone() }
    }

    /// Logs and remembers the row if acting on it failed.
    pub fn record<T>(
        &mut self,
        row: impl Display,
        outcome: Result<T, impl Into<anyhow::Error>>,
    ) -> Option<T> {
        let error = match outcome {
            Ok(value) => return Some(value),
            Err(error) => format!("{:#}", error.into()),
        };
        tracing::error!(%row, error, "a row is left for the next run");
        self.rows.push(row.to_string());
        None
    }

    /// Acts on all the rows at once and, if that fails, on each alone. Returns what the calls that succeeded gave.
    pub async fn together_or_singly<Row: Clone + Display, T, F>(
        &mut self,
        rows: Vec<Row>,
        act: impl Fn(Vec<Row>) -> F,
    ) -> Vec<T>
    where
        F: Future<Output = imgpress_db::Result<T>>,
    {
        if rows.is_empty() {
            return Vec::new();
        }
        if let Ok(value) = act(rows.clone()).await {
            return vec![value];
        }
        let mut values = Vec::new();
        for row in rows {
            let outcome = act(vec![row.clone()]).await;
            values.extend(self.record(row, outcome));
        }
        values
    }
}
