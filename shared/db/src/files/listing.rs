//! Lists files. Each filter has an index in the listing's order. A scan reads along one of them, and checks the other
//! filters row by row.

use chrono::{DateTime, Utc};
use imgpress_model::{
    caller::OwnerFilter,
    file::FileState,
    id::FileId,
    object::{ObjectKey, Visibility},
    page::{Listing, PageRequest},
};

use crate::{
    Db, Result,
    files::{File, columns, is_visible_file, join_jobs},
    sql::{
        paging::{self, IndexScan},
        statement::Sql,
    },
};

/// A file must match all that is given.
#[derive(Debug, Default)]
pub struct Filter {
    pub ids: Option<Vec<FileId>>,
    /// Of files' main objects or sources.
    pub keys: Option<Vec<ObjectKey>>,
    /// None matches every state.
    pub state: Option<FileState>,
    pub external_id: Option<String>,
    pub sha256: Option<Vec<u8>>,
    pub folder: Option<String>,
    pub tag: Option<String>,
    pub classifier: Option<String>,
    pub visibility: Option<Visibility>,
    pub created_after: Option<DateTime<Utc>>,
    pub created_before: Option<DateTime<Utc>>,
}

pub async fn list(db: &Db, owners: OwnerFilter, filter: &Filter, page: PageRequest) -> Result<Listing<File>> {
    let is_match = filter.is_match(owners);
    if let Some(is_named) = filter.is_named(owners) {
        // The named rows are fetched first, so that the planner cannot choose to walk a listing's index in search of them.
        let rows = sql!(
            "(SELECT * FROM files WHERE {is_named} OFFSET 0) files {join}",
            is_named,
            join = join_jobs()
        );
        let is_match =
            sql!("{is_match} AND {is_in_period}", is_match, is_in_period = filter.is_in_period("files"));
        return paging::page_of(db, columns(), rows, "files", is_match, page).await;
    }
    let (indexed_table, is_in_index) = filter.index(owners);
    let scan = IndexScan {
        table: "files",
        from: match indexed_table {
            "file_tags" => sql!("file_tags JOIN files USING (id, created_at)"),
            _ => sql!("files"),
        },
        indexed_table,
        index_condition: sql!(
            "{is_in_index} AND {is_in_period}",
            is_in_index,
            is_in_period = filter.is_in_period(indexed_table)
        ),
        filter: is_match,
        columns: columns(),
        join: join_jobs(),
    };
    scan.page(db, page).await
}

impl Filter {
    /// Whether [`list`] can serve it. Most indexes hold each state's files apart.
    pub fn has_index(&self, owners: OwnerFilter) -> bool {
        self.state.is_some()
            || self.is_named(owners).is_some()
            || (self.external_id.is_some() && owners.user.is_none())
    }

    /// A condition that only a few rows can meet, if the filter has one.
    fn is_named(&self, owners: OwnerFilter) -> Option<Sql<'_>> {
        let has_id = self.ids.as_deref().map(|ids| sql!("id = ANY ({ids})", ids));
        let has_key = self
            .keys
            .as_ref()
            .map(|keys| sql!("(object_key = ANY ({keys}) OR source_key = ANY ({keys}))", keys));
        let holder =
            (owners.user.zip(self.external_id.as_ref()).filter(|_| self.state == Some(FileState::Live))).map(
                |(user, name)| {
                    sql!("user_id = {user} AND external_id = {name} AND deleted_at IS NULL", user, name)
                },
            );
        [has_id, has_key, holder]
            .into_iter()
            .flatten()
            .reduce(|all, next| sql!("{all} AND {next}", all, next))
    }

    /// The table of the index that is likely to hold the fewest other rows, and the condition that the index serves.
    fn index(&self, OwnerFilter { project, user, space }: OwnerFilter) -> (&'static str, Sql<'_>) {
        let is_owned = |table| match user {
            Some(user) => sql!("{table}.user_id = {user}", table = Sql::fixed(table), user),
            None => sql!("{table}.project_id = {project}", table = Sql::fixed(table), project),
        };
        let state = self.state.unwrap_or(FileState::Live).as_str();
        let narrowing = match self {
            // This comes first. A cursor holds the id of the row at which a scan stopped, and on any other index that
            // could be a file which the space's token may not know of.
            _ if space.is_some() => return ("files", sql!("files.space_id = {space}", space)),
            Self { sha256: Some(sha256), .. } => {
                sql!("files.project_id = {project} AND files.sha256 = {sha256}", project, sha256)
            }
            Self { external_id: Some(name), .. } if user.is_none() => {
                sql!("files.external_id = {name}", name)
            }
            Self { state: Some(FileState::Trashed | FileState::Blocked), .. } => {
                sql!("files.state = {state}", state)
            }
            Self { tag: Some(tag), .. } => {
                return (
                    "file_tags",
                    sql!("{is_owned} AND file_tags.tag = {tag}", is_owned = is_owned("file_tags"), tag),
                );
            }
            Self { folder: Some(folder), .. } if user.is_some() => sql!("files.folder = {folder}", folder),
            Self { classifier: Some(classifier), .. } => sql!("files.classifier = {classifier}", classifier),
            Self { visibility: Some(visibility), .. } => {
                sql!("files.visibility = {it}", it = visibility.as_str())
            }
            _ => sql!("files.state = {state}", state),
        };
        ("files", sql!("{is_owned} AND {narrowing}", is_owned = is_owned("files"), narrowing))
    }

    fn is_in_period(&self, table: &'static str) -> Sql<'static> {
        sql!(
            "({after} IS NULL OR {table}.created_at > {after}) AND ({before} IS NULL OR {table}.created_at < {before})",
            table = Sql::fixed(table),
            after = self.created_after,
            before = self.created_before,
        )
    }

    fn is_match(&self, owners: OwnerFilter) -> Sql<'_> {
        sql!(
            "({state} IS NULL OR files.state = {state}) AND ({name} IS NULL OR files.external_id = {name})
             AND ({sha256} IS NULL OR files.sha256 = {sha256}) AND ({folder} IS NULL OR files.folder = {folder})
             AND ({tag} IS NULL OR {tag} = ANY (files.tags)) AND ({classifier} IS NULL OR files.classifier = {classifier})
             AND ({visibility} IS NULL OR files.visibility = {visibility}) AND {is_visible}",
            state = self.state.map(FileState::as_str),
            name = &self.external_id,
            sha256 = &self.sha256,
            folder = &self.folder,
            tag = &self.tag,
            classifier = &self.classifier,
            visibility = self.visibility.map(Visibility::as_str),
            is_visible = is_visible_file(owners),
        )
    }
}
