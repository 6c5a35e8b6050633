use std::{collections::HashSet, time::Duration};

use imgpress_aws::{Wakeup, Wakeups};
use imgpress_db::{
    Claim,
    jobs::queue::{self, Cursor},
};
use imgpress_tests::{Client, World, pictures::photo, text};
use serde_json::{Value, json};

async fn upload_many(client: &Client, count: usize) -> Vec<Value> {
    let mut accepted = Vec::new();
    for _ in 0..count {
        accepted.push(client.upload(&photo(), &[]).await.is(202));
    }
    accepted
}

async fn claim(world: &World, cursor: &mut Cursor) -> Option<Claim> {
    queue::claim(&world.app.db, cursor, &world.app.queue).await.unwrap()
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_workers_never_share_a_job_or_pass_the_cap() {
    let world = World::with(&[("DATABASE_POOL_SIZE", "16")]).await;
    upload_many(&world.user("ann").await, 6).await;
    upload_many(&world.project("second").await.new_user("bob").await, 6).await;
    world.admin("project set second --max-inflight 3").await;

    for _ in 0..25 {
        let workers = (0..16).map(async |_| claim(&world, &mut Cursor::anywhere()).await);
        let claims: Vec<_> = futures_util::future::join_all(workers).await.into_iter().flatten().collect();
        assert_eq!(claims.len(), 2 + 3);
        assert_eq!(claims.iter().map(|claim| claim.id).collect::<HashSet<_>>().len(), 5);
        world.execute("UPDATE jobs SET state = 'pending', due_at = NULL, attempts = 0").await;
    }

    let claimed =
        futures_util::future::try_join_all((0..8).map(|_| tokio::spawn(world.work()))).await.unwrap();
    assert_eq!((claimed.iter().sum::<usize>(), world.encoded_inputs().len()), (12, 12));
    assert_eq!(world.count("jobs WHERE state = 'done' AND attempts = 1").await, 12);
    world.settle().await;
}

#[tokio::test]
async fn users_take_turns_and_each_goes_oldest_first() {
    let world = World::with(&[("MAX_INFLIGHT_PER_PROJECT", "100")]).await;
    let flood = upload_many(&world.user("ann").await, 6).await;
    let late = upload_many(&world.user("bob").await, 2).await;

    for expected in [&flood[0], &flood[1], &late[0], &flood[2], &late[1], &flood[3]] {
        assert_eq!(
            claim(&world, &mut Cursor::anywhere()).await.unwrap().id.to_string(),
            text(&expected["job_id"])
        );
    }
}

#[tokio::test]
async fn projects_take_turns() {
    let world = World::with(&[("MAX_INFLIGHT_PER_PROJECT", "100")]).await;
    for name in ["a", "b", "c"] {
        upload_many(&world.project(name).await.new_user("ann").await, 2).await;
    }
    let (mut cursor, mut projects) = (Cursor::anywhere(), Vec::new());
    while let Some(claim) = claim(&world, &mut cursor).await {
        projects.push(claim.project_id);
    }
    assert_eq!(projects[..3].iter().collect::<HashSet<_>>().len(), 3);
    assert_eq!(projects[..3], projects[3..]);
}

#[tokio::test]
async fn three_deaths_make_a_dead_letter() {
    let world = World::new().await;
    let ann = world.user("ann").await;

    // Workers that die with their claim.
    let first = ann.upload(&photo(), &[]).await.is(202);
    for status in ["pending", "pending", "failed"] {
        claim(&world, &mut Cursor::anywhere()).await.unwrap();
        world.reap().await;
        assert_eq!(ann.job(&first).await["status"], "processing", "a live lease is left alone");
        world.outlast_lease().await;
        assert_eq!(ann.job(&first).await["status"], status);
    }
    // Encoders that die under a live worker.
    let second = ann.upload(&photo(), &[]).await.is(202);
    world.make_encoders("die", true);
    assert_eq!(world.work().await, 3);

    for accepted in [first, second] {
        let job = ann.job(&accepted).await;
        assert_eq!(json!([job["error_code"], job["attempts"]]), json!(["attempts_exhausted", 3]));
        assert_eq!(ann.fetch(&ann.file(&accepted).await).await.bytes, photo());
    }
    world.settle().await;
}

#[tokio::test]
async fn an_encoder_that_hangs_is_killed_and_its_job_fails() {
    let world = World::with(&[("COMPRESS_TIMEOUT_SEC", "1")]).await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    world.make_encoders("hang", true);
    assert_eq!(world.work().await, 1);
    assert_eq!(ann.job(&accepted).await["error_code"], "timeout");
}

#[tokio::test]
async fn a_missing_object_fails_its_job() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    world.app.bucket.destroy(vec![world.value("SELECT source_key FROM files").await]).await.unwrap();
    // The first miss may be of a database that has been restored, which the reaper finds out before the second.
    for code in [json!(null), json!("storage_error")] {
        assert_eq!(world.work().await, 1);
        assert_eq!(ann.job(&accepted).await["error_code"], code);
        world.pass(120).await;
        world.reap().await;
    }
}

#[tokio::test]
async fn the_reaper_wakes_a_worker_for_each_free_slot_and_repeats_do_no_harm() {
    let mut world = World::new().await;
    let (sender, mut receiver) = tokio::sync::mpsc::channel(10);
    world.reaper.job_wakeups = Wakeups::InProcess(sender);
    let accepted = upload_many(&world.user("ann").await, 3).await;

    world.reap().await;
    let wakeups: Vec<Wakeup> = std::iter::from_fn(|| receiver.try_recv().ok()).collect();
    let woken_for: Vec<_> = wakeups.iter().map(|wakeup| json!(wakeup.job_id)).collect();
    assert_eq!(woken_for, [accepted[0]["job_id"].clone(), accepted[1]["job_id"].clone()]);

    for (wakeup, claimed) in [(wakeups[1], 3), (wakeups[0], 0), (wakeups[1], 0)] {
        assert_eq!(world.worker.drain(Some(wakeup), None).await.unwrap(), claimed);
    }
    assert_eq!(world.encoded_inputs().len(), 3);
}

#[tokio::test]
async fn a_worker_claims_nothing_that_it_has_no_time_to_finish() {
    let world = World::new().await;
    upload_many(&world.user("ann").await, 1).await;
    let killed_at = tokio::time::Instant::now() + world.app.queue.lease / 2;
    assert!(
        world.worker.drain(None, Some(killed_at)).await.unwrap_err().to_string().contains("JOB_LEASE_SEC")
    );
    assert_eq!(world.count("jobs WHERE attempts = 0").await, 1);
}

#[tokio::test]
async fn a_worker_that_stops_early_wakes_a_successor_only_if_it_got_through_a_job() {
    let mut world = World::new().await;
    let (sender, mut successors) = tokio::sync::mpsc::channel(10);
    world.worker.job_wakeups = Wakeups::InProcess(sender);
    upload_many(&world.user("ann").await, 4).await;
    let mut broken = world.worker.clone();
    broken.encoder.program = "/nonexistent".into();

    assert_eq!(broken.drain(None, None).await.unwrap(), 1);
    assert!(successors.is_empty());

    // The first job's encoder uses up the time in which this worker may claim.
    let mut slow = world.worker.clone();
    slow.encoder.timeout = Duration::from_secs(1);
    world.make_encoders("hang", true);
    let killed_at = tokio::time::Instant::now() + slow.queue.lease + slow.encoder.timeout;
    assert_eq!(slow.drain(None, Some(killed_at)).await.unwrap(), 1);
    world.make_encoders("hang", false);

    assert_eq!(world.worker.drain(Some(successors.try_recv().unwrap()), None).await.unwrap(), 2);
    assert!(successors.is_empty(), "the chain ends with the backlog");
}

#[tokio::test]
async fn waiting_for_a_job_holds_no_connection() {
    let world = World::with(&[("DATABASE_POOL_SIZE", "1")]).await;
    let ann = world.user("ann").await;
    let path = format!("/project/jobs/{}", text(&upload_many(&ann, 1).await[0]["job_id"]));
    assert_eq!(ann.get(&path).query("wait", "1").await.is(200)["status"], "pending");
    ann.get(&path).query("wait", "-1").await.blames("wait");

    let waiting = tokio::spawn(ann.get(&path).query("wait", "600").into_future());
    for (status, count) in [("pending", 1), ("processing", 0), ("DONE", 0), ("", 1)] {
        assert_eq!(ann.list(&format!("/project/jobs?status={status}")).await.len(), count, "{status}");
    }
    assert!(!waiting.is_finished());
    world.work().await;
    assert_eq!(waiting.await.unwrap().is(200)["status"], "done");
    assert_eq!(ann.list("/project/jobs?status=done").await.len(), 1);
}

#[tokio::test]
async fn a_worker_hears_of_a_claim_only_once_it_is_on_disk() {
    let world = World::with(&[("MAX_INFLIGHT_PER_PROJECT", "10")]).await;
    upload_many(&world.user("ann").await, 10).await;
    for _ in 0..10 {
        let before: String = world.value("SELECT pg_current_wal_insert_lsn()::text").await;
        claim(&world, &mut Cursor::anywhere()).await.unwrap();
        assert!(world.value::<bool>(&format!("SELECT pg_current_wal_flush_lsn() > '{before}'")).await);
    }
    // Another test's commit could have flushed the log, so look for the second transaction's lock too.
    assert_eq!(world.count("jobs WHERE xmax::text::bigint > xmin::text::bigint").await, 10);
}
