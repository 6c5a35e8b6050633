use anyhow::{Context, Result};
use imgpress_aws::Bucket;
use imgpress_db::{
    Db,
    schema::{compress_role, version},
};
use imgpress_ops::Settings;
use serde_json::{Value, json};

use crate::{audit, command::Command, credentials, projects, upgrade};

pub async fn run(settings: &Settings, command: Command) -> Result<Value> {
    let db = &Db::new(settings)?;
    if !matches!(command, Command::Migrate) {
        version::check(db).await.map_err(explain)?;
    }
    match command {
        Command::Migrate => migrate(db, settings).await,
        Command::Project(command) => projects::run(db, command).await,
        Command::Key(command) => credentials::run_key(db, command).await,
        Command::Integration(command) => credentials::run_integration(db, command).await,
        Command::Audit { repair } => Ok(json!(audit::run(db, &Bucket::new(settings)?, repair).await?)),
    }
}

async fn migrate(db: &Db, settings: &Settings) -> Result<Value> {
    let applied = upgrade::run(db, settings).await?;
    let setting = compress_role::URL_SETTING;
    match settings.text(setting) {
        Some(url) => {
            compress_role::set_up(db, settings, url).await.context(format!("the setting {setting}"))?
        }
        None => tracing::warn!("{setting} is not set, so compress has no database role of its own"),
    }
    Ok(json!({"applied": applied}))
}

fn explain(error: imgpress_db::Error) -> anyhow::Error {
    match error {
        imgpress_db::Error::Schema(_) => {
            anyhow::Error::new(error).context("try `imgpress admin migrate` first")
        }
        other => other.into(),
    }
}
