//! Minting and revoking.

use std::collections::BTreeSet;

use axum::{Json, extract::State, http::StatusCode};
use imgpress_db::{
    access::tokens::{self, Minter},
    tenants::{presets, projects},
};
use imgpress_http::{
    App, Code, Problem, Result, Rights, Session,
    extract::{Body, Id},
    guard::{Access, KeyOnly, KeyOrToken, KeyOrUserToken, NoScope, SpaceAccess, TokensWrite, UserAccess},
};
use imgpress_model::{
    Invalid,
    caller::{Caller, Credential, Subject},
    id::{ProjectId, SpaceId, TokenId, UserId},
    preset::PresetName,
    scope::{DEFAULT_TOKEN_SECONDS, MAX_TOKEN_SECONDS, Scope},
    token_fields::TokenFields,
};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Mint {
    /// By default, those of the subject's usual scopes that the API key has.
    scopes: Option<Vec<Scope>>,
    /// Makes it a limited token, which can write only by uploading an image with one of these presets.
    #[schema(value_type = Option<Vec<PresetName>>)]
    presets: Option<BTreeSet<PresetName>>,
    /// Values of `external_id`, `replace`, `expires_in`, `folder`, `tags`, `classifier` and `metadata`. Every upload with
    /// this token gets them, and cannot change them.
    #[schema(value_type = Option<Object>)]
    fields: Option<Map<String, Value>>,
    /// The default is 3,600.
    #[schema(minimum = 1, maximum = 43200)]
    ttl_seconds: Option<i32>,
}

/// Mint a user token
///
/// For a backend with its own sign-in. The token ends when this API key is revoked.
#[utoipa::path(
    post, path = "/project/users/{user_id}/tokens", tag = "tokens", security(("api_key" = ["tokens:write"])),
    request_body = Option<Mint>, responses((status = 201, body = Session, description = "A user token.")),
)]
pub async fn mint_user_token(
    State(app): State<App>,
    access: UserAccess<TokensWrite, KeyOnly>,
    Body(request): Body<Mint>,
) -> Result<(StatusCode, Json<Session>)> {
    mint(&app, &access.caller, access.subject, request).await
}

/// Mint a space token
///
/// Unlike a login, it leaves the space's other tokens alive.
#[utoipa::path(
    post, path = "/project/users/{user_id}/spaces/{space_id}/tokens", tag = "tokens",
    security(("api_key" = ["tokens:write"])),
    request_body = Option<Mint>, responses((status = 201, body = Session, description = "A space token.")),
)]
pub async fn mint_space_token(
    State(app): State<App>,
    access: SpaceAccess<TokensWrite, KeyOnly>,
    Body(request): Body<Mint>,
) -> Result<(StatusCode, Json<Session>)> {
    mint(&app, &access.caller, access.subject, request).await
}

async fn mint(
    app: &App,
    minter: &Caller,
    subject: Subject,
    request: Mint,
) -> Result<(StatusCode, Json<Session>)> {
    let key = minter.key_id().expect("the guard admits API keys alone");
    let ttl_seconds = request.ttl_seconds.unwrap_or(DEFAULT_TOKEN_SECONDS);
    if !(1..=MAX_TOKEN_SECONDS).contains(&ttl_seconds) {
        return Err(Invalid::new("ttl_seconds", format!("must be from 1 to {MAX_TOKEN_SECONDS}")).into());
    }
    if let Some(scope) = request.scopes.iter().flatten().find(|scope| !minter.scopes.contains(scope)) {
        return Err(Code::Forbidden
            .because(format!("The API key lacks {scope}, so it cannot grant it."))
            .at("scopes"));
    }
    let wanted = request.scopes.unwrap_or_else(|| subject.kind().default_scopes());
    let scopes =
        Scope::ALL.iter().copied().filter(|it| wanted.contains(it) && minter.scopes.contains(it)).collect();
    let presets = request.presets.map(Vec::from_iter);
    if let Some(names) = &presets
        && let Some(name) = presets::first_unknown(&app.db, subject.project, names).await?
    {
        return Err(name.unknown("presets").into());
    }
    let rights = Rights { scopes, presets, fields: TokenFields::read(&request.fields.unwrap_or_default())? };
    let session = app.signer.issue(&app.db, subject, rights, ttl_seconds, Minter::Key(key)).await?;
    Ok((StatusCode::CREATED, Json(session.ok_or_else(|| Problem::not_found(subject.kind().as_str()))?)))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum CredentialKind {
    ApiKey,
    User,
    Space,
}

#[derive(Serialize, ToSchema)]
pub struct Identity {
    #[schema(inline)]
    kind: CredentialKind,
    scopes: Vec<Scope>,
    /// The project's name.
    project: String,
    project_id: ProjectId,
    #[schema(required)]
    user_id: Option<UserId>,
    #[schema(required)]
    space_id: Option<SpaceId>,
}

/// Describe the calling credential
#[utoipa::path(
    get, path = "/project/auth/me", tag = "tokens", security(("api_key" = []), ("token" = [])),
    responses((status = 200, body = Identity, description = "What it is, and what it may do.")),
)]
pub async fn describe_credential(
    State(app): State<App>,
    Access { caller, owners, .. }: Access<NoScope, KeyOrToken>,
) -> Result<Json<Identity>> {
    Ok(Json(Identity {
        kind: match (owners.user, owners.space) {
            (None, _) => CredentialKind::ApiKey,
            (_, None) => CredentialKind::User,
            _ => CredentialKind::Space,
        },
        scopes: Scope::ALL.iter().copied().filter(|scope| caller.has(*scope)).collect(),
        project: projects::name(&app.db, caller.project).await?,
        project_id: caller.project,
        user_id: owners.user,
        space_id: owners.space,
    }))
}

/// Log out
#[utoipa::path(
    post, path = "/project/auth/logout", tag = "tokens", security(("token" = [])),
    responses((status = 204, description = "The calling token is revoked.")),
)]
pub async fn log_out(State(app): State<App>, access: Access<NoScope, KeyOrToken>) -> Result<StatusCode> {
    let Credential::Token { id, .. } = access.caller.credential else {
        return Err(
            Code::Forbidden.because("An API key cannot log out. Revoke it with `imgpress admin key revoke`.")
        );
    };
    tokens::revoke(&app.db, access.caller.project, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Revoke one token
#[utoipa::path(
    delete, path = "/project/tokens/{jti}", tag = "tokens", security(("api_key" = ["tokens:write"])),
    responses((status = 204, description = "The project has no such live token any more.")),
)]
pub async fn revoke_token(
    State(app): State<App>,
    access: Access<TokensWrite, KeyOnly>,
    Id(id): Id<TokenId>,
) -> Result<StatusCode> {
    tokens::revoke(&app.db, access.caller.project, id).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Revoke all of a user's tokens
///
/// Those of the user's spaces stay alive.
#[utoipa::path(
    delete, path = "/project/users/{user_id}/tokens", tag = "tokens",
    security(("api_key" = ["tokens:write"]), ("token" = ["tokens:write"])),
    responses((status = 204, description = "Revoked.")),
)]
pub async fn revoke_user_tokens(
    State(app): State<App>,
    access: UserAccess<TokensWrite, KeyOrUserToken>,
) -> Result<StatusCode> {
    tokens::revoke_all(&app.db, access.subject).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Revoke all of a space's tokens
#[utoipa::path(
    delete, path = "/project/users/{user_id}/spaces/{space_id}/tokens", tag = "tokens",
    security(("api_key" = ["tokens:write"]), ("token" = ["tokens:write"])),
    responses((status = 204, description = "Revoked.")),
)]
pub async fn revoke_space_tokens(
    State(app): State<App>,
    access: SpaceAccess<TokensWrite, KeyOrToken>,
) -> Result<StatusCode> {
    tokens::revoke_all(&app.db, access.subject).await?;
    Ok(StatusCode::NO_CONTENT)
}
