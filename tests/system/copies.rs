//! A new picture from a stored one.

use imgpress_ops::crash::freeze_at;
use imgpress_tests::{
    World,
    pictures::{dimensions, photo},
    text,
};
use serde_json::{Value, json};

use crate::{EVERYTHING, agreed, race};

fn labels(file: &Value) -> Value {
    json!(
        ["filename", "folder", "tags", "classifier", "metadata", "space_id", "visibility"]
            .map(|field| &file[field])
    )
}

#[tokio::test]
async fn a_copy_is_made_from_the_kept_source_and_takes_its_labels_but_not_its_visibility() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let van = world.key.new_space(&ann, json!({})).await;
    let own =
        [("width", "16"), ("folder", "a"), ("tags", "b"), ("classifier", "c"), ("metadata", r#"{"d": 1}"#)];
    let original = world.finished(&van, &photo(), &[&EVERYTHING[..], &own].concat()).await;

    let plain = ann.copy(&original, json!({"tags": null, "folder": ""})).await.is(202);
    let changes = json!({"crop": [4, 4, 40, 30], "rotate": 90, "filename": "b.png", "tags": [], "folder": "e", "visibility": "public"});
    let edited = ann.copy(&original, changes).await.is(202);
    world.settle().await;

    let (plain, edited, space) = (ann.file(&plain).await, ann.file(&edited).await, &van.space_id);
    assert_eq!(labels(&plain), json!(["photo.png", "a", ["b"], "c", {"d": 1}, space, "private"]));
    assert_eq!(labels(&edited), json!(["b.png", "e", [], "c", {"d": 1}, space, "public"]));
    assert_eq!(
        [dimensions(&ann.fetch(&plain).await.bytes), dimensions(&ann.fetch(&edited).await.bytes)],
        [(64, 48), (30, 40)]
    );
    assert_eq!(ann.job(&original).await["width"], 16);
}

#[tokio::test]
async fn a_failed_job_is_tried_again_without_sending_the_bytes() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let failed = world.finished(&ann, &photo(), &[("crop", "64,0,10,10"), ("keep_source", "true")]).await;
    assert_eq!(failed["error_code"], "invalid_crop");
    assert!(text(&failed["error"]).contains("64 × 48"));

    let again = ann.copy(&failed, json!({"crop": "54,0,100,10"})).await.is(202);
    world.settle().await;

    assert_eq!(dimensions(&ann.fetch(&ann.job(&again).await).await.bytes), (10, 10));
}

#[tokio::test]
async fn a_copy_of_an_output_passes_the_plans_types_and_is_not_rendered_before_its_own_job() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.plan(json!({"allowed_mimes": ["image/png"]})).await;
    let original = world.finished(&ann, &photo(), &[]).await;

    let copy = ann.copy(&original, json!({"width": 8, "visibility": "public"})).await.is(202);

    let render =
        json!({"render_url": text(&ann.file(&copy).await["url"]).replace("/public/", "/render/public/")});
    assert_eq!(ann.storage_used().await, 2 * original["compressed_size"].as_u64().unwrap());
    ann.render(&render, "").await.refused(404, "not_found");
    world.work().await;
    assert_eq!(dimensions(&ann.render(&render, "format=png").await.bytes), (8, 6));
    world.assert_audit_passes().await;
}

#[tokio::test]
async fn a_copy_is_refused_as_an_upload_would_be() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let (stored, note) =
        (ann.store("a.png", &photo(), &[]).await.is(201), ann.store("a.txt", b"text", &[]).await.is(201));
    let waiting = ann.upload(&photo(), &[]).await.is(202);

    ann.copy(&waiting, json!({})).await.refused(409, "conflict");
    ann.copy(&note, json!({})).await.refused(415, "unsupported_media_type");
    let van = world.key.new_space(&ann, json!({})).await;
    for (field, value) in
        [("compress", "false"), ("rotate", "45"), ("preset", "avtar"), ("space_id", &van.space_id)]
    {
        ann.copy(&stored, json!({field: value})).await.blames(field);
    }
    ann.copy(&stored, json!({})).query("width", "8").await.blames("width");
    let used = ann.storage_used().await;
    world.plan(json!({"storage_limit": used + 10})).await;
    let refusal = ann.copy(&stored, json!({})).await.refused(422, "quota_exceeded");
    let figures = ["storage_limit", "storage_used", "size"].map(|field| refusal[field].as_u64().unwrap());
    assert_eq!(figures, [used + 10, used, photo().len() as u64]);
    let direct = ann.reserve(photo().len(), json!({})).await.refused(422, "quota_exceeded");
    assert_eq!(direct, refusal);
    world.settle().await;
}

#[tokio::test]
async fn racing_retries_make_one_copy_and_find_it_after_the_original_has_gone() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let (original, other) =
        (ann.store("a.png", &photo(), &[]).await.is(201), ann.store("a.png", &photo(), &[]).await.is(201));
    let copy = || ann.copy(&original, json!({"width": 8})).idempotent("k");

    let accepted = agreed(&race((0..6).map(|_| copy())).await, 202);
    ann.copy(&other, json!({"width": 8})).idempotent("k").await.refused(409, "conflict");
    ann.file_call("DELETE", &original, "").await.is(204);

    assert_eq!(copy().await.is(202), accepted);
    world
        .user("bob")
        .await
        .copy(&original, json!({"width": 8}))
        .idempotent("k")
        .await
        .refused(404, "not_found");
    world.settle().await;
    assert_eq!(world.count("files").await, 2);
}

#[tokio::test]
async fn the_original_may_be_deleted_or_moved_at_any_moment() {
    for (pause, is_deleted, status) in [
        ("copy.after_intent", true, 404),
        ("copy.after_copy", true, 202),
        ("copy.after_intent", false, 202),
        ("copy.after_copy", false, 202),
    ] {
        let world = World::new().await;
        let ann = world.user("ann").await;
        let original = world.finished(&ann, &photo(), &EVERYTHING).await;
        let copying = freeze_at(pause, ann.copy(&original, json!({})).into_future()).await.ok().unwrap();
        let change =
            if is_deleted { ann.file_call("DELETE", &original, "") } else { ann.make(&original, "private") };
        assert!(change.await.status < 300);

        let copy = copying.resume().await.is(status);

        world.settle().await;
        assert_eq!(world.count("files").await, i64::from(!is_deleted) + i64::from(status == 202));
        if status == 202 {
            assert_eq!(dimensions(&ann.fetch(&ann.job(&copy).await).await.bytes), (64, 48));
        }
    }
}
