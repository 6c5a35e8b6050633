//! Postgres and SeaweedFS, on loopback, keeping their data in the folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    os::unix::fs::{DirBuilderExt, chown},
    path::PathBuf,
    process::Command,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use imgpress_aws::Bucket;
use imgpress_db::Db;
use imgpress_model::{
    object::{ObjectHeaders, ObjectKey, Visibility},
    secret,
};
use imgpress_ops::Settings;
use rustix::process::Signal;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::{
    folder::{self, Folder, SECRETS, SERVERS},
    process::{Process, UNPRIVILEGED, free_ports, is_root},
};

const PROGRAMS: [&str; 3] = ["initdb", "postgres", "weed"];
const TIME_TO_START: Duration = Duration::from_secs(90);
const POLL: Duration = Duration::from_millis(50);

#[derive(Serialize, Deserialize)]
struct Secrets {
    postgres: String,
    s3: String,
    jwt: String,
    /// A folder that an earlier release made has none yet.
    #[serde(default = "new_secret")]
    render: String,
}

fn new_secret() -> String {
    secret::generate("")
}

pub struct Servers {
    /// The process's own settings, with all that would point elsewhere overridden.
    pub settings: Settings,
    postgres: Process,
    s3: Process,
    folder: PathBuf,
}

impl Servers {
    pub async fn start(folder: &Folder) -> Result<Self> {
        check_programs()?;
        // Another process can take a port before its server has bound it, and the second try has other ports.
        match Self::try_start(folder).await? {
            Ok(servers) => Ok(servers),
            Err(_) => Self::try_start(folder).await?,
        }
    }

    /// The inner error is of a server that has ended by itself.
    async fn try_start(folder: &Folder) -> Result<Result<Self>> {
        folder.remove(SERVERS)?;
        let secrets = folder.read(SECRETS)?.unwrap_or_else(|| Secrets {
            postgres: new_secret(),
            s3: new_secret(),
            jwt: new_secret(),
            render: new_secret(),
        });
        folder.write(SECRETS, &secrets)?;

        let launcher = Launcher::new(folder, &secrets).await?;
        let [postgres_port, s3_ports @ ..] = free_ports::<9>()?;
        let s3 = launcher.seaweed(s3_ports)?;
        let postgres = launcher.postgres(postgres_port).await?;

        let database_url =
            format!("postgres://imgpress:{}@127.0.0.1:{postgres_port}/postgres", secrets.postgres);
        let s3_url = format!("http://127.0.0.1:{}", s3_ports[0]);
        let own = BTreeMap::from([
            ("DATABASE_URL", &*database_url),
            ("DATABASE_POOL_SIZE", "12"),
            ("BUCKET", "imgpress"),
            ("AWS_ENDPOINT_URL_S3", &s3_url),
            ("S3_IS_SEAWEEDFS", "true"),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "imgpress"),
            ("AWS_SECRET_ACCESS_KEY", &secrets.s3),
            ("AWS_SESSION_TOKEN", ""),
            ("AWS_USE_DUALSTACK_ENDPOINT", ""),
            ("WAKEUP_QUEUE_URL", ""),
            ("WEBHOOK_QUEUE_URL", ""),
            ("RELAY_FUNCTION", ""),
            ("JWT_SECRET", &secrets.jwt),
            ("RENDER_SECRET", &secrets.render),
        ]);
        let settings = Settings::from_process().with(own.clone());
        let mut servers = Self { settings: settings.clone(), postgres, s3, folder: folder.path.clone() };
        tokio::select! {
            error = servers.failure() => {
                servers.stop().await;
                return Ok(Err(error));
            }
            ready = timeout(TIME_TO_START, wait_until_ready(&settings)) => {
                ready.with_context(|| format!("the servers did not start; see the logs in {}", folder.path.display()))??;
            }
        }
        folder.write(SERVERS, &own)?;
        Ok(Ok(servers))
    }

    /// Resolves when a server ends without being asked to.
    pub async fn failure(&mut self) -> anyhow::Error {
        let name = tokio::select! {
            _ = self.postgres.wait() => "postgres",
            _ = self.s3.wait() => "weed",
        };
        anyhow!("{name} has stopped; see {}/{name}.log", self.folder.display())
    }

    pub async fn stop(self) {
        fs::remove_file(self.folder.join(SERVERS)).ok();
        // weed closes its data files at once, and then waits for its own connections, so it can be killed early.
        let (for_postgres, for_s3) = (Duration::from_secs(10), Duration::from_secs(1));
        tokio::join!(self.postgres.stop(Signal::INT, for_postgres), self.s3.stop(Signal::TERM, for_s3));
    }
}

fn check_programs() -> Result<()> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    match PROGRAMS
        .iter()
        .find(|program| !std::env::split_paths(&path).any(|folder| folder.join(program).is_file()))
    {
        None => Ok(()),
        Some(missing) => bail!(
            "{missing} is not on PATH; get the servers with: micromamba create -y -p ~/.imgpress-tools -c conda-forge \
             postgresql=17 seaweedfs=4.09 && export PATH=~/.imgpress-tools/bin:$PATH"
        ),
    }
}

async fn wait_until_ready(settings: &Settings) -> Result<()> {
    let (db, bucket) = (Db::new(settings)?, Bucket::new(settings)?);
    while db.ping().await.is_err() || bucket.create_if_missing().await.is_err() {
        sleep(POLL).await;
    }
    wait_until_writable(settings).await
}

/// SeaweedFS answers before it can store anything. The write that creates a bucket's first volume proves little, so this waits
/// for two.
pub async fn wait_until_writable(settings: &Settings) -> Result<()> {
    let bucket = Bucket::new(&settings.clone().with([("S3_TIMEOUT_SEC", 1)]))?;
    // Under none of the service's prefixes, so that the audit never sees one.
    let probe = || ObjectKey(format!("probe/{}", uuid::Uuid::new_v4()));
    let write_twice = async |bucket: &Bucket| {
        let mut written = Vec::new();
        while written.len() < 2 {
            let key = probe();
            let headers = ObjectHeaders::new(Visibility::Private, "text/plain", "probe");
            match bucket.put(&key, "ready?".into(), headers, None).await {
                Ok(_) => written.push(key),
                Err(_) => sleep(POLL).await,
            }
        }
        bucket.destroy(written).await.ok();
    };
    let write_to_both = async {
        write_twice(&bucket).await;
        write_twice(&bucket.only_short_term()).await;
    };
    timeout(TIME_TO_START, write_to_both)
        .await
        .context("weed takes no writes; see weed.log in the data folder")
}

struct Launcher<'a> {
    folder: &'a Folder,
    secrets: &'a Secrets,
    /// Every server and its children inherit this locked file as standard input, so the lock is released only when the last
    /// of them has exited.
    lock: File,
}

impl<'a> Launcher<'a> {
    /// Waits for the servers of a killed run to finish dying.
    async fn new(folder: &'a Folder, secrets: &'a Secrets) -> Result<Self> {
        let lock = File::create(folder.path.join("servers.lock"))?;
        let freed = async {
            while !folder::try_lock(&lock)? {
                sleep(POLL).await;
            }
            anyhow::Ok(())
        };
        timeout(TIME_TO_START, freed)
            .await
            .context("the servers of an earlier run still use the folder")??;
        Ok(Self { folder, secrets, lock })
    }

    fn command(&self, program: &str) -> Result<Command> {
        let log = File::create(self.folder.path.join(format!("{program}.log")))?;
        let mut command = Command::new(program);
        // The user's own AWS_* and PG* variables must not reach the servers.
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        command
            .current_dir(&self.folder.path)
            .stdin(self.lock.try_clone()?)
            .stdout(log.try_clone()?)
            .stderr(log);
        Ok(command)
    }

    fn make_folder(&self, name: &str) -> Result<()> {
        let path = self.folder.path.join(name);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&path)?;
        // Postgres refuses data that its user does not own, as after root has copied the folder.
        if is_root() {
            for entry in walkdir::WalkDir::new(path) {
                chown(entry?.path(), Some(UNPRIVILEGED), Some(UNPRIVILEGED))?;
            }
        }
        Ok(())
    }

    async fn postgres(&self, port: u16) -> Result<Process> {
        if !self.folder.path.join("postgres").exists() {
            self.create_cluster().await?;
        }
        self.make_folder("postgres")?;
        // We hold the lock, so this file is stale. Postgres would believe it if another process now has the id in it.
        self.folder.remove("postgres/postmaster.pid")?;
        let mut command = self.command("postgres")?;
        command.args(["-D", "postgres", "-h", "127.0.0.1", "-p", &port.to_string(), "-k", "", "-N", "400"]);
        Process::spawn(command, Signal::QUIT)
    }

    /// The cluster is made under another name and then renamed, so that a kill halfway leaves nothing that looks like one.
    async fn create_cluster(&self) -> Result<()> {
        let path = &self.folder.path;
        self.folder.remove("postgres.new")?;
        self.make_folder("postgres.new")?;
        fs::write(path.join("postgres.new/password"), &self.secrets.postgres)?;
        let mut command = self.command("initdb")?;
        command.args(["-D", "postgres.new/data", "--pwfile=postgres.new/password", "-U", "imgpress"]);
        command.args(["--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8"]);
        ensure!(
            Process::spawn(command, Signal::KILL)?.wait().await,
            "initdb failed; see {}/initdb.log",
            path.display()
        );
        fs::rename(path.join("postgres.new/data"), path.join("postgres"))?;
        self.folder.remove("postgres.new")
    }

    fn seaweed(&self, ports: [u16; 8]) -> Result<Process> {
        // The master's saved state holds its port, which differs in each run. It can rebuild that state from the volumes.
        self.folder.remove("s3/master")?;
        self.make_folder("s3/master")?;
        self.make_folder("s3")?;
        let mut command = self.command("weed")?;
        command.args(["-logtostderr", "server", "-s3", "-dir=s3", "-master.dir=s3/master"]);
        command.args([
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
            "-s3.port.iceberg=0",
        ]);
        // Otherwise the master waits 15 s for others to join it.
        command.arg("-master.peers=none");
        command.args(["-volume.max=10000", "-master.volumeSizeLimitMB=1024", "-volume.preStopSeconds=0"]);
        command.args(["-filer.localSocket=s3/master/filer.sock", "-s3.localSocket=s3/master/s3.sock"]);
        for (part, ports) in ["s3", "master", "volume", "filer"].into_iter().zip(ports.chunks(2)) {
            command.args([format!("-{part}.port={}", ports[0]), format!("-{part}.port.grpc={}", ports[1])]);
        }
        command.env("AWS_ACCESS_KEY_ID", "imgpress").env("AWS_SECRET_ACCESS_KEY", &self.secrets.s3);
        command.env("WEED_MASTER_VOLUME_GROWTH_COPY_1", "1").env("WEED_LEVELDB2_DIR", "s3/filer");
        Process::spawn(command, Signal::KILL)
    }
}
