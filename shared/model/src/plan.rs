//! What a user may store.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Invalid, named::named_enum};

pub const DEFAULT_PLAN: &str = "default";
pub const DEFAULT_STORAGE_LIMIT: i64 = 10 << 30;
/// No plan allows more.
pub const MAX_FILE_BYTES: i64 = 500_000_000;
/// Lambda's 6 MiB event holds no more once a body is in base64.
pub const MAX_MULTIPART_BYTES: usize = 4 << 20;
const MAX_ALLOWED_MIMES: usize = 200;

named_enum! {
    /// Whose storage limit was met.
    QuotaLimit {
        User = "user",
        Space = "space",
    }
}

/// A file that does not fit in a storage limit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct QuotaExceeded {
    pub limit: QuotaLimit,
    pub storage_limit: i64,
    pub storage_used: i64,
    pub size: i64,
}

/// A plan's limits. Null, or absent, is no limit.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"max_file_size": 50_000_000, "allowed_mimes": ["image/*"], "storage_limit": 5_000_000_000_u64}))]
pub struct PlanLimits {
    #[schema(minimum = 0)]
    pub max_file_size: Option<i64>,
    /// Media types such as `image/png`, or families such as `image/*`.
    pub allowed_mimes: Option<Vec<String>>,
    #[schema(minimum = 0)]
    pub storage_limit: Option<i64>,
}

impl PlanLimits {
    pub fn validated(self) -> Result<Self, Invalid> {
        Ok(Self {
            max_file_size: byte_limit("max_file_size", self.max_file_size)?,
            allowed_mimes: self.allowed_mimes.as_deref().map(mime_patterns).transpose()?,
            storage_limit: byte_limit("storage_limit", self.storage_limit)?,
        })
    }

    pub fn largest_file(&self) -> i64 {
        self.max_file_size.unwrap_or(MAX_FILE_BYTES).min(MAX_FILE_BYTES)
    }

    pub fn allows(&self, mime_type: &str) -> bool {
        let matches = |pattern: &String| match pattern.strip_suffix('*') {
            Some(family) => family == "*/" || mime_type.starts_with(family),
            None => pattern == mime_type,
        };
        self.allowed_mimes.as_ref().is_none_or(|patterns| patterns.iter().any(matches))
    }
}

pub fn byte_limit(field: &str, limit: Option<i64>) -> Result<Option<i64>, Invalid> {
    match limit {
        Some(..0) => Err(Invalid::new(field, "must be a number of bytes, or null for no limit")),
        limit => Ok(limit),
    }
}

fn mime_patterns(patterns: &[String]) -> Result<Vec<String>, Invalid> {
    let invalid = |problem: String| Invalid::new("allowed_mimes", problem);
    if patterns.len() > MAX_ALLOWED_MIMES {
        return Err(invalid(format!("holds more than the limit of {MAX_ALLOWED_MIMES} types")));
    }
    let is_part = |part: &str| {
        part == "*"
            || (1..=127).contains(&part.len())
                && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"+-._".contains(&b))
    };
    let patterns =
        patterns.iter().map(|pattern| pattern.trim().to_ascii_lowercase()).filter(|text| !text.is_empty());
    patterns
        .map(|pattern| match pattern.as_str() {
            // Other names for types that sniffing reports under one.
            "image/jpg" | "image/pjpeg" => Ok("image/jpeg".into()),
            "image/heif" => Ok("image/heic".into()),
            "image/tif" => Ok("image/tiff".into()),
            text if text.split_once('/').is_some_and(|(family, kind)| is_part(family) && is_part(kind)) => {
                Ok(pattern)
            }
            _ => Err(invalid(format!("holds {pattern:?}, which is not a type such as image/png or image/*"))),
        })
        .collect()
}
