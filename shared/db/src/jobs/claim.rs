use imgpress_model::{
    id::{JobId, ProjectId, UserId},
    job::{JobResult, Unparsed, Work},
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
        pub object_key: ObjectKey,
        pub original_size: i64,
        pub attempts: i32,
        pub work: Json<Unparsed<Work>>,
        /// What an earlier attempt recorded before it began to write.
        pub result: Option<Json<Unparsed<JobResult>>>,
        /// What interrupted an earlier attempt.
        pub error_cause: Option<String>,
        /// How many times the job has been claimed, this time included. A transition compares it with the row's, so
        /// that a slow worker cannot move a job that another has claimed since.
        pub(crate) claim: i32,
    }
}
