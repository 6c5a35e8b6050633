//! Hiding and publishing a file.

use imgpress_ops::crash::{Frozen, freeze_at};
use imgpress_tests::{
    World,
    pictures::{damaged, photo},
    text,
};
use serde_json::{Value, json};

use crate::{
    EVERYTHING,
    crashes::{assert_empty, assert_whole},
    race,
};

const PAUSES: [&str; 3] = ["move.after_intent", "move.after_copy", "move.after_commit"];

async fn paused(pause: &str, call: imgpress_tests::Call) -> Frozen<imgpress_tests::Answer> {
    freeze_at(pause, call.into_future()).await.ok().unwrap()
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
async fn a_file_can_be_hidden_in_any_state_and_published_only_once_it_is_finished() {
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
    let announced = ann.file(&accepted).await;
    let change = json!({"visibility": "private", "folder": "hidden"});
    let hidden = ann.file_call("PATCH", &accepted, "").json(&change).await.is(200);
    assert_eq!(
        [&hidden["status"], &hidden["visibility"], &hidden["folder"]],
        ["pending", "private", "hidden"]
    );
    assert_eq!(ann.fetch(&hidden).await.bytes, photo());
    ann.make(&accepted, "public").await.refused(409, "conflict");
    world.settle().await;
    assert_eq!(ann.fetch(&announced).await.status, 404);
    assert_eq!(ann.fetch(&ann.file(&accepted).await).await.header("content-type"), "image/webp");
}

#[tokio::test]
async fn a_job_that_ends_while_its_file_is_being_hidden_is_hidden_too() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
    let hiding = paused("move.after_intent", ann.make(&accepted, "private")).await;
    world.work().await;

    assert_eq!(hiding.resume().await.is(200)["status"], "done");

    assert!(!world.has_public_objects().await);
    assert_whole(&world, &ann, &accepted).await;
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
