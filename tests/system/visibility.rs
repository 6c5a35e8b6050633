//! Hiding and publishing a file.

use imgpress_ops::crash::{Frozen, freeze_at};
use imgpress_tests::{
    Client, World,
    pictures::{damaged, photo},
    text,
};
use serde_json::{Value, json};

use crate::{
    EVERYTHING,
    crashes::{assert_empty, assert_whole, die_at},
    race,
};

const PAUSES: [&str; 3] = ["move.after_intent", "move.after_copy", "move.after_commit"];

async fn paused(pause: &str, call: imgpress_tests::Call) -> Frozen<imgpress_tests::Answer> {
    freeze_at(pause, call.into_future()).await.ok().unwrap()
}

/// A public file whose job has failed for good, and its last worker, which is about to replace the original.
pub async fn failed_under_a_paused_worker() -> (World, Client, Value, Frozen<usize>) {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
    world.execute("UPDATE jobs SET attempts = 2").await;
    let worker = freeze_at("compress.after_source", world.work()).await.unwrap();
    for _ in 0..3 {
        world.outlast_lease().await;
    }
    assert_eq!(world.count("jobs WHERE job_state(state, due_at) = 'failed'").await, 1);
    (world, ann, accepted, worker)
}

#[tokio::test]
async fn the_old_urls_end_and_everything_else_stays() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let job = world.finished(&ann, &photo(), &EVERYTHING).await;
    let mut before = ann.file(&job).await;

    for visibility in ["private", "public"] {
        let change = json!({"visibility": visibility.to_uppercase(), "folder": visibility});
        let after = ann.file_call("PATCH", &job, "").json(&change).await.is(200);
        assert_eq!([&after["visibility"], &after["folder"]], [visibility; 2]);
        for field in ["id", "job_id", "charged_bytes", "placeholder", "created_at"] {
            assert_eq!(after[field], before[field]);
        }
        for part in ["", "/variants/a", "/variants/b", "/variants/source"] {
            let (old, new) = (before.pointer(part).unwrap(), after.pointer(part).unwrap());
            let (gone, served) = (ann.fetch(old).await, ann.fetch(new).await);
            assert_eq!((gone.status, Some(served.bytes.len() as u64)), (404, new["size"].as_u64()), "{part}");
            let is_public = visibility == "public" && part != "/variants/source";
            assert_eq!(served.header("cache-control").starts_with("public"), is_public);
            assert_eq!(served.header("content-disposition").contains("photo."), !is_public);
        }
        assert_eq!(
            [ann.render(&before, "w=8").await.status, ann.render(&after, "w=8").await.status],
            [404, 200]
        );
        assert!(text(&ann.job(&job).await["url"]).contains(&format!("/{visibility}/")));
        before = after;
    }
    assert_eq!(ann.make(&job, "public").await.is(200)["url"], before["url"]);
    assert_whole(&world, &ann, &job).await;
}

#[tokio::test]
async fn only_a_file_whose_job_is_over_moves_and_a_failed_one_is_never_published() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let failed = world.finished(&ann, &damaged(), &[("visibility", "public")]).await;
    let page = ann.store("a.html", b"<!DOCTYPE html>", &[]).await.is(201);
    let writer = world.key.on(&ann).minted("{user}/tokens", json!({"scopes": ["files:write"]})).await;

    assert_eq!(writer.make(&failed, "private").await.is(200)["url"], json!(null));
    assert_eq!(ann.fetch(&ann.file(&failed).await).await.bytes, damaged());
    ann.make(&failed, "public").await.refused(409, "conflict");
    writer.make(&page, "public").await.refused(403, "forbidden");
    ann.make(&page, "hidden").await.blames("visibility");
    let served = ann.fetch(&ann.make(&page, "public").await.is(200)).await;
    assert_eq!(served.header("content-type"), "application/octet-stream");

    let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
    let hide =
        || ann.file_call("PATCH", &accepted, "").json(&json!({"visibility": "private", "folder": "hidden"}));
    hide().await.refused(409, "conflict");
    world.execute("UPDATE jobs SET attempts = 2 WHERE state = 'pending'").await;
    die_at("compress.after_source", world.work()).await;
    while world.count("jobs WHERE job_is_active(state, due_at)").await > 0 {
        hide().await.refused(409, "conflict");
        assert_eq!(ann.file(&accepted).await["folder"], json!(null));
        world.outlast_lease().await;
    }
    hide().await.is(200);
    world.settle().await;
}

#[tokio::test]
async fn racing_itself_leaves_one_set_of_objects() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let job = world.finished(&ann, &photo(), &EVERYTHING).await;
    for pause in PAUSES {
        let first = paused(pause, ann.make(&job, "private")).await;
        let second = ann.make(&job, "private").await.is(200);
        let key = |file: &Value| text(&file["url"]).split('?').next().unwrap().to_owned();
        assert_eq!(key(&first.resume().await.is(200)), key(&second));
        ann.make(&job, "public").await.is(200);
    }
    for answer in race((0..8).map(|n| ann.make(&job, ["private", "public"][n % 2]))).await {
        assert!(matches!(answer.status, 200 | 409), "{}", answer.json());
    }
    assert_whole(&world, &ann, &job).await;
    assert_eq!(world.deadlocks().await, 0);
}

#[tokio::test]
async fn racing_a_delete_leaves_nothing() {
    for pause in PAUSES {
        let world = World::new().await;
        let ann = world.user("ann").await;
        let job = world.finished(&ann, &photo(), &EVERYTHING).await;
        let hiding = paused(pause, ann.make(&job, "private")).await;
        ann.file_call("DELETE", &job, "").await.is(204);

        hiding.resume().await.refused(404, "not_found");

        assert_empty(&world).await;
    }
}

#[tokio::test]
async fn copies_that_the_reaper_has_deleted_never_become_the_files() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let stored = ann.store("a.png", &photo(), &[]).await.is(201);
    let publishing = paused("move.after_copy", ann.make(&stored, "public")).await;
    world.pass(16 * 60).await;
    world.reap().await;

    assert_eq!(ann.fetch(&publishing.resume().await.is(200)).await.bytes, photo());

    world.settle().await;
}

#[tokio::test]
async fn a_late_worker_completes_the_job_only_if_the_file_has_its_output() {
    for (pause, writes_first, status) in [
        ("move.after_intent", false, "done"),
        ("move.after_copy", false, "done"),
        ("move.after_commit", false, "failed"),
        ("move.after_copy", true, "failed"),
    ] {
        let (world, ann, accepted, worker) = failed_under_a_paused_worker().await;
        let hiding = paused(pause, ann.make(&accepted, "private")).await;
        if writes_first {
            let worker = worker.run_on_to("compress.after_replace").await.unwrap();
            hiding.resume().await.is(200);
            worker.resume().await;
        } else {
            worker.resume().await;
            hiding.resume().await.is(200);
        }

        world.settle().await;
        let file = ann.file(&accepted).await;
        assert_eq!([&file["status"], &file["visibility"]], [status, "private"], "{pause}");
        assert_eq!(ann.fetch(&file).await.bytes == photo(), status == "failed");
    }
}

#[tokio::test]
async fn an_overtaken_worker_leaves_nothing_at_the_old_keys() {
    for dies in [false, true] {
        let world = World::new().await;
        let ann = world.user("ann").await;
        let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
        let overtaken = freeze_at("compress.after_record", world.work()).await.unwrap();
        world.outlast_lease().await;
        world.work().await;
        ann.make(&accepted, "private").await.is(200);
        world.reap().await;

        let overtaken = overtaken.run_on_to("compress.after_variant").await.unwrap();
        if dies {
            overtaken.kill().await;
        } else {
            overtaken.resume().await;
        }

        assert_whole(&world, &ann, &accepted).await;
    }
}
