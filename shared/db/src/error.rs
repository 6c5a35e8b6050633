use tokio_postgres::error::SqlState;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the SQL function `require_schema` raises. It is of the class "operator intervention".
const WRONG_SCHEMA_VERSION: &str = "57S01";
/// What `require_caught_up` raises.
const BEHIND_THE_JOURNAL: &str = "57S02";

/// Holds Postgres's message but never its detail, which can quote a whole row.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Worth trying again. If it interrupted a COMMIT, the transaction may have happened.
    #[error("Postgres is unavailable: {0}")]
    Unavailable(String),
    /// The program must stop, and leave the work to one that matches the database.
    #[error("this program cannot work with the database's schema: {0}")]
    Schema(String),
    /// No file may be changed until the database has been repaired.
    #[error("the database is out of date: {0}")]
    Restored(String),
    /// A unique index or a foreign key, by name.
    #[error("the constraint {0} refused the change")]
    Constraint(String),
    #[error("a query failed: {0}")]
    Query(String),
}

impl Error {
    pub fn violates(&self, constraint: &str) -> bool {
        matches!(self, Self::Constraint(name) if name == constraint)
    }

    pub(crate) fn decoding(error: tokio_postgres::Error) -> Self {
        Self::Query(with_causes(error))
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else { return Self::Unavailable(with_causes(error)) };
        let (code, message) = (refusal.code(), refusal.message().to_owned());
        // A statement that names something which the schema lacks fails before its `require_schema` can run.
        let missing = [SqlState::UNDEFINED_COLUMN, SqlState::UNDEFINED_FUNCTION, SqlState::UNDEFINED_TABLE];
        if code.code() == WRONG_SCHEMA_VERSION || missing.contains(code) {
            return Self::Schema(message);
        }
        if code.code() == BEHIND_THE_JOURNAL {
            return Self::Restored(message);
        }
        // The four classes are connection errors, rolled-back transactions, lack of resources, and shutdowns. A
        // read-only transaction means that the primary has just become a replica.
        let is_temporary = matches!(&code.code()[..2], "08" | "40" | "53" | "57")
            || [
                SqlState::IDLE_IN_TRANSACTION_SESSION_TIMEOUT,
                SqlState::LOCK_NOT_AVAILABLE,
                SqlState::READ_ONLY_SQL_TRANSACTION,
            ]
            .contains(code);
        match refusal.constraint() {
            Some(name) => Self::Constraint(name.to_owned()),
            None if is_temporary => Self::Unavailable(message),
            None => Self::Query(message),
        }
    }
}

impl From<deadpool_postgres::PoolError> for Error {
    fn from(error: deadpool_postgres::PoolError) -> Self {
        Self::Unavailable(match error {
            deadpool_postgres::PoolError::Backend(error) => with_causes(error),
            other => other.to_string(),
        })
    }
}

fn with_causes(error: tokio_postgres::Error) -> String {
    format!("{:#}", anyhow::Error::new(error))
}
