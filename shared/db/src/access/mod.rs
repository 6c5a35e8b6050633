//! Credentials, and who a request comes from.

pub mod auth;
pub mod credentials;
pub mod logins;
pub mod tokens;
