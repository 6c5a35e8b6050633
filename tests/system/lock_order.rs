//! Two transactions can deadlock only if they lock the same rows in different orders. So every transaction that changes
//! a charge must lock the user before any job or file.

use std::time::{Duration, Instant};

use imgpress_ops::crash::freeze_at;
use imgpress_tests::{World, pictures::photo};
use serde_json::json;

use crate::{EVERYTHING, crashes::die_at};

/// Holds the user's lock until `action` waits for it, and checks that `action` has not locked a job or a file by then.
async fn assert_locks_the_user_first<T>(world: &World, name: &str, action: impl IntoFuture<Output = T>) -> T {
    world.execute("BEGIN; SELECT FROM users FOR NO KEY UPDATE").await;
    let check = async {
        let waiting = "pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
        let started = Instant::now();
        while world.count(waiting).await == 0 {
            assert!(started.elapsed().as_secs() < 20, "{name} never waited for the user's lock");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        let lock_others =
            "SELECT FROM jobs FOR NO KEY UPDATE NOWAIT; SELECT FROM files FOR NO KEY UPDATE NOWAIT; COMMIT";
        let locked = world.sql.batch_execute(lock_others).await;
        assert!(locked.is_ok(), "{name} locked another row before the user: {locked:?}");
    };
    tokio::join!(action.into_future(), check).0
}

#[tokio::test]
async fn in_the_life_of_a_file() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
    let worker = freeze_at("compress.after_encode", world.work()).await.unwrap();

    let record = worker.run_on_to("compress.before_complete");
    let worker = assert_locks_the_user_first(&world, "recording its outputs", record).await.unwrap();
    assert_locks_the_user_first(&world, "completing a job", worker.resume()).await;
    assert_eq!(ann.job(&accepted).await["status"], "done");
    let relabel = ann.file_call("PATCH", &accepted, "").json(&json!({"folder": "trips"}));
    assert_locks_the_user_first(&world, "relabelling a file", relabel).await.is(200);
    let hide = ann.make(&accepted, "private");
    assert_locks_the_user_first(&world, "hiding a file", hide).await.is(200);
    assert_locks_the_user_first(&world, "deleting a file", ann.file_call("DELETE", &accepted, ""))
        .await
        .is(204);
}

#[tokio::test]
async fn when_the_reaper_fails_a_job() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
    world.execute("UPDATE jobs SET attempts = 2").await;
    die_at("compress.after_record", world.work()).await;
    world.pass(91).await;
    let reaper = freeze_at("reaper.before_requeue", world.reap()).await.unwrap();

    assert_locks_the_user_first(&world, "failing a job", reaper.resume()).await;

    assert_eq!(ann.job(&accepted).await["status"], "failed");
}
