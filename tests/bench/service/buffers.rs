//! How many 8 KiB buffers Postgres reads, which does not depend on the machine.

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
        "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT * FROM claim_next_job(gen_random_uuid(), 2, '90 s', {VERSION})"
    );
    let plan = world.value::<Value>(claim).await[0]["Plan"].take();
    let finish = "UPDATE jobs SET state = 'done', result = '{}', due_at = NULL WHERE state = 'processing'";
    assert_eq!(world.sql.execute(finish, &[]).await.unwrap(), 1);
    ["Shared Hit Blocks", "Shared Read Blocks"].iter().map(|kind| plan[kind].as_u64().unwrap()).sum()
}

pub async fn listings() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let space = format!("space_id={}", world.key.new_space(&ann, json!({})).await.space_id);
    let filters = ["", "folder=f7", "tag=t7", "classifier=c7", &space, "created_after=2020-01-01"];
    let names =
        filters.map(|filter| filter.split('=').next().filter(|name| !name.is_empty()).unwrap_or("No filter"));
    table(
        &[
            &["Files of one user"],
            &names[..],
            &["The project", "The project, `created_after`", "200 ids", "`url`"],
        ]
        .concat(),
    );
    for (more, total) in [(10_000, 10_000), (990_000, 1_000_000)] {
        rows::files(&world, more).await;
        world.execute("VACUUM ANALYZE").await;
        print!("| {total} |");
        for filter in filters {
            print!(" {} |", world.buffers_for_page(&ann, &format!("{{user}}/files?{filter}")).await);
        }
        for filter in ["", "created_after=2020-01-01"] {
            print!(" {} |", world.buffers_for_page(&world.key, &format!("/project/files?{filter}")).await);
        }
        let ids: String = world
            .value(
                "SELECT string_agg(id::text, ',') FROM (SELECT id FROM files ORDER BY random() LIMIT 200) f",
            )
            .await;
        let key: String = world.value("SELECT min(object_key) FROM files").await;
        for (filter, count) in [(format!("id={ids}"), 200), (format!("url=/{key}"), 1)] {
            print!(
                " {} |",
                world.buffers_for_lookup(&world.key, &format!("/project/files?{filter}"), count).await
            );
        }
        println!();
    }
}
