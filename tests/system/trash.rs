//! Deleting a file, bringing it back, and the bounds on what waits in between.

use futures_util::{StreamExt, stream};
use imgpress_model::object::{ObjectHeaders, ObjectKey, Visibility};
use imgpress_tests::{World, pictures::photo};
use serde_json::{Value, json};

use crate::EVERYTHING;

#[tokio::test]
async fn a_deleted_file_loses_its_urls_and_its_charge_and_comes_back_as_it_was() {
    let world = World::new().await;
    let (key, ann) = (&world.key, world.user("ann").await);
    let job = world.finished(&ann, &photo(), &[&EVERYTHING[..], &[("tags", "a")]].concat()).await;
    let (file, used) = (ann.file(&job).await, ann.storage_used().await);
    let statuses = async || {
        let variants = file["variants"].as_object().unwrap().values();
        let mut statuses = vec![ann.render(&file, "w=20").await.status];
        for object in variants.chain([&file]) {
            statuses.push(ann.fetch(object).await.status);
        }
        statuses
    };

    ann.trash(&file).await.is(204);

    assert_eq!((statuses().await, ann.storage_used().await), (vec![404; 5], 0));
    for call in [
        ann.file_call("GET", &file, ""),
        ann.trash(&file),
        ann.copy(&file, json!({})),
        ann.make(&file, "private"),
    ] {
        call.await.refused(404, "not_found");
    }
    assert!(ann.list("{user}/files?tag=a").await.is_empty() && ann.list("/project/jobs").await.is_empty());
    let [listed] = &ann.list("{user}/files?state=trashed").await[..] else {
        panic!("one file is in the trash")
    };
    assert_eq!(
        json!([listed["deleted"]["cause"], listed["url"], listed["placeholder"]]),
        json!(["request", null, null])
    );
    let for_moderator = key.file_call("GET", &file, "?state=trashed").await.is(200);
    assert_eq!(key.fetch(&for_moderator).await.bytes.len(), file["size"]);

    world.pass(6 * 86_400).await;
    world.catch_up().await;
    let restored = key.restore(&file).await.is(200);

    assert_eq!((statuses().await, ann.storage_used().await), (vec![200; 5], used));
    let lasting = |file: &Value| {
        json!(["id", "url", "render_url", "tags", "deleted", "created_at"].map(|it| &file[it]))
    };
    assert_eq!(lasting(&restored), lasting(&file));
    world.settle().await;
}

#[tokio::test]
async fn a_restore_needs_room_and_a_free_external_id() {
    let world = World::new().await;
    let (key, ann) = (&world.key, world.user("ann").await);
    world.plan(json!({"storage_limit": 10})).await;
    let first = key.on(&ann).store("a", b"123456", &[("external_id", "cv")]).await.is(201);
    ann.trash(&first).await.is(204);
    let second = key.on(&ann).store("a", b"123456", &[("external_id", "cv")]).await.is(201);

    assert_eq!(key.restore(&first).await.refused(409, "conflict")["file_id"], second["id"]);
    key.change(&second, json!({"external_id": null})).await.is(200);
    key.restore(&first).await.refused(422, "quota_exceeded");
    assert_eq!((ann.state(&first).await, ann.storage_used().await), ("trashed", 6));
    ann.purge(&second).await.is(204);
    assert_eq!(key.restore(&first).await.is(200)["external_id"], "cv");
    world.settle().await;
}

#[tokio::test]
async fn a_purge_or_the_end_of_its_days_destroys_every_version() {
    let world = World::with(&[("TRASH_DAYS", "2")]).await;
    let ann = world.user("ann").await;
    let mut files = Vec::new();
    for _ in 0..3 {
        files.push(world.finished(&ann, &photo(), &EVERYTHING).await);
    }
    for call in [ann.purge(&files[0]), ann.trash(&files[1]), ann.purge(&files[1]), ann.trash(&files[2])] {
        call.await.is(204);
    }
    world.key.restore(&files[0]).await.refused(404, "not_found");

    for (state, objects) in [("trashed", 4), ("gone", 0)] {
        world.pass(86_400).await;
        world.catch_up().await;
        assert_eq!((ann.state(&files[2]).await, world.histories().await.len()), (state, objects));
    }
}

#[tokio::test]
async fn the_trash_holds_no_more_than_the_storage_limit_and_the_oldest_leave_first() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.plan(json!({"storage_limit": 10})).await;
    for name in ["1", "2", "3", "4", "5"] {
        ann.trash(&ann.store(name, b"1234", &[]).await.is(201)).await.is(204);
    }

    let trashed = ann.list("{user}/files?state=trashed").await;
    assert_eq!(Vec::from_iter(trashed.iter().map(|file| &file["filename"])), ["5", "4"]);
    world.catch_up().await;
    assert_eq!(world.histories().await.len(), 2);
}

#[tokio::test]
async fn a_deleted_spaces_files_can_be_restored_to_its_user() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let space = world.key.new_space(&ann, json!({})).await;
    let file = space.store("a", b"1", &[("visibility", "public")]).await.is(201);
    world.key.on(&space).delete("{space}?files=delete").await.is(202);
    assert_eq!(ann.fetch(&file).await.status, 404);
    world.catch_up().await;

    assert_eq!(world.key.restore(&file).await.is(200)["space_id"], Value::Null);
    assert_eq!((ann.fetch(&file).await.status, ann.storage_used().await), (200, 1));
    world.settle().await;
}

#[tokio::test]
async fn a_file_that_is_blocked_in_the_trash_takes_none_of_its_room() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.plan(json!({"storage_limit": 10})).await;
    let evidence = ann.store("a", b"123456789", &[]).await.is(201);
    ann.trash(&evidence).await.is(204);
    world.key.block(&evidence).await.is(200);

    let file = ann.store("b", b"1234", &[]).await.is(201);
    ann.trash(&file).await.is(204);

    assert_eq!([ann.state(&evidence).await, ann.state(&file).await], ["blocked", "trashed"]);
    world.settle().await;
}

/// A page holds 1,000 versions and markers, so the first ends within the objects of one file.
#[tokio::test]
async fn no_object_is_missed_where_a_listing_of_versions_goes_on_to_its_next_page() {
    let world = World::new().await;
    let objects_of =
        |file| ["", ".a", ".b"].map(|variant| ObjectKey(format!("private/p/{file:03}{variant}")));
    let keys = Vec::from_iter((0..170).flat_map(objects_of));
    let put = async |key| {
        let headers = ObjectHeaders::new(Visibility::Private, "text/plain", "a");
        world.app.bucket.put(key, "1".into(), headers, None).await.unwrap();
    };
    stream::iter(&keys).for_each_concurrent(8, put).await;
    world.app.bucket.delete(keys.clone()).await.unwrap();

    world.app.bucket.destroy_all(keys).await.unwrap();

    assert_eq!(world.histories().await.len(), 0);
}
