//! A Postgres role for `compress` alone. That function decodes untrusted files, so it is the one that an attacker is most
//! likely to take over. Its role can therefore run jobs and do nothing else.

use anyhow::{Context, Result, ensure};
use imgpress_ops::Settings;
use postgres_protocol::{
    escape::{escape_identifier, escape_literal},
    password::scram_sha_256,
};

use crate::{
    Db,
    connection::tls,
    schema::migrations,
    sql::{query::Query, statement::Sql},
};

/// The setting that holds the role's URL, for `admin`.
pub const URL_SETTING: &str = "COMPRESS_DATABASE_URL";

const GRANTS: [(&str, &str); 10] = [
    ("schema_version", "SELECT"),
    ("jobs", "SELECT, UPDATE, DELETE"),
    ("projects", "SELECT (id, max_inflight, low_lane_passes), UPDATE (low_lane_passes)"),
    ("plans", "SELECT (project_id, name, storage_limit)"),
    ("users", "SELECT (id, project_id, plan, storage_used, deleted_at), UPDATE (storage_used)"),
    ("spaces", "SELECT (id, storage_limit, storage_used, deleted_at), UPDATE (storage_used)"),
    (
        "files",
        "SELECT (id, user_id, space_id, object_key, source_key, filename, charged_bytes),
         UPDATE (object_key, source_key, size, mime_type, charged_bytes)",
    ),
    ("orphans", "SELECT, INSERT, UPDATE"),
    ("usage", "SELECT, INSERT, UPDATE"),
    ("FUNCTION record_event", "EXECUTE"),
];

/// Whether the caller has rights from elsewhere, such as a provider's group for all of its roles.
const HAS_WIDER_RIGHTS: &str = "
    SELECT has_any_column_privilege('api_keys', 'SELECT') OR has_any_column_privilege('integrations', 'SELECT')
        OR has_any_column_privilege('tokens', 'SELECT') OR has_column_privilege('webhooks', 'secret', 'SELECT')
        OR has_column_privilege('users', 'password_hash', 'SELECT')
        OR has_column_privilege('spaces', 'password_hash', 'SELECT')
        OR has_schema_privilege(current_schema(), 'CREATE')";

/// Creates the role that `url` names, or sets its password, if it cannot log in. Then gives it exactly [`GRANTS`].
pub async fn set_up(owner: &Db, settings: &Settings, url: &str) -> Result<()> {
    let settings = settings.clone().with([("DATABASE_URL", url)]);
    let compress = Db::new(&settings)?;
    if let Err(refusal) = compress.ping().await {
        let context =
            format!("its role cannot log in ({refusal}), and could not be created or given that password");
        allow_login(owner, &settings).await.context(context)?;
    }
    // Asked of the server, since a pooler's user name can differ from the role's.
    let role = current_user(&compress).await?;
    ensure_differs(owner, &role).await?;
    configure(owner, &compress, &role).await?;
    ensure!(
        !compress.value::<bool>(Sql::fixed(HAS_WIDER_RIGHTS)).await?,
        "its role can read credentials or change the schema; name a new role, or one made with a plain CREATE ROLE. \
         On Postgres 14 or earlier, first run REVOKE CREATE ON SCHEMA public FROM PUBLIC"
    );
    Ok(())
}

async fn current_user(db: &Db) -> crate::Result<String> {
    db.value(sql!("SELECT current_user::text")).await
}

async fn ensure_differs(owner: &Db, role: &str) -> Result<()> {
    ensure!(
        current_user(owner).await? != role,
        "it names the same role as DATABASE_URL, and needs one of its own"
    );
    Ok(())
}

async fn allow_login(owner: &Db, settings: &Settings) -> Result<()> {
    let (config, _) = tls::connection(settings)?;
    let (role, password) =
        config.get_user().zip(config.get_password()).context("it needs a user and a password")?;
    ensure_differs(owner, role).await?;
    let mut connection = owner.connection().await?;
    let tx = migrations::begin_exclusive(&mut connection).await?;
    let exists = tx.returns_rows(sql!("SELECT FROM pg_roles WHERE rolname = {role}", role)).await?;
    // This statement takes no parameters, so its values are escaped. The password is hashed here, so that it
    // cannot reach the server's log.
    let (role, hash) = (escape_identifier(role), escape_literal(&scram_sha_256(password)));
    let verb = if exists { "ALTER" } else { "CREATE" };
    tx.batch_execute(&format!("{verb} ROLE {role} LOGIN PASSWORD {hash}"))
        .await
        .map_err(crate::Error::from)?;
    Ok(tx.commit().await.map_err(crate::Error::from)?)
}

/// Gives the role its settings and its rights. The rights change in one transaction, so that running workers never
/// find one missing.
async fn configure(owner: &Db, compress: &Db, role: &str) -> Result<()> {
    let mut connection = owner.connection().await?;
    let tx = migrations::begin_exclusive(&mut connection).await?;
    // The owner now holds this advisory lock, and such a lock belongs to one database. So if the role can take it too,
    // its URL leads to another database.
    let is_elsewhere: bool =
        compress.value(sql!("SELECT pg_try_advisory_xact_lock({lock})", lock = migrations::LOCK)).await?;
    ensure!(!is_elsewhere, "it leads to another database than DATABASE_URL");
    compress
        .connection()
        .await?
        .batch_execute(migrations::ROLE_SETTINGS)
        .await
        .map_err(crate::Error::from)?;

    let role = escape_identifier(role);
    let tables: Vec<String> = tx
        .values(sql!(
            "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema() AND tableowner = current_user"
        ))
        .await?;
    let revoke = format!("REVOKE ALL ON {} FROM {role};", tables.join(", "));
    let grants = GRANTS.map(|(object, rights)| format!("GRANT {rights} ON {object} TO {role};"));
    tx.batch_execute(&(revoke + &grants.concat())).await.map_err(crate::Error::from)?;
    Ok(tx.commit().await.map_err(crate::Error::from)?)
}
