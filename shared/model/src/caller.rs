//! Who is calling, and which rows they may see.

use uuid::Uuid;

use crate::{
    id::{KeyId, ProjectId, SpaceId, TokenId, UserId},
    preset::PresetName,
    scope::{Scope, SubjectKind},
    token_fields::TokenFields,
};

#[derive(Debug, Clone)]
pub struct Caller {
    pub project: ProjectId,
    pub scopes: Vec<Scope>,
    /// For a limited token, the only presets that it can upload with. It can write in no other way.
    pub presets: Option<Vec<PresetName>>,
    pub credential: Credential,
}

#[derive(Debug, Clone)]
pub enum Credential {
    ApiKey(KeyId),
    /// `external_id` is the user's, or that of the space's owner.
    Token {
        id: TokenId,
        subject: Subject,
        external_id: String,
        fields: TokenFields,
    },
}

impl Caller {
    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.contains(&scope)
    }

    pub fn key_id(&self) -> Option<KeyId> {
        match self.credential {
            Credential::ApiKey(id) => Some(id),
            Credential::Token { .. } => None,
        }
    }

    /// No token can moderate, whatever its scopes.
    pub fn is_moderator(&self) -> bool {
        self.key_id().is_some() && self.has(Scope::FilesModerate)
    }

    /// None for an API key.
    pub fn token_fields(&self) -> Option<&TokenFields> {
        match &self.credential {
            Credential::ApiKey(_) => None,
            Credential::Token { fields, .. } => Some(fields),
        }
    }

    pub fn is_limited(&self) -> bool {
        self.presets.is_some()
    }

    /// `limited_preset` is the preset with which a limited token could make the upload, if one could.
    pub fn may_upload(&self, limited_preset: Option<&PresetName>) -> bool {
        self.presets.as_ref().is_none_or(|presets| limited_preset.is_some_and(|name| presets.contains(name)))
    }

    /// The id of the API key or of the token.
    pub fn credential_id(&self) -> Uuid {
        match &self.credential {
            Credential::ApiKey(id) => id.0,
            Credential::Token { id, .. } => id.0,
        }
    }

    pub fn owner_filter(&self) -> OwnerFilter {
        match &self.credential {
            Credential::ApiKey(_) => OwnerFilter { project: self.project, user: None, space: None },
            Credential::Token { subject, .. } => subject.owner_filter(),
        }
    }
}

/// A user, or one of that user's spaces: what holds a token, owns a file and is charged for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Subject {
    pub project: ProjectId,
    pub user: UserId,
    pub space: Option<SpaceId>,
}

impl Subject {
    pub fn id(self) -> Uuid {
        self.space.map_or(self.user.0, |space| space.0)
    }

    pub fn kind(self) -> SubjectKind {
        if self.space.is_some() { SubjectKind::Space } else { SubjectKind::User }
    }

    pub fn owner_filter(self) -> OwnerFilter {
        OwnerFilter { project: self.project, user: Some(self.user), space: self.space }
    }
}

/// Whose rows a caller may see: the whole project's for an API key, and a user's or a space's for a token.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OwnerFilter {
    pub project: ProjectId,
    pub user: Option<UserId>,
    pub space: Option<SpaceId>,
}
