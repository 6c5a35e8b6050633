//! API keys and integration keys. Only their hashes are stored, so each is shown once, when it is made.

use chrono::{DateTime, Utc};
use imgpress_model::{
    id::{IntegrationId, KeyId, ProjectId},
    page::{Listing, PageRequest},
    preset::PresetName,
    scope::{Scope, SubjectKind},
    secret,
};

use crate::{
    Db, Result,
    sql::{paging, query::Query},
    tenants::presets,
};

record! {
    #[derive(Debug, serde::Serialize)]
    pub struct ApiKey {
        pub id: KeyId,
        pub project_id: ProjectId,
        pub name: String,
        pub scopes: Vec<Scope>,
        pub rate_per_minute: Option<i32>,
        pub created_at: DateTime<Utc>,
        pub last_used_at: Option<DateTime<Utc>>,
        pub revoked_at: Option<DateTime<Utc>>,
    }
}

record! {
    #[derive(Debug, serde::Serialize)]
    pub struct Integration {
        pub id: IntegrationId,
        pub project_id: ProjectId,
        pub name: String,
        pub kind: SubjectKind,
        pub scopes: Vec<Scope>,
        pub presets: Option<Vec<PresetName>>,
        pub token_ttl_seconds: i32,
        pub rate_per_minute: Option<i32>,
        pub created_at: DateTime<Utc>,
        pub disabled_at: Option<DateTime<Utc>>,
    }
}

/// What an integration's tokens may do, for how long and how often.
#[derive(Debug, Clone)]
pub struct Policy {
    pub scopes: Vec<Scope>,
    /// With these, its tokens are limited.
    pub presets: Option<Vec<PresetName>>,
    pub token_ttl_seconds: i32,
    pub rate_per_minute: Option<i32>,
}

pub async fn create_key(
    db: &Db,
    project: ProjectId,
    name: &str,
    key: &str,
    scopes: &[Scope],
    rate_per_minute: Option<i32>,
) -> Result<ApiKey> {
    db.one(sql!(
        "INSERT INTO api_keys (id, project_id, name, hash, scopes, rate_per_minute)
         VALUES ({id}, {project}, {name}, {hash}, {scopes}, {rate_per_minute}) RETURNING *",
        id = KeyId::generate(),
        project,
        name,
        hash = secret::sha256(key),
        scopes = Scope::names(scopes),
        rate_per_minute,
    ))
    .await
}

pub async fn list_keys(db: &Db, project: ProjectId) -> Result<Vec<ApiKey>> {
    db.all(sql!("SELECT * FROM api_keys WHERE project_id = {project} ORDER BY created_at", project)).await
}

pub async fn page_of_keys(db: &Db, project: ProjectId, page: PageRequest) -> Result<Listing<ApiKey>> {
    paging::page(db, sql!("*"), "api_keys", sql!("project_id = {project}", project), page).await
}

/// The tokens that the key minted stop working too, since authenticating a token checks its key.
pub async fn revoke_key(db: &Db, id: KeyId) -> Result<Option<ApiKey>> {
    db.optional(sql!(
        "UPDATE api_keys SET revoked_at = coalesce(revoked_at, now()) WHERE id = {id} RETURNING *",
        id
    ))
    .await
}

pub async fn create_integration(
    db: &Db,
    project: ProjectId,
    name: &str,
    key: &str,
    kind: SubjectKind,
    policy: &Policy,
) -> Result<Integration> {
    db.one(sql!(
        "INSERT INTO integrations (id, project_id, name, hash, kind, scopes, presets, token_ttl_seconds, rate_per_minute)
         VALUES ({id}, {project}, {name}, {hash}, {kind}, {scopes}, {presets}, {token_ttl_seconds}, {rate_per_minute})
         RETURNING *",
        id = IntegrationId::generate(),
        project,
        name,
        hash = secret::sha256(key),
        kind = kind.as_str(),
        scopes = Scope::names(&policy.scopes),
        presets = presets::as_text(policy.presets.as_deref()),
        token_ttl_seconds = policy.token_ttl_seconds,
        rate_per_minute = policy.rate_per_minute,
    ))
    .await
}

pub async fn list_integrations(db: &Db, project: ProjectId) -> Result<Vec<Integration>> {
    db.all(sql!("SELECT * FROM integrations WHERE project_id = {project} ORDER BY created_at", project)).await
}

pub async fn find_integration(db: &Db, id: IntegrationId) -> Result<Option<Integration>> {
    db.optional(sql!("SELECT * FROM integrations WHERE id = {id}", id)).await
}

pub async fn set_policy(db: &Db, id: IntegrationId, policy: &Policy) -> Result<Integration> {
    db.one(sql!(
        "UPDATE integrations
         SET scopes = {scopes}, presets = {presets}, token_ttl_seconds = {token_ttl_seconds},
             rate_per_minute = {rate_per_minute}
         WHERE id = {id} RETURNING *",
        id,
        scopes = Scope::names(&policy.scopes),
        presets = presets::as_text(policy.presets.as_deref()),
        token_ttl_seconds = policy.token_ttl_seconds,
        rate_per_minute = policy.rate_per_minute,
    ))
    .await
}

pub async fn disable_integration(db: &Db, id: IntegrationId) -> Result<Option<Integration>> {
    db.optional(sql!(
        "UPDATE integrations SET disabled_at = coalesce(disabled_at, now()) WHERE id = {id} RETURNING *",
        id,
    ))
    .await
}
