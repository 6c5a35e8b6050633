//! How many 8 KiB buffers Postgres reads, which does not depend on the machine.

use std::collections::BTreeMap;

use imgpress_db::schema::version::VERSION;
use imgpress_tests::{World, rows};
use serde_json::{Value, json};

use crate::{percentile, table};

pub async fn claims() {
    table(&["Waiting jobs", "Projects with work", "Buffers a claim, median", "Most of 100"]);
    for projects in [1, 10_000] {
        let world = World::new().await;
        rows::projects(&world, projects).await;
        let mut waiting = 0;
        for jobs in [1000, 100_000, 1_000_000] {
            let spread = format!(
                "SELECT project_id, id AS user_id, NULL::uuid AS file_id, n AS turn
                 FROM generate_series({waiting} + 1, {jobs}) n
                 JOIN (SELECT *, row_number() OVER (ORDER BY id) - 1 AS place FROM users) u ON place = n % {projects}"
            );
            rows::jobs(&world, &spread).await;
            waiting = jobs;
            let mut buffers = Vec::new();
            for _ in 0..110 {
                buffers.push(one_claim(&world).await);
            }
            // A connection's first claims also read the catalogue, to plan.
            let (buffers, busy) = (&mut buffers[10..], projects.min(jobs));
            println!("| {jobs} | {busy} | {} | {} |", percentile(buffers, 50), percentile(buffers, 100));
        }
    }
}

pub async fn claims_beside_low_jobs() {
    table(&["Low jobs of 10,000 users", "Normal jobs", "Buffers a claim, median", "Most of 100"]);
    let world = World::new().await;
    rows::low_jobs(&world, 10_000, 100).await;
    for normal in [0, 1000] {
        let jobs = format!(
            "SELECT project_id, id AS user_id, NULL::uuid AS file_id, 1 AS turn FROM users LIMIT {normal}"
        );
        rows::jobs(&world, &jobs).await;
        let mut buffers = Vec::new();
        for _ in 0..110 {
            buffers.push(one_claim(&world).await);
        }
        let buffers = &mut buffers[10..];
        println!("| 1000000 | {normal} | {} | {} |", percentile(buffers, 50), percentile(buffers, 100));
    }
}

async fn one_claim(world: &World) -> u64 {
    let claim = &format!(
        "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM claim_next_job(gen_random_uuid(), 2, 2, '90 s', {VERSION})"
    );
    let plan = world.value::<Value>(claim).await[0]["Plan"].take();
    let finish = "UPDATE jobs SET state = 'done', result = '{}', due_at = NULL WHERE state = 'processing'";
    assert_eq!(world.sql.execute(finish, &[]).await.unwrap(), 1);
    ["Shared Hit Blocks", "Shared Read Blocks"].iter().map(|kind| plan[kind].as_u64().unwrap()).sum()
}

pub async fn listings() {
    let world = World::new().await;
    let (key, ann) = (&world.key, world.user("ann").await);
    let space = format!("space_id={}", key.new_space(&ann, json!({})).await.space_id);
    for _ in 0..50 {
        ann.reserve(1, json!({})).await.is(201);
    }
    let filters = [&["", "created_after=2020-01-01"], &rows::FILTERS[..]].concat();
    let mut paths =
        Vec::from_iter(["folder=f7", &space].iter().chain(&filters).map(|it| format!("{{user}}/files?{it}")));
    paths.extend(filters.iter().map(|filter| format!("/project/files?{filter}")));
    paths.push("{user}/uploads".to_owned());

    let mut buffers = BTreeMap::<String, Vec<i64>>::new();
    for more in [10_000, 990_000] {
        rows::files(&world, more).await;
        rows::vary_files(&world).await;
        let one = "(SELECT id FROM files WHERE folder = 'f9' ORDER BY created_at LIMIT 1)";
        world.execute(&format!("UPDATE files SET external_id = 'cv' WHERE id = {one}")).await;
        world.execute("VACUUM ANALYZE").await;
        let ids = "SELECT string_agg(id::text, ',') FROM (SELECT id FROM files WHERE folder > 'f4' ORDER BY random() LIMIT 200) f";
        let (ids, url): (String, String) =
            (world.value(ids).await, world.value("SELECT min(object_key) FROM files").await);
        let lookups = [
            (format!("/project/files?id={ids}"), 200),
            (format!("/project/files?url=/{url}"), 1),
            ("/project/files?external_id=cv".to_owned(), 1),
            ("{user}/files?external_id=cv".to_owned(), 1),
        ];
        for (path, count) in paths.iter().map(|path| (path.clone(), 50)).chain(lookups) {
            // Ids and keys differ between the two sizes.
            let name =
                Vec::from_iter(path.split('=').filter(|part| part.contains(['?', '{']) || part.len() < 32))
                    .join("=");
            let read = world.buffers_for_lookup(&key.on(&ann), &path, count).await;
            buffers.entry(name).or_default().push(read);
        }
    }
    let world = World::new().await;
    for users in [10_000, 1_000_000] {
        rows::low_jobs(&world, users, 0).await;
        world.execute("UPDATE users SET storage_used = random() * 1e9").await;
        world.execute("VACUUM ANALYZE").await;
        let path = "/project/users?sort=storage_used";
        buffers.entry(path.to_owned()).or_default().push(world.buffers_for_page(&world.key, path).await);
    }
    table(&["Listing", "Of 10,000", "Of 1,000,000"]);
    for (path, read) in buffers {
        println!("| {path} | {} | {} |", read[0], read[1]);
    }
}
