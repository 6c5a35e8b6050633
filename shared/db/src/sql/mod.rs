//! How statements are written and run, and the conditions that several subjects share.

#[macro_use]
pub(crate) mod statement;
#[macro_use]
pub(crate) mod query;

pub(crate) mod batch;
pub(crate) mod ownership;
pub(crate) mod paging;
