//! A world on a loopback port, for the commands that reach a service over HTTP.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    extract::Request,
    http::StatusCode,
    middleware::{self, Next},
    response::IntoResponse,
};
use imgpress_http::App;
use tempfile::TempDir;
use tokio::{net::TcpListener, process::Command, task::JoinSet};

use crate::{World, built, world::router};

pub enum Fault {
    /// The request is handled, and its answer never comes.
    LostAnswer,
    /// The request is refused with 429 and this `Retry-After`.
    Throttle(u32),
}

type Faults = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

pub struct Served {
    pub world: World,
    pub url: String,
    /// The commands run in it.
    pub folder: TempDir,
    faults: Arc<Mutex<Faults>>,
    tasks: Mutex<JoinSet<()>>,
}

impl Served {
    pub async fn new() -> Self {
        let (world, listener) = (World::new().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
        let url = format!("http://{}", listener.local_addr().unwrap());
        let settings = world.settings.clone().with([("PUBLIC_BASE_URL", &url)]);
        let faults: Arc<Mutex<Faults>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let shared = faults.clone();
        let inject = move |request: Request, next: Next| {
            let fault = shared.lock().unwrap()(&request);
            async move {
                if let Some(Fault::Throttle(seconds)) = fault {
                    axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
                    return (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds)]).into_response();
                }
                let answer = next.run(request).await;
                if fault.is_some() { std::future::pending().await } else { answer }
            }
        };
        let router = router(App::new(&settings).unwrap(), &settings).layer(middleware::from_fn(inject));
        let served = Self { world, url, folder: TempDir::new().unwrap(), faults, tasks: Mutex::default() };
        served.spawn(async { axum::serve(listener, router).await.unwrap() });
        served
    }

    /// Starts as many workers as a project may use.
    pub fn with_workers(self) -> Self {
        self.start_workers();
        self
    }

    pub fn start_workers(&self) {
        for _ in 0..self.world.app.queue.max_inflight {
            let worker = self.world.worker.clone();
            self.spawn(async move {
                loop {
                    worker.drain(None, None).await.unwrap();
                    tokio::time::sleep(Duration::from_millis(10)).await;
                }
            });
        }
    }

    /// Starts another web server, and returns its address.
    pub async fn serve(&self, router: Router) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        self.spawn(async { axum::serve(listener, router).await.unwrap() });
        url
    }

    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.lock().unwrap().spawn(task);
    }

    pub fn set_faults(&self, faults: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        *self.faults.lock().unwrap() = Box::new(faults);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    /// `imgpress` with these arguments, the first project's API key, and credentials for the local S3 server alone.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(built("imgpress"));
        command
            .args(line.split(' '))
            .current_dir(&self.folder)
            .env_clear()
            .kill_on_drop(true)
            .stderr(Stdio::piped());
        for name in ["AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] {
            command.env(name, self.world.settings.required(name).unwrap());
        }
        command.env("AWS_EC2_METADATA_DISABLED", "true").env("HOME", self.folder.path());
        command.env("IMGPRESS_URL", &self.url).env("IMGPRESS_TOKEN", self.world.key.bearer.as_ref().unwrap());
        command
    }

    /// Runs a command that must end with `status`, and returns its standard error.
    pub async fn run(&self, line: &str, status: i32) -> String {
        let output = self.command(line).output().await.unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{stderr}");
        stderr
    }

    /// Runs a command until the table `files` has `count` rows, and kills it.
    pub async fn kill_at(&self, line: &str, count: i64) {
        let mut child = self.command(line).spawn().unwrap();
        while self.world.count("files").await < count {
            assert!(child.try_wait().unwrap().is_none(), "{:?}", child.wait_with_output().await);
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        child.kill().await.unwrap();
    }

    pub fn rows(&self, name: impl AsRef<Path>) -> Vec<BTreeMap<String, String>> {
        csv::Reader::from_path(self.folder.path().join(name))
            .unwrap()
            .deserialize()
            .map(Result::unwrap)
            .collect()
    }

    pub fn column(&self, name: &str, column: &str) -> Vec<String> {
        self.rows(name).into_iter().map(|row| row[column].clone()).collect()
    }
}
