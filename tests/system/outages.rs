//! S3, Postgres and SQS failing, behind a proxy on loopback.

use std::time::Duration;

use imgpress_tests::{
    World,
    pictures::photo,
    proxy::{Loss, Mode, Proxy},
};
use serde_json::json;
use tokio::time::Instant;

const S3: &str = "AWS_ENDPOINT_URL_S3";
const POSTGRES: &str = "DATABASE_URL";

/// A world behind a proxy to S3, and a worker of it that gives up on a call after two seconds.
async fn impatient_with_s3() -> (World, Proxy, imgpress_compress::Worker) {
    let (world, s3) = World::behind_proxy(S3, &[]).await;
    let bucket = imgpress_aws::Bucket::new(&world.settings.clone().with([("S3_TIMEOUT_SEC", 2)])).unwrap();
    let worker = imgpress_compress::Worker { bucket, ..world.worker.clone() };
    (world, s3, worker)
}

#[tokio::test]
async fn while_s3_fails_uploads_get_503_uncharged_and_jobs_lose_no_attempt() {
    for (mode, rounds) in [(Mode::Down, 4), (Mode::Throttling, 4), (Mode::Silent, 1)] {
        let (world, s3, worker) = impatient_with_s3().await;
        let ann = world.user("ann").await;
        let waiting = [ann.upload(&photo(), &[]).await.is(202), ann.upload(&photo(), &[]).await.is(202)];
        s3.set(mode).await;

        world
            .elsewhere(&ann, &[("S3_TIMEOUT_SEC", "1")])
            .upload(&photo(), &[])
            .await
            .refused(503, "unavailable");
        assert_eq!(ann.storage_used().await, 2 * photo().len() as u64);
        let mut reaper = world.reaper.clone();
        reaper.bucket = worker.bucket.clone();
        for _ in 0..rounds {
            assert_eq!(worker.drain(None, None).await.unwrap(), 2);
            world.pass(60).await;
            reaper.run(Instant::now() + Duration::from_secs(600)).await.unwrap_err();
        }

        s3.set(Mode::Up).await;
        world.settle().await;
        for accepted in waiting {
            let job = ann.job(&accepted).await;
            assert_eq!(json!([job["status"], job["attempts"]]), json!(["done", 1]), "{mode:?}");
        }
    }
}

#[tokio::test]
async fn a_worker_stops_after_five_new_storage_failures_and_old_ones_hold_nobody_up() {
    let (world, s3) = World::behind_proxy(S3, &[]).await;
    let ann = world.user("ann").await;
    for _ in 0..7 {
        ann.upload(&photo(), &[]).await.is(202);
    }
    s3.set(Mode::Down).await;
    assert_eq!(world.work().await, 5);

    world.pass(3600).await;
    world.try_reap().await.unwrap_err();
    assert_eq!(world.work().await, 7);
    s3.set(Mode::Up).await;
}

#[tokio::test]
async fn a_day_without_s3_fails_the_job_and_keeps_the_original() {
    let (world, s3) = World::behind_proxy(S3, &[]).await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    s3.set(Mode::Down).await;
    for status in ["pending", "pending", "failed"] {
        world.work().await;
        assert_eq!(ann.job(&accepted).await["status"], status);
        world.pass(13 * 3600).await;
        world.try_reap().await.unwrap_err();
    }
    s3.set(Mode::Up).await;
    assert_eq!(ann.job(&accepted).await["error_code"], "storage_error");
    assert_eq!(ann.fetch(&ann.file(&accepted).await).await.bytes, photo());
}

#[tokio::test]
async fn a_write_that_succeeds_but_is_never_answered_costs_no_attempt() {
    // The output, and then its public copy, which is the first request to name that prefix.
    let writes = ["x-amz-meta-imgpress-job", "/public/"];
    for (write, loss) in writes.into_iter().flat_map(|it| [(it, Loss::Disconnect), (it, Loss::Silence)]) {
        let (world, s3, worker) = impatient_with_s3().await;
        let ann = world.user("ann").await;
        s3.lose_answer_to("content-disposition", Loss::Disconnect);
        let accepted = ann.upload(&photo(), &[("visibility", "public")]).await.is(202);
        assert!(s3.has_lost_it());

        s3.lose_answer_to(write, loss);
        worker.drain(None, None).await.unwrap();
        world.catch_up().await;
        // The SDK repeats a write, which leaves the first one as an old version until the file goes or a repair removes it.
        assert_eq!(world.audit(true).await.mismatches, 0);
        world.settle().await;

        assert!(s3.has_lost_it());
        let job = ann.job(&accepted).await;
        assert_eq!(json!([job["status"], job["attempts"]]), json!(["done", 1]));
    }
}

#[tokio::test]
async fn an_orphan_is_tried_ten_times_then_kept_and_reported() {
    let (world, s3) = World::behind_proxy(S3, &[]).await;
    let ann = world.user("ann").await;
    let file = ann.store("a", b"1", &[]).await.is(201);
    s3.set(Mode::NoDeletes).await;
    ann.purge(&file).await.is(204);
    for round in 0..11 {
        assert_eq!(world.try_reap().await.is_err(), round < 10);
        world.pass(86_400).await;
    }
    s3.set(Mode::Up).await;
    assert_eq!(world.audit(true).await.findings[0].kind, imgpress_admin::audit::Kind::OrphansGivenUp);
    world.settle().await;
}

#[tokio::test]
async fn a_commit_whose_answer_is_lost_loses_nothing() {
    let (world, postgres) = World::behind_proxy(POSTGRES, &[]).await;
    let ann = world.user("ann").await;

    postgres.lose_answer_to("COMMIT", Loss::Disconnect);
    ann.upload(&photo(), &[]).idempotent("k").await.refused(503, "unavailable");
    assert_eq!((world.count("files").await, world.objects().await.len()), (1, 1));
    let multipart = ann.upload(&photo(), &[]).idempotent("k").await.is(202);
    postgres.lose_answer_to("COMMIT", Loss::Disconnect);
    world.work().await;
    assert!(postgres.has_lost_it());

    let upload = ann.reserve(photo().len(), json!({})).await.is(201);
    ann.send(&upload, &photo()).await;
    postgres.lose_answer_to("COMMIT", Loss::Disconnect);
    ann.complete(&upload).await.refused(503, "unavailable");
    let direct = ann.complete(&upload).await.is(202);
    postgres.lose_answer_to("FROM finish_job", Loss::Disconnect);
    world.work().await;
    assert!(postgres.has_lost_it());

    for accepted in [multipart, direct] {
        assert_eq!(ann.job(&accepted).await["status"], "done");
    }
    world.settle().await;
    assert_eq!((world.objects().await.len(), world.encoded_inputs().len()), (2, 2));
}

#[tokio::test]
async fn a_file_that_is_hidden_while_its_workers_commit_goes_unanswered_keeps_its_picture() {
    let (world, postgres) = World::behind_proxy(POSTGRES, &[]).await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &[("visibility", "public")]).await.is(202);
    let ann = world.elsewhere(&ann, &[(POSTGRES, &world.direct_url())]);
    postgres.lose_answer_to("COMMIT", Loss::Silence);
    let worker = tokio::spawn(world.work());
    while world.count("jobs WHERE output_key IS NOT NULL").await == 0 {}
    ann.make(&accepted, "private").await.is(200);

    // This closes the worker's connection, so it repeats the transaction.
    postgres.set(Mode::Up).await;
    worker.await.unwrap();

    world.settle().await;
    assert_eq!(ann.content(&accepted).await.header("content-type"), "image/webp");
}

#[cfg(debug_assertions)]
#[tokio::test]
async fn pools_recover_when_postgres_comes_back() {
    let (world, postgres) = World::behind_proxy(POSTGRES, &[]).await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    let worker = imgpress_ops::crash::freeze_at("compress.before_complete", world.work()).await.unwrap();

    postgres.set(Mode::Down).await;
    let worker = tokio::spawn(worker.resume());
    ann.get("/health").await.refused(503, "unavailable");
    ann.upload(&photo(), &[]).await.refused(503, "unavailable");
    postgres.set(Mode::Up).await;

    assert_eq!(worker.await.unwrap(), 1);
    ann.get("/health").await.is(200);
    assert_eq!(ann.job(&accepted).await["status"], "done");
    world.settle().await;
}

#[tokio::test]
async fn without_sqs_uploads_are_accepted_and_polling_finishes_them() {
    let sqs = Proxy::to(0).await;
    let url = format!("http://127.0.0.1:{}", sqs.port);
    for mode in [Mode::Down, Mode::Silent] {
        sqs.set(mode).await;
        let world =
            World::with(&[("AWS_ENDPOINT_URL_SQS", &url), ("WAKEUP_QUEUE_URL", &format!("{url}/0/jobs"))])
                .await;
        let ann = world.user("ann").await;
        let accepted = ann.upload(&photo(), &[]).await.is(202);
        world.reap().await;
        world.work().await;
        assert_eq!(ann.job(&accepted).await["status"], "done");
    }
}
