//! Workers that are paused, and wake to a world that has moved on.

use std::collections::BTreeMap;

use bytes::Bytes;
use imgpress_ops::crash::{Frozen, freeze_at};
use imgpress_tests::{Client, World, crash_points, pictures::photo, proxy::Mode};
use serde_json::{Value, json};

use crate::{
    EVERYTHING,
    crashes::{assert_empty, assert_whole, die_at},
};

/// Each step before the job is done, but for the one at which the worker holds its user's lock.
fn pauses() -> impl Iterator<Item = String> {
    let others = ["compress.before_record_commit", "compress.after_transition", "compress.after_outcome"];
    crash_points()
        .into_iter()
        .filter(move |point| point.starts_with("compress.") && !others.contains(&point.as_str()))
}

/// Its own clock does not move while it is paused, so it goes on to write: the worst that a stopped machine could do.
async fn paused(pause: &str, earlier_attempts: i32) -> (World, Client, Value, Frozen<usize>) {
    println!("pausing at {pause}");
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
    world.execute(&format!("UPDATE jobs SET attempts = {earlier_attempts}")).await;
    let zombie = freeze_at(pause, world.work()).await.unwrap();
    (world, ann, accepted, zombie)
}

/// The rows, the public objects and the originals.
async fn what_must_not_change(world: &World) -> (Value, BTreeMap<String, Bytes>) {
    let rows = "SELECT json_build_array((SELECT json_agg(j) FROM jobs j WHERE file_id IS NOT NULL),
                    (SELECT json_agg(f) FROM files f), (SELECT json_agg(storage_used) FROM users))";
    let mut objects = world.contents().await;
    objects.retain(|key, _| key.starts_with("public/") || key.ends_with(".source"));
    (world.value(rows).await, objects)
}

/// Checks that the worker has changed nothing, both before it cleans up after itself and when it has ended.
async fn wake_harmlessly(world: &World, zombie: Frozen<usize>) {
    let before = what_must_not_change(world).await;
    if let Ok(zombie) = zombie.run_on_to("superseded.before_abandon").await {
        assert_eq!(what_must_not_change(world).await, before);
        zombie.resume().await;
    }
    assert_eq!(what_must_not_change(world).await, before);
}

/// Each pause, with the worker waking at once, and only after days in which the service has cleaned up all that it can.
fn pauses_and_delays() -> impl Iterator<Item = (String, bool)> {
    pauses().flat_map(|pause| [(pause.clone(), false), (pause, true)])
}

#[tokio::test]
async fn waking_after_another_has_finished_changes_nothing() {
    for (pause, wakes_late) in pauses_and_delays() {
        let (world, ann, accepted, zombie) = paused(&pause, 0).await;
        world.outlast_lease().await;
        // So the two workers' outputs differ.
        world.execute("UPDATE jobs SET work = jsonb_set(work, '{main,quality}', '30')").await;
        assert_eq!(world.work().await, 1);
        if wakes_late {
            world.settle().await;
        }

        wake_harmlessly(&world, zombie).await;

        assert_eq!(world.value::<i64>("SELECT sum(jobs_done)::bigint FROM usage").await, 1);
        assert_whole(&world, &ann, &accepted).await;
    }
}

#[tokio::test]
async fn waking_after_the_job_has_failed_changes_nothing() {
    for (pause, wakes_late) in pauses_and_delays() {
        let (world, ann, accepted, zombie) = paused(&pause, 2).await;
        world.outlast_lease().await;
        if wakes_late {
            world.settle().await;
        }

        wake_harmlessly(&world, zombie).await;

        world.settle().await;
        assert_eq!(ann.job(&accepted).await["error_code"], "attempts_exhausted");
        assert_eq!(Vec::from_iter(world.contents().await.into_values()), [photo()]);
    }
}

#[tokio::test]
async fn waking_after_the_file_was_hidden_publishes_nothing() {
    for (pause, wakes_late) in pauses_and_delays() {
        let (world, ann, accepted, zombie) = paused(&pause, 0).await;
        ann.make(&accepted, "private").await.is(200);
        assert!(!world.has_public_objects().await);

        if wakes_late {
            world.settle().await;
            wake_harmlessly(&world, zombie).await;
        } else if let Ok(zombie) = zombie.run_on_to("superseded.before_abandon").await {
            assert!(!world.has_public_objects().await);
            zombie.resume().await;
        }

        let job = ann.job(&accepted).await;
        assert!(!world.has_public_objects().await && job["status"] == "done");
        if !wakes_late {
            assert_eq!(
                (&job["attempts"], world.encoded_inputs().len()),
                (&json!(1), 1),
                "hiding costs no second encode"
            );
        }
        let stored =
            world.app.bucket.head(&world.value("SELECT object_key FROM files").await).await.unwrap().unwrap();
        assert_eq!(stored.headers.cache_control, "private, no-cache");
        assert_whole(&world, &ann, &accepted).await;
    }
}

#[tokio::test]
async fn waking_after_the_file_was_purged_publishes_nothing() {
    for (pause, wakes_late) in pauses_and_delays() {
        let (world, ann, accepted, zombie) = paused(&pause, 0).await;
        ann.purge(&accepted).await.is(204);
        assert_eq!((ann.storage_used().await, world.objects().await.len()), (0, 0));
        assert_eq!(world.count("jobs WHERE state = 'processing'").await, 1, "the worker keeps its slot");
        if wakes_late {
            assert_empty(&world).await;
        }

        wake_harmlessly(&world, zombie).await;

        assert_eq!(world.count("jobs").await, 0);
        assert_empty(&world).await;
    }
}

#[tokio::test]
async fn waking_after_the_file_was_trashed_or_blocked_publishes_nothing_and_it_can_come_back() {
    for (pause, is_blocked) in pauses_and_delays() {
        let (world, ann, accepted, zombie) = paused(&pause, 0).await;
        let key = &world.key;
        assert!(if is_blocked { key.block(&accepted) } else { ann.trash(&accepted) }.await.status < 300);
        assert_eq!(world.objects().await.len(), 0);

        zombie.resume().await;

        assert_eq!(world.objects().await.len(), 0);
        world.catch_up().await;
        if is_blocked { key.unblock(&accepted) } else { key.restore(&accepted) }.await.is(200);
        assert_whole(&world, &ann, &accepted).await;
    }
}

#[tokio::test]
async fn a_file_that_is_blocked_in_the_middle_of_its_job_is_charged_only_for_its_original() {
    for pause in ["compress.after_record", "compress.before_complete"] {
        for wakes in [true, false] {
            let (world, ann, accepted, zombie) = paused(pause, 0).await;
            assert!(ann.storage_used().await > photo().len() as u64);
            world.key.block(&accepted).await.is(200);
            if wakes {
                zombie.resume().await;
            } else {
                zombie.kill().await;
            }

            world.settle().await;
            assert_eq!(ann.storage_used().await, photo().len() as u64);
            world.key.unblock(&accepted).await.is(200);
            assert_whole(&world, &ann, &accepted).await;
        }
    }
}

#[tokio::test]
async fn waking_after_the_file_has_left_and_come_back_loses_nothing() {
    for (pause, is_blocked) in pauses_and_delays() {
        let (world, ann, accepted, zombie) = paused(&pause, 0).await;
        let key = &world.key;
        let there_and_back = match is_blocked {
            true => [key.block(&accepted), key.unblock(&accepted)],
            false => [key.trash(&accepted), key.restore(&accepted)],
        };
        for call in there_and_back {
            assert!(call.await.status < 300);
        }
        zombie.resume().await;
        assert_whole(&world, &ann, &accepted).await;
    }
}

#[tokio::test]
async fn waking_after_the_user_was_deleted_leaves_nothing_public() {
    for pause in pauses() {
        let (world, ann, _, zombie) = paused(&pause, 0).await;
        world.key.on(&ann).delete("{user}").await.is(202);
        zombie.resume().await;
        assert!(!world.has_public_objects().await);
        assert_empty(&world).await;
    }
}

#[tokio::test]
async fn a_public_address_is_swept_until_nothing_is_left_to_copy_there() {
    let (world, s3) = World::behind_proxy("AWS_ENDPOINT_URL_S3", &[]).await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
    let zombie = freeze_at("compress.before_publish", world.work()).await.unwrap();
    s3.set(Mode::Down).await;
    ann.purge(&accepted).await.is(204);
    s3.set(Mode::Up).await;
    // The private keys come up for deletion only much later, as if that had been failing.
    world
        .execute("UPDATE orphans SET due_at = now() + interval '1 day' WHERE object_key LIKE 'private/%'")
        .await;
    for _ in 0..3 {
        world.pass(3600).await;
        world.reap().await;
    }

    zombie.run_on_to("compress.before_complete").await.unwrap().kill().await;

    assert_empty(&world).await;
}

#[tokio::test]
async fn a_superseded_worker_neither_writes_nor_moves_the_job() {
    for encoder_dies in [false, true] {
        let (world, ann, accepted, zombie) = paused("compress.after_get", 0).await;
        world.outlast_lease().await;
        let successor = freeze_at("compress.after_claim", world.work()).await.unwrap();

        world.make_encoders("die", encoder_dies);
        zombie.resume().await;
        world.make_encoders("die", false);

        let job = ann.job(&accepted).await;
        assert_eq!((job["status"].as_str(), job["attempts"].as_i64()), (Some("processing"), Some(2)));
        assert_eq!(world.objects().await.into_values().collect::<Vec<_>>(), [photo().len() as u64]);
        successor.resume().await;
        assert_whole(&world, &ann, &accepted).await;
    }
}

#[tokio::test]
async fn a_worker_writes_nothing_once_its_own_clock_is_past_the_lease() {
    let mut world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
    let lease = std::mem::take(&mut world.worker.queue.lease);

    assert_eq!(world.work().await, 1);

    assert_eq!(world.objects().await.into_values().collect::<Vec<_>>(), [photo().len() as u64]);
    world.worker.queue.lease = lease;
    assert_whole(&world, &ann, &accepted).await;
}

#[tokio::test]
async fn deleting_a_file_whose_job_is_waiting_leaves_nothing() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let [half_written, untouched] =
        [ann.upload(&photo(), &EVERYTHING).await, ann.upload(&photo(), &EVERYTHING).await];
    die_at("compress.after_copy", world.work()).await;
    world.outlast_lease().await;
    for answer in [half_written, untouched] {
        ann.file_call("DELETE", &answer.is(202), "").await.is(204);
    }
    assert_eq!((ann.storage_used().await, world.objects().await.len(), world.work().await), (0, 0, 0));
}

#[tokio::test]
async fn an_upload_that_outlives_its_intent_is_rolled_back() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    for pause in ["upload.after_intent", "upload.after_put"] {
        let upload = freeze_at(pause, ann.upload(&photo(), &[]).into_future()).await.unwrap();
        world.settle().await;
        upload.resume().await.refused(503, "unavailable");
        assert_empty(&world).await;
    }
}
