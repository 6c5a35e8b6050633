//! A job, as the service reports it.

use imgpress_model::job::JobStatus;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Deserialize, Serialize)]
pub struct Job {
    pub status: JobStatus,
    /// All other fields are kept as they came, so that `--json` also prints those that are newer than this
    /// client.
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}
