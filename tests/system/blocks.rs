//! A moderator's block, the uploads that it stops, and finding what looks the same.

use image::ImageFormat::Png;
use imgpress_model::output::{Format, OutputSpec};
use imgpress_tests::{Client, World, pictures::*, text};
use serde_json::{Value, json};

use crate::EVERYTHING;

const PUBLIC: [(&str, &str); 1] = [("visibility", "public")];

fn as_jpeg(image: &[u8]) -> Vec<u8> {
    let jpeg = OutputSpec { format: Format::Jpeg, ..OutputSpec::default() };
    imgpress_imaging::compress(image, &[jpeg], u64::MAX).unwrap().outputs.remove(0).bytes
}

async fn send_directly(user: &Client, bytes: &[u8], fields: Value) -> Value {
    let upload = user.reserve(bytes.len(), fields).await.is(201);
    user.send(&upload, bytes).await;
    user.complete(&upload).await.json()
}

#[tokio::test]
async fn the_owner_can_neither_lift_a_block_nor_read_the_picture_nor_delete_it() {
    let world = World::new().await;
    let (key, ann) = (&world.key, world.user("ann").await);
    let job = world.finished(&ann, &photo(), &EVERYTHING).await;
    let (file, used) = (ann.file(&job).await, ann.storage_used().await);
    let scopes = world.admin("key create --project first --scopes files:read,files:write,files:delete").await;
    let backend = key.with(text(&scopes["api_key"]));

    let blocked = key.block(&file).await.is(200);

    for object in [&file, &file["variants"]["a"], &file["variants"]["source"]] {
        assert_eq!(ann.fetch(object).await.status, 404);
    }
    assert_eq!((ann.render(&file, "w=20").await.status, ann.storage_used().await), (404, used));
    assert_eq!(key.fetch(&blocked).await.bytes.len(), file["size"]);
    for caller in [&ann, &backend] {
        for seen in [caller.file(&file).await, caller.job(&job).await] {
            assert_eq!(seen["blocked"]["reason"], "Counterfeit");
            assert_eq!(seen["placeholder"].as_str().unwrap_or_default(), "");
            assert!(!seen.to_string().contains("X-Amz"), "{seen}");
        }
        for call in [
            caller.unblock(&file),
            caller.file_call("GET", &file, "/content"),
            caller.copy(&file, json!({})),
            caller.make(&file, "private"),
            caller.trash(&file),
            caller.purge(&file),
        ] {
            call.await.refused(403, "forbidden");
        }
    }
    let by_url = key.get("/project/files").query("url", text(&file["url"])).await.is(200);
    assert_eq!(by_url["items"][0]["id"], file["id"]);

    world.settle().await;
    assert_eq!(key.unblock(&file).await.is(200)["url"], file["url"]);
    assert_eq!(ann.fetch(&file["variants"]["a"]).await.status, 200);
    assert_eq!(world.finished(&ann, &photo(), &[]).await["blocked"], Value::Null);
    world.settle().await;
}

#[tokio::test]
async fn the_evidence_outlasts_expiry_replacement_the_trash_and_its_space() {
    let world = World::new().await;
    let (key, ann) = (&world.key, world.user("ann").await);
    let (space, named) = (key.new_space(&ann, json!({})).await, [("external_id", "a"), ("replace", "true")]);
    let files = [
        ann.store("a", b"1", &[("expires_in", "60")]).await.is(201),
        key.on(&ann).store("a", b"2", &named).await.is(201),
        ann.store("a", b"3", &[]).await.is(201),
        space.store("a", b"4", &[]).await.is(201),
    ];
    ann.trash(&files[2]).await.is(204);
    for file in &files {
        key.block(file).await.is(200);
    }
    key.on(&ann).store("a", b"5", &named).await.is(201);
    key.on(&space).delete("{space}?files=delete").await.is(202);
    world.pass(40 * 86_400).await;
    world.catch_up().await;

    for (file, bytes) in files.iter().zip(["1", "2", "3", "4"]) {
        assert_eq!((key.state(file).await, key.content(file).await.bytes), ("blocked", bytes.into()));
    }
    key.trash(&files[0]).await.refused(409, "conflict");
    key.purge(&files[0]).await.is(204);
    for file in &files[1..] {
        key.unblock(file).await.is(200);
        assert_eq!(key.state(file).await, "trashed");
    }
    world.settle().await;
}

#[tokio::test]
async fn an_upload_that_is_the_same_as_a_blocked_picture_is_blocked_and_never_public() {
    let world = World::new().await;
    let (ann, bob) = (world.user("ann").await, world.user("bob").await);
    let original = world.finished(&ann, &scene(1, 256), &PUBLIC).await;
    let output = ann.fetch(&original).await.bytes;
    world.key.block(&original).await.is(200);
    world.work().await;

    let uploads = [
        bob.upload(&scene(1, 256), &EVERYTHING).await.is(202),
        bob.upload(&as_jpeg(&scene(1, 200)), &PUBLIC).await.is(202),
        send_directly(&bob, &as_jpeg(&scene(1, 320)), json!({"visibility": "public"})).await,
        bob.store("a.png", &scene(1, 256), &PUBLIC).await.is(201),
        send_directly(&bob, &output, json!({"visibility": "public", "compress": false})).await,
        bob.upload(&scene(1, 256), &[("crop", "999,999,9,9")]).await.is(202),
        send_directly(&bob, &scene(1, 256), json!({"crop": "999,999,9,9"})).await,
    ];
    let public_versions =
        async || world.histories_under("public/").await.iter().flat_map(|it| &it.versions).count();
    let before = public_versions().await;
    world.work().await;

    for upload in &uploads {
        let file = bob.file(upload).await;
        assert_eq!(json!([file["blocked"]["reason"], file["url"]]), json!(["Counterfeit", null]), "{file}");
    }
    assert_eq!(public_versions().await, before);
    assert!(world.objects().await.keys().all(|key| key.starts_with("incoming/")));
    assert_eq!(world.finished(&bob, &scene(2, 256), &PUBLIC).await["blocked"], Value::Null);
    let stranger = world.project("second").await.new_user("cy").await;
    assert_eq!(world.finished(&stranger, &scene(1, 256), &PUBLIC).await["blocked"], Value::Null);
    world.settle().await;
}

#[tokio::test]
async fn a_picture_that_has_no_hashes_gets_them_when_it_is_blocked() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let older = world.finished(&ann, &scene(1, 256), &[("format", "png")]).await;
    world.execute("UPDATE files SET sha256 = NULL; TRUNCATE perceptual_hashes").await;
    let unread = ann.store("a.png", &scene(2, 256), &[]).await.is(201);
    for file in [older, unread] {
        world.key.block(&file).await.is(200);
    }

    for seed in [1, 2] {
        assert_eq!(
            world.finished(&ann, &as_jpeg(&scene(seed, 200)), &[]).await["blocked"]["reason"],
            "Counterfeit"
        );
    }
    world.settle().await;
}

#[tokio::test]
async fn similar_finds_the_projects_copies_nearest_first_and_no_plain_picture_matches_another() {
    let world = World::new().await;
    let (key, ann, bob) = (&world.key, world.user("ann").await, world.user("bob").await);
    let mut jobs = Vec::new();
    let plain = |seed| picture(256, 192, seed, Png);
    for image in [scene(1, 256), scene(1, 256), as_jpeg(&scene(1, 160)), scene(2, 256), plain(1), plain(2)] {
        jobs.push(world.finished(if jobs.is_empty() { &ann } else { &bob }, &image, &[]).await);
    }
    world.finished(&world.project("second").await.new_user("cy").await, &scene(1, 256), &[]).await;
    let similar = async |job: &Value| {
        key.list(&format!("/project/files/{}/similar?limit=1", text(&job["file_id"]))).await
    };

    let [same, smaller] = &similar(&jobs[0]).await[..] else { panic!("two pictures look the same") };

    assert_eq!(
        json!([same["id"], same["distance"], smaller["id"]]),
        json!([jobs[1]["file_id"], 0, jobs[2]["file_id"]])
    );
    assert!(smaller["distance"].as_u64() > Some(0));
    assert!(similar(&jobs[3]).await.is_empty() && similar(&jobs[4]).await.is_empty());
    key.block(&jobs[4]).await.is(200);
    assert_eq!(world.finished(&ann, &plain(3), &[]).await["blocked"], Value::Null);
}
