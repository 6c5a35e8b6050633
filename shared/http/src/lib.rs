//! What the HTTP functions share: authentication, guards, extractors and errors.

mod app;
mod authenticate;
mod edge;
pub mod extract;
pub mod guard;
mod jwt;
pub mod openapi;
mod problem;
mod serve;

pub use app::App;
pub use jwt::{Rights, Session, Signer};
pub use problem::{Code, Problem, Result};
pub use serve::{run_function, service, wrap};
