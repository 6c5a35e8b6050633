use anyhow::{Context, Result};
use imgpress_db::{
    Db,
    access::credentials::{self, Policy},
    tenants::presets,
};
use imgpress_model::{
    id::ProjectId,
    scope::{DEFAULT_TOKEN_SECONDS, Scope},
    secret::{self, API_KEY_PREFIX, INTEGRATION_KEY_PREFIX},
    text,
};
use serde_json::{Value, json};

use crate::command::{IntegrationCommand, KeyCommand, Limit, PolicyChanges};

const DEFAULT_KEY_RATE: i32 = 6000;
const DEFAULT_INTEGRATION_RATE: i32 = 600;

pub async fn run_key(db: &Db, command: KeyCommand) -> Result<Value> {
    match command {
        KeyCommand::Create { of, name, scopes, rate } => {
            let name = text::optional_name("name", name.as_deref())?;
            create_key(db, of.find(db).await?, name.as_deref().unwrap_or("key"), scopes, rate).await
        }
        KeyCommand::List(of) => Ok(json!(credentials::list_keys(db, of.find(db).await?).await?)),
        KeyCommand::Revoke { id } => Ok(json!(
            credentials::revoke_key(db, id).await?.context("there is no such key; `key list` shows them")?
        )),
    }
}

pub async fn create_key(
    db: &Db,
    project: ProjectId,
    name: &str,
    scopes: Option<Vec<Scope>>,
    rate: Option<Limit>,
) -> Result<Value> {
    let (key, rate) = (secret::generate(API_KEY_PREFIX), rate.map_or(Some(DEFAULT_KEY_RATE), Limit::number));
    let scopes = scopes.as_deref().unwrap_or(Scope::ALL);
    let mut answer = json!(credentials::create_key(db, project, name, &key, scopes, rate).await?);
    answer["api_key"] = json!(key);
    Ok(answer)
}

pub async fn run_integration(db: &Db, command: IntegrationCommand) -> Result<Value> {
    const UNKNOWN: &str = "there is no such integration; `integration list` shows them";
    match command {
        IntegrationCommand::Create { of, kind, name, policy } => {
            let name =
                text::optional_name("name", name.as_deref())?.unwrap_or_else(|| format!("{kind} login"));
            let (project, key) = (of.find(db).await?, secret::generate(INTEGRATION_KEY_PREFIX));
            policy.check(db, project).await?;
            let policy = policy.applied_to(Policy {
                scopes: kind.default_scopes(),
                presets: None,
                token_ttl_seconds: DEFAULT_TOKEN_SECONDS,
                rate_per_minute: Some(DEFAULT_INTEGRATION_RATE),
            });
            let mut answer =
                json!(credentials::create_integration(db, project, &name, &key, kind, &policy).await?);
            answer["integration_key"] = json!(key);
            Ok(answer)
        }
        IntegrationCommand::List(of) => {
            Ok(json!(credentials::list_integrations(db, of.find(db).await?).await?))
        }
        IntegrationCommand::Set { id, policy } => {
            let credentials::Integration {
                project_id,
                scopes,
                presets,
                token_ttl_seconds,
                rate_per_minute,
                ..
            } = credentials::find_integration(db, id).await?.context(UNKNOWN)?;
            policy.check(db, project_id).await?;
            let policy = policy.applied_to(Policy { scopes, presets, token_ttl_seconds, rate_per_minute });
            Ok(json!(credentials::set_policy(db, id, &policy).await?))
        }
        IntegrationCommand::Disable { id } => {
            Ok(json!(credentials::disable_integration(db, id).await?.context(UNKNOWN)?))
        }
    }
}

impl PolicyChanges {
    async fn check(&self, db: &Db, project: ProjectId) -> Result<()> {
        let unknown =
            presets::first_unknown(db, project, self.presets.as_deref().unwrap_or_default()).await?;
        unknown.map_or(Ok(()), |name| Err(name.unknown("--presets").into()))
    }

    fn applied_to(self, policy: Policy) -> Policy {
        Policy {
            scopes: self.scopes.unwrap_or(policy.scopes),
            presets: self.presets.or(policy.presets).filter(|_| !self.unlimited),
            token_ttl_seconds: self.ttl_seconds.unwrap_or(policy.token_ttl_seconds),
            rate_per_minute: self.rate.map_or(policy.rate_per_minute, Limit::number),
        }
    }
}
