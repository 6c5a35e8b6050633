//! The harness of the whole-system tests and benchmarks: the functions' own code on real Postgres and a real S3 server.

pub mod backup;
mod buffers;
mod client;
pub mod collection;
pub mod pictures;
pub mod proxy;
pub mod release;
pub mod rows;
pub mod served;
mod servers;
mod source;
mod tenants;
mod world;

pub use client::{Answer, Call, Client, text};
pub use servers::{SHARED, connect};
pub use source::{built, crash_points, repository};
pub use world::World;
