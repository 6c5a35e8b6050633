//! Who gets a file's URL, what its answer tells, and how long a cache may keep it.

use chrono::DateTime;
use imgpress_tests::{World, pictures::photo, text};
use serde_json::json;

use crate::EVERYTHING;

#[tokio::test]
async fn a_token_that_only_writes_gets_a_url_from_its_own_upload_alone() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let writer =
        async || world.key.on(&ann).minted("{user}/tokens", json!({"scopes": ["files:write"]})).await;
    let (uploader, stranger) = (writer().await, writer().await);
    let start =
        |client: &imgpress_tests::Client| client.reserve(1, json!({"compress": false})).idempotent("1");
    let upload = start(&uploader).await.is(201);
    uploader.send(&upload, b"1").await;

    for _ in 0..2 {
        assert_eq!(&uploader.fetch(&uploader.complete(&upload).await.is(201)).await.bytes[..], b"1");
    }
    let file = stranger.complete(&start(&stranger).await.is(201)).await.is(201);
    assert_eq!(file["url"], json!(null));
    assert_eq!(uploader.file_call("PATCH", &file, "").await.is(200)["url"], json!(null));
    assert!(ann.file_call("PATCH", &file, "").await.is(200)["url"].is_string());
}

#[tokio::test]
async fn deleting_a_spaces_files_needs_the_scope_for_that() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let (full, empty) =
        (world.key.new_space(&ann, json!({})).await, world.key.new_space(&ann, json!({})).await);
    full.store("a", b"1", &[]).await.is(201);
    let holding =
        async |scopes: &[&str]| world.key.on(&ann).minted("{user}/tokens", json!({"scopes": scopes})).await;
    let (manager, deleter) =
        (holding(&["spaces:write"]).await, holding(&["spaces:write", "files:delete"]).await);

    let refusal = manager.on(&full).delete("{space}?files=delete").await.refused(403, "forbidden");
    assert!(text(&refusal["detail"]).contains("files:delete"));
    manager.on(&empty).delete("{space}?files=delete").await.is(202);
    deleter.on(&full).delete("{space}?files=delete").await.is(202);
}

#[tokio::test]
async fn a_private_object_may_be_cached_until_its_url_expires_and_no_longer() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &EVERYTHING[..2]).await.is(202);
    world.work().await;
    let (file, job) = (ann.file(&accepted).await, ann.job(&accepted).await);
    let expiry = DateTime::parse_from_rfc3339(text(&file["url_expires_at"])).unwrap();

    for output in [&file, &file["variants"]["a"], &file["variants"]["source"], &job] {
        let served = ann.fetch(output).await;
        assert_eq!(served.header("cache-control"), "private, must-revalidate");
        // The next URL may have been signed a step later than the first.
        let later = DateTime::parse_from_rfc2822(served.header("expires")).unwrap() - expiry;
        assert!(later.is_zero() || (later.num_minutes() == 10 && output != &file), "{later}");
    }
    let key = world.value("SELECT object_key FROM files").await;
    let stored = world.app.bucket.head(&key).await.unwrap().unwrap();
    assert_eq!(stored.headers.cache_control, "private, no-cache", "a 304 carries this");
}

#[tokio::test]
async fn a_public_image_does_not_name_its_uploaders_file() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let plain = ann.store("passport-scan.png", &photo(), &EVERYTHING[2..]).await.is(201);
    assert_eq!(ann.fetch(&plain).await.header("content-disposition"), "inline");

    let job = world.finished(&ann, &photo(), &EVERYTHING).await;
    for output in [&job, &job["variants"]["a"]] {
        assert_eq!(ann.fetch(output).await.header("content-disposition"), "inline");
    }
}
