//! How long `similar` takes among a million pictures.

use std::time::Instant;

use imgpress_model::perceptual_hash::PerceptualHash;
use imgpress_tests::{World, rows};
use uuid::Uuid;

use crate::{percentile, table};

const FILES: usize = 1_000_000;
/// How many pictures look the same as each of 100 that are asked about.
const COPIES: [usize; 2] = [3, 1000];

pub async fn run() {
    let world = World::new().await;
    world.user("ann").await;
    rows::files(&world, FILES).await;
    let ids: Vec<Uuid> = world.value("SELECT array_agg(id) FROM files").await;
    let (mut random, mut hashes, mut asked) = (fastrand::Rng::with_seed(1), Vec::new(), Vec::new());
    while hashes.len() < FILES {
        let mut original = [0; PerceptualHash::BITS / 8];
        random.fill(&mut original);
        let copies = COPIES.get(asked.len() / 100).copied();
        asked.extend(copies.map(|copies| (ids[hashes.len()], copies)));
        hashes.push(original);
        for _ in 0..copies.unwrap_or(0) {
            let mut copy = original;
            (0..20).for_each(|_| copy[random.usize(..original.len())] ^= 1 << random.u8(..8));
            hashes.push(copy);
        }
    }
    store(&world, &ids, &hashes).await;

    table(&["Pictures that look the same", "p50, ms", "p99, ms", "Most, ms"]);
    for group in asked.chunks(100) {
        let mut times = Vec::new();
        for (id, copies) in group {
            let started = Instant::now();
            let page = world.key.get(&format!("/project/files/{id}/similar")).await.is(200);
            times.push(started.elapsed());
            assert_eq!(page["items"].as_array().unwrap().len(), *copies.min(&50));
        }
        let [p50, p99, most] = [50, 99, 100].map(|rank| percentile(&mut times, rank).as_secs_f64() * 1000.0);
        println!("| {} | {p50:.1} | {p99:.1} | {most:.1} |", group[0].1);
    }
}

async fn store(world: &World, ids: &[Uuid], hashes: &[[u8; PerceptualHash::BITS / 8]]) {
    let index: String = world.value("SELECT pg_get_indexdef('perceptual_hashes_by_key'::regclass)").await;
    world.execute("DROP INDEX perceptual_hashes_by_key; UPDATE files SET sha256 = NULL").await;
    for (ids, hashes) in ids.chunks(10_000).zip(hashes.chunks(10_000)) {
        let hashes = hashes.iter().map(|bytes| PerceptualHash::from_bytes(bytes).unwrap());
        let (hex, keys): (Vec<_>, Vec<_>) =
            hashes.map(|it| (it.to_hex(), format!("{:?}", it.index_keys()))).unzip();
        let insert = "INSERT INTO perceptual_hashes
                      SELECT given.id, projects.id, ('x' || hex)::varbit, translate(keys, '[]', '{}')::integer[]
                      FROM unnest($1::uuid[], $2::text[], $3::text[]) given (id, hex, keys), projects";
        world.sql.execute(insert, &[&ids, &hex, &keys]).await.unwrap();
    }
    world.execute(&index).await;
    world.execute("VACUUM ANALYZE").await;
}
