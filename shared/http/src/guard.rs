//! Who may call a handler, written in its signature. A handler takes exactly one of [`Access`], [`UserAccess`] and
//! [`SpaceAccess`], and can learn who is calling in no other way.

use std::marker::PhantomData;

use axum::{
    extract::{FromRequestParts, RawPathParams},
    http::request::Parts,
};
use imgpress_db::tenants::{
    spaces,
    users::{self, UserName},
};
use imgpress_model::{
    caller::{Caller, Credential, OwnerFilter, Subject},
    id::SpaceId,
    scope::{Scope, SubjectKind},
    text,
};

use crate::{App, Code, Problem, Result, authenticate::authenticate, extract::ExternalId};

/// The scope that a route needs.
pub trait RequiredScope: Send {
    const SCOPE: Option<Scope>;
}

macro_rules! scopes {
    ($($name:ident),+) => {$(
        pub struct $name;

        impl RequiredScope for $name {
            const SCOPE: Option<Scope> = Some(Scope::$name);
        }
    )+};
}

scopes!(
    FilesRead,
    FilesWrite,
    FilesDelete,
    FilesModerate,
    UsersRead,
    UsersWrite,
    SpacesRead,
    SpacesWrite,
    TokensWrite,
    ProjectAdmin
);

pub struct NoScope;

impl RequiredScope for NoScope {
    const SCOPE: Option<Scope> = None;
}

/// The kinds of token that a route accepts, besides API keys.
pub trait AcceptedCredentials: Send {
    const TOKENS: &[SubjectKind];
    /// Unless this is true, a limited token is refused wherever the scope allows writing.
    const CHECKS_LIMITED_TOKENS: bool = false;
}

pub struct KeyOnly;
pub struct KeyOrUserToken;
pub struct KeyOrToken;
/// For the routes by which a limited token uploads. The handler must ask [`Caller::may_upload`].
pub struct KeyOrAnyToken;

impl AcceptedCredentials for KeyOnly {
    const TOKENS: &[SubjectKind] = &[];
}

impl AcceptedCredentials for KeyOrUserToken {
    const TOKENS: &[SubjectKind] = &[SubjectKind::User];
}

impl AcceptedCredentials for KeyOrToken {
    const TOKENS: &[SubjectKind] = SubjectKind::ALL;
}

impl AcceptedCredentials for KeyOrAnyToken {
    const TOKENS: &[SubjectKind] = SubjectKind::ALL;
    const CHECKS_LIMITED_TOKENS: bool = true;
}

/// For a route whose path names no user or space. The handler passes `owners` to its queries, which then see only the
/// caller's rows.
pub struct Access<S, C> {
    pub caller: Caller,
    pub owners: OwnerFilter,
    rule: PhantomData<(S, C)>,
}

/// For a route under `{user}`. `subject` is that user or, for a space token, its space.
pub struct UserAccess<S, C> {
    pub caller: Caller,
    pub subject: Subject,
    rule: PhantomData<(S, C)>,
}

/// For a route under `{space}`.
pub struct SpaceAccess<S, C> {
    pub caller: Caller,
    pub subject: Subject,
    rule: PhantomData<(S, C)>,
}

impl<S: RequiredScope, C: AcceptedCredentials> FromRequestParts<App> for Access<S, C> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = authorize::<C>(app, parts, S::SCOPE).await?;
        Ok(Self { owners: caller.owner_filter(), caller, rule: PhantomData })
    }
}

impl<S: RequiredScope, C: AcceptedCredentials> FromRequestParts<App> for UserAccess<S, C> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = authorize::<C>(app, parts, S::SCOPE).await?;
        let subject = PathParams::read(parts).await?.user(app, &caller).await?;
        Ok(Self { caller, subject, rule: PhantomData })
    }
}

impl<S: RequiredScope, C: AcceptedCredentials> FromRequestParts<App> for SpaceAccess<S, C> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let caller = authorize::<C>(app, parts, S::SCOPE).await?;
        let params = PathParams::read(parts).await?;
        let space = params.get("space_id").and_then(|id| id.parse().ok());
        let subject = space_of(app, params.user(app, &caller).await?, space).await?;
        Ok(Self { caller, subject, rule: PhantomData })
    }
}

async fn authorize<C: AcceptedCredentials>(app: &App, parts: &Parts, scope: Option<Scope>) -> Result<Caller> {
    let (caller, tokens) = (authenticate(app, &parts.headers).await?, C::TOKENS);
    let kind = match &caller.credential {
        Credential::ApiKey(_) => None,
        Credential::Token { subject, .. } => Some(subject.kind()),
    };
    if let Some(kind) = kind.filter(|kind| !tokens.contains(kind)) {
        let needed = if tokens.is_empty() { "an API key" } else { "an API key or a user token" };
        return Err(Code::Forbidden.because(format!("This route needs {needed}, not a {kind} token.")));
    }
    if caller.is_limited() && !C::CHECKS_LIMITED_TOKENS && scope.is_some_and(Scope::allows_writing) {
        return Err(Code::Forbidden
            .because("A limited token can write only by uploading an image with one of its presets."));
    }
    // The one space that a space token can name is its own, which it may always read.
    let scope = scope.filter(|scope| (*scope, kind) != (Scope::SpacesRead, Some(SubjectKind::Space)));
    scope.map_or(Ok(()), |scope| require(&caller, scope, "This route"))?;
    Ok(caller)
}

/// For a request that needs a second scope. `what` begins the sentence that refuses it.
pub fn require(caller: &Caller, scope: Scope, what: &str) -> Result<()> {
    if caller.has(scope) {
        Ok(())
    } else {
        Err(Code::Forbidden.because(format!("{what} needs the scope {scope}.")))
    }
}

/// The space that a request's `space_id` names, which must be the subject's. With no `space_id`, the subject itself.
pub async fn resolve_space(app: &App, subject: Subject, space: Option<SpaceId>) -> Result<Subject> {
    if space.is_some() { space_of(app, subject, space).await } else { Ok(subject) }
}

/// None stands for an id that is not a UUID.
async fn space_of(app: &App, subject: Subject, space: Option<SpaceId>) -> Result<Subject> {
    let narrowed = Subject { space, ..subject };
    match subject.space {
        Some(_) if narrowed == subject => Ok(subject),
        Some(_) => Err(another_subject()),
        None if spaces::find(&app.db, narrowed).await?.is_some() => Ok(narrowed),
        None => Err(Problem::not_found("space")),
    }
}

fn another_subject() -> Problem {
    Code::Forbidden.because("The token is bound to another user or space than the one in the request.")
}

/// The path's parameters. If they are not UTF-8 there are none, so the user or space is not found.
struct PathParams {
    all: Option<RawPathParams>,
    external_id: Option<String>,
}

impl PathParams {
    async fn read(parts: &mut Parts) -> Result<Self> {
        let ExternalId(external_id) = ExternalId::from_request_parts(parts, &()).await?;
        Ok(Self { all: RawPathParams::from_request_parts(parts, &()).await.ok(), external_id })
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        self.all.as_ref()?.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }

    /// For a token, the path is only compared with the token's own user. Looking the named user up would let the token's
    /// holder learn which users exist.
    async fn user(&self, app: &App, caller: &Caller) -> Result<Subject> {
        let name = match &self.external_id {
            Some(id) => text::external_id(id).ok().map(UserName::ExternalId),
            None => self.get("user_id").and_then(|id| id.parse().ok()).map(UserName::Id),
        };
        match (&caller.credential, name) {
            (Credential::Token { subject, .. }, Some(UserName::Id(id))) if id == subject.user => Ok(*subject),
            (Credential::Token { subject, external_id, .. }, Some(UserName::ExternalId(id)))
                if id == external_id =>
            {
                Ok(*subject)
            }
            (Credential::Token { .. }, _) => Err(another_subject()),
            (Credential::ApiKey(_), None) => Err(Problem::not_found("user")),
            (Credential::ApiKey(_), Some(name)) => {
                let user = users::find(&app.db, caller.project, name)
                    .await?
                    .ok_or_else(|| Problem::not_found("user"))?;
                Ok(Subject { project: caller.project, user: user.id, space: None })
            }
        }
    }
}
