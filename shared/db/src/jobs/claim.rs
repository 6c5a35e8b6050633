use imgpress_model::{
    id::{JobId, ProjectId, UserId},
    job::{Unparsed, Work},
    object::ObjectKey,
};
use postgres_types::Json;

record! {
    /// A job as the worker that claimed it sees it. The reaper reads the same of a job whose worker has gone.
    #[derive(Debug, Clone)]
    pub struct Claim {
        pub id: JobId,
        pub project_id: ProjectId,
        pub user_id: UserId,
        /// None if its file has been deleted.
        pub source_key: Option<ObjectKey>,
        pub original_size: i64,
        pub attempts: i32,
        pub work: Json<Unparsed<Work>>,
        /// Where an earlier attempt wrote its outputs.
        pub output_key: Option<ObjectKey>,
        /// What interrupted an earlier attempt.
        pub error_cause: Option<String>,
        /// How many times the job has been claimed, this time included. A transition compares it with the row's, so
        /// that a slow worker cannot move a job that another has claimed since.
        pub(crate) claim: i32,
    }
}

/// Where an attempt's outputs go.
#[derive(Debug)]
pub struct Destination {
    pub output_key: ObjectKey,
    /// Where they are copied to, if the file is to be public. A private file takes `output_key` as its address.
    pub public_address: Option<ObjectKey>,
    /// They are served under this name, which may have changed since the upload.
    pub filename: String,
    /// Set if the picture is the same as a blocked one. The file then becomes private, and is blocked too.
    pub block_reason: Option<String>,
    /// The public address that such a file gives up, at which an earlier attempt may have left a copy.
    pub forgone_address: Option<ObjectKey>,
}
