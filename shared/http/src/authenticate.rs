//! From an `Authorization` header to a caller, in one database round trip.

use axum::http::{HeaderMap, header};
use imgpress_db::access::auth::{self, Authentication};
use imgpress_model::{
    caller::Caller,
    secret::{API_KEY_PREFIX, INTEGRATION_KEY_PREFIX},
};

use crate::{App, Code, Problem, Result};

pub(crate) async fn authenticate(app: &App, headers: &HeaderMap) -> Result<Caller> {
    let bearer = bearer(headers).ok_or_else(|| {
        Code::Unauthenticated.because("Send an API key or a token in the header `Authorization: Bearer …`.")
    })?;
    if bearer.starts_with(INTEGRATION_KEY_PREFIX) {
        return Err(Code::Unauthenticated
            .because("An integration key only opens a login. Log in, and send the token."));
    }
    let is_key = bearer.starts_with(API_KEY_PREFIX);
    let authentication = match is_key {
        true => auth::by_key(&app.db, bearer).await?,
        false => auth::by_token(&app.db, app.signer.verify(bearer)?).await?,
    };
    match authentication {
        Authentication::Accepted(caller) => {
            tracing::Span::current().record("project_id", tracing::field::display(caller.project));
            Ok(caller)
        }
        Authentication::Unknown if is_key => {
            Err(Code::Unauthenticated.because("The API key is unknown or has been revoked."))
        }
        Authentication::Unknown => {
            Err(Code::TokenRevoked.because("The token has been revoked. Log in again."))
        }
        Authentication::Expired => Err(Problem::token_expired()),
        Authentication::RateLimited { retry_after_seconds } => {
            Err(Problem::rate_limited("requests", retry_after_seconds))
        }
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, credential) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| credential.trim())
}
