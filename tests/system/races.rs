//! Each request that changes a file's state, against every other and against itself.

use imgpress_ops::crash::freeze_at;
use imgpress_tests::{Call, Client, World, pictures::*};
use serde_json::{Value, json};

use crate::{EVERYTHING, race};

const CHANGES: [&str; 8] = ["trash", "purge", "restore", "block", "unblock", "hide", "name", "attach"];

fn change(name: &str, key: &Client, file: &Value, plain: &Value) -> Call {
    match name {
        "trash" => key.trash(file),
        "purge" => key.purge(file),
        "restore" => key.restore(file),
        "block" => key.block(file),
        "unblock" => key.unblock(file),
        "hide" => key.make(file, "private"),
        "name" => key.change(file, json!({"external_id": file["file_id"], "expires_in": null})),
        _ => key.file_call("PUT", file, "/source").json(&json!({"file_id": plain["id"]})),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn any_two_leave_the_urls_as_the_state_says_and_the_quota_exact() {
    let world = World::new().await;
    let (key, ann) = (&world.key, world.user("ann").await);
    let pairs = CHANGES
        .iter()
        .enumerate()
        .flat_map(|(at, first)| CHANGES[at..].iter().map(move |second| [*first, *second]));
    let mut files = Vec::new();
    for (seed, pair) in (0..).zip(pairs) {
        let image = picture(32, 24, seed, image::ImageFormat::Png);
        let plain = ann.store("a.png", &image, &[]).await.is(201);
        let job = world.finished(&ann, &image, &[EVERYTHING[0], EVERYTHING[2]]).await;
        for (undone, done) in [("restore", "trash"), ("unblock", "block")] {
            if pair.contains(&undone) {
                change(done, key, &job, &plain).await;
            }
        }

        let answers = race(pair.iter().map(|name| change(name, key, &job, &plain))).await;

        let statuses = [answers[0].status, answers[1].status];
        assert!(
            statuses.iter().all(|status| *status < 500) && statuses.iter().any(|status| *status < 300),
            "{pair:?}"
        );
        let is_live = key.state(&job).await == "live";
        let file = if is_live { key.file(&job).await } else { job.clone() };
        assert_eq!(
            ann.fetch(&file).await.status,
            if is_live { 200 } else { 404 },
            "{pair:?} gave {statuses:?}"
        );
        files.push((job, is_live));
    }
    world.settle().await;
    for (job, is_live) in files {
        assert_eq!(key.state(&job).await == "live", is_live);
    }
    assert_eq!(world.deadlocks().await, 0);
}

#[tokio::test]
async fn a_request_that_stalls_before_it_reaches_s3_does_not_undo_a_later_one() {
    for (earlier, stalled, point, later, status) in [
        ("name", "trash", "sync.before_hide", "restore", 200),
        ("name", "block", "sync.before_hide", "unblock", 200),
        ("trash", "restore", "sync.before_show", "block", 404),
        ("block", "unblock", "sync.before_show", "trash", 404),
        ("trash", "restore", "sync.before_show", "purge", 404),
    ] {
        for dies in [false, true] {
            let world = World::new().await;
            let job = world.finished(&world.user("ann").await, &photo(), &EVERYTHING).await;
            let call = |name| change(name, &world.key, &job, &Value::Null);
            call(earlier).await;
            let request = freeze_at(point, call(stalled).into_future()).await.unwrap();
            assert!(call(later).await.status < 300);

            if dies {
                request.run_on_to("sync.before_finish").await.unwrap().kill().await;
                world.catch_up().await;
            } else {
                request.resume().await;
            }

            assert_eq!(world.key.fetch(&job).await.status, status, "{stalled}, then {later}");
            world.settle().await;
        }
    }
}

#[tokio::test]
async fn two_requests_that_mend_one_files_objects_do_not_keep_each_other_going() {
    let world = World::new().await;
    let job = world.finished(&world.user("ann").await, &photo(), &EVERYTHING).await;
    let at_the_end = async |call: Call| freeze_at("sync.before_finish", call.into_future()).await.unwrap();
    let (block, lift) = (at_the_end(world.key.block(&job)).await, at_the_end(world.key.unblock(&job)).await);

    let block = block.run_on_to("sync.before_finish").await.unwrap();

    assert!(lift.run_on_to("sync.before_finish").await.is_err_and(|answer| answer.status == 200));
    block.resume().await.is(200);
    assert_eq!(world.key.fetch(&job).await.status, 200);
}
