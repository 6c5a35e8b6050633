//! The states of a file, and what takes it out of use.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{id::KeyId, named::named_enum};

pub const MAX_REASON_BYTES: usize = 1024;
const DRAFT_SECONDS: std::ops::RangeInclusive<i32> = 10..=30 * 86_400;

named_enum! {
    /// Only a `live` file has URLs that work. A file that is both deleted and blocked is `blocked`.
    FileState {
        Live = "live",
        Trashed = "trashed",
        Blocked = "blocked",
    }
}

named_enum! {
    /// The files that a listing covers.
    States {
        Live = "live",
        Trashed = "trashed",
        Blocked = "blocked",
        Any = "any",
    }
}

impl States {
    pub fn only(self) -> Option<FileState> {
        match self {
            Self::Live => Some(FileState::Live),
            Self::Trashed => Some(FileState::Trashed),
            Self::Blocked => Some(FileState::Blocked),
            Self::Any => None,
        }
    }
}

named_enum! {
    /// What sent a file to the trash.
    DeletionCause {
        Request = "request",
        Expiry = "expiry",
        Replacement = "replacement",
    }
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct Deletion {
    pub at: DateTime<Utc>,
    pub cause: DeletionCause,
    /// Null unless an API key deleted this one file.
    #[schema(required)]
    pub key_id: Option<KeyId>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Block {
    pub reason: String,
    pub at: DateTime<Utc>,
    /// Null for an upload that was blocked because it is the same as a blocked file.
    #[schema(required)]
    pub key_id: Option<KeyId>,
}

/// Reads `expires_in`.
pub fn parse_lifetime(text: &str) -> Result<i32, String> {
    let seconds = text.trim().parse().ok().filter(|seconds| DRAFT_SECONDS.contains(seconds));
    seconds.ok_or_else(|| {
        format!("must be a whole number of seconds from {} to {}", DRAFT_SECONDS.start(), DRAFT_SECONDS.end())
    })
}
