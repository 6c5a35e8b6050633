//! `imgpress dev`: the functions' own libraries in one process, over real Postgres and a real S3 server.

mod background;
mod demo;
pub mod folder;
pub mod gateway;
pub mod process;
mod seed;
pub mod servers;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    process::ExitCode,
};

use anyhow::{Context, Result, bail};
use imgpress_admin::upgrade;
use imgpress_db::jobs::transitions;
use imgpress_http::App;
use imgpress_model::webhook::ReceiverPolicy;
use imgpress_ops::Settings;
use imgpress_render::Renderer;
pub use seed::DevJson;
use tokio::{
    net::TcpListener,
    signal::unix::{SignalKind, signal},
};

use self::{folder::Folder, servers::Servers};

pub const DEFAULT_DATA: &str = ".imgpress";

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8080)]
    port: u16,
    /// Where the database, the objects and dev.json are kept
    #[arg(long, value_name = "DIR", default_value = DEFAULT_DATA)]
    data: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(run_until_signal(args));
    // An encoder still running dies with this process, and its job is taken up at the next start.
    runtime.shutdown_background();
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn run_until_signal(Args { port, data }: Args) -> Result<()> {
    imgpress_ops::start_terminal_logs(&Settings::from_process())?;
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let folder = Folder::lock(&data)?.with_context(|| {
        format!(
            "{} is in use by another imgpress; stop that one, or choose another folder with --data",
            data.display()
        )
    })?;
    folder.remove(folder::DEV_JSON)?;
    let listener = (TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await)
        .with_context(|| format!("cannot listen on port {port}; choose another with --port"))?;

    let mut servers = Servers::start(&folder).await?;
    let settings = servers.settings.clone();
    let outcome = tokio::select! {
        // A terminal's interrupt reaches the servers too, and their end is then no failure.
        biased;
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        error = servers.failure() => Err(error),
        outcome = serve(&folder, settings, listener) => outcome,
    };
    servers.stop().await;
    outcome
}

async fn serve(folder: &Folder, settings: Settings, listener: TcpListener) -> Result<()> {
    let base_url = format!("http://{}", listener.local_addr()?);
    let settings = settings.with([("PUBLIC_BASE_URL", &base_url)]);
    let mut app = App { receivers: ReceiverPolicy { allow_loopback: true }, ..App::new(&settings)? };
    upgrade::run(&app.db, &settings).await?;
    // We hold the folder's lock, so the workers that held these leases are dead.
    transitions::expire_all_leases(&app.db).await?;
    let mut background = background::start(&settings, &mut app)?;

    let credentials = seed::demo_project(&app, folder, base_url, &settings).await?;
    let router = gateway::router(app).merge(demo::router(&credentials));
    let router = gateway::with_renders(router, Renderer::new(&settings)?);
    let dev_json = folder.write(folder::DEV_JSON, &credentials)?;
    print_ready(&credentials, &dev_json);
    tokio::select! {
        outcome = axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>()) => Ok(outcome?),
        outcome = background.join_next() => bail!("a background task ended: {outcome:?}"),
    }
}

fn print_ready(DevJson { base_url, user_id, token, .. }: &DevJson, dev_json: &std::path::Path) {
    println!(
        "imgpress is ready. The demo page is at {base_url}/ and the console at {base_url}/console\n\
         The credentials are in {}.\n\n\
         curl {base_url}/project/users/{user_id}/images -H 'Authorization: Bearer {token}' \
         -F preset=medium -F image=@photo.jpg\n",
        dev_json.display()
    );
}
