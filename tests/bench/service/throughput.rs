//! The queue's speed and fairness, with no image work.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use imgpress_db::{
    Claim, Destination,
    files::hashes::Hashes,
    jobs::{
        queue::{self, Cursor},
        transitions,
    },
};
use imgpress_model::{
    job::{JobResult, Outcome},
    perceptual_hash::PerceptualHash,
};
use imgpress_tests::{World, built, pictures::photo, repository, rows};
use serde_json::json;
use tokio::process::Command;
use tokio_postgres::types::Type;

use crate::{percentile, table};

const WORKERS: usize = 4;
const ROUNDS: usize = 9;
const ROUND: Duration = Duration::from_secs(1);

/// Gives each waiting job the key that its worker would record before writing.
async fn skip_writing(world: &World) {
    world
        .execute(
            "UPDATE jobs SET output_key = 'private/' || id WHERE output_key IS NULL AND state = 'pending'",
        )
        .await;
    world.execute("VACUUM jobs").await;
}

async fn claim_and_complete(world: &World, cursor: &mut Cursor) -> Claim {
    let main = json!({"format": "webp", "width": 1, "height": 1, "frames": 1, "size": 100});
    let result: JobResult = serde_json::from_value(json!({"main": main, "placeholder": ""})).unwrap();
    let claim =
        queue::claim(&world.app.db, cursor, &world.app.queue).await.unwrap().expect("the backlog lasts");
    let destination = Destination {
        output_key: claim.output_key.clone().expect("`skip_writing` gave it one"),
        public_address: None,
        filename: String::new(),
        block_reason: None,
        forgone_address: None,
    };
    let mut bits = [0; PerceptualHash::BITS / 8];
    fastrand::fill(&mut bits);
    let hashes =
        Hashes { sha256: bits[..32].to_vec(), size: 1000, perceptual: PerceptualHash::from_bytes(&bits) };
    let completed =
        transitions::complete(&world.app.db, &claim, &destination, &result, &hashes).await.unwrap();
    assert!(matches!(completed.outcome, Outcome::Done { .. }));
    claim
}

async fn bare_claim_and_complete(sql: &tokio_postgres::Client) {
    let claim = "UPDATE bare SET state = 'processing'
                 WHERE id = (SELECT id FROM bare WHERE state = 'pending' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
                 RETURNING id";
    let id: i32 = sql.query_typed(claim, &[]).await.unwrap()[0].get(0);
    sql.query_typed("UPDATE bare SET state = 'done' WHERE id = $1", &[(&id, Type::INT4)]).await.unwrap();
}

async fn per_second<W>(workers: &mut [W], once: impl AsyncFn(&mut W)) -> u64 {
    let started = Instant::now();
    let work = async |worker: &mut W| {
        let mut count = 0_u32;
        while started.elapsed() < ROUND {
            once(worker).await;
            count += 1;
        }
        count
    };
    let total: u32 = join_all(workers.iter_mut().map(work)).await.into_iter().sum();
    (f64::from(total) / started.elapsed().as_secs_f64()) as u64
}

/// The jobs a second of graphile-worker, a well-known queue that has no fairness, caps or quotas either.
async fn graphile_worker(world: &World) -> u64 {
    let folder = built("graphile-worker");
    let mut install = Command::new("npm");
    install.args([
        "install",
        "--silent",
        "--no-package-lock",
        "--no-save",
        "graphile-worker@0.17",
        "--prefix",
    ]);
    assert!(install.arg(&folder).status().await.unwrap().success());
    let mut node = Command::new("node");
    node.arg(repository().join("tests/bench/service/graphile.cjs"))
        .env("NODE_PATH", folder.join("node_modules"));
    let output =
        node.args([world.direct_url(), WORKERS.to_string(), ROUNDS.to_string()]).output().await.unwrap();
    String::from_utf8_lossy(&output.stdout).parse().unwrap_or_else(|_| panic!("{output:?}"))
}

/// Ours and the bare loop's, in alternate rounds. Postgres waits `commit_delay` before each write to the disk.
async fn jobs_per_second(projects: usize, commit_delay: Duration) -> [u64; 2] {
    let world = World::with(&[("MAX_INFLIGHT_PER_PROJECT", "100")]).await;
    rows::projects(&world, projects).await;
    let users = format!(
        "INSERT INTO users (id, project_id, external_id, plan)
         SELECT gen_random_uuid(), project_id, n, plan FROM users, generate_series(2, 100 / {projects}) n"
    );
    world.execute(&users).await;
    rows::files(&world, 1000).await;
    rows::jobs(&world, rows::FOR_EACH_FILE).await;
    skip_writing(&world).await;
    let bare = "CREATE TABLE bare (id integer PRIMARY KEY, state text);
                INSERT INTO bare SELECT generate_series(1, 200000), 'pending';
                CREATE INDEX ON bare (id) WHERE state = 'pending'; ANALYZE";
    world.execute(bare).await;
    set_commit_delay(&world, commit_delay).await;
    let mut connections = join_all((0..WORKERS).map(|_| world.connect())).await;
    let mut cursors = Vec::from_iter((0..WORKERS).map(|_| Cursor::anywhere()));

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(
            per_second(&mut cursors, async |cursor| drop(claim_and_complete(&world, cursor).await)).await,
        );
        theirs.push(per_second(&mut connections, async |sql| bare_claim_and_complete(sql).await).await);
    }
    set_commit_delay(&world, Duration::ZERO).await;
    [percentile(&mut ours, 50), percentile(&mut theirs, 50)]
}

async fn set_commit_delay(world: &World, delay: Duration) {
    world.execute(&format!("ALTER SYSTEM SET commit_delay = {}", delay.as_micros())).await;
    world.execute("ALTER SYSTEM SET commit_siblings = 0").await;
    world.execute("SELECT pg_reload_conf()").await;
}

pub async fn rates() {
    table(&["Queue", "Jobs claimed and completed a second", "Bare `SKIP LOCKED` loop", "Ratio"]);
    for (name, projects, commit_delay) in [
        ("One project", 1, Duration::ZERO),
        ("100 projects", 100, Duration::ZERO),
        ("One project, with commits 2 ms slower", 1, Duration::from_millis(2)),
    ] {
        let [ours, bare] = jobs_per_second(projects, commit_delay).await;
        println!("| {name} | {ours} | {bare} | {:.2} |", ours as f64 / bare as f64);
    }
    println!("| graphile-worker | {} | | |", graphile_worker(&World::new().await).await);
}

pub async fn fairness() {
    table(&["A newcomer behind 10,000 jobs of", "Jobs that start before its own"]);
    for flooder in ["another project", "another user"] {
        let world = World::new().await;
        world.user("flood").await;
        rows::files(&world, 10_000).await;
        rows::jobs(&world, rows::FOR_EACH_FILE).await;
        skip_writing(&world).await;
        let mut cursor = Cursor::anywhere();
        for _ in 0..100 {
            claim_and_complete(&world, &mut cursor).await;
        }
        let key = if flooder == "another user" { world.key.clone() } else { world.project("second").await };
        let accepted = key.new_user("newcomer").await.upload(&photo(), &[]).await.is(202);
        skip_writing(&world).await;
        let mut before = 0;
        while json!(claim_and_complete(&world, &mut cursor).await.id) != accepted["job_id"] {
            before += 1;
        }
        println!("| {flooder} | {before} |");
    }
}
