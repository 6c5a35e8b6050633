//! Interrupted attempts: what each cause is called, what it costs the job, and whether it can end it.
//! A full disk is among the stack's tests, where /tmp has a size.

use std::{fs, os::unix::fs::symlink};

use imgpress_db::jobs::queue::{self, Cursor};
use imgpress_tests::{Client, World, pictures::photo, proxy::Mode, repository, text};
use serde_json::{Value, json};

async fn standing(user: &Client, accepted: &Value) -> Value {
    let job = user.job(accepted).await;
    json!([job["status"], job["attempts"], job["error_cause"]])
}

async fn hours_pass(world: &World, hours: u32) {
    world.pass(hours * 3600).await;
    world.reap().await;
}

#[tokio::test]
async fn an_encoder_that_cannot_start_costs_no_attempt_and_fails_no_job() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("not_executable"), "").unwrap();
    symlink("/bin/false", folder.path().join("exits_at_once")).unwrap();

    for program in ["missing", "not_executable", "exits_at_once"].repeat(2) {
        let mut broken = world.worker.clone();
        broken.encoder.program = folder.path().join(program);
        assert_eq!(broken.drain(None, None).await.unwrap(), 1);
        assert_eq!(
            standing(&ann, &accepted).await,
            json!(["pending", 0, "encoder_unavailable"]),
            "{program}"
        );
        hours_pass(&world, 25).await;
    }

    world.settle().await;
    assert_eq!(standing(&ann, &accepted).await, json!(["done", 1, null]));
    assert_eq!(world.count("jobs WHERE delayed_since IS NULL AND error_cause IS NULL").await, 1);
}

#[tokio::test]
async fn a_job_that_overruns_its_lease_every_time_ends() {
    let mut world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    world.worker.queue.lease = Default::default();

    for (attempt, status) in [(1, "pending"), (2, "pending"), (3, "failed")] {
        assert_eq!(world.work().await, 1);
        hours_pass(&world, 1).await;
        assert_eq!(standing(&ann, &accepted).await, json!([status, attempt, "lease_overrun"]));
    }

    let job = ann.job(&accepted).await;
    assert_eq!(job["error_code"], "attempts_exhausted");
    assert!(text(&job["error"]).contains("took too long"), "{job}");
    world.settle().await;
    assert_eq!(ann.fetch(&ann.file(&accepted).await).await.bytes, photo());
}

#[tokio::test]
async fn a_picture_that_is_larger_than_its_container_says_fails_at_the_first_attempt() {
    let world = World::with(&[("MAX_INPUT_PIXELS", "1000")]).await;
    let ann = world.user("ann").await;
    for name in ["420.heic", "420.avif"] {
        let mut file =
            fs::read(repository().join("shared/imaging/tests/fixtures/colour").join(name)).unwrap();
        let size = file.windows(4).position(|name| name == b"ispe").unwrap() + 8;
        file[size..][..8].copy_from_slice(&[0, 0, 0, 8, 0, 0, 0, 8]);
        let accepted = ann.upload(&file, &[]).await.is(202);
        world.work().await;
        let job = ann.job(&accepted).await;
        assert_eq!(json!([job["error_code"], job["attempts"]]), json!(["too_many_pixels", 1]), "{name}");
    }
}

#[tokio::test]
async fn a_dead_encoder_and_a_dead_worker_are_told_apart() {
    let world = World::with(&[("MAX_ATTEMPTS", "1")]).await;
    let ann = world.user("ann").await;
    let abandoned = ann.upload(&photo(), &[]).await.is(202);
    queue::claim(&world.app.db, &mut Cursor::anywhere(), &world.app.queue).await.unwrap().unwrap();
    world.outlast_lease().await;
    let crashed = ann.upload(&photo(), &[]).await.is(202);
    world.make_encoders("die", true);
    world.work().await;

    for (accepted, who) in [(abandoned, "worker"), (crashed, "encoder")] {
        assert_eq!(standing(&ann, &accepted).await, json!(["failed", 1, format!("{who}_died")]));
        assert!(text(&ann.job(&accepted).await["error"]).starts_with(&format!("The {who} stopped")));
    }
}

#[tokio::test]
async fn only_an_unbroken_day_without_s3_fails_a_job() {
    for interlude in ["a broken machine", "a dead worker"] {
        let (world, s3) = World::behind_proxy("AWS_ENDPOINT_URL_S3", &[]).await;
        let ann = world.user("ann").await;
        let accepted = ann.upload(&photo(), &[]).await.is(202);
        s3.set(Mode::Down).await;
        world.work().await;
        s3.set(Mode::Up).await;
        hours_pass(&world, 13).await;

        if interlude == "a dead worker" {
            queue::claim(&world.app.db, &mut Cursor::anywhere(), &world.app.queue).await.unwrap().unwrap();
        } else {
            let mut broken = world.worker.clone();
            broken.encoder.program = "/nonexistent".into();
            broken.drain(None, None).await.unwrap();
        }
        hours_pass(&world, 13).await;

        s3.set(Mode::Down).await;
        world.work().await;
        let job = ann.job(&accepted).await;
        assert_eq!([&job["status"], &job["error_cause"]], ["pending", "storage_unavailable"], "{interlude}");
    }
}
