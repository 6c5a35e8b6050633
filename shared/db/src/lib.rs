//! All of the service's SQL, with one file for each subject. `transitions.rs` holds every change to a job's state.
//!
//! No transaction outlives the function that opens it, so none is ever open during a call to S3 or SQS.

#[macro_use]
mod statement;
#[macro_use]
mod query;

pub mod audit;
pub mod auth;
mod batch;
mod claim;
pub mod compress_role;
pub mod credentials;
pub mod deletions;
pub mod erasures;
mod error;
pub mod events;
pub mod files;
mod index_build;
pub mod intake;
pub mod interruptions;
pub mod jobs;
pub mod logins;
pub mod migrations;
pub mod moves;
pub mod orphans;
mod ownership;
mod paging;
pub mod plans;
mod pool;
pub mod presets;
pub mod projects;
pub mod queue;
mod quota;
pub mod retention;
pub mod settlement;
pub mod spaces;
pub mod staging;
pub mod stats;
mod tcp;
mod tls;
pub mod tokens;
pub mod transitions;
pub mod uploads;
pub mod users;
pub mod webhooks;

pub use batch::Batch;
pub use claim::Claim;
pub use error::{Error, Result};
pub use pool::Db;
