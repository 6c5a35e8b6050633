use std::process::ExitCode;

use clap::Parser;
use imgpress::{admin, compress, dev, doctor, export, import, upload};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Image uploads with exact quotas, fair queues and nothing lost.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run the whole service on loopback, with a demo page
    Dev(dev::Args),
    /// Manage migrations, projects and keys, and audit the storage
    Admin(admin::Args),
    /// Check an AWS account before a deploy, or try a running service from outside
    Doctor(doctor::Args),
    /// Send images to a service, and wait for them to be compressed
    Upload(Box<upload::Args>),
    /// Bring in the pictures that a CSV file lists, each for its own user
    Import(Box<import::Args>),
    /// Save a project's or a user's files in a folder, with a CSV file that `import` takes
    Export(export::Args),
    /// Run the worker's own pipeline on a local file
    Compress(compress::Args),
}

fn main() -> ExitCode {
    imgpress_imaging::child::serve_if_child();
    run(Command::parse()).unwrap_or_else(|error| {
        eprintln!("imgpress: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> anyhow::Result<ExitCode> {
    // Each transfer holds a file and two sockets, and macOS allows a process only 256 unless it asks for more.
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.current.map(|current| current.max(1024)), ..files })
        .ok();
    let runtime = tokio::runtime::Runtime::new;
    match command {
        Command::Dev(args) => dev::run(args),
        Command::Admin(args) => runtime()?.block_on(admin::run(args)),
        Command::Doctor(args) => runtime()?.block_on(doctor::run(args)),
        Command::Upload(args) => runtime()?.block_on(upload::run(*args)),
        Command::Import(args) => runtime()?.block_on(import::run(*args)),
        Command::Export(args) => runtime()?.block_on(export::run(args)),
        Command::Compress(args) => compress::run(args),
    }
}
