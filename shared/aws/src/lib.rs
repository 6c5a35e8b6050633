//! The bucket, the wakeup queues, Lambda's runtime, and signed calls to other services.

mod bucket;
mod client;
mod copy;
mod delete;
mod error;
mod lambda;
mod render_signer;
mod signed;
mod trigger;
mod urls;
mod versions;
mod wakeups;

pub use bucket::{Bucket, Download, ListedObject, ObjectInfo, Saved};
pub use copy::Original;
pub use error::StorageError;
pub use lambda::serve;
pub use render_signer::RenderSigner;
pub use signed::{Refusal, Service};
pub use trigger::Trigger;
pub use urls::{Link, UploadTarget, Urls};
pub use versions::{History, Version};
pub use wakeups::{JOB_QUEUE, WEBHOOK_QUEUE, Wakeup, Wakeups};
