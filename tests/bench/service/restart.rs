//! How soon `imgpress dev` takes an upload.

use std::{process::Stdio, time::Instant};

use imgpress_tests::{built, pictures::photo};
use rustix::process::{Pid, Signal, kill_process};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use crate::table;

pub async fn run() {
    table(&["`imgpress dev`", "Seconds from its start to an upload's 202"]);
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("photo.jpg"), photo()).unwrap();
    for name in ["A new folder", "A restart", "A restart", "A restart"] {
        let (started, mut dev) = (Instant::now(), Command::new(built("imgpress")));
        dev.args(["dev", "--port", "0"]).current_dir(&home).env("LOG_LEVEL", "warn").stdout(Stdio::piped());
        let mut dev = dev.kill_on_drop(true).spawn().unwrap();
        let (mut lines, mut line) = (BufReader::new(dev.stdout.take().unwrap()).lines(), String::new());
        while !line.starts_with("curl ") {
            line = lines.next_line().await.unwrap().expect("dev starts");
        }
        let curl =
            Command::new("sh").args(["-c", &format!("{line} --fail")]).current_dir(&home).output().await;
        assert!(curl.unwrap().status.success());
        println!("| {name} | {:.1} |", started.elapsed().as_secs_f64());
        kill_process(Pid::from_raw(dev.id().unwrap().cast_signed()).unwrap(), Signal::TERM).unwrap();
        dev.wait().await.unwrap();
    }
}
