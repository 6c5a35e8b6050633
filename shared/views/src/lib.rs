//! What clients and webhook receivers are shown.

mod events;
mod resources;

pub use events::{JobEvent, UserErasedEvent};
pub use resources::{File, Job, Variant, file, file_for, file_link, is_withheld_from, job};
