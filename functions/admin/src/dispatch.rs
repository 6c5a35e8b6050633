use anyhow::Result;
use imgpress_aws::Bucket;
use imgpress_db::{
    Db,
    budget::{self, Usage},
    schema::{compress_role::CompressRole, version},
};
use imgpress_ops::{QueueSettings, Settings};
use serde_json::{Value, json};

use crate::{audit, command::Command, credentials, projects, upgrade};

pub async fn run(settings: &Settings, command: Command) -> Result<Value> {
    let db = &Db::new(settings)?;
    if !matches!(command, Command::Migrate) {
        version::check(db).await.map_err(explain)?;
    }
    match command {
        Command::Migrate => Ok(json!({"applied": migrate(db, settings).await?.0})),
        Command::Connections => connections(db, settings).await,
        Command::Project(command) => projects::run(db, command).await,
        Command::Key(command) => credentials::run_key(db, command).await,
        Command::Integration(command) => credentials::run_integration(db, command).await,
        Command::Audit(options) => Ok(json!(audit::run(db, &Bucket::new(settings)?, options).await?)),
    }
}

/// Returns the migrations that it applied, and the role that it set up for `compress`.
pub(crate) async fn migrate(
    db: &Db,
    settings: &Settings,
) -> Result<(Vec<&'static str>, Option<CompressRole>)> {
    let role = CompressRole::log_in(db, settings).await?;
    let applied = upgrade::run(db, settings).await?;
    if let Some(role) = &role {
        role.grant(db).await?;
    }
    Ok((applied, role))
}

async fn connections(db: &Db, settings: &Settings) -> Result<Value> {
    let (usage, reserve) = (Usage::read(db).await?, budget::reserve(&QueueSettings::read(settings)?));
    let mut answer = json!(usage);
    (answer["reserve"], answer["http_share"]) = (json!(reserve), json!(usage.http_share(reserve)));
    Ok(answer)
}

fn explain(error: imgpress_db::Error) -> anyhow::Error {
    match error {
        imgpress_db::Error::Schema(_) => {
            anyhow::Error::new(error).context("try `imgpress admin migrate` first")
        }
        other => other.into(),
    }
}
