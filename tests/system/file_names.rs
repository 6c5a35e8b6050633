//! A file's `external_id`, replacing the file that has one, and the token fields that set both.

use imgpress_tests::{Client, World, pictures::*};
use serde_json::{Value, json};

use crate::race;

const AVATAR: [(&str, &str); 3] = [("external_id", "avatar"), ("replace", "true"), ("visibility", "public")];

async fn holder(user: &Client) -> Value {
    let [file] = &user.list("{user}/files?external_id=avatar").await[..] else {
        panic!("one file has the name")
    };
    file["id"].clone()
}

#[tokio::test]
async fn an_external_id_names_one_live_file_of_each_user() {
    let world = World::new().await;
    let (ann, bob) = (world.user("ann").await, world.user("bob").await);
    let (backend, named) = (world.key.on(&ann), [AVATAR[0]]);

    let answers = race((0..6).map(|_| backend.upload(&photo(), &named))).await;

    let id = holder(&ann).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 202).count(), 1);
    assert!(answers.iter().all(|answer| answer.json()["file_id"] == id));
    assert_eq!(
        backend.reserve(1, json!({"external_id": "avatar"})).await.refused(409, "conflict")["file_id"],
        id
    );
    let other = ann.store("a", b"1", &[]).await.is(201);
    backend.change(&other, json!({"external_id": "avatar"})).await.refused(409, "conflict");
    world.key.on(&bob).upload(&photo(), &named).await.is(202);
    assert_eq!(world.key.list("/project/files?external_id=avatar").await.len(), 2);

    ann.upload(&photo(), &[("external_id", "other")]).await.refused(403, "forbidden");
    ann.change(&other, json!({"external_id": "other"})).await.refused(403, "forbidden");
    backend.upload(&photo(), &[AVATAR[1]]).await.blames("replace");
    world.settle().await;
}

#[tokio::test]
async fn an_avatar_is_one_upload_and_leaves_no_old_one() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let fields = json!({"external_id": "avatar", "replace": true, "tags": ["profile"]});
    let browser = world.key.on(&ann).minted("{user}/tokens", json!({"fields": fields})).await;
    let first = world.finished(&browser, &photo(), &[AVATAR[2]]).await;
    assert_eq!(ann.file(&first).await["tags"], json!(["profile"]));
    for field in [("external_id", "other"), ("replace", "false"), ("tags", "other")] {
        assert_eq!(browser.upload(&photo(), &[field]).await.refused(403, "forbidden")["field"], field.0);
    }
    browser.change(&first, json!({"tags": []})).await.refused(403, "forbidden");

    world.finished(&browser, &damaged(), &[]).await;
    let direct = browser.reserve(photo().len(), json!({})).await.is(201);
    browser.send(&direct, &photo()).await;
    let second = browser.complete(&direct).await.is(202);
    assert_eq!((&holder(&ann).await, ann.fetch(&first).await.status), (&first["file_id"], 200));
    world.work().await;

    assert_eq!((&holder(&ann).await, ann.fetch(&first).await.status), (&second["file_id"], 404));
    assert_eq!(ann.list("{user}/files?state=trashed").await[0]["deleted"]["cause"], "replacement");
    world.settle().await;
}

#[cfg(debug_assertions)]
#[tokio::test]
async fn of_two_replacements_the_later_upload_wins_whichever_is_done_first() {
    let world = World::new().await;
    let ann = world.key.on(&world.user("ann").await);
    let earlier = ann.upload(&photo(), &AVATAR).await.is(202);
    let slow = imgpress_ops::crash::freeze_at("compress.before_complete", world.work()).await.unwrap();
    let later = world.finished(&ann, &photo(), &AVATAR).await;

    slow.resume().await;

    assert_eq!((&holder(&ann).await, ann.state(&earlier).await), (&later["file_id"], "trashed"));
    assert_eq!(world.objects().await.keys().filter(|key| key.starts_with("public/")).count(), 1);

    race((0..6).map(|_| ann.store("a", b"1", &AVATAR))).await;
    assert_eq!((ann.list("{user}/files").await.len(), ann.storage_used().await), (1, 1));
    world.settle().await;
}

#[tokio::test]
async fn a_user_cannot_take_an_idempotency_key_from_the_backend() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let own = ann.store("a", b"hers", &[]).idempotent("row-18").await.is(201);
    let send = || world.key.on(&ann).store("a", b"the backend's", &[]).idempotent("row-18");

    let sent = send().await.is(201);

    assert_ne!(sent["id"], own["id"]);
    assert_eq!(send().await.is(201)["id"], sent["id"]);
}
