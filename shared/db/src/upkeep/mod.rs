//! What keeps the service healthy: the audit, old rows and statistics.

pub mod audit;
pub mod retention;
pub mod stats;
