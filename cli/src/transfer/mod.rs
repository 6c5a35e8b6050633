//! How `upload`, `import` and `export` move files to and from a service.

pub mod api;
pub mod download;
pub mod failure;
pub mod flags;
pub mod local_file;
mod pacer;
pub mod progress;
pub mod resources;
pub mod response;
pub mod retry;
pub mod send;
pub mod terminal;
