//! Keeps S3 in step with Postgres, and notices when Postgres has fallen behind it.

mod change;
mod check;

pub use change::Syncer;
pub use check::{is_caught_up, knows_whole_journal};
