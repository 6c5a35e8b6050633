//! The demo project, made on the first run and found again on later ones.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};
use imgpress_db::{
    access::{
        credentials::{self, Policy},
        tokens::Minter,
    },
    tenants::{
        projects,
        users::{self, UserName},
    },
};
use imgpress_http::{App, Rights};
use imgpress_model::{
    caller::Subject,
    id::{ProjectId, UserId},
    plan::DEFAULT_PLAN,
    scope::{DEFAULT_TOKEN_SECONDS, MAX_TOKEN_SECONDS, Scope, SubjectKind},
    secret::{self, API_KEY_PREFIX, INTEGRATION_KEY_PREFIX},
};
use imgpress_ops::Settings;
use serde::Serialize;
use uuid::Uuid;

use super::folder::Folder;

/// The project's name, and its user's external id.
const DEMO: &str = "demo";
/// The database holds only the keys' hashes, so the keys themselves are kept here, by id.
const KEYS: &str = "keys.json";

type Keys = BTreeMap<Uuid, String>;

#[derive(Clone, Serialize)]
pub struct DevJson {
    pub base_url: String,
    pub api_key: String,
    pub user_login_key: String,
    pub space_login_key: String,
    pub project_id: ProjectId,
    pub user_id: UserId,
    pub token: String,
    pub database_url: String,
}

/// Makes anew whatever has been revoked, disabled or deleted since the last run.
pub async fn demo_project(
    app: &App,
    folder: &Folder,
    base_url: String,
    settings: &Settings,
) -> Result<DevJson> {
    let db = &app.db;
    let project = match projects::find(db, DEMO).await? {
        Some(project) => project.id,
        None => projects::create(db, DEMO, None).await?.id,
    };
    let user = match users::find(db, project, UserName::ExternalId(DEMO)).await? {
        Some(user) => user.id,
        None => users::create(db, project, DEMO, DEFAULT_PLAN, None).await?.id,
    };

    let mut keys: Keys = folder.read(KEYS)?.unwrap_or_default();
    let mut known = credentials::list_keys(db, project).await?.into_iter();
    let key_id = match known.find(|key| key.revoked_at.is_none() && keys.contains_key(&key.id.0)) {
        Some(key) => key.id,
        None => {
            let key = secret::generate(API_KEY_PREFIX);
            let id = credentials::create_key(db, project, DEMO, &key, Scope::ALL, None).await?.id;
            keys.insert(id.0, key);
            id
        }
    };
    let user_login_key = login_key(app, project, SubjectKind::User, &mut keys).await?;
    let space_login_key = login_key(app, project, SubjectKind::Space, &mut keys).await?;
    folder.write(KEYS, &keys)?;

    let (subject, scopes) = (Subject { project, user, space: None }, SubjectKind::User.default_scopes());
    let rights = Rights { scopes, ..Rights::default() };
    let session = app.signer.issue(db, subject, rights, MAX_TOKEN_SECONDS, Minter::Key(key_id)).await;
    Ok(DevJson {
        base_url,
        api_key: keys[&key_id.0].clone(),
        user_login_key,
        space_login_key,
        project_id: project,
        user_id: user,
        token: session.map_err(|problem| anyhow!(problem.detail))?.context("the demo user is gone")?.token,
        database_url: settings.required("DATABASE_URL")?.to_owned(),
    })
}

async fn login_key(app: &App, project: ProjectId, kind: SubjectKind, keys: &mut Keys) -> Result<String> {
    let integrations = credentials::list_integrations(&app.db, project).await?;
    let mut live = integrations.iter().filter(|it| it.kind == kind && it.disabled_at.is_none());
    if let Some(key) = live.find_map(|integration| keys.get(&integration.id.0)) {
        return Ok(key.clone());
    }
    let key = secret::generate(INTEGRATION_KEY_PREFIX);
    let policy = Policy {
        scopes: kind.default_scopes(),
        presets: None,
        token_ttl_seconds: DEFAULT_TOKEN_SECONDS,
        rate_per_minute: None,
    };
    keys.insert(
        credentials::create_integration(&app.db, project, DEMO, &key, kind, &policy).await?.id.0,
        key.clone(),
    );
    Ok(key)
}
