//! One test's own database, bucket and service. Nothing runs in the background: the test invokes workers and
//! the reaper, and moves time.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::symlink,
    path::PathBuf,
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use imgpress::dev::{gateway, servers::wait_until_writable};
use imgpress_admin::audit;
use imgpress_aws::History;
use imgpress_compress::Worker;
use imgpress_http::App;
use imgpress_model::{
    object::{ObjectKey, PREFIXES},
    webhook::ReceiverPolicy,
};
use imgpress_ops::Settings;
use imgpress_reaper::{Reaper, Report};
use imgpress_render::Renderer;
use serde_json::Value;
use tokio::time::Instant;
use tokio_postgres::types::FromSqlOwned;
use url::Url;

use crate::{
    Client, built,
    client::BASE_URL,
    proxy::Proxy,
    repository,
    servers::{COMPRESS_ROLE, SHARED, connect},
};

/// Every column that the service compares with the clock.
const CLOCKS: [(&str, &[&str]); 13] = [
    ("jobs", &["due_at", "delayed_since"]),
    ("orphans", &["due_at", "late_until", "url_expires_at"]),
    ("uploads", &["created_at", "expires_at", "url_expires_at"]),
    ("idempotency_keys", &["created_at"]),
    ("tokens", &["created_at"]),
    ("usage", &["window_start"]),
    ("login_failures", &["failed_at"]),
    ("files", &["deleted_at", "expires_at"]),
    ("unsynced", &["due_at", "unwritten_since", "check_objects_at"]),
    ("unhashed_files", &["due_at"]),
    ("journal_entries", &["created_at"]),
    ("webhooks", &["previous_secret_until"]),
    ("webhook_events", &["created_at", "due_at"]),
];

pub struct World {
    pub settings: Settings,
    pub app: App,
    pub worker: Worker,
    pub reaper: Reaper,
    /// The first project's API key, with every scope and no rate.
    pub key: Client,
    /// Straight to Postgres, past any proxy or pooler.
    pub sql: tokio_postgres::Client,
    encoder_folder: PathBuf,
}

impl World {
    pub async fn new() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(settings: &[(&str, &str)]) -> Self {
        let (own, sql) = own_database().await;
        Self::start(own.with(settings.iter().copied()), sql).await
    }

    /// A world that reaches the server in `setting`, `DATABASE_URL` or `AWS_ENDPOINT_URL_S3`, through a proxy.
    pub async fn behind_proxy(setting: &str, settings: &[(&str, &str)]) -> (Self, Proxy) {
        let (own, sql) = own_database().await;
        let mut url = Url::parse(own.required(setting).unwrap()).unwrap();
        let proxy = Proxy::to(url.port().unwrap()).await;
        url.set_port(Some(proxy.port)).unwrap();
        let own = own.with([(setting, url.as_str().trim_end_matches('/'))]);
        (Self::start(own.with(settings.iter().copied()), sql).await, proxy)
    }

    async fn start(settings: Settings, sql: tokio_postgres::Client) -> Self {
        let mut world = Self::without_schema(settings, sql).await;
        world.admin("migrate").await;
        world.key = world.project("first").await;
        world
    }

    pub(crate) async fn without_schema(settings: Settings, sql: tokio_postgres::Client) -> Self {
        let encoder_folder = SHARED.folder.join(settings.required("BUCKET").unwrap());
        fs::create_dir(&encoder_folder).unwrap();
        symlink(repository().join("tests/src/encoder.sh"), encoder_folder.join("encoder")).unwrap();
        symlink(built("imgpress"), encoder_folder.join("imgpress")).unwrap();
        let mut url = Url::parse(settings.required("DATABASE_URL").unwrap()).unwrap();
        url.set_username(COMPRESS_ROLE).unwrap();
        let settings = settings.with([("COMPRESS_DATABASE_URL", &url)]);
        let mut worker = Worker::new(&settings.clone().with([("DATABASE_URL", &url)])).unwrap();
        worker.encoder.program = encoder_folder.join("encoder");

        let app = App { receivers: ReceiverPolicy { allow_loopback: true }, ..App::new(&settings).unwrap() };
        app.bucket.create_if_missing().await.unwrap();
        // SeaweedFS can lose a new bucket's first volume to a heartbeat, and the write that asked for it then hangs.
        wait_until_writable(&settings).await.unwrap();
        let key = Client {
            router: router(app.clone(), &settings),
            http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
            bearer: None,
            user_id: String::new(),
            space_id: String::new(),
        };
        let reaper = Reaper::new(&settings).unwrap();
        Self { settings, app, worker, reaper, key, sql, encoder_folder }
    }

    /// The same caller at another instance of the service, which has these settings changed.
    pub fn elsewhere(&self, client: &Client, settings: &[(&str, &str)]) -> Client {
        let settings = self.settings.clone().with(settings.iter().copied());
        Client { router: router(App::new(&settings).unwrap(), &settings), ..client.clone() }
    }

    /// Past any pooler, with one connection and none open yet, as a new instance on Lambda.
    pub fn instance(&self, client: &Client, settings: &[(&str, &str)]) -> Client {
        let url = self.direct_url();
        self.elsewhere(client, &[&[("DATABASE_URL", &*url), ("DATABASE_POOL_SIZE", "1")], settings].concat())
    }

    /// One invocation of a worker that nobody woke. Resolves to how many jobs it claimed.
    pub fn work(&self) -> impl Future<Output = usize> + use<> {
        let worker = self.worker.clone();
        async move { worker.drain(None, None).await.unwrap() }
    }

    /// Uploads an image, runs its job, and returns the job.
    pub async fn finished(&self, user: &Client, image: &[u8], fields: &[(&str, &str)]) -> Value {
        let accepted = user.upload(image, fields).await.is(202);
        self.work().await;
        user.job(&accepted).await
    }

    pub fn reap(&self) -> impl Future<Output = Report> + use<> {
        let run = self.try_reap();
        async { run.await.unwrap() }
    }

    pub fn try_reap(&self) -> impl Future<Output = anyhow::Result<Report>> + use<> {
        let reaper = self.reaper.clone();
        async move { reaper.run(Instant::now() + Duration::from_secs(3600)).await }
    }

    /// Lets an hour pass, in which the service does all that is due. The trash stays as it is.
    pub async fn catch_up(&self) {
        for _ in 0..3 {
            self.work().await;
            self.pass(1200).await;
            self.reap().await;
        }
    }

    pub async fn pass(&self, seconds: u32) {
        self.shift(&CLOCKS, seconds, "'-infinity'").await;
    }

    /// Lets a lease run out, and the reaper see it.
    pub async fn outlast_lease(&self) {
        self.shift(&CLOCKS[..2], 91, "now()").await;
        self.reap().await;
    }

    /// Moves times back, in the rows that have one later than `after`.
    async fn shift(&self, clocks: &[(&str, &[&str])], seconds: u32, after: &str) {
        for (table, columns) in clocks {
            let earlier: Vec<_> =
                columns.iter().map(|at| format!("{at} = {at} - interval '{seconds} s'")).collect();
            let (earlier, any) = (earlier.join(", "), columns.join(", "));
            self.execute(&format!("UPDATE {table} SET {earlier} WHERE greatest({any}) > {after}")).await;
        }
    }

    /// Runs the service, with days passing, until nothing is left to do and the trash is empty. Then checks the standing
    /// promises.
    pub async fn settle(&self) {
        const UNFINISHED: &str =
            "SELECT (SELECT count(*) FROM jobs WHERE state NOT IN ('done', 'failed', 'paused'))
                                       + (SELECT count(*) FROM files WHERE state = 'trashed')
                                       + (SELECT count(*) FROM orphans)
                                       + (SELECT count(*) FROM unsynced)
                                       + (SELECT count(*) FROM unhashed_files)
                                       + (SELECT count(*) FROM erasures)
                                       + (SELECT count(*) FROM users WHERE deleted_at IS NOT NULL)
                                       + (SELECT count(*) FROM spaces WHERE deleted_at IS NOT NULL)";
        for _ in 0..10 {
            self.work().await;
            if self.value::<i64>(UNFINISHED).await == 0 {
                break;
            }
            self.pass(26 * 3600).await;
            self.shift(&[("files", &["deleted_at"])], 6 * 86_400, "'-infinity'").await;
            self.reap().await;
        }
        assert_eq!(self.value::<i64>(UNFINISHED).await, 0, "the service never came to rest");
        self.assert_audit_passes().await;
        let charged: i64 =
            self.value("SELECT (coalesce(sum(storage_used + trash_bytes), 0) + (SELECT coalesce(sum(trashed_bytes), 0) FROM files))::bigint FROM users").await;
        // What an attempt wrote before its file was blocked is hidden and free, until the job goes on or the file is purged.
        const PAUSED_OUTPUTS: &str = "SELECT ARRAY(SELECT key FROM jobs JOIN files ON files.id = file_id, unnest(ARRAY[output_key, object_key]) key
                                                   WHERE jobs.state = 'paused' AND output_key IS NOT NULL AND key <> source_key)";
        let paused: Vec<String> = self.value(PAUSED_OUTPUTS).await;
        let is_free = |history: &History| {
            history.is_hidden && paused.contains(&history.key.stem().0) && !history.key.0.ends_with(".source")
        };
        let stored =
            self.histories().await.into_iter().filter(|it| !is_free(it)).flat_map(|history| history.versions);
        assert_eq!(
            stored.map(|version| version.size).sum::<u64>(),
            charged.cast_unsigned(),
            "stored and charged bytes"
        );
        assert!(!self.encoded_inputs().contains(b"RIFF"), "an output was compressed again");
    }

    pub async fn audit(&self, repair: bool) -> audit::Report {
        audit::run(&self.app.db, &self.app.bucket, audit::Options { repair, all: true }).await.unwrap()
    }

    pub async fn assert_audit_passes(&self) {
        let report = self.audit(false).await;
        assert!(report.ok, "{report:#?}");
    }

    /// Every key at which a file's object could be read, with its size.
    pub async fn objects(&self) -> BTreeMap<String, u64> {
        let served = self.histories().await.into_iter().filter(|history| !history.is_hidden);
        served.filter_map(|history| Some((history.key.0.clone(), history.newest()?.size))).collect()
    }

    /// Every version of every file's object, hidden or not.
    pub async fn histories(&self) -> Vec<History> {
        let mut histories = Vec::new();
        for prefix in PREFIXES {
            histories.extend(self.histories_under(prefix).await);
        }
        histories
    }

    pub async fn histories_under(&self, prefix: &str) -> Vec<History> {
        let (mut histories, mut after) = (Vec::new(), None);
        loop {
            let listed;
            (listed, after) = self.app.bucket.list_histories(prefix, after).await.unwrap();
            histories.extend(listed);
            if after.is_none() {
                return histories;
            }
        }
    }

    /// Every key in the bucket, with its bytes.
    pub async fn contents(&self) -> BTreeMap<String, Bytes> {
        let mut contents = BTreeMap::new();
        for key in self.objects().await.into_keys() {
            let object = self.app.bucket.get(&ObjectKey(key.clone())).await.unwrap();
            contents.insert(key, object.body.collect().await.unwrap().into_bytes());
        }
        contents
    }

    pub async fn has_public_objects(&self) -> bool {
        self.objects().await.keys().any(|key| key.starts_with("public/"))
    }

    /// The first four bytes of every file that an encoder was given.
    pub fn encoded_inputs(&self) -> Vec<[u8; 4]> {
        fs::read(self.encoder_folder.join("inputs")).unwrap_or_default().as_chunks().0.to_vec()
    }

    /// Makes encoders `die` or `hang`, or stops that.
    pub fn make_encoders(&self, behaviour: &str, on: bool) {
        let flag = self.encoder_folder.join(behaviour);
        fs::write(flag, if on { "on" } else { "" }).unwrap();
    }

    /// The process id of the encoder that is hanging, once there is one.
    pub async fn hanging_encoder(&self) -> u32 {
        let file = self.encoder_folder.join("hanging");
        loop {
            if let Ok(pid) = fs::read_to_string(&file).unwrap_or_default().trim().parse() {
                fs::remove_file(file).unwrap();
                return pid;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    pub async fn deadlocks(&self) -> i64 {
        self.value("SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()").await
    }

    /// One more connection, by the service's own way to Postgres.
    pub async fn connect(&self) -> tokio_postgres::Client {
        connect(self.settings.required("DATABASE_URL").unwrap()).await
    }

    /// The database's URL, past any proxy or pooler.
    pub fn direct_url(&self) -> String {
        let mut url = Url::parse(SHARED.settings.required("DATABASE_URL").unwrap()).unwrap();
        url.set_path(self.settings.required("BUCKET").unwrap());
        url.into()
    }

    pub async fn execute(&self, sql: &str) {
        self.sql.batch_execute(sql).await.unwrap();
    }

    pub async fn value<T: FromSqlOwned>(&self, sql: &str) -> T {
        self.sql.query_one(sql, &[]).await.unwrap().get(0)
    }

    pub async fn count(&self, rows: &str) -> i64 {
        self.value(&format!("SELECT count(*) FROM {rows}")).await
    }
}

pub(crate) fn router(app: App, settings: &Settings) -> axum::Router {
    let mut renderer = Renderer::new(settings).unwrap();
    renderer.encoder.program = built("imgpress");
    gateway::with_renders(gateway::router(app), renderer)
}

/// Databases for the next world to drop, since a destructor cannot wait for that.
static FINISHED: Mutex<Vec<String>> = Mutex::new(Vec::new());

impl Drop for World {
    fn drop(&mut self) {
        FINISHED.lock().unwrap().extend(self.settings.text("BUCKET").map(str::to_owned));
    }
}

pub(crate) async fn own_database() -> (Settings, tokio_postgres::Client) {
    static WORLDS: AtomicUsize = AtomicUsize::new(0);
    let name = format!("world{}", WORLDS.fetch_add(1, Ordering::Relaxed));
    let mut url = Url::parse(SHARED.settings.required("DATABASE_URL").unwrap()).unwrap();
    let (server, finished) = (connect(url.as_str()).await, std::mem::take(&mut *FINISHED.lock().unwrap()));
    for name in finished {
        server.batch_execute(&format!("DROP DATABASE {name} WITH (FORCE)")).await.unwrap();
    }
    server.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
    url.set_path(&name);
    let sql = connect(url.as_str()).await;
    url.set_port(SHARED.pooler_port.or(url.port())).unwrap();
    let own = [
        ("DATABASE_URL", url.as_str()),
        ("DATABASE_POOL_SIZE", "6"),
        ("BUCKET", &name),
        ("PUBLIC_BASE_URL", BASE_URL),
    ];
    (SHARED.settings.clone().with(own), sql)
}
