use anyhow::{Context, Result};
use imgpress_aws::Bucket;
use imgpress_db::{
    Db,
    schema::{compress_role, migrations},
};
use imgpress_ops::Settings;
use serde_json::{Value, json};

use crate::{audit, command::Command, credentials, projects};

pub async fn run(settings: &Settings, command: Command) -> Result<Value> {
    let db = &Db::new(settings)?;
    match command {
        Command::Migrate => migrate(db, settings).await,
        Command::Project(command) => projects::run(db, command).await,
        Command::Key(command) => credentials::run_key(db, command).await,
        Command::Integration(command) => credentials::run_integration(db, command).await,
        Command::Audit { repair } => Ok(json!(audit::run(db, &Bucket::new(settings)?, repair).await?)),
    }
}

async fn migrate(db: &Db, settings: &Settings) -> Result<Value> {
    let applied = migrations::run(db).await?;
    let setting = compress_role::URL_SETTING;
    match settings.text(setting) {
        Some(url) => {
            compress_role::set_up(db, settings, url).await.context(format!("the setting {setting}"))?
        }
        None => tracing::warn!("{setting} is not set, so compress has no database role of its own"),
    }
    Ok(json!({"applied": applied}))
}
