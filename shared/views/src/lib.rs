//! What clients and webhook receivers are shown.

mod events;
mod resources;

pub use events::{JobEvent, UserErasedEvent, event_body};
pub use resources::{File, Job, Variant, content_link, file, file_for, job};
