//! One Postgres and one S3 server for the whole process, started as `imgpress dev` starts them.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    sync::{LazyLock, mpsc},
};

use imgpress::dev::{
    folder::Folder,
    process::{Process, free_ports},
    servers::Servers,
};
use imgpress_db::Db;
use imgpress_ops::Settings;
use rustix::process::Signal;
use url::Url;

use crate::built;

pub const COMPRESS_ROLE: &str = "compress";

pub struct Shared {
    pub settings: Settings,
    /// Wiped by the next run, so its logs can be read until then.
    pub folder: PathBuf,
    /// With `POOLER` set, the service reaches Postgres through PgBouncer in transaction mode, on this port.
    pub pooler_port: Option<u16>,
}

pub static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    let (started, on_start) = mpsc::channel();
    // The servers end with this process.
    std::thread::spawn(move || {
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let (_slot, folder) = empty_folder();
            let servers = Servers::start(&Folder::lock(&folder).unwrap().unwrap()).await.unwrap();
            let settings = servers.settings.clone();
            if cfg!(debug_assertions) {
                skip_fsync_and_password_hashing(&settings).await;
            }
            // One role for every test, with the owner's password. Each test's migration grants it its rights.
            let url = Url::parse(settings.required("DATABASE_URL").unwrap()).unwrap();
            let create = format!(
                "SET scram_iterations = 1; CREATE ROLE {COMPRESS_ROLE} LOGIN PASSWORD '{}'",
                url.password().unwrap()
            );
            connect(url.as_str()).await.batch_execute(&create).await.unwrap();
            let pooler_port = match settings.text("POOLER") {
                Some(program) => Some(start_pooler(program, &settings, &folder).await),
                None => None,
            };
            started.send(Shared { settings, folder, pooler_port }).unwrap();
            std::future::pending::<()>().await;
        });
    });
    on_start.recv().expect("the servers start; `make test` puts them on PATH")
});

pub async fn connect(url: &str) -> tokio_postgres::Client {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

/// Spares the tests the disk and the hashing of each connection's password. The benchmarks keep both.
async fn skip_fsync_and_password_hashing(settings: &Settings) {
    let url = Url::parse(settings.required("DATABASE_URL").unwrap()).unwrap();
    let (sql, rehash) = (
        connect(url.as_str()).await,
        format!("ALTER ROLE CURRENT_USER PASSWORD '{}'", url.password().unwrap()),
    );
    for statement in
        ["ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()", "SET scram_iterations = 1", &rehash]
    {
        sql.batch_execute(statement).await.unwrap();
    }
}

/// The first folder that no other test process is using, with the lock that says so.
fn empty_folder() -> (File, PathBuf) {
    let free = |slot| {
        let lock = File::create(built(&format!("servers-{slot}.lock"))).unwrap();
        lock.try_lock().ok().map(|()| (lock, built(&format!("servers-{slot}"))))
    };
    let (lock, folder) = (0..100).find_map(free).unwrap();
    fs::remove_dir_all(&folder).ok();
    (lock, folder)
}

async fn start_pooler(program: &str, settings: &Settings, folder: &Path) -> u16 {
    let mut url = Url::parse(settings.required("DATABASE_URL").unwrap()).unwrap();
    let ([port], postgres_port) = (free_ports().unwrap(), url.port().unwrap());
    let users =
        [url.username(), COMPRESS_ROLE].map(|user| format!("\"{user}\" \"{}\"\n", url.password().unwrap()));
    fs::write(folder.join("users.txt"), users.concat()).unwrap();
    // Few server connections, so that clients really do share them.
    let config = format!(
        "[databases]\n* = host=127.0.0.1 port={postgres_port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
         listen_port = {port}\nunix_socket_dir =\npool_mode = transaction\ndefault_pool_size = 5\n\
         server_round_robin = 1\nserver_idle_timeout = 5\nmax_client_conn = 1000\nauth_type = scram-sha-256\n\
         auth_file = users.txt\n"
    );
    fs::write(folder.join("pgbouncer.ini"), config).unwrap();
    let mut command = Command::new(program);
    command
        .arg("pgbouncer.ini")
        .current_dir(folder)
        .stderr(File::create(folder.join("pgbouncer.log")).unwrap());
    let mut pooler = Process::spawn(command, Signal::KILL).unwrap();

    url.set_port(Some(port)).unwrap();
    let db = Db::new(&settings.clone().with([("DATABASE_URL", url)])).unwrap();
    let ready = async {
        while db.ping().await.is_err() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        () = ready => port,
        _ = pooler.wait() => panic!("PgBouncer has stopped; see its log in {}", folder.display()),
    }
}
