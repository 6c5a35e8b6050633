/// Which rows the reaper asks for next, out of those that are due.
#[derive(Debug, Clone)]
pub struct Batch {
    pub limit: i64,
    /// The keys, as text, of the rows that it has already failed on in this run. They are still due, so without this
    /// they would come first in every batch.
    pub skipped: Vec<String>,
}
