//! Damage planted on purpose.

use imgpress_admin::audit::Kind;
use imgpress_model::object::{ObjectHeaders, ObjectKey};
use imgpress_tests::{
    World,
    pictures::{damaged, photo},
};
use serde_json::json;

use crate::EVERYTHING;

/// A space with one finished file, and the file's key.
async fn healthy() -> (World, ObjectKey) {
    let world = World::new().await;
    world
        .key
        .new_space(&world.user("ann").await, json!({}))
        .await
        .upload(&photo(), &EVERYTHING)
        .await
        .is(202);
    world.settle().await;
    let key = world.value("SELECT object_key FROM files").await;
    (world, key)
}

async fn kinds(world: &World, repair: bool) -> Vec<Kind> {
    world.audit(repair).await.findings.iter().map(|finding| finding.kind).collect()
}

async fn plant(world: &World, key: &ObjectKey) {
    let headers = ObjectHeaders::new(key.visibility(), "text/plain", "a");
    world.app.bucket.put(key, "planted".into(), headers, None).await.unwrap();
}

#[tokio::test]
async fn wrong_counters_and_charges_are_found_and_mended() {
    let (world, _) = healthy().await;
    for (damage, expected) in [
        ("UPDATE users SET storage_used = storage_used + 1", &[Kind::Counter][..]),
        ("UPDATE spaces SET storage_used = 0", &[Kind::Counter]),
        ("SELECT set_charge(id, 7, false) FROM files", &[Kind::Charge]),
        ("UPDATE files SET charged_bytes = charged_bytes + 1", &[Kind::Charge, Kind::Counter, Kind::Counter]),
    ] {
        world.execute(damage).await;
        assert_eq!(kinds(&world, false).await, expected, "{damage}");
        assert_eq!(world.admin("audit").await["ok"], false, "looking mends nothing");
        assert_eq!(world.admin("audit --repair").await["ok"], true);
        world.settle().await;
    }
}

#[tokio::test]
async fn stray_objects_are_found_and_swept_and_the_file_is_kept() {
    let (world, key) = healthy().await;
    let before = world.objects().await;
    for stray in [key.variant("unasked"), ObjectKey("private/x/y".into()), ObjectKey("incoming/x/y".into())] {
        plant(&world, &stray).await;
    }
    assert_eq!(kinds(&world, true).await, [Kind::StrayObject; 3]);
    world.settle().await;
    assert_eq!(world.objects().await, before);
}

#[tokio::test]
async fn anything_at_the_address_of_a_failed_job_is_a_stray() {
    let world = World::new().await;
    world.finished(&world.user("ann").await, &damaged(), &EVERYTHING).await;
    plant(&world, &world.value("SELECT object_key FROM files").await).await;
    assert_eq!(kinds(&world, true).await, [Kind::StrayObject]);
    world.settle().await;
}

#[tokio::test]
async fn missing_and_altered_objects_are_found_and_no_repair_deletes_their_file() {
    let (world, key) = healthy().await;
    let mut expected = Vec::new();
    for key in [world.value("SELECT source_key FROM files").await, key.clone(), key.variant("a")] {
        world.app.bucket.destroy(vec![key.clone()]).await.unwrap();
        assert_eq!(kinds(&world, true).await, [&expected[..], &[Kind::MissingObject]].concat());
        plant(&world, &key).await;
        expected.push(Kind::ObjectSize);
        assert_eq!(kinds(&world, true).await, expected);
    }
    world.reap().await;
    assert!(!world.audit(true).await.ok);
    assert_eq!((world.count("files").await, world.objects().await.len()), (1, 4));
}

#[tokio::test]
async fn work_that_nothing_will_move_is_found() {
    for (damage, kind) in [
        ("UPDATE jobs SET state = 'processing', due_at = now() - interval '1 hour'", Kind::StuckJob),
        ("UPDATE jobs SET file_id = NULL", Kind::StuckJob),
        ("UPDATE jobs SET created_at = now() - interval '2 hours'", Kind::StuckJob),
        ("DELETE FROM uploads", Kind::StuckReservation),
    ] {
        let world = World::new().await;
        let ann = world.user("ann").await;
        ann.upload(&photo(), &[]).await.is(202);
        ann.reserve(5, json!({})).await.is(201);
        world.assert_audit_passes().await;
        world.execute(damage).await;
        assert_eq!(kinds(&world, false).await, [kind], "{damage}");
    }
}
