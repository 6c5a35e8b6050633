//! `imgpress import`: its rate, what it costs a live user, and its memory.

use std::{
    fmt::Write,
    time::{Duration, Instant},
};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{Path, RawQuery},
    routing::{get, post, put},
};
use futures_util::stream;
use image::ImageFormat;
use imgpress_tests::{
    Client, World,
    collection::{self, IMPORT},
    pictures::{photo, picture},
    served::Served,
};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{percentile, table};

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

/// A million real jobs would take hours, so this service only pretends to store each file.
fn pretend_service() -> Router {
    let file = |id: &str| {
        json!({"id": id, "user_id": id, "filename": "a.png", "mime_type": "image/webp", "size": 1, "visibility": "public",
               "tags": [], "metadata": {}, "variants": {}, "created_at": "", "status": "done", "url": "x".repeat(120)})
    };
    let look_up = async move |RawQuery(query): RawQuery| {
        let ids =
            query.unwrap().split(['=', ',', '&']).filter(|id| id.len() == 36).map(file).collect::<Value>();
        Json(json!({"items": ids}))
    };
    let user = async |Path(id): Path<String>| Json(json!({"id": Uuid::new_v4(), "external_id": id}));
    Router::new()
        .route("/project/files", get(look_up))
        .route("/project/users/ext/{id}", put(user))
        .route("/project/users/{id}/images", post(async |_: Bytes| Json(json!({"file_id": Uuid::new_v4()}))))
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

    served.write("a.png", picture(1, 1, 0, ImageFormat::Png));
    let mut manifest = "source,user,filename\n".to_owned();
    (0..1_000_000).for_each(|row| writeln!(manifest, "a.png,owner-{},{row}.png", row / 10).unwrap());
    served.write("pictures.csv", manifest);
    let line = format!("{IMPORT} --parallel 64 --url {}", served.serve(pretend_service()).await);
    for name in ["A million rows of 100,000 users", "The same again"] {
        let (seconds, peak) = measure(&served, &line).await;
        println!("| {name} | {seconds:.0} | {peak} |");
    }
}
