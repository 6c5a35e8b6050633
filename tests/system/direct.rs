use image::ImageFormat;
use imgpress_tests::{World, pictures::*, text};
use serde_json::json;

use crate::{agreed, race};

#[tokio::test]
async fn a_12_mb_image_is_stored_with_its_variants_charged_exactly_and_refunded() {
    let world = World::new().await;
    let (ann, original) = (world.user("ann").await, picture(2400, 1700, 1, ImageFormat::Bmp));
    let fields = json!({
        "width": 240, "visibility": "public", "keep_source": true, "tags": ["big"],
        "variants": {"square": {"width": 50, "height": 50, "fit": "cover", "format": "png"}, "small": {"preset": "thumbnail"}},
    });
    let upload = ann.reserve(original.len(), fields).await.is(201);
    assert_eq!(
        json!([upload["method"], upload["headers"]]),
        json!(["PUT", {"content-length": original.len().to_string()}])
    );
    assert_eq!((ann.storage_used().await, ann.list("{user}/files").await.len()), (original.len() as u64, 0));
    ann.complete(&upload).await.refused(409, "upload_incomplete");

    assert_eq!(ann.send(&upload, &original).await, 200);
    let accepted = ann.complete(&upload).await.is(202);
    world.settle().await;

    let job = ann.job(&accepted).await;
    assert_eq!(dimensions(&ann.fetch(&job).await.bytes), (240, 170));
    for (name, size, mime_type) in [("square", (50, 50), "image/png"), ("small", (150, 106), "image/webp")] {
        let (variant, served) = (&job["variants"][name], ann.fetch(&job["variants"][name]).await);
        assert_eq!((dimensions(&served.bytes), served.header("content-type")), (size, mime_type));
        assert_eq!(
            json!([variant["width"], variant["height"], variant["size"]]),
            json!([size.0, size.1, served.bytes.len()])
        );
        let redirect = ann.file_call("GET", &accepted, "/content").query("variant", name).await;
        assert_eq!((redirect.status, redirect.header("location")), (302, text(&variant["url"])));
    }
    let source = &job["variants"]["source"];
    assert!(text(&source["url"]).contains("/private/"));
    assert!(ann.fetch(source).await.bytes == original);
    ann.file_call("GET", &accepted, "/content?variant=other").await.refused(404, "not_found");
    assert_eq!(world.encoded_inputs().len(), 1);

    ann.file_call("DELETE", &accepted, "").await.is(204);
    assert_eq!((ann.storage_used().await, world.objects().await.len()), (0, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_starts_and_completions_give_one_file_one_job_and_one_charge() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.plan(json!({"storage_limit": photo().len()})).await;
    let start = || ann.reserve(photo().len(), json!({})).idempotent("k");
    let starts = race((0..20).map(|_| start())).await;
    let upload = starts[0].is(201);
    assert!(starts.iter().all(|answer| answer.is(201)["upload_id"] == upload["upload_id"]));
    ann.send(&upload, &photo()).await;

    let accepted = agreed(&race((0..20).map(|_| ann.complete(&upload))).await, 202);

    assert_eq!((world.count("files").await, world.count("jobs").await), (1, 1));
    assert_eq!(ann.storage_used().await, photo().len() as u64);
    world.settle().await;
    assert_eq!(ann.complete(&upload).await.is(202), accepted);
    assert_eq!(start().await.is(201)["completed"], true);
    ann.delete(&format!("/project/uploads/{}", text(&upload["upload_id"]))).await.refused(409, "conflict");
}

#[tokio::test]
async fn replaying_the_url_changes_nothing_stored() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let upload = ann.reserve(5, json!({"compress": false})).await.is(201);
    ann.send(&upload, b"first").await;
    let file = ann.complete(&upload).await.is(201);
    world.reap().await;

    assert_eq!(ann.send(&upload, b"other").await, 200);

    assert_eq!(ann.complete(&upload).await.is(201)["id"], file["id"]);
    world.settle().await;
    assert_eq!(&ann.fetch(&file).await.bytes[..], b"first");
}

#[tokio::test]
async fn an_upload_that_comes_to_nothing_leaves_nothing() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let start = async |key| ann.reserve(8, json!({})).idempotent(key).await.is(201);

    let wrong_size = start("size").await;
    assert_eq!(ann.send(&wrong_size, b"more than eight").await, 403);
    ann.complete(&wrong_size).await.refused(409, "upload_incomplete");

    let wrong_type = start("type").await;
    ann.send(&wrong_type, b"%PDF-1.7").await;
    for _ in 0..2 {
        ann.complete(&wrong_type).await.refused(415, "unsupported_media_type");
    }

    let abandoned = start("abandoned").await;
    for _ in 0..2 {
        ann.delete(&format!("/project/uploads/{}", text(&abandoned["upload_id"]))).await.is(204);
    }
    ann.send(&abandoned, &photo()[..8]).await;
    ann.complete(&abandoned).await.refused(410, "upload_expired");
    assert_eq!(ann.storage_used().await, 8);

    let late = start("late").await;
    ann.send(&late, &photo()[..8]).await;
    world.pass(86_401).await;
    ann.complete(&late).await.refused(410, "upload_expired");
    assert_ne!(start("late").await["upload_id"], late["upload_id"]);

    world.settle().await;
    assert_eq!((ann.storage_used().await, world.objects().await.len()), (0, 0));
}

#[tokio::test]
async fn a_start_is_checked_against_the_plan_and_its_fields() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    ann.reserve(500_000_001, json!({})).await.refused(413, "file_too_large");
    world.plan(json!({"max_file_size": 100, "storage_limit": 150})).await;
    ann.reserve(101, json!({})).await.refused(413, "file_too_large");
    ann.reserve(100, json!({"width": "20", "format": null, "metadata": {"a": 1}})).await.is(201);
    ann.reserve(51, json!({})).await.refused(422, "quota_exceeded");
    for size in [json!(-1), json!(1.5), json!("big"), json!(0), json!(null)] {
        ann.post("{user}/uploads", json!({"filename": "a.png", "size": size})).await.blames("size");
    }
    ann.post("{user}/uploads", json!({"size": 1})).await.blames("filename");
    ann.reserve(1, json!({"variants": [1]})).await.blames("variants");
    ann.reserve(1, json!({"compress": false, "width": 5})).await.blames("width");

    let empty = ann.reserve(0, json!({"compress": false})).await.is(201);
    assert_eq!(ann.send(&empty, b"").await, 200);
    assert_eq!(ann.complete(&empty).await.is(201)["size"], 0);
}

#[tokio::test]
async fn the_file_is_served_with_our_headers_and_not_those_of_the_clients_put() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let upload =
        ann.reserve(photo().len(), json!({"visibility": "public", "keep_source": true})).await.is(201);
    ann.send(&upload, &photo()).await;
    let accepted = ann.complete(&upload).await.is(202);

    let waiting = ann.content(&accepted).await;
    assert_eq!(
        [waiting.header("content-type"), waiting.header("cache-control")],
        ["image/png", "private, must-revalidate"]
    );
    world.work().await;
    assert_eq!(ann.job(&accepted).await["variants"]["source"]["format"], "png");
}
