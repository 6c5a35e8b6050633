//! Listings, newest first, by `created_at` and `id`.

use chrono::{DateTime, Utc};
use imgpress_model::page::{Cursor, Listing, PageRequest};
use tokio_postgres::Row;
use uuid::Uuid;

use crate::{
    Db, Result,
    sql::{
        query::{FromRow, Query},
        statement::Sql,
    },
};

/// How many rows one page may look at, however few of them match.
const MAX_SCANNED_ROWS: i64 = 5000;

/// One page of the rows of `table` for which `filter` is true.
pub(crate) async fn page<T: FromRow>(
    db: &Db,
    columns: Sql<'_>,
    table: &'static str,
    filter: Sql<'_>,
    page: PageRequest,
) -> Result<Listing<T>> {
    page_of(db, columns, Sql::fixed(table), table, filter, page).await
}

/// Like [`page`], where `from` is a join or a subquery that includes `table`.
pub(crate) async fn page_of<T: FromRow>(
    db: &Db,
    columns: Sql<'_>,
    from: Sql<'_>,
    table: &'static str,
    filter: Sql<'_>,
    page: PageRequest,
) -> Result<Listing<T>> {
    let rows = db
        .rows(sql!(
            "SELECT {columns} FROM {from} WHERE ({filter}) AND {after_cursor} ORDER BY {order} LIMIT {limit} + 1",
            columns,
            from,
            filter,
            after_cursor = after_cursor(table, page),
            order = newest_first(table),
            limit = i64::from(page.limit),
        ))
        .await?;
    listing(rows, page, None)
}

/// A listing that reads along one index, whatever the planner's statistics say, and checks its other conditions row by
/// row. It ends a page early rather than look at more than [`MAX_SCANNED_ROWS`].
pub(crate) struct IndexScan<'a> {
    /// The table whose rows are listed.
    pub table: &'static str,
    /// That table again, or a join that includes it.
    pub from: Sql<'a>,
    /// The table that has the index, which must end in `created_at, id`.
    pub indexed_table: &'static str,
    /// The condition that the index serves.
    pub index_condition: Sql<'a>,
    /// The other conditions, on the columns of `table`.
    pub filter: Sql<'a>,
    /// The columns to return, and any join that they need.
    pub columns: Sql<'a>,
    pub join: Sql<'a>,
}

impl IndexScan<'_> {
    pub async fn page<T: FromRow>(self, db: &Db, page: PageRequest) -> Result<Listing<T>> {
        let Self { table, from, indexed_table, index_condition, filter, columns, join } = self;
        // The first row past the scan's limit is returned whether it matches or not, to say where the next page starts.
        let select = sql!(
            "SELECT {columns}, is_past_scan
             FROM (SELECT {table}.*,
                          row_number() OVER (ORDER BY {index_order} ROWS UNBOUNDED PRECEDING) > {max_scanned}
                              AS is_past_scan
                   FROM {from} WHERE {index_condition} AND {after_cursor}
                   ORDER BY {index_order} LIMIT {max_scanned} + 1) {table} {join}
             WHERE is_past_scan OR ({filter}) ORDER BY {order} LIMIT {limit} + 1",
            columns,
            table = Sql::fixed(table),
            from,
            index_condition,
            after_cursor = after_cursor(indexed_table, page),
            index_order = newest_first(indexed_table),
            max_scanned = MAX_SCANNED_ROWS,
            join,
            filter,
            order = newest_first(table),
            limit = i64::from(page.limit),
        );
        let mut connection = db.connection().await?;
        let tx = connection.transaction().await?;
        tx.run(sql!("SELECT follow_indexes()")).await?;
        let mut rows = tx.rows(select).await?;
        tx.commit().await?;

        // A page starts below its cursor. The next page must include this row, so its cursor is the id just above.
        let unscanned = rows.pop_if(|row| row.get("is_past_scan")).map(|row| cursor(&row));
        let next =
            unscanned.map(|row| Cursor { id: Uuid::from_u128(row.id.as_u128().saturating_add(1)), ..row });
        listing(rows, page, next)
    }
}

fn newest_first(table: &'static str) -> Sql<'static> {
    sql!("{table}.created_at DESC, {table}.id DESC", table = Sql::fixed(table))
}

fn after_cursor(table: &'static str, page: PageRequest) -> Sql<'static> {
    let Some(Cursor { position, id }) = page.after else { return sql!("true") };
    let created_at = DateTime::from_timestamp_micros(position);
    sql!("({table}.created_at, {table}.id) < ({created_at}, {id})", table = Sql::fixed(table), created_at, id)
}

fn listing<T: FromRow>(rows: Vec<Row>, page: PageRequest, next: Option<Cursor>) -> Result<Listing<T>> {
    let rows = rows.iter().map(|row| Ok((cursor(row), T::from_row(row)?))).collect::<Result<_>>()?;
    Ok(Listing::of(rows, page, next))
}

fn cursor(row: &Row) -> Cursor {
    Cursor { position: row.get::<_, DateTime<Utc>>("created_at").timestamp_micros(), id: row.get("id") }
}
