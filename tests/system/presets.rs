//! A project's presets, and the tokens that are limited to them.

use imgpress_tests::{
    Client, World,
    pictures::{damaged, photo},
    text,
};
use serde_json::{Value, json};

use crate::race;

const AVATAR: &str = "/project/presets/avatar";

fn shape(job: &Value) -> Value {
    json!([job["format"], job["width"], job["height"]])
}

async fn limited(world: &World, user: &Client, presets: &[&str]) -> Client {
    world.key.on(user).minted("{user}/tokens", json!({"presets": presets})).await
}

#[tokio::test]
async fn quality_keep_falls_back_on_the_presets_quality_and_is_stored_with_a_presets_variants() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let variants =
        json!({"whole": {"quality": "keep", "preset": "original"}, "small": {"quality": "keep", "width": 8}});
    let mut stored =
        world.key.put(AVATAR, json!({"quality": 5, "width": 32, "variants": variants})).await.is(200);
    let first = stored.clone();
    stored.as_object_mut().unwrap().remove("name");
    assert_eq!(world.key.put(AVATAR, stored).await.is(200), first);

    let plain = world.finished(&ann, &photo(), &[("preset", "avatar")]).await;
    let keeping = world.finished(&ann, &photo(), &[("preset", "avatar"), ("quality", "keep")]).await;
    assert_eq!(ann.fetch(&keeping).await.bytes, ann.fetch(&plain).await.bytes);
    assert_eq!(ann.fetch(&keeping["variants"]["whole"]).await.bytes, photo());
    assert_eq!(shape(&keeping["variants"]["small"]), json!(["webp", 8, 6]));
}

#[tokio::test]
async fn a_preset_stands_for_its_fields_unless_the_upload_gives_others() {
    let world = World::new().await;
    let (key, ann) = (&world.key, world.user("ann").await);
    let options = json!({"format": "PNG", "width": 20, "height": "20", "fit": "cover", "visibility": "public",
                         "variants": {"tiny": {"width": 4}}, "keep_source": true, "quality": null});
    let mut stored = key.put("/project/presets/%20Avatar", options).await.is(200);
    assert_eq!(key.list("/project/presets").await, [key.get(AVATAR).await.is(200)]);
    assert_eq!(stored.as_object_mut().unwrap().remove("name").unwrap(), "avatar");
    key.put(AVATAR, stored).await.is(200);

    let job = world.finished(&ann, &photo(), &[("preset", " AVATAR ")]).await;
    assert_eq!((shape(&job), &job["variants"]["tiny"]["width"]), (json!(["png", 20, 20]), &json!(4)));
    assert!(text(&job["url"]).contains("/public/") && job["variants"]["source"].is_object());
    let others = [
        ("preset", "avatar"),
        ("height", "10"),
        ("visibility", "private"),
        ("variants", "{}"),
        ("keep_source", "no"),
    ];
    let job = world.finished(&ann, &photo(), &others).await;
    assert_eq!((shape(&job), &job["variants"]), (json!(["png", 20, 10]), &json!({})));
    assert!(text(&job["url"]).contains("/private/"));

    ann.upload(&photo(), &[("preset", "avtar")]).await.blames("preset");
    ann.upload(&photo(), &[("variants", r#"{"a": {"preset": "avatar"}}"#)]).await.blames("variants");
    ann.store("a", b"1", &[("preset", "avatar")]).await.blames("preset");
    world
        .project("other")
        .await
        .new_user("bob")
        .await
        .upload(&photo(), &[("preset", "avatar")])
        .await
        .blames("preset");
    for (field, value) in [("fit", "cover"), ("preset", "medium"), ("crop", "0,0,1,1"), ("width", "0")] {
        key.put(AVATAR, json!({field: value})).await.blames(field);
    }
    key.put("/project/presets/a.b", json!({})).await.blames("name");
    key.get("/project/presets/avatar?x=1").await.blames("x");
    key.put("/project/presets/Medium", json!({})).await.refused(409, "conflict");
    key.delete("/project/presets/medium").await.refused(409, "conflict");
}

#[tokio::test]
async fn changing_a_preset_affects_neither_an_earlier_upload_nor_its_retry() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.key.put(AVATAR, json!({"width": 16})).await.is(200);
    let upload = || ann.upload(&photo(), &[("preset", "avatar")]).idempotent("one");
    let start = || ann.reserve(photo().len(), json!({"preset": "avatar"})).idempotent("two");
    let (accepted, started) = (upload().await.is(202), start().await.is(201));

    for change in [world.key.put(AVATAR, json!({"width": 8})), world.key.delete(AVATAR)] {
        assert!(change.await.status < 300);
        assert_eq!(
            (upload().await.is(202), &start().await.is(201)["upload_id"]),
            (accepted.clone(), &started["upload_id"])
        );
    }
    ann.upload(&photo(), &[("preset", "avatar"), ("rotate", "90")])
        .idempotent("one")
        .await
        .refused(409, "conflict");
    ann.upload(&photo(), &[("preset", "avatar")]).await.blames("preset");
    ann.send(&started, &photo()).await;
    let completed = ann.complete(&started).await.is(202);
    world.settle().await;
    assert_eq!([&ann.job(&accepted).await["width"], &ann.job(&completed).await["width"]], [16, 16]);
}

#[tokio::test]
async fn a_project_has_at_most_100_presets() {
    let world = World::new().await;
    let answers = race((0..104).map(|n| world.key.put(&format!("/project/presets/p{n}"), json!({})))).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 409).count(), 4);
    let presets = world.key.list("/project/presets").await;
    assert_eq!(presets.len(), 100);
    world
        .key
        .put(&format!("/project/presets/{}", text(&presets[0]["name"])), json!({"width": 1}))
        .await
        .is(200);
}

#[tokio::test]
async fn a_limited_token_can_add_only_edits_and_labels_to_its_presets() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let van = world.key.new_space(&ann, json!({})).await;
    world.key.put(AVATAR, json!({"width": 8, "height": 8, "fit": "cover"})).await.is(200);
    let browser = limited(&world, &ann, &["avatar", "thumbnail"]).await;
    let both_ways = async |fields: &[(&str, &str)]| {
        let json = json!(fields.iter().copied().collect::<std::collections::BTreeMap<_, _>>());
        [browser.upload(&photo(), fields).await, browser.reserve(photo().len(), json).await]
    };

    let allowed = [
        ("preset", "avatar"),
        ("crop", "0,0,30,20"),
        ("rotate", "90"),
        ("focus", "0,1"),
        ("filename", "me.png"),
        ("folder", "a"),
        ("tags", "b"),
        ("classifier", "c"),
        ("metadata", "{}"),
        ("space_id", &van.space_id),
        ("width", " "),
    ];
    let [accepted, started] = both_ways(&allowed).await;
    assert_eq!(browser.send(&started.is(201), &photo()).await, 200);
    browser.complete(&started.json()).await.is(202);
    world.work().await;
    assert_eq!(shape(&browser.job(&accepted.is(202)).await), json!(["webp", 8, 8]));

    for (field, value) in [
        ("format", "avif"),
        ("quality", "auto"),
        ("Width", "9"),
        ("height", "9"),
        ("fit", "inside"),
        ("variants", "{}"),
        ("keep_source", "false"),
        ("keep_copyright", "true"),
        ("visibility", "public"),
    ] {
        for answer in both_ways(&[("preset", "avatar"), (field, value)]).await {
            assert_eq!(answer.refused(403, "forbidden")["field"], field.to_lowercase());
        }
    }
    for preset in ["", "medium", "unknown"] {
        for answer in both_ways(&[("preset", preset)]).await {
            assert_eq!(answer.refused(403, "forbidden")["field"], "preset");
        }
    }
    browser.reserve(1, json!({"preset": "avatar", "compress": false})).await.refused(403, "forbidden");
    limited(&world, &ann, &[])
        .await
        .upload(&photo(), &[("preset", "avatar")])
        .await
        .refused(403, "forbidden");
    world.key.on(&ann).post("{user}/tokens", json!({"presets": ["avtar"]})).await.blames("presets");

    for (fields, status) in [
        (json!({"preset": "thumbnail", "tags": "a"}), 202),
        (json!({"preset": "medium"}), 403),
        (json!({"preset": "avatar", "visibility": "public"}), 403),
        (json!({"compress": false}), 403),
    ] {
        let started_by_another = ann.reserve(photo().len(), fields).await.is(201);
        ann.send(&started_by_another, &photo()).await;
        browser.complete(&started_by_another).await.is(status);
    }
    let own = browser.reserve(5, json!({"preset": "avatar"})).await.is(201);
    browser.delete(&format!("/project/uploads/{}", text(&own["upload_id"]))).await.is(204);
}

#[tokio::test]
async fn a_limited_token_cannot_publish_bytes_by_making_their_job_fail() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.key.put(AVATAR, json!({"visibility": "public"})).await.is(200);
    let browser = limited(&world, &ann, &["avatar"]).await;
    let failed = world.finished(&browser, &damaged(), &[("preset", "avatar")]).await;
    let waiting = browser.upload(&photo(), &[("preset", "avatar")]).await.is(202);

    for (upload, original) in [(&failed, damaged()), (&waiting, photo())] {
        assert_eq!(browser.fetch(&browser.file(upload).await).await.status, 404);
        let content = browser.content(upload).await;
        assert!(content.bytes == original && content.header("cache-control").starts_with("private"));
    }
}

#[tokio::test]
async fn an_integrations_presets_limit_its_tokens_at_once() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.key.on(&ann).patch("{user}", json!({"password": "right"})).await.is(200);
    let integration = world.integration("--kind user").await;
    let log_in = async || {
        let login = ann.post("/project/auth/users/login", json!({"external_id": "ann", "password": "right"}));
        login.header("X-Integration-Key", text(&integration["integration_key"])).await.is(200)
    };
    let set = async |flags: &str| {
        world.try_admin(&format!("integration set {} {flags}", text(&integration["id"]))).await
    };
    let statuses = async |session: &Value| {
        let upload = |preset| ann.with(text(&session["token"])).upload(&photo(), &[("preset", preset)]);
        [upload("medium").await.status, upload("large").await.status, upload("").await.status]
    };

    let earlier = log_in().await;
    set("--presets medium").await.unwrap();
    let later = log_in().await;
    assert_eq!(later["presets"], json!(["medium"]));
    assert_eq!([statuses(&earlier).await, statuses(&later).await], [[202, 403, 403]; 2]);

    set("--presets large").await.unwrap();
    assert_eq!(statuses(&later).await, [403; 3]);
    set("--unlimited").await.unwrap();
    assert_eq!([statuses(&later).await, statuses(&log_in().await).await], [[202, 403, 403], [202; 3]]);
    assert!(set("--presets avtar").await.unwrap_err().to_string().contains("avtar"));
}

#[tokio::test]
async fn an_uploader_reads_the_options_of_the_presets_that_it_may_use() {
    let world = World::new().await;
    world.key.put(AVATAR, json!({"width": 20, "keep_source": true})).await.is(200);
    let token = limited(&world, &world.user("ann").await, &["avatar", "large"]).await;
    let options = async |name: &str| token.get(&format!("/project/presets/{name}/options")).await;

    let (own, built_in) = (options("avatar").await.is(200), options("Large").await.is(200));
    assert_eq!(json!([own["width"], own["keep_source"]]), json!([20, true]));
    assert_eq!(json!([built_in["width"], built_in["height"], built_in["quality"]]), json!([1920, null, 85]));
    options("medium").await.is(403);
}
