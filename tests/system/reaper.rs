//! In each of the reaper's steps, a row that cannot be dealt with holds up no other.

use std::time::Duration;

use imgpress_tests::{World, pictures::photo, rows};
use serde_json::json;
use tokio::time::Instant;

/// Makes Postgres refuse the `change` of each row of `table` for which `bad` holds.
async fn refuse(world: &World, change: &str, table: &str, bad: &str) {
    world
        .execute(&format!(
            "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'a bad row'; END $$;
             CREATE TRIGGER refuse BEFORE {change} ON {table} FOR EACH ROW WHEN ({bad}) EXECUTE FUNCTION refuse()"
        ))
        .await;
}

/// Runs the reaper, which must report that `step` alone failed, and then lets the bad rows be changed again.
async fn reap_past_bad_rows(world: &World, step: &str) {
    let error = world.reaper.run(Instant::now() + Duration::from_secs(3600)).await.unwrap_err().to_string();
    assert!(error.starts_with(step) && !error.contains(';'), "{step}: {error}");
    world.execute("DROP FUNCTION refuse CASCADE").await;
}

#[tokio::test]
async fn among_jobs() {
    for (step, state) in [("ExpiredLeases", "processing"), ("DelayedJobs", "delayed")] {
        let world = World::new().await;
        let ann = world.user("ann").await;
        for _ in 0..3 {
            ann.upload(&photo(), &[]).await.is(202);
        }
        world.execute(&format!("UPDATE jobs SET state = '{state}', due_at = created_at")).await;
        refuse(&world, "UPDATE", "jobs", "OLD.turn = 1").await;

        reap_past_bad_rows(&world, step).await;

        assert_eq!(world.count("jobs WHERE due_at < now()").await, 1, "{step}");
        world.settle().await;
    }
}

#[tokio::test]
async fn behind_more_bad_rows_than_a_batch_holds() {
    let world = World::new().await;
    world.user("ann").await;
    rows::files(&world, 503).await;
    rows::jobs(&world, rows::FOR_EACH_FILE).await;
    world.execute("UPDATE jobs SET state = 'delayed', due_at = now() - interval '1 s' * (1000 - turn)").await;
    refuse(&world, "UPDATE", "jobs", "OLD.turn <= 501").await;
    reap_past_bad_rows(&world, "DelayedJobs").await;
    assert_eq!(world.count("jobs WHERE state = 'pending'").await, 2);
}

#[tokio::test]
async fn among_expired_uploads() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    for size in 1..=3 {
        ann.reserve(size, json!({})).await.is(201);
    }
    world.execute("UPDATE uploads SET expires_at = created_at").await;
    refuse(&world, "UPDATE", "uploads", "OLD.size = 1").await;
    reap_past_bad_rows(&world, "ExpiredUploads").await;
    assert_eq!(ann.storage_used().await, 1);
    world.settle().await;
}

#[tokio::test]
async fn among_the_files_of_deleted_users() {
    let world = World::new().await;
    let (ann, bob) = (world.user("ann").await, world.user("bob").await);
    let space = world.key.new_space(&ann, json!({})).await;
    for (owner, name) in [(&space, "bad"), (&space, "good"), (&ann, "good"), (&bob, "good")] {
        owner.store(name, b"1", &[]).await.is(201);
    }
    for user in [ann, bob] {
        world.key.on(&user).delete("{user}").await.is(202);
    }
    refuse(&world, "DELETE", "files", "OLD.filename = 'bad'").await;

    reap_past_bad_rows(&world, "Deletions").await;

    assert_eq!(
        (world.count("files").await, world.count("users").await, world.objects().await.len()),
        (1, 1, 1)
    );
    world.settle().await;
}

#[tokio::test]
async fn among_orphans() {
    for change in ["UPDATE", "DELETE"] {
        let world = World::new().await;
        world.execute("INSERT INTO orphans SELECT 'private/' || n, now() FROM generate_series(1, 3) n").await;
        refuse(&world, change, "orphans", "OLD.object_key = 'private/1'").await;
        reap_past_bad_rows(&world, "Orphans").await;
        assert_eq!(world.count("orphans").await, 1, "{change}");
    }
}

#[tokio::test]
async fn beside_a_key_that_s3_cannot_take_in_a_batch() {
    let world = World::new().await;
    world.user("ann").await.store("a", b"1", &[]).await.is(201);
    world
        .execute(
            "INSERT INTO orphans SELECT object_key, now() FROM files UNION SELECT E'private/\\x01', now()",
        )
        .await;
    world.reap().await;
    assert_eq!(world.objects().await.len(), 0);
}

#[tokio::test]
async fn among_old_rows() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    for key in ["bad", "good"] {
        ann.store("a", b"1", &[]).idempotent(key).await.is(201);
    }
    world.execute("INSERT INTO daily_usage SELECT id, '2000-01-01', 0, 0, 0, 0, 0 FROM projects").await;
    world.pass(8 * 86_400).await;
    refuse(&world, "DELETE", "idempotency_keys", "OLD.key = 'bad'").await;
    reap_past_bad_rows(&world, "OldRows").await;
    assert_eq!(
        (world.count("idempotency_keys").await, world.count("daily_usage WHERE day < '2001-01-01'").await),
        (1, 0)
    );
}
