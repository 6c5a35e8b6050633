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
use imgpress_tests::{World, pictures::photo, rows};
use serde_json::json;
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

pub async fn rates() {
    let world = World::new().await;
    rows::projects(&world, 100).await;
    rows::files(&world, 1000).await;
    rows::jobs(&world, rows::FOR_EACH_FILE).await;
    skip_writing(&world).await;
    let bare = "CREATE TABLE bare (id integer PRIMARY KEY, state text);
                INSERT INTO bare SELECT generate_series(1, 200000), 'pending';
                CREATE INDEX ON bare (id) WHERE state = 'pending'; ANALYZE";
    world.execute(bare).await;
    let mut connections = join_all((0..WORKERS).map(|_| world.connect())).await;
    let mut cursors = [(); WORKERS].map(|()| Cursor::anywhere());

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(
            per_second(&mut cursors, async |cursor| drop(claim_and_complete(&world, cursor).await)).await,
        );
        theirs.push(per_second(&mut connections, async |sql| bare_claim_and_complete(sql).await).await);
    }
    let (ours, theirs) = (percentile(&mut ours, 50), percentile(&mut theirs, 50));
    table(&["Jobs claimed and completed a second", "Bare `SKIP LOCKED` loop", "Ratio"]);
    println!("| {ours} | {theirs} | {:.2} |", ours as f64 / theirs as f64);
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
