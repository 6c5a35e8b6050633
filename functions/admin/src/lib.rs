//! Migrations, projects, keys and the audit. `imgpress admin` runs a command itself, or sends it to the function.

pub mod audit;
mod command;
mod credentials;
pub mod custom_resource;
mod database_change;
mod dispatch;
mod project_option;
mod projects;
pub mod upgrade;

pub use command::Command;
pub use dispatch::run;
