//! Supabase serves a database over HTTP to anyone who has the project's public key, as the roles named here. By default it
//! grants them every new table and function in `public`.

use postgres_protocol::escape::escape_identifier;

use crate::{
    Result,
    schema::scripts::{self, FUNCTIONS},
    sql::query::Query,
};

/// Takes their rights to imgpress's own tables and functions. Call it in the transaction that creates one.
pub(super) async fn revoke(tx: &deadpool_postgres::Transaction<'_>) -> Result<()> {
    let roles: Vec<String> = tx
        .values(sql!("SELECT rolname::text FROM pg_roles WHERE rolname IN ('anon', 'authenticated')"))
        .await?;
    if roles.is_empty() {
        return Ok(());
    }
    let objects: Vec<String> = tx
        .values(sql!(
            "SELECT 'TABLE ' || oid::regclass FROM pg_class
             WHERE relnamespace = to_regnamespace(quote_ident(current_schema())) AND relname = ANY ({tables})
             UNION ALL
             SELECT 'ROUTINE ' || oid::regprocedure FROM pg_proc
             WHERE pronamespace = to_regnamespace(quote_ident(current_schema())) AND proname = ANY ({functions})",
            tables = scripts::tables(),
            functions = Vec::from_iter(FUNCTIONS.iter().map(|(name, _)| *name)),
        ))
        .await?;
    let roles = Vec::from_iter(roles.iter().map(|role| escape_identifier(role))).join(", ");
    let statements = objects.iter().map(|object| format!("REVOKE ALL ON {object} FROM {roles};"));
    Ok(tx.batch_execute(&String::from_iter(statements)).await?)
}
