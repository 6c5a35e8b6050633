//! Every receiver here is the test's own, on loopback.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use aws_lc_rs::hmac;
use axum::http::{HeaderMap, StatusCode};
use base64::{Engine, prelude::BASE64_STANDARD};
use imgpress_deliver::Deliverer;
use imgpress_model::webhook::ReceiverPolicy;
use imgpress_relay::{Outcome, Post};
use imgpress_tests::{Client, World, pictures::*, proxy::Mode, release::Release, text};
use serde_json::{Value, json};
use tokio::{sync::mpsc, task::JoinSet};

/// In place of a status: no answer until the receiver is given a real one.
const HANG: u16 = 0;

struct Receiver {
    url: String,
    status: Arc<Mutex<u16>>,
    events: mpsc::UnboundedReceiver<Event>,
}

struct Event {
    headers: HeaderMap,
    body: String,
}

impl Receiver {
    /// Listens, and returns the secret that setting it as the key's webhook gave.
    async fn of(key: &Client, status: u16) -> (Self, Value) {
        let (status, (sender, events)) = (Arc::new(Mutex::new(status)), mpsc::unbounded_channel());
        let shared = status.clone();
        let receive = move |headers: HeaderMap, body: String| async move {
            sender.send(Event { headers, body }).ok();
            loop {
                if let Ok(status) = StatusCode::from_u16(*shared.lock().unwrap()) {
                    return (status, [("location", "/elsewhere")]);
                }
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(receive)).into_future());
        let secret = key.put("/project/webhook", json!({"url": url})).await.is(200)["secret"].take();
        (Self { url, status, events }, secret)
    }

    fn next(&mut self) -> Event {
        self.events.try_recv().unwrap()
    }
}

impl Event {
    fn header(&self, name: &str) -> &str {
        self.headers[format!("webhook-{name}")].to_str().unwrap()
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }

    fn is_signed_with(&self, secret: &Value) -> bool {
        let key = hmac::Key::new(
            hmac::HMAC_SHA256,
            &BASE64_STANDARD.decode(&text(secret)["whsec_".len()..]).unwrap(),
        );
        let tag = hmac::sign(
            &key,
            format!("{}.{}.{}", self.header("id"), self.header("timestamp"), self.body).as_bytes(),
        );
        self.header("signature").split(' ').any(|it| it == format!("v1,{}", BASE64_STANDARD.encode(tag)))
    }
}

fn deliver(world: &World) -> impl Future<Output = ()> + use<> {
    let deliverer = Deliverer::new(&world.settings, world.app.receivers).unwrap();
    async move { deliverer.drain(None).await.unwrap() }
}

async fn finish_one(world: &World, user: &Client) -> Value {
    let accepted = user.upload(&photo(), &[("visibility", "public")]).await.is(202);
    world.work().await;
    accepted
}

async fn last_delivery(world: &World) -> Value {
    world.key.list("/project/webhook/deliveries").await.remove(0)
}

#[tokio::test]
async fn every_ending_is_told_once_and_signed() {
    let world = World::new().await;
    let (ann, (mut receiver, secret)) = (world.user("ann").await, Receiver::of(&world.key, 204).await);
    assert_eq!(
        world.key.put("/project/webhook", json!({"url": receiver.url})).await.is(200)["secret"],
        secret
    );

    for (image, encoder_dies, kind) in
        [(photo(), false, "job.done"), (damaged(), false, "job.failed"), (photo(), true, "job.failed")]
    {
        world.make_encoders("die", encoder_dies);
        let accepted =
            ann.upload(&image, &[("visibility", "public"), ("folder", "a"), ("tags", "b")]).await.is(202);
        world.work().await;
        deliver(&world).await;

        let (event, mut job) = (receiver.next(), ann.job(&accepted).await);
        job["external_id"] = json!("ann");
        job["file"] = json!({"external_id": null, "filename": "photo.png", "folder": "a", "tags": ["b"], "classifier": null, "metadata": {}, "visibility": "public"});
        assert_eq!(event.json(), json!({"type": kind, "timestamp": job["finished_at"], "data": job}));
        assert!(event.is_signed_with(&secret) && receiver.events.is_empty());
    }

    world.key.delete("/project/webhook").await.is(204);
    world.key.get("/project/webhook").await.refused(404, "not_found");
    finish_one(&world, &ann).await;
    assert_eq!(world.count("webhook_events").await, 3);
    world.pass(8 * 86_400).await;
    world.reap().await;
    assert_eq!(world.count("webhook_events").await, 0);
}

#[tokio::test]
async fn a_refused_event_comes_again_with_its_id_until_it_is_given_up_and_can_be_resent() {
    let world = World::new().await;
    let (mut receiver, _) = Receiver::of(&world.key, 500).await;
    finish_one(&world, &world.user("ann").await).await;

    // The first retry is due soon enough for the same invocation to wait for it.
    deliver(&world).await;
    assert_eq!(receiver.events.len(), 2);
    *receiver.status.lock().unwrap() = 307;
    for _ in 0..10 {
        world.pass(10 * 3600).await;
        deliver(&world).await;
    }
    let delivery = last_delivery(&world).await;
    assert_eq!(
        json!([delivery["status"], delivery["attempts"], delivery["response_status"]]),
        json!(["failed", 11, 307])
    );

    *receiver.status.lock().unwrap() = 200;
    world
        .key
        .call("POST", &format!("/project/webhook/deliveries/{}/resend", text(&delivery["id"])))
        .await
        .is(202);
    deliver(&world).await;
    assert_eq!(last_delivery(&world).await["status"], "delivered");
    assert_eq!(receiver.events.len(), 12, "no redirect was followed");
    assert!((0..12).all(|_| receiver.next().header("id") == delivery["id"]));
}

#[tokio::test]
async fn a_key_that_cannot_read_files_cannot_have_their_urls_sent_to_it() {
    let world = World::new().await;
    let created = world.admin("key create --project first --scopes project:admin").await;
    let admin = world.key.with(text(&created["api_key"]));
    Receiver::of(&world.key, 204).await;
    let (mut receiver, _) = Receiver::of(&admin, 204).await;
    assert_eq!(admin.get("/project/webhook").await.is(200)["includes_urls"], false);
    finish_one(&world, &world.user("ann").await).await;

    deliver(&world).await;

    let job = receiver.next().json()["data"].take();
    assert_eq!(json!([job["status"], job["url"], job["placeholder"]]), json!(["done", null, null]));
}

#[tokio::test]
async fn a_rotated_secret_overlaps_with_the_old_one() {
    let world = World::new().await;
    let (ann, (mut receiver, old)) = (world.user("ann").await, Receiver::of(&world.key, 204).await);
    let new =
        world.key.post("/project/webhook/rotate", json!({"overlap_seconds": 600})).await.is(200)["secret"]
            .take();
    for old_still_signs in [true, false] {
        finish_one(&world, &ann).await;
        deliver(&world).await;
        let event = receiver.next();
        assert_eq!((event.is_signed_with(&new), event.is_signed_with(&old)), (true, old_still_signs));
        world.pass(601).await;
    }
}

#[cfg(debug_assertions)]
#[tokio::test]
async fn an_event_survives_the_death_of_its_worker_and_of_its_sender() {
    use crate::crashes::die_at;
    let world = World::new().await;
    let (ann, (mut receiver, _)) = (world.user("ann").await, Receiver::of(&world.key, 204).await);
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    die_at("compress.after_outcome", world.work()).await;
    die_at("deliver.after_lease", deliver(&world)).await;

    world.pass(21).await;
    deliver(&world).await;

    assert_eq!(receiver.next().json()["data"]["job_id"], accepted["job_id"]);
}

#[tokio::test]
async fn a_receiver_that_hangs_holds_up_nobody_else() {
    let world = World::new().await;
    let (ann, (mut hanging, _)) = (world.user("ann").await, Receiver::of(&world.key, HANG).await);
    let other = world.project("other").await;
    let (bob, (mut prompt, _)) = (other.new_user("bob").await, Receiver::of(&other, 204).await);
    for _ in 0..10 {
        finish_one(&world, &ann).await;
    }
    let mut sender = JoinSet::new();
    sender.spawn(deliver(&world));
    hanging.events.recv().await.unwrap();

    let accepted = finish_one(&world, &bob).await;
    world.reap().await;

    assert_eq!(prompt.events.recv().await.unwrap().json()["data"]["job_id"], accepted["job_id"]);
    let timed_out = world.count("webhook_events WHERE error IS NOT NULL").await;
    assert_eq!(timed_out, 0, "bob's event waited until the hanging receiver had timed out");
    let in_flight = "webhook_events JOIN projects p ON p.id = project_id WHERE sending AND p.name = 'first'";
    assert!((1..=8).contains(&world.count(in_flight).await));
}

#[tokio::test]
async fn a_database_error_abandons_no_delivery_that_is_in_flight() {
    let world = World::new().await;
    let other = world.project("other").await;
    let ((mut slow, _), (_unrecorded, _)) =
        (Receiver::of(&world.key, HANG).await, Receiver::of(&other, 202).await);
    finish_one(&world, &world.user("ann").await).await;
    finish_one(&world, &other.new_user("bob").await).await;
    // The sequence tells the test that the error has happened, since no rollback undoes it.
    world
        .execute("CREATE SEQUENCE errors; ALTER TABLE webhook_events ADD CHECK (CASE response_status WHEN 202 THEN nextval('errors') < 0 END)")
        .await;

    let deliverer = Deliverer::new(&world.settings, world.app.receivers).unwrap();
    let sender = tokio::spawn(async move { deliverer.drain(None).await });
    slow.events.recv().await.unwrap();
    while world.count("errors WHERE is_called").await == 0 {}
    tokio::time::sleep(Duration::from_millis(200)).await;
    *slow.status.lock().unwrap() = 204;

    assert!(sender.await.unwrap().is_err());
    assert_eq!(last_delivery(&world).await["status"], "delivered");
}

#[tokio::test]
async fn an_event_that_cannot_be_read_is_retried_alone() {
    for change in [
        r#"payload = jsonb_set(payload, '{job,result,main,format}', '"jxl"')"#,
        "payload = (repeat('[', 500) || repeat(']', 500))::jsonb",
        "type = 'file.painted'",
    ] {
        let world = World::new().await;
        let (ann, (mut receiver, _)) = (world.user("ann").await, Receiver::of(&world.key, 204).await);
        finish_one(&world, &ann).await;
        world.execute(&format!("UPDATE webhook_events SET {change}, attempts = 2")).await;
        world.execute("UPDATE webhooks SET events = events || '{file.painted}'").await;
        let readable = finish_one(&world, &ann).await;

        deliver(&world).await;

        assert_eq!(receiver.next().json()["data"]["job_id"], readable["job_id"]);
        let unreadable = &world.key.list("/project/webhook/deliveries").await[1];
        assert_eq!(json!([unreadable["status"], unreadable["attempts"]]), json!(["pending", 3]), "{change}");
        assert!(text(&unreadable["error"]).contains("could not be prepared") && receiver.events.is_empty());
    }
}

#[tokio::test]
async fn an_event_does_not_depend_on_the_columns_of_jobs() {
    let world = World::new().await;
    let (ann, (mut receiver, _)) = (world.user("ann").await, Receiver::of(&world.key, 204).await);
    let job = ann.job(&finish_one(&world, &ann).await).await;

    world.execute("ALTER TABLE jobs RENAME original_size TO upload_size").await;
    deliver(&world).await;

    let mut data = receiver.next().json()["data"].take();
    data.as_object_mut().unwrap().retain(|field, _| !matches!(field.as_str(), "external_id" | "file"));
    assert_eq!(data, job);
}

#[tokio::test]
async fn the_most_deeply_nested_metadata_that_an_upload_takes_is_delivered() {
    let world = World::new().await;
    let (ann, (mut receiver, _)) = (world.user("ann").await, Receiver::of(&world.key, 204).await);
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let metadata = |depth| format!(r#"{{"a": {}}}"#, nested(depth));
    ann.upload(&photo(), &[("metadata", &metadata(127))]).await.blames("metadata");
    ann.upload(&photo(), &[("metadata", &metadata(126))]).await.is(202);
    world.work().await;

    deliver(&world).await;

    assert!(receiver.next().body.contains(&nested(126)));
}

#[tokio::test]
async fn the_events_that_earlier_releases_stored_are_delivered() {
    for (name, erasures) in [("ee68e49", 0), ("4b2f397", 1)] {
        let Release { world, objects, .. } = Release::restore(name).await;
        let stored: Value = world.value("SELECT json_object_agg(id, job) FROM webhook_events").await;
        world.admin("migrate").await;
        let (mut receiver, secret) = Receiver::of(&world.key, 204).await;

        deliver(&world).await;

        let events = Vec::from_iter(std::iter::from_fn(|| receiver.events.try_recv().ok()));
        for (id, then) in stored.as_object().unwrap() {
            let event = events.iter().find(|event| event.header("id") == id).unwrap();
            let data = event.json()["data"].take();
            assert!(event.is_signed_with(&secret));
            if then["type"] == "user.erased" {
                assert_eq!(data, json!({"user_id": then["user_id"], "external_id": "erased"}));
                continue;
            }
            assert_eq!(
                [
                    &data["job_id"],
                    &data["status"],
                    &data["error"],
                    &data["external_id"],
                    &data["file"]["tags"][0]
                ],
                [
                    &then["id"],
                    &then["state"],
                    &then["error"],
                    &json!("ada/1"),
                    &world.key.file(&data).await["tags"][0]
                ]
            );
            if then["state"] == "done" {
                assert_eq!(world.key.fetch(&data).await.bytes, objects[text(&then["object_key"])]);
                for variant in data["variants"].as_object().unwrap().values() {
                    assert_eq!(world.key.fetch(variant).await.bytes.len(), variant["size"]);
                }
            }
        }
        assert_eq!(events.iter().filter(|event| event.json()["type"] == "user.erased").count(), erasures);
    }
}

#[tokio::test]
async fn a_deployed_service_refuses_what_dev_allows() {
    let world = World::new().await;
    let (receiver, _) = Receiver::of(&world.key, 204).await;
    let deployed = world.elsewhere(&world.key, &[]);
    for url in [receiver.url.clone(), receiver.url.replace("http:", "https:"), "not a url".into()] {
        deployed.put("/project/webhook", json!({"url": url})).await.blames("url");
    }

    let post = Post { url: receiver.url.replace("http:", "https:"), ..Post::default() };
    let outcome = imgpress_relay::Client::new(ReceiverPolicy::default()).unwrap().post(post).await;
    assert!(matches!(outcome, Outcome::Error(why) if why.contains("must be a public address")));
    assert!(receiver.events.is_empty());
}

#[tokio::test]
async fn a_webhook_gets_only_the_events_that_it_asked_for() {
    let world = World::new().await;
    let (ann, (mut receiver, _)) = (world.user("ann").await, Receiver::of(&world.key, 204).await);
    let ask_for = |events| world.key.put("/project/webhook", json!({"url": receiver.url, "events": events}));
    ask_for(json!([])).await.blames("events");
    ask_for(json!(["job.started"])).await.blames("events");
    assert_eq!(ask_for(json!(null)).await.is(200)["events"], json!(["job.done", "job.failed"]));
    assert_eq!(ask_for(json!(["JOB.FAILED", "job.failed"])).await.is(200)["events"], json!(["job.failed"]));

    for image in [photo(), damaged()] {
        world.finished(&ann, &image, &[]).await;
    }
    world.key.trash(&ann.list("{user}/files").await[0]).await.is(204);
    deliver(&world).await;
    world.key.on(&ann).delete("{user}").await.is(202);
    world.settle().await;
    deliver(&world).await;

    assert_eq!(receiver.next().json()["type"], "job.failed");
    assert!(receiver.events.is_empty());
}

#[tokio::test]
async fn an_erasure_is_told_once_the_users_last_object_has_gone() {
    // Each way in which a user's bytes can still be in the bucket when the user's rows have gone.
    for leftover in [
        "a file",
        "a file deleted before",
        "an orphan that the audit found",
        "a crashed upload",
        "a direct upload",
    ] {
        let (world, s3) = World::behind_proxy("AWS_ENDPOINT_URL_S3", &[]).await;
        let (ann, (mut receiver, secret)) = (world.user("ann").await, Receiver::of(&world.key, 204).await);
        world
            .key
            .put("/project/webhook", json!({"url": receiver.url, "events": ["user.erased"]}))
            .await
            .is(200);
        match leftover {
            #[cfg(debug_assertions)]
            "a crashed upload" => crate::crashes::die_at("upload.after_put", ann.upload(&photo(), &[])).await,
            "a direct upload" => {
                assert_eq!(ann.send(&ann.reserve(1, json!({})).await.is(201), b"1").await, 200)
            }
            _ => drop(world.finished(&ann, &photo(), &crate::EVERYTHING).await),
        }
        s3.set(Mode::NoDeletes).await;
        if leftover.contains("deleted before") || leftover.contains("orphan") {
            ann.purge(&ann.list("{user}/files").await[0]).await.is(204);
        }
        if leftover.contains("orphan") {
            world.execute("UPDATE orphans SET user_id = NULL").await;
        }
        world.key.on(&ann).delete("{user}").await.is(202);

        for _ in 0..2 {
            world.pass(3 * 3600).await;
            world.try_reap().await.unwrap_err();
        }
        assert_eq!([world.count("users").await, world.count("webhook_events").await], [0, 0], "{leftover}");
        s3.set(Mode::Up).await;
        assert!(!world.objects().await.is_empty());
        world.settle().await;
        deliver(&world).await;

        let event = receiver.next();
        assert_eq!(event.json()["type"], "user.erased");
        assert_eq!(event.json()["data"], json!({"user_id": ann.user_id, "external_id": "ann"}));
        assert!(
            event.is_signed_with(&secret) && receiver.events.is_empty() && world.objects().await.is_empty()
        );
        let delivery = last_delivery(&world).await;
        assert_eq!(
            json!([delivery["type"], delivery["job_id"], delivery["user_id"]]),
            json!(["user.erased", null, ann.user_id])
        );
    }
}

#[tokio::test]
async fn each_change_of_a_files_state_is_told_once_with_its_cause() {
    let world = World::new().await;
    let (key, ann, (mut receiver, _)) =
        (&world.key, world.user("ann").await, Receiver::of(&world.key, 204).await);
    let events = ["file.deleted", "file.restored", "file.blocked"];
    key.put("/project/webhook", json!({"url": receiver.url, "events": events})).await.is(200);
    let mut assert_told = async |kind: &str, file: &Value, cause: Value| {
        deliver(&world).await;
        let event = receiver.next().json();
        let told = json!([event["type"], event["data"]["file_id"], event["data"]["cause"]]);
        assert_eq!(told, json!([kind, file["id"], cause]), "{event}");
        assert!(receiver.events.is_empty());
    };
    let named = [("external_id", "cv"), ("replace", "true"), ("expires_in", "60")];
    let first = key.on(&ann).store("a", b"1", &named).await.is(201);

    ann.trash(&first).await.is(204);
    assert_told("file.deleted", &first, json!("request")).await;
    for _ in 0..2 {
        key.restore(&first).await.is(200);
    }
    assert_told("file.restored", &first, Value::Null).await;
    let second = key.on(&ann).store("a", b"2", &named).await.is(201);
    assert_told("file.deleted", &first, json!("replacement")).await;
    world.catch_up().await;
    assert_told("file.deleted", &second, json!("expiry")).await;
    for _ in 0..2 {
        key.block(&second).await.is(200);
    }
    assert_told("file.blocked", &second, json!("expiry")).await;
}
