//! A token works only while its row exists. Issuing and revoking both lock the user or the space, so a login that races
//! a change of password cannot leave a token that the change has missed.

use chrono::{DateTime, Utc};
use deadpool_postgres::Transaction;
use imgpress_model::{
    caller::Subject,
    id::{IntegrationId, KeyId, ProjectId, TokenId},
    preset::PresetName,
    scope::Scope,
    token_fields::TokenFields,
};
use postgres_types::Json;

use crate::{
    Db, Result,
    sql::query::Query,
    tenants::{presets, quota},
};

pub struct NewToken<'a> {
    pub id: TokenId,
    pub subject: Subject,
    pub scopes: &'a [Scope],
    pub presets: Option<&'a [PresetName]>,
    pub fields: &'a TokenFields,
    pub expires_at: DateTime<Utc>,
    pub minter: Minter<'a>,
}

#[derive(Clone, Copy)]
pub enum Minter<'a> {
    Key(KeyId),
    /// `password_hash` is the one that the password was checked against.
    Login {
        integration: IntegrationId,
        password_hash: &'a str,
    },
}

/// False if the subject was deleted, or its password changed, since it was looked up.
pub async fn issue(db: &Db, token: &NewToken<'_>) -> Result<bool> {
    let subject = token.subject;
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    if !quota::lock_subject(&tx, subject).await? {
        return Ok(false);
    }
    let (key, integration) = match token.minter {
        Minter::Key(key) => (Some(key), None),
        Minter::Login { integration, password_hash } => {
            let unchanged = sql!(
                "SELECT FROM {table} WHERE id = {id} AND password_hash = {password_hash}",
                table = if subject.space.is_some() { sql!("spaces") } else { sql!("users") },
                id = subject.id(),
                password_hash,
            );
            if !tx.returns_rows(unchanged).await? {
                return Ok(false);
            }
            // A space is logged in on one device at a time.
            if subject.space.is_some() {
                revoke_all_locked(&tx, subject).await?;
            }
            (None, Some(integration))
        }
    };
    tx.run(sql!(
        "INSERT INTO tokens (id, project_id, user_id, space_id, api_key_id, integration_id, scopes, presets, fields, expires_at)
         VALUES ({id}, {project}, {user}, {space}, {key}, {integration}, {scopes}, {presets}, {fields}, {expires_at})",
        id = token.id,
        project = subject.project,
        user = subject.user,
        space = subject.space,
        key,
        integration,
        scopes = Scope::names(token.scopes),
        presets = presets::as_text(token.presets),
        fields = Json(token.fields),
        expires_at = token.expires_at,
    ))
    .await?;
    tx.commit().await?;
    Ok(true)
}

pub async fn revoke(db: &Db, project: ProjectId, id: TokenId) -> Result<()> {
    db.run(sql!("DELETE FROM tokens WHERE project_id = {project} AND id = {id}", project, id)).await
}

pub async fn revoke_all(db: &Db, subject: Subject) -> Result<()> {
    let mut connection = db.connection().await?;
    let tx = connection.transaction().await?;
    quota::lock_subject(&tx, subject).await?;
    revoke_all_locked(&tx, subject).await?;
    Ok(tx.commit().await?)
}

/// The caller has locked the subject. Revoking a user's tokens leaves those of their spaces, which other people hold.
pub(crate) async fn revoke_all_locked(tx: &Transaction<'_>, subject: Subject) -> Result<()> {
    tx.run(sql!(
        "DELETE FROM tokens WHERE user_id = {user} AND space_id IS NOT DISTINCT FROM {space}",
        user = subject.user,
        space = subject.space,
    ))
    .await
}
