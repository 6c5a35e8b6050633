//! The bucket, the wakeup queues and Lambda's runtime.

mod bucket;
mod client;
mod copy;
mod error;
mod lambda;
mod render_signer;
mod trigger;
mod urls;
mod wakeups;

pub use bucket::{Bucket, Download, ListedObject, ObjectInfo};
pub use error::StorageError;
pub use lambda::serve;
pub use render_signer::RenderSigner;
pub use trigger::Trigger;
pub use urls::{Link, UploadTarget, Urls};
pub use wakeups::{JOB_QUEUE, WEBHOOK_QUEUE, Wakeup, Wakeups};
