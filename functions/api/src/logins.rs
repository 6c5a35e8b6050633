//! The logins of users and of spaces. Each needs an integration key of its own kind.

use std::marker::PhantomData;

use axum::{
    Json,
    extract::{FromRequestParts, State},
    http::request::Parts,
};
use imgpress_db::access::{
    logins::{self, AccountName, Attempt},
    tokens::Minter,
};
use imgpress_http::{
    App, Code, Problem, Result, Rights, Session,
    extract::{Body, ClientAddress},
};
use imgpress_model::{Invalid, scope::SubjectKind, text};
use serde::Deserialize;
use utoipa::ToSchema;

use crate::passwords;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserLogin {
    external_id: String,
    password: String,
}

/// Names the space by `space_id` or by `login`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SpaceLogin {
    space_id: Option<String>,
    login: Option<String>,
    password: String,
}

pub trait Login: Send {
    const KIND: SubjectKind;
}

impl Login for UserLogin {
    const KIND: SubjectKind = SubjectKind::User;
}

impl Login for SpaceLogin {
    const KIND: SubjectKind = SubjectKind::Space;
}

/// The guard of a login route. It requires an integration key of the kind that the login `L` needs.
pub struct IntegrationKey<L> {
    integration: logins::LoginIntegration,
    address: String,
    login: PhantomData<L>,
}

impl<L: Login> FromRequestParts<App> for IntegrationKey<L> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let unknown =
            || Code::Unauthenticated.because("Send a live integration key in the header X-Integration-Key.");
        let Ok(ClientAddress(address)) = ClientAddress::from_request_parts(parts, app).await;
        let key =
            parts.headers.get("x-integration-key").and_then(|key| key.to_str().ok()).ok_or_else(unknown)?;
        let integration =
            logins::find_integration(&app.db, key.trim(), &address).await?.ok_or_else(unknown)?;
        if let Some(seconds) = integration.retry_after {
            return Err(Problem::rate_limited("logins from this address", seconds));
        }
        if integration.kind != L::KIND {
            return Err(
                Code::Forbidden.because(format!("This login needs an integration key of kind {}.", L::KIND))
            );
        }
        Ok(Self { integration, address, login: PhantomData })
    }
}

/// Log in as a user
#[utoipa::path(
    post, path = "/project/auth/users/login", tag = "tokens", security(("integration_key" = [])),
    request_body = UserLogin, responses((status = 200, body = Session, description = "A user token.")),
)]
pub async fn log_in_user(
    State(app): State<App>,
    key: IntegrationKey<UserLogin>,
    Body(login): Body<UserLogin>,
) -> Result<Json<Session>> {
    let name = AccountName::ExternalId(text::external_id(&login.external_id)?.to_owned());
    log_in(&app, key, name, &login.password).await
}

/// Log in to a space
///
/// Revokes the space's previous token: one device a space.
#[utoipa::path(
    post, path = "/project/auth/spaces/login", tag = "tokens", security(("integration_key" = [])),
    request_body = SpaceLogin, responses((status = 200, body = Session, description = "A space token.")),
)]
pub async fn log_in_space(
    State(app): State<App>,
    key: IntegrationKey<SpaceLogin>,
    Body(login): Body<SpaceLogin>,
) -> Result<Json<Session>> {
    let id = text::optional_name("space_id", login.space_id.as_deref())?;
    let name = match (id, text::optional_name("login", login.login.as_deref())?) {
        (Some(id), None) => {
            AccountName::SpaceId(id.parse().map_err(|problem| Invalid::new("space_id", problem))?)
        }
        (None, Some(login)) => AccountName::SpaceLogin(login),
        _ => return Err(Invalid::new("login", "or `space_id` is required, and not both").into()),
    };
    log_in(&app, key, name, &login.password).await
}

async fn log_in<L>(
    app: &App,
    key: IntegrationKey<L>,
    name: AccountName,
    password: &str,
) -> Result<Json<Session>> {
    let IntegrationKey { integration, address, .. } = key;
    let password = text::password(Some(password))?.ok_or_else(|| Invalid::missing("password"))?;
    let wrong = || Code::Unauthenticated.because("The name or the password is wrong.");

    let attempt = Attempt { project: integration.project_id, name: &name, address: &address };
    if let Some(seconds) = attempt.begin(&app.db).await? {
        return Err(Problem::rate_limited("failed logins", seconds));
    }
    let account = attempt.account(&app.db).await?;
    let known =
        account.as_ref().and_then(|account| Some((account.subject(), account.password_hash.as_deref()?)));
    let is_right = passwords::matches(&password, known.map(|(_, hash)| hash)).await?;
    let Some((subject, password_hash)) = known.filter(|_| is_right) else {
        attempt.confirm_failure(&app.db).await?;
        return Err(wrong());
    };
    attempt.forget_failures(&app.db).await?;

    let minter = Minter::Login { integration: integration.id, password_hash };
    let logins::LoginIntegration { scopes, presets, token_ttl_seconds, .. } = integration;
    let rights = Rights { scopes, presets, ..Rights::default() };
    let session = app.signer.issue(&app.db, subject, rights, token_ttl_seconds, minter).await?;
    session.map(Json).ok_or_else(wrong)
}
