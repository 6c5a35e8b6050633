//! `imgpress import`: its rate, what it costs a live user, and its memory.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use axum::{Router, body::Body, routing::get};
use futures_util::{StreamExt, stream};
use image::ImageFormat;
use imgpress_tests::{
    Client, World,
    collection::{self, IMPORT},
    pictures::{photo, picture},
    served::Served,
};
use reqwest::multipart::{Form, Part};
use serde_json::json;

use crate::{percentile, pretend_stack::PretendStack, table};

const PICTURES: usize = 2000;

fn source(index: usize) -> Vec<u8> {
    picture(640, 480, index as u64, ImageFormat::Png)
}

/// The median time of an imported job in ms, and the seconds for which each of the two slots ran such jobs.
async fn job_times(world: &World) -> (f64, f64) {
    let times = "SELECT 1000 * percentile_cont(0.5) WITHIN GROUP (ORDER BY seconds), sum(seconds) / 2
                 FROM jobs, date_part('epoch', finished_at - started_at) seconds WHERE priority = 'low'";
    let row = world.sql.query_one(times, &[]).await.unwrap();
    (row.get(0), row.get(1))
}

/// Uploads a small photo about once a second, and notes how many ms its job waits to start.
async fn upload_live(user: &Client, waits: &mut Vec<i64>) {
    loop {
        let accepted = user.upload(&photo(), &[]).await.is(202);
        let job = user
            .get(&format!("/project/jobs/{}?wait=20", imgpress_tests::text(&accepted["job_id"])))
            .await
            .is(200);
        let time =
            |name: &str| serde_json::from_value::<chrono::DateTime<chrono::Utc>>(job[name].clone()).unwrap();
        waits.push((time("started_at") - time("created_at")).num_milliseconds());
        tokio::time::sleep(Duration::from_millis(fastrand::u64(500..1500))).await;
    }
}

async fn seconds(work: impl Future) -> f64 {
    let started = Instant::now();
    work.await;
    started.elapsed().as_secs_f64()
}

pub async fn run() {
    let served = Served::new().await.with_workers();
    collection::create(&served, PICTURES, source).await;
    let (live, mut idle, mut busy) = (served.world.user("live").await, Vec::new(), Vec::new());
    tokio::time::timeout(Duration::from_secs(30), upload_live(&live, &mut idle)).await.ok();
    let import = async {
        for count in [300, 900, 1500] {
            served.kill_at(IMPORT, count).await;
        }
        served.run(IMPORT, 0).await;
    };
    let with_kills = tokio::select! {
        seconds = seconds(import) => seconds,
        () = upload_live(&live, &mut busy) => unreachable!(),
    };
    served.world.work().await;
    let (one_job, busy_seconds) = job_times(&served.world).await;
    collection::assert_imported(&served, PICTURES).await;
    table(&["A live job's median wait when idle, ms", "During the import", "One imported job", "Live jobs"]);
    println!(
        "| {} | {} | {one_job:.0} | {} |",
        percentile(&mut idle, 50),
        percentile(&mut busy, 50),
        busy.len()
    );
    drop(served);

    let served = Served::new().await;
    let user = served.world.user("backlog").await;
    for index in 0..PICTURES / 4 {
        user.upload(&source(index), &[]).await.is(202);
    }
    let workers_alone = seconds(async { tokio::join!(served.world.work(), served.world.work()) }).await;
    drop(served);

    // Files that are stored unchanged need no worker.
    let served = Served::new().await;
    collection::create(&served, PICTURES / 4, source).await;
    let manifest = std::fs::read_to_string(served.path("pictures.csv")).unwrap();
    served.write("pictures.csv", manifest.replace('\n', ",false\n").replacen("false", "compress", 1));
    let without_workers = seconds(served.run(IMPORT, 0)).await;

    table(&["Pictures a second, imported", "Slots busy", "The workers alone", "The command, with no jobs"]);
    let [rate, workers, command] =
        [with_kills, 4.0 * workers_alone, 4.0 * without_workers].map(|time| PICTURES as f64 / time);
    println!("| {rate:.1} | {:.0}% | {workers:.1} | {command:.1} |", 100.0 * busy_seconds / with_kills);
}

/// The command beside a loop that only posts the same files, until the last job has ended. The files are tiny, so that the
/// command's own work shows.
pub async fn beside_a_bare_loop() {
    const FILES: usize = 600;
    const PARALLEL: usize = 16;
    let mut seconds_of = [Vec::new(), Vec::new()];
    for round in 0..6 {
        let served = Served::new().await.with_workers();
        let mut manifest = "source,user\n".to_owned();
        for index in 0..FILES {
            served.write(&format!("{index}.png"), picture(32, 32, index as u64, ImageFormat::Png));
            writeln!(manifest, "{index}.png,owner-{}", index / 10).unwrap();
        }
        served.write("pictures.csv", manifest);
        let http = reqwest::Client::new();
        let post_all = async |owner: usize| {
            let (user, key) =
                (format!("{}/project/users/ext/owner-{owner}", served.url), &served.world.key.bearer);
            let send = async |request: reqwest::RequestBuilder| {
                request.bearer_auth(key.as_ref().unwrap()).send().await.unwrap().error_for_status().unwrap();
            };
            send(http.put(&user).json(&json!({}))).await;
            for index in 10 * owner..10 * (owner + 1) {
                let image = Part::bytes(std::fs::read(served.path(&format!("{index}.png"))).unwrap());
                send(http.post(format!("{user}/images")).multipart(Form::new().part("image", image))).await;
            }
        };
        let time = seconds(async {
            if round % 2 == 0 {
                served.run(&format!("{IMPORT} --parallel {PARALLEL}"), 0).await;
            } else {
                stream::iter(0..FILES / 10).for_each_concurrent(PARALLEL, post_all).await;
            }
            while served.world.count("jobs WHERE state = 'done'").await < FILES as i64 {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        });
        seconds_of[round % 2].push(Duration::from_secs_f64(time.await));
    }
    let [command, bare] = seconds_of.map(|mut times| FILES as f64 / percentile(&mut times, 50).as_secs_f64());
    table(&["Pictures a second, imported", "A bare loop of uploads", "Ratio"]);
    println!("| {command:.0} | {bare:.0} | {:.2} |", command / bare);
}

/// The command's own choice of parallelism, against stand-ins with the times that the manual assumes for AWS.
pub async fn at_each_size() {
    table(&["Stand-in for", "Rows", "Seconds", "Rows a second in the second half", "Most uploads at once"]);
    for (size, slots, rows) in [("standard", 10, 2000), ("large", 100, 25_000)] {
        let stack = PretendStack::new(slots, Duration::from_millis(800), Duration::from_millis(400));
        let (served, started) = (with_rows(rows).await, Instant::now());
        let line = format!("{IMPORT} --url {}", served.serve(stack.clone().router()).await);
        let half_way = async {
            while stack.jobs_done() < rows / 2 {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            Instant::now()
        };
        let (_, half_way) = tokio::join!(served.run(&line, 0), half_way);
        let (seconds, rate) =
            (started.elapsed().as_secs(), rows as f64 / 2.0 / half_way.elapsed().as_secs_f64());
        println!("| `Size={size}` | {rows} | {seconds} | {rate:.0} | {} |", stack.most_uploads());
    }
}

/// Its manifest has ten rows for each user.
async fn with_rows(count: usize) -> Served {
    let (served, mut manifest) = (Served::new().await, "source,user,filename\n".to_owned());
    (0..count).for_each(|row| writeln!(manifest, "a.png,owner-{},{row}.png", row / 10).unwrap());
    served.write("a.png", picture(1, 1, 0, ImageFormat::Png));
    served.write("pictures.csv", manifest);
    served
}

/// Runs a command, and returns its seconds and the last peak of its memory that was seen, in MB.
async fn measure(served: &Served, line: &str) -> (f64, u64) {
    let (started, mut peak) = (Instant::now(), 0);
    let mut child = served.command(line).stderr(std::process::Stdio::null()).spawn().unwrap();
    let status = format!("/proc/{}/status", child.id().unwrap());
    while child.try_wait().unwrap().is_none() {
        let status = std::fs::read_to_string(&status).unwrap_or_default();
        let kilobytes =
            status.split_once("VmHWM:").and_then(|(_, rest)| rest.split_whitespace().next()?.parse().ok());
        peak = kilobytes.unwrap_or(peak);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(child.wait().await.unwrap().success());
    (started.elapsed().as_secs_f64(), peak * 1024 / 1_000_000)
}

pub async fn memory() {
    table(&["Import", "Seconds", "Peak memory, MB"]);
    let served = Served::new().await;
    let zeros = async || {
        Body::from_stream(stream::iter((0..4000).map(|_| Ok::<_, std::io::Error>(vec![0; 100_000]))))
    };
    let web = served.serve(Router::new().route("/{name}", get(zeros))).await;
    served.write("large.csv", format!("source,user,compress\n{web}/1,ann,false\n{web}/2,ann,false"));
    let (seconds, peak) = measure(&served, "import large.csv --out large-map.csv").await;
    println!("| Two files of 400 MB | {seconds:.0} | {peak} |");

    let (served, stack) =
        (with_rows(1_000_000).await, PretendStack::new(100, Duration::ZERO, Duration::ZERO));
    let line = format!("{IMPORT} --parallel 64 --url {}", served.serve(stack.router()).await);
    for name in ["A million rows of 100,000 users", "The same again"] {
        let (seconds, peak) = measure(&served, &line).await;
        println!("| {name} | {seconds:.0} | {peak} |");
    }
}
