//! Postgres's side of the journal: the copy in S3 of each recent change to a file, from which a restored database catches up.
//!
//! Objects' metadata could not do that: it holds no labels or later changes, and CloudFront would serve it.

pub mod entries;
pub mod position;
pub mod replay;
pub mod sync;
