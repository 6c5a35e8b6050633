//! `imgpress admin`: runs a command against a dev folder, a database URL or a deployed stack.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, bail, ensure};
use imgpress_admin::Command;
use imgpress_ops::Settings;
use serde_json::Value;

use crate::{
    aws::Account,
    dev::{
        DEFAULT_DATA,
        folder::{self, Folder},
        servers::Servers,
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The data folder of `imgpress dev`, running or not. With no other target, DATABASE_URL, or else .imgpress
    #[arg(long, global = true, value_name = "DIR", conflicts_with = "stack")]
    data: Option<PathBuf>,
    /// A deployed stack, through its admin function and your AWS credentials
    #[arg(long, global = true, value_name = "NAME")]
    stack: Option<String>,
    #[command(subcommand)]
    command: Command,
}

pub async fn run(Args { data, stack, command }: Args) -> Result<ExitCode> {
    let settings = Settings::from_process();
    let answer = match (stack, data) {
        (Some(stack), _) => {
            Account::load().await.invoke(&format!("{}-admin", stack.trim()), &command).await?
        }
        (None, Some(data)) => on_folder(&data, command).await?,
        (None, None) if settings.text("DATABASE_URL").is_some() => on_database(settings, command).await?,
        (None, None) if Path::new(DEFAULT_DATA).exists() => on_folder(DEFAULT_DATA.as_ref(), command).await?,
        (None, None) => bail!("say where: --data DIR, --stack NAME, or the setting DATABASE_URL"),
    };
    println!("{answer:#}");
    Ok(if answer["ok"] == false { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

async fn on_folder(path: &Path, command: Command) -> Result<Value> {
    ensure!(folder::exists(path), "{} is not a data folder of `imgpress dev`", path.display());
    let Some(folder) = Folder::lock(path)? else {
        return imgpress_admin::run(&folder::running_servers(path)?, command).await;
    };
    let servers = Servers::start(&folder).await?;
    let answer = imgpress_admin::run(&servers.settings, command).await;
    servers.stop().await;
    answer
}

async fn on_database(mut settings: Settings, command: Command) -> Result<Value> {
    // These two use the bucket, and an operator's credentials are more often in a profile than in variables.
    let uses_bucket =
        matches!(command, Command::Audit(_) | Command::Migrate) && settings.text("BUCKET").is_some();
    if uses_bucket && settings.text("AWS_ACCESS_KEY_ID").is_none() {
        let account = Account::load().await;
        let credentials = account.credentials().await?;
        settings = settings.with([
            ("AWS_REGION", account.region()?),
            ("AWS_ACCESS_KEY_ID", credentials.access_key_id()),
            ("AWS_SECRET_ACCESS_KEY", credentials.secret_access_key()),
            ("AWS_SESSION_TOKEN", credentials.session_token().unwrap_or_default()),
        ]);
    }
    imgpress_admin::run(&settings, command).await
}
