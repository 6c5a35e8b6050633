//! One user's slow jobs, beside another's small ones.

use std::path::Path;

use image::ImageFormat;
use imgpress_db::jobs::queue::{self, Cursor};
use imgpress_tests::{Client, World, pictures::*};
use serde_json::json;

/// A small file of nine million pixels, whose header is all that the queue sees.
fn large_picture() -> Vec<u8> {
    let mut file = picture(8, 8, 1, ImageFormat::Png);
    file[16..24].copy_from_slice(&[3000_u32.to_be_bytes(); 2].concat());
    file
}

async fn queue_slow_job(client: &Client, directly: bool) {
    if directly {
        let upload = client.reserve(large_picture().len(), json!({"format": "avif"})).await.is(201);
        client.send(&upload, &large_picture()).await;
        client.complete(&upload).await.is(202);
    } else {
        client.upload(&large_picture(), &[("format", "avif")]).await.is(202);
    }
}

/// Ends the job that is running, and starts the next. Returns whose that is.
async fn next_owner(world: &World) -> String {
    world.execute("UPDATE jobs SET state = 'failed', error_code = 'timeout', due_at = NULL WHERE state = 'processing'").await;
    let claim = queue::claim(&world.app.db, &mut Cursor::anywhere(), &world.app.queue).await.unwrap();
    claim.unwrap().user_id.to_string()
}

#[tokio::test]
async fn twenty_small_photos_wait_for_the_running_slow_job_and_no_other() {
    for directly in [false, true] {
        let world = World::new().await;
        let (ann, bob) = (world.user("ann").await, world.user("bob").await);
        for _ in 0..5 {
            queue_slow_job(&ann, directly).await;
        }
        assert_eq!(next_owner(&world).await, ann.user_id);
        for _ in 0..20 {
            bob.upload(&photo(), &[]).await.is(202);
        }
        for _ in 0..20 {
            assert_eq!(next_owner(&world).await, bob.user_id);
        }
    }
}

#[tokio::test]
async fn a_slow_job_is_reached_however_many_small_ones_keep_coming() {
    let world = World::new().await;
    let (ann, bob) = (world.user("ann").await, world.user("bob").await);
    queue_slow_job(&ann, false).await;
    queue_slow_job(&ann, false).await;
    next_owner(&world).await;
    for passed in 0.. {
        assert!(passed < 40, "the slow job is worth about 27 small ones");
        bob.upload(&photo(), &[]).await.is(202);
        if next_owner(&world).await == ann.user_id {
            return;
        }
    }
}

#[tokio::test]
async fn deleting_a_file_or_its_owner_stops_its_encoder_and_frees_its_slot() {
    // An encoder that was left to hang would outlast the test's own patience.
    let world = World::with(&[("COMPRESS_TIMEOUT_SEC", "600"), ("JOB_LEASE_SEC", "1200")]).await;
    world.make_encoders("hang", true);
    for (index, deleted) in ["/project/files/FILE", "{space}?files=delete", "{user}"].into_iter().enumerate()
    {
        let space = world.key.new_space(&world.user(&index.to_string()).await, json!({})).await;
        let accepted = space.upload(&photo(), &[]).await.is(202);
        let worker = tokio::spawn(world.work());
        let encoder = world.hanging_encoder().await;

        let path = deleted.replace("FILE", imgpress_tests::text(&accepted["file_id"]));
        assert!(world.key.on(&space).delete(&path).await.status < 300);

        tokio::time::timeout(std::time::Duration::from_secs(60), worker).await.expect(deleted).unwrap();
        assert!(!Path::new(&format!("/proc/{encoder}")).exists(), "{deleted}");
        assert_eq!(world.count("jobs WHERE state IN ('pending', 'processing')").await, 0, "{deleted}");
    }
    world.settle().await;
}
