//! Signs and checks tokens. A token is valid only while its row is in the database. The signature lets a forged one be
//! refused without a query.

use std::sync::Arc;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use imgpress_db::{
    Db,
    access::tokens::{self, Minter, NewToken},
};
use imgpress_model::{
    caller::Subject,
    id::{SpaceId, TokenId, UserId},
    preset::PresetName,
    scope::Scope,
    token_fields::TokenFields,
};
use imgpress_ops::Settings;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{Code, Problem, Result};

const ISSUER: &str = "imgpress";
const ALGORITHM: Algorithm = Algorithm::HS256;

#[derive(Serialize, Deserialize)]
struct Claims {
    iss: String,
    sub: Uuid,
    jti: TokenId,
    iat: i64,
    exp: i64,
    /// For the holder to read. The scopes in force are the row's.
    scope: String,
}

/// A new token.
#[derive(Serialize, ToSchema)]
pub struct Session {
    /// Send it as `Authorization: Bearer`.
    pub token: String,
    pub jti: TokenId,
    pub expires_at: DateTime<Utc>,
    pub user_id: UserId,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub space_id: Option<SpaceId>,
    pub scopes: Vec<Scope>,
    /// On a limited token: the only presets that it can upload with.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub presets: Option<Vec<PresetName>>,
}

/// What a new token may do.
#[derive(Default)]
pub struct Rights {
    pub scopes: Vec<Scope>,
    pub presets: Option<Vec<PresetName>>,
    pub fields: TokenFields,
}

#[derive(Clone)]
pub struct Signer {
    signing: Arc<EncodingKey>,
    /// The current secret, then the previous one while its tokens run out.
    checking: Arc<[DecodingKey]>,
}

impl Signer {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let current = settings.required("JWT_SECRET")?;
        let mut checking = Vec::new();
        for name in ["JWT_SECRET", "JWT_SECRET_PREVIOUS"] {
            checking.extend(settings.secret(name)?.map(|secret| DecodingKey::from_secret(secret.as_bytes())));
        }
        Ok(Self { signing: EncodingKey::from_secret(current.as_bytes()).into(), checking: checking.into() })
    }

    /// None if the subject was deleted, or its password changed, since it was looked up.
    pub async fn issue(
        &self,
        db: &Db,
        subject: Subject,
        Rights { scopes, presets, fields }: Rights,
        ttl_seconds: i32,
        minter: Minter<'_>,
    ) -> Result<Option<Session>> {
        let (jti, now) = (TokenId::generate(), Utc::now().trunc_subsecs(0));
        let expires_at = now + TimeDelta::seconds(ttl_seconds.into());
        let row = NewToken {
            id: jti,
            subject,
            scopes: &scopes,
            presets: presets.as_deref(),
            fields: &fields,
            expires_at,
            minter,
        };
        if !tokens::issue(db, &row).await? {
            return Ok(None);
        }
        let claims = Claims {
            iss: ISSUER.to_owned(),
            sub: subject.id(),
            jti,
            iat: now.timestamp(),
            exp: expires_at.timestamp(),
            scope: Scope::names(&scopes).join(" "),
        };
        let token = jsonwebtoken::encode(&Header::new(ALGORITHM), &claims, &self.signing)
            .map_err(anyhow::Error::new)?;
        Ok(Some(Session {
            token,
            jti,
            expires_at,
            user_id: subject.user,
            space_id: subject.space,
            scopes,
            presets,
        }))
    }

    pub(crate) fn verify(&self, token: &str) -> Result<TokenId> {
        let mut validation = Validation::new(ALGORITHM);
        validation.set_issuer(&[ISSUER]);
        // Expiry is checked below instead. The library accepts a token throughout the second of its `exp`, when the reaper
        // may already have deleted its row, and the token would then be reported as revoked.
        validation.validate_exp = false;
        let decoded =
            self.checking.iter().find_map(|key| jsonwebtoken::decode::<Claims>(token, key, &validation).ok());
        match decoded.map(|token| token.claims) {
            Some(claims) if claims.exp <= Utc::now().timestamp() => Err(Problem::token_expired()),
            Some(claims) => Ok(claims.jti),
            None => Err(Code::Unauthenticated
                .because("The bearer token was not issued by this service. Log in again.")),
        }
    }
}
