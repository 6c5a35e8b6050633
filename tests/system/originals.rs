//! A public upload is stopped at every crash point and failed in every way. No stranger gets a byte of its original.

use std::{collections::BTreeMap, time::Duration};

use imgpress_model::output::FailureCode;
use imgpress_tests::{Client, World, pictures::*, proxy::Mode, text};
use serde_json::{Value, json};

use crate::{
    EVERYTHING,
    crashes::{at_each, die_at},
};

const POSITION: &[u8] = b"GPS 52.5163 N, 13.3777 E";

fn located(picture: Vec<u8>) -> Vec<u8> {
    [&picture, POSITION].concat()
}

/// Asks for every object in the bucket with no credential, as a file and as a render.
async fn assert_nothing_leaks(world: &World) {
    for key in world.objects().await.keys() {
        for path in [format!("/{key}"), format!("/render/{key}")] {
            let served = world.key.anonymous().get(&path).await.bytes;
            assert!(!served.windows(POSITION.len()).any(|it| it == POSITION), "{path} serves the original");
        }
    }
}

/// The owner gets the original, and its announced address gives nothing.
async fn assert_only_the_owner_has(original: &[u8], world: &World, owner: &Client, accepted: &Value) {
    assert_nothing_leaks(world).await;
    let file = owner.file(accepted).await;
    assert!(text(&file["url"]).contains("/public/") && file["url_expires_at"].is_null(), "{file}");
    assert_eq!(owner.fetch(&file).await.status, 404);
    assert_eq!(owner.content(accepted).await.bytes, original);
}

async fn assert_published_at(url: &Value, world: &World, owner: &Client, accepted: &Value) {
    world.settle().await;
    let file = owner.file(accepted).await;
    assert_eq!([&file["status"], &file["url"]], [&json!("done"), url]);
    assert_eq!(dimensions(&owner.fetch(&file).await.bytes), (64, 48));
    assert_nothing_leaks(world).await;
}

#[tokio::test]
async fn on_its_way_in() {
    let (original, fields) = (located(photo()), json!(BTreeMap::from(EVERYTHING)));
    for way in ["upload.", "complete.", "copy."] {
        at_each(&[way, "intake."], async |point, world, ann| {
            let from = match way {
                "complete." => ann.reserve(original.len(), fields.clone()).await.is(201),
                "copy." => world.finished(ann, &original, &EVERYTHING).await,
                _ => Value::Null,
            };
            if way == "complete." {
                ann.send(&from, &original).await;
            }
            let call = || match way {
                "complete." => ann.complete(&from),
                "copy." => ann.copy(&from, fields.clone()).idempotent("k"),
                _ => ann.upload(&original, &EVERYTHING).idempotent("k"),
            };

            die_at(point, call()).await;

            assert_nothing_leaks(world).await;
            let accepted = call().await.is(202);
            assert_only_the_owner_has(&original, world, ann, &accepted).await;
            assert_published_at(&ann.file(&accepted).await["url"], world, ann, &accepted).await;
        })
        .await;
    }
}

#[tokio::test]
async fn in_a_worker_that_dies() {
    for is_last_attempt in [false, true] {
        at_each(&["compress."], async |point, world, ann| {
            let accepted = ann.upload(&located(photo()), &EVERYTHING).await.is(202);
            let url = ann.file(&accepted).await["url"].take();
            world.execute(&format!("UPDATE jobs SET attempts = {}", 2 * i32::from(is_last_attempt))).await;

            die_at(point, world.work()).await;

            assert_nothing_leaks(world).await;
            world.outlast_lease().await;
            if is_last_attempt && ann.job(&accepted).await["status"] != "done" {
                assert_only_the_owner_has(&located(photo()), world, ann, &accepted).await;
                assert!(!world.has_public_objects().await);
                world.settle().await;
            } else {
                assert_published_at(&url, world, ann, &accepted).await;
            }
        })
        .await;
    }
}

#[tokio::test]
async fn when_its_job_fails() {
    for code in FailureCode::ALL {
        let (mut world, s3) = World::behind_proxy("AWS_ENDPOINT_URL_S3", &[]).await;
        let ann = world.user("ann").await;
        let (mut original, mut fields) = (located(photo()), EVERYTHING.to_vec());
        match code {
            FailureCode::Undecodable => original = located(damaged()),
            FailureCode::TooManyPixels => world.worker.encoder.max_pixels = 100,
            FailureCode::Timeout => {
                world.worker.encoder.timeout = Duration::from_millis(500);
                world.make_encoders("hang", true);
            }
            FailureCode::QuotaExceeded => world.plan(json!({"storage_limit": original.len()})).await,
            FailureCode::AttemptsExhausted => world.make_encoders("die", true),
            FailureCode::InvalidCrop => fields.push(("crop", "500,500,10,10")),
            FailureCode::StorageError | FailureCode::UnsupportedOption => {}
        }
        let accepted = ann.upload(&original, &fields).await.is(202);
        match code {
            FailureCode::StorageError => s3.set(Mode::Down).await,
            FailureCode::UnsupportedOption => {
                world.execute(r#"UPDATE jobs SET work = work || '{"new": 1}'"#).await
            }
            _ => {}
        }

        for _ in 0..2 {
            world.work().await;
            world.pass(25 * 3600).await;
            assert_eq!(world.try_reap().await.is_err(), *code == FailureCode::StorageError);
        }

        s3.set(Mode::Up).await;
        assert_eq!(ann.job(&accepted).await["error_code"], code.as_str());
        assert_only_the_owner_has(&original, &world, &ann, &accepted).await;
        world.settle().await;
    }
}
