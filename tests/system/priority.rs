//! The two lanes of a project's queue.

use imgpress_db::jobs::queue::{self, Cursor};
use imgpress_tests::{World, pictures::photo, rows};
use serde_json::json;

const LOW: [(&str, &str); 1] = [("priority", "low")];

/// Starts and ends `count` jobs one after another, and gives the first letter of each one's priority and owner.
async fn next_jobs(world: &World, count: usize) -> Vec<String> {
    let mut started = Vec::new();
    for _ in 0..count {
        queue::claim(&world.worker.db, &mut Cursor::anywhere(), &world.app.queue).await.unwrap().unwrap();
        let end = "UPDATE jobs SET state = 'failed', error_code = 'timeout', due_at = NULL WHERE state = 'processing'
                   RETURNING left(priority, 1) || (SELECT left(external_id, 1) FROM users WHERE id = user_id)";
        started.push(world.value(end).await);
    }
    started
}

#[tokio::test]
async fn a_normal_upload_starts_before_100_000_low_jobs_of_10_000_users() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    ann.upload(&photo(), &LOW).await.is(202);
    rows::low_jobs(&world, 10_000, 10).await;
    assert!(next_jobs(&world, 30).await.iter().all(|job| job.starts_with('l')));
    ann.upload(&photo(), &LOW).await.is(202);
    ann.upload(&photo(), &[]).await.is(202);
    assert_eq!(next_jobs(&world, 1).await, ["na"]);
}

#[tokio::test]
async fn a_busy_project_gives_its_low_lane_one_claim_in_twenty_and_users_take_turns_there() {
    let world = World::new().await;
    let (ann, bob, cy) = (world.user("ann").await, world.user("bob").await, world.user("cy").await);
    for (user, fields, count) in [(&ann, &LOW[..], 3), (&cy, &[], 40), (&bob, &LOW, 1)] {
        for _ in 0..count {
            user.upload(&photo(), fields).await.is(202);
        }
    }
    let started = next_jobs(&world, 44).await;
    let low = Vec::from_iter((0..44).filter(|place| started[*place].starts_with('l')));
    assert_eq!(low, [19, 39, 42, 43]);
    assert_eq!([&started[19], &started[43]], ["la", "la"], "bob's one job is not behind all of ann's");
}

#[tokio::test]
async fn every_kind_of_upload_can_be_low_and_an_interrupted_job_stays_in_its_lane() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let original = world.finished(&ann, &photo(), &[("format", "png")]).await;
    ann.copy(&original, json!({"priority": " LOW"})).await.is(202);
    let upload = ann.reserve(photo().len(), json!({"priority": "low"})).await.is(201);
    ann.send(&upload, &photo()).await;
    ann.complete(&upload).await.is(202);
    let accepted = ann.upload(&photo(), &LOW).idempotent("a").await.is(202);
    assert_eq!(ann.upload(&photo(), &[]).idempotent("a").await.is(202), accepted);
    ann.upload(&photo(), &[("priority", "high")]).await.blames("priority");
    ann.store("a.txt", b"text", &LOW).await.is(201);

    queue::claim(&world.worker.db, &mut Cursor::anywhere(), &world.app.queue).await.unwrap().unwrap();
    ann.upload(&photo(), &[]).await.is(202);
    world.outlast_lease().await;
    world.pass(600).await;
    world.reap().await;
    let queue = world.key.get("/project/stats").await.is(200)["queue"].take();
    assert_eq!([&queue["pending"], &queue["pending_low"]], [1, 3]);
    world.settle().await;
    assert_eq!(world.count("jobs WHERE state = 'done'").await, 5);
}

#[tokio::test]
async fn a_low_job_that_has_waited_long_is_neither_a_backlog_nor_stuck() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    for (fields, is_ok) in [(&LOW[..], true), (&[], false)] {
        ann.upload(&photo(), fields).await.is(202);
        world.execute("UPDATE jobs SET created_at = now() - interval '5 hours'").await;
        let queue = world.key.get("/project/stats").await.is(200)["queue"].take();
        let hours = ["oldest_pending_seconds", "oldest_pending_low_seconds"]
            .map(|age| queue[age].as_i64().unwrap() / 3600);
        assert_eq!((hours, world.audit(false).await.ok), ([if is_ok { 0 } else { 5 }, 5], is_ok));
    }
}
