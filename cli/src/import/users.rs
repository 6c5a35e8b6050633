//! The rows' owners, which are created as they are needed.

use std::{cell::RefCell, collections::HashMap};

use imgpress_model::id::UserId;
use reqwest::Method;
use serde_json::json;

use crate::transfer::{
    api::{Api, Owner},
    failure::Failure,
    resources::User,
};

/// A user who has been forgotten costs one more request.
const MAX_REMEMBERED: usize = 100_000;

#[derive(Default)]
pub struct Users {
    ids: RefCell<HashMap<String, UserId>>,
}

impl Users {
    pub async fn id(&self, api: &Api, external_id: &str) -> Result<UserId, Failure> {
        if let Some(id) = self.ids.borrow().get(external_id) {
            return Ok(*id);
        }
        let user: User =
            api.call(Method::PUT, api.user_url(Owner::ExternalId(external_id), &[]), &json!({})).await?;
        let id = user.id_if_named(external_id)?;
        let mut ids = self.ids.borrow_mut();
        if ids.len() >= MAX_REMEMBERED {
            ids.clear();
        }
        ids.insert(external_id.to_owned(), id);
        Ok(id)
    }
}
