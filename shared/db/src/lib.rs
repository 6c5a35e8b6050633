//! All of the service's SQL, with a folder for each subject. `jobs/transitions.rs` holds every change to a job's state.
//!
//! No transaction outlives the function that opens it, so none is ever open during a call to S3 or SQS.

#[macro_use]
mod sql;

pub mod access;
mod connection;
mod error;
pub mod files;
pub mod jobs;
pub mod journal;
pub mod schema;
pub mod tenants;
pub mod upkeep;
pub mod webhooks;

pub use connection::{budget, pool::Db};
pub use error::{Error, Result};
pub use jobs::claim::{Claim, Destination};
pub use sql::batch::Batch;
