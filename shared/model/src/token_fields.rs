//! The upload fields that a token fixes. Every upload with that token gets them, and cannot change them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Invalid, fields::field_name, text::as_form_text, upload::Filing};

const NAMES: [&str; 7] = ["external_id", "replace", "expires_in", "folder", "tags", "classifier", "metadata"];

/// Each value is kept as the text that a form would carry.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TokenFields(std::collections::BTreeMap<String, String>);

impl TokenFields {
    pub fn read(json: &Map<String, Value>) -> Result<Self, Invalid> {
        let (mut fields, mut filing) = (Self::default(), Filing::default());
        let in_fields = |invalid: Invalid| {
            Invalid::new("fields", format!("has a fault: {}", invalid.detail.trim_end_matches('.')))
        };
        for (typed_name, value) in json {
            let (name, text) = (field_name(typed_name), as_form_text(value));
            if !NAMES.contains(&name.as_str()) {
                let problem = format!("cannot hold {typed_name}; it takes {}", NAMES.join(", "));
                return Err(Invalid::new("fields", problem));
            }
            filing.try_set(&name, &text).map_err(in_fields)?;
            if !text.trim().is_empty() {
                fields.0.insert(name, text);
            }
        }
        filing.check_replace().map_err(in_fields)?;
        Ok(fields)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub(crate) fn filing(&self) -> Result<Filing, Invalid> {
        let mut filing = Filing::default();
        self.0.iter().try_for_each(|(name, text)| filing.try_set(name, text).map(drop))?;
        Ok(filing)
    }
}
