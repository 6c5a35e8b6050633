//! The schema's migrations, and the role that `compress` connects as.

pub mod compress_role;
mod index_build;
pub mod migrations;
