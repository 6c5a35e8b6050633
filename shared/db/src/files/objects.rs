//! Every key under which a file may have an object, whatever has become of its job.

use imgpress_model::{
    id::FileId,
    job::{Unparsed, Work},
    object::{ObjectKey, Visibility},
};
use postgres_types::Json;

use crate::{
    Db, Result,
    sql::{query::Query, statement::Sql},
};

record! {
    pub struct Objects {
        /// None for a direct upload's reservation.
        pub(crate) object_key: Option<ObjectKey>,
        pub(crate) source_key: Option<ObjectKey>,
        pub(crate) work: Option<Json<Unparsed<Work>>>,
        pub(crate) is_done: bool,
        pub(crate) output_key: Option<ObjectKey>,
    }
}

impl Objects {
    pub async fn of(db: &Db, id: FileId) -> Result<Option<Self>> {
        db.optional(select(sql!("jobs"), &[id])).await
    }

    /// The keys that no worker writes to any more.
    pub fn settled(&self) -> Vec<ObjectKey> {
        let at_address = match (&self.object_key, &self.work) {
            (Some(address), None) => vec![address.clone()],
            (Some(address), Some(work)) if self.is_done => work.0.output_keys(address),
            _ => Vec::new(),
        };
        at_address.into_iter().chain(self.source_key.clone()).collect()
    }

    /// The outputs of an attempt that has not been completed.
    pub fn staged(&self) -> Vec<ObjectKey> {
        self.outputs_at(self.output_key.as_ref())
    }

    /// The copies that such an attempt may have made at a public address.
    pub fn published_early(&self) -> Vec<ObjectKey> {
        let is_target =
            |address: &&ObjectKey| self.output_key.is_some() && address.visibility() == Visibility::Public;
        self.outputs_at(self.object_key.as_ref().filter(is_target))
    }

    pub fn all(&self) -> Vec<ObjectKey> {
        [self.staged(), self.published_early(), self.settled()].concat()
    }

    fn outputs_at(&self, key: Option<&ObjectKey>) -> Vec<ObjectKey> {
        self.work.as_ref().zip(key).map(|(work, key)| work.0.output_keys(key)).unwrap_or_default()
    }
}

/// The columns of an [`Objects`], from `files` and `jobs`.
pub(crate) fn columns() -> Sql<'static> {
    sql!("object_key, source_key, work, jobs.state IS NOT DISTINCT FROM 'done' AS is_done, output_key")
}

/// `jobs` is that table, or a subquery on it.
pub(crate) fn select<'a>(jobs: Sql<'a>, ids: &'a [FileId]) -> Sql<'a> {
    sql!(
        "SELECT {columns} FROM files LEFT JOIN {jobs} jobs ON jobs.file_id = files.id WHERE files.id = ANY ({ids})",
        columns = columns(),
        jobs,
        ids,
    )
}
