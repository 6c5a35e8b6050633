//! The subcommands of `imgpress`.

pub mod admin;
pub mod compress;
pub mod dev;
pub mod export;
pub mod import;
mod manifest;
mod transfer;
pub mod upload;
