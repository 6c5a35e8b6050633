//! The real `imgpress` program, over sockets and signals.

use std::{
    fs,
    io::{BufRead, BufReader},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Output, Stdio},
};

use image::ImageFormat;
use imgpress_tests::{built, pictures::*, text};
use reqwest::multipart::{Form, Part};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::{Value, json};

struct Dev {
    process: Child,
    json: Value,
    curl_line: String,
}

impl Dev {
    fn start(data: &Path) -> Self {
        let mut command = imgpress("dev --port 0", data);
        let mut process =
            command.env("LOG_LEVEL", "warn").stdout(Stdio::piped()).process_group(0).spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let curl_line = lines.find(|line| line.starts_with("curl ")).expect("dev starts");
        Self {
            process,
            json: serde_json::from_slice(&fs::read(data.join("dev.json")).unwrap()).unwrap(),
            curl_line,
        }
    }

    async fn call(&self, path: &str, image: Option<Vec<u8>>) -> Value {
        let (http, url) = (reqwest::Client::new(), format!("{}/project{path}", text(&self.json["base_url"])));
        let request = match image {
            Some(image) => http.post(url).multipart(Form::new().part("image", Part::bytes(image))),
            None => http.get(url),
        };
        request.bearer_auth(text(&self.json["api_key"])).send().await.unwrap().json().await.unwrap()
    }

    async fn upload(&self, image: Vec<u8>) -> Value {
        self.call("/users/ext/demo/images", Some(image)).await
    }

    async fn ended(&self, accepted: &Value) -> Value {
        for _ in 0..4 {
            let job = self.call(&format!("/jobs/{}?wait=20", text(&accepted["job_id"])), None).await;
            if !job["finished_at"].is_null() {
                return job;
            }
        }
        panic!("{accepted} never ended");
    }

    fn pid(&self) -> Pid {
        Pid::from_child(&self.process)
    }
}

impl Drop for Dev {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn imgpress(arguments: &str, data: &Path) -> Command {
    let mut command = Command::new(built("imgpress"));
    command.args(arguments.split(' ')).arg("--data").arg(data);
    command
}

#[track_caller]
fn assert_fails_saying(output: Output, words: &str) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && said.contains(words) && said.lines().count() == 1,
        "{output:?}"
    );
}

#[tokio::test]
async fn dev_serves_a_photo_stops_cleanly_and_keeps_its_data() {
    let home = tempfile::tempdir().unwrap();
    let data = &home.path().join("my data");
    let mut dev = Dev::start(data);
    fs::write(home.path().join("photo.jpg"), photo()).unwrap();
    let curl = Command::new("sh").args(["-c", &dev.curl_line]).current_dir(&home).output().unwrap();
    let accepted = serde_json::from_slice(&curl.stdout).unwrap();
    assert_eq!(dev.ended(&accepted).await["status"], "done");
    assert_eq!(dev.upload(vec![0; 20 << 20]).await["code"], "use_direct_upload");
    assert_fails_saying(imgpress("dev --port 0", data).output().unwrap(), "is in use by another imgpress");
    assert!(imgpress("admin audit", data).output().unwrap().status.success());
    let (sql, connection) =
        tokio_postgres::connect(text(&dev.json["database_url"]), tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    sql.batch_execute("UPDATE users SET storage_used = 1").await.unwrap();

    kill_process(dev.pid(), Signal::TERM).unwrap();
    assert!(dev.process.wait().unwrap().success());
    assert!(kill_process_group(dev.pid(), Signal::CONT).is_err(), "nothing that it started is left");
    let audit = imgpress("admin audit", data).output().unwrap();
    let report: Value = serde_json::from_slice(&audit.stdout).unwrap_or_else(|_| panic!("{audit:?}"));
    assert_eq!((audit.status.code(), &report["findings"][0]["kind"]), (Some(1), &json!("counter")));

    let again = Dev::start(data);
    for field in ["user_id", "api_key", "user_login_key", "space_login_key"] {
        assert_eq!(text(&again.json[field]), text(&dev.json[field]));
    }
    let stored =
        reqwest::get(text(&again.ended(&accepted).await["url"])).await.unwrap().bytes().await.unwrap();
    assert_eq!(dimensions(&stored), (64, 48));
}

#[tokio::test]
async fn dev_killed_in_a_backlog_finishes_every_job_when_started_again() {
    let data = tempfile::tempdir().unwrap();
    let (mut accepted, image) = (Vec::new(), picture(1200, 900, 1, ImageFormat::Bmp));
    for kill in [kill_process, kill_process_group] {
        let dev = Dev::start(data.path());
        accepted.extend(futures_util::future::join_all((0..8).map(|_| dev.upload(image.clone()))).await);
        assert_ne!(dev.call("/stats", None).await["queue"]["pending"], 0);
        kill(dev.pid(), Signal::KILL).unwrap();
    }

    let dev = Dev::start(data.path());

    for accepted in &accepted {
        let job = dev.ended(accepted).await;
        assert_eq!(json!([job["status"], job["original_size"]]), json!(["done", image.len()]), "{job}");
    }
    let audit = imgpress("admin audit", data.path()).output().unwrap();
    assert!(audit.status.success(), "{audit:?}");
}

#[test]
fn a_missing_server_gets_one_line_on_how_to_install_it() {
    let data = tempfile::tempdir().unwrap();
    assert_fails_saying(
        imgpress("dev --port 0", data.path()).env("PATH", "").output().unwrap(),
        "micromamba create",
    );
}
