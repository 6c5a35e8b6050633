//! Postgres's side of the journal: the copy in S3 of each recent change to a file, from which a restored database catches up.

pub mod entries;
pub mod position;
pub mod replay;
pub mod sync;
