//! Authenticates a request. One round trip also checks for revocation, counts the request and applies the rate limit.

use imgpress_model::{
    caller::{Caller, Credential, Subject},
    id::{KeyId, ProjectId, SpaceId, TokenId, UserId},
    preset::PresetName,
    scope::Scope,
    secret,
    token_fields::TokenFields,
};
use postgres_types::Json;

use crate::{Db, Result, schema::version::VERSION, sql::query::Query};

#[derive(Debug)]
pub enum Authentication {
    Accepted(Caller),
    /// Never issued, or revoked.
    Unknown,
    Expired,
    RateLimited {
        retry_after_seconds: i32,
    },
}

impl Authentication {
    fn of(caller: Caller, retry_after: Option<i32>) -> Self {
        retry_after
            .map_or(Self::Accepted(caller), |retry_after_seconds| Self::RateLimited { retry_after_seconds })
    }
}

pub async fn by_key(db: &Db, key: &str) -> Result<Authentication> {
    record! {
        struct Found {
            key_id: KeyId,
            project_id: ProjectId,
            scopes: Vec<Scope>,
            retry_after: Option<i32>,
        }
    }
    let found: Option<Found> = db
        .optional(sql!(
            "SELECT * FROM authenticate_key({hash}, {version})",
            hash = secret::sha256(key),
            version = VERSION
        ))
        .await?;
    let Some(found) = found else { return Ok(Authentication::Unknown) };
    let credential = Credential::ApiKey(found.key_id);
    Ok(Authentication::of(
        Caller { project: found.project_id, scopes: found.scopes, presets: None, credential },
        found.retry_after,
    ))
}

pub async fn by_token(db: &Db, id: TokenId) -> Result<Authentication> {
    record! {
        struct Found {
            project_id: ProjectId,
            user_id: UserId,
            space_id: Option<SpaceId>,
            external_id: String,
            scopes: Vec<Scope>,
            presets: Option<Vec<PresetName>>,
            fields: Json<TokenFields>,
            expired: bool,
            retry_after: Option<i32>,
        }
    }
    let found: Option<Found> = db
        .optional(sql!("SELECT * FROM authenticate_any_token({id}, {version})", id, version = VERSION))
        .await?;
    let Some(found) = found else { return Ok(Authentication::Unknown) };
    if found.expired {
        return Ok(Authentication::Expired);
    }
    let subject = Subject { project: found.project_id, user: found.user_id, space: found.space_id };
    let credential =
        Credential::Token { id, subject, external_id: found.external_id, fields: found.fields.0 };
    Ok(Authentication::of(
        Caller { project: found.project_id, scopes: found.scopes, presets: found.presets, credential },
        found.retry_after,
    ))
}
