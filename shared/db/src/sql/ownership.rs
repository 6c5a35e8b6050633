//! Conditions on who owns a row. They work on any table that has `project_id`, `user_id` and `space_id`.

use imgpress_model::caller::OwnerFilter;

use crate::sql::statement::Sql;

/// True of the rows of `table` that a caller may see. The rows of a deleted user or space are hidden at once, although
/// the reaper deletes them only later.
pub(crate) fn is_visible(table: &'static str, owners: OwnerFilter) -> Sql<'static> {
    let OwnerFilter { project, user, space } = owners;
    sql!(
        "{table}.project_id = {project}
         AND ({user} IS NULL OR {table}.user_id = {user})
         AND ({space} IS NULL OR {table}.space_id = {space})
         AND NOT {owner_is_deleted}",
        table = Sql::fixed(table),
        project,
        user,
        space,
        owner_is_deleted = owner_is_deleted(table),
    )
}

pub(crate) fn owner_is_deleted(table: &'static str) -> Sql<'static> {
    sql!(
        "(EXISTS (SELECT FROM users WHERE users.id = {table}.user_id AND users.deleted_at IS NOT NULL)
          OR EXISTS (SELECT FROM spaces WHERE spaces.id = {table}.space_id AND spaces.deleted_at IS NOT NULL))",
        table = Sql::fixed(table),
    )
}
