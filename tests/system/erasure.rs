//! What is left of a user who has been deleted.

use imgpress_tests::{World, pictures::*, text};
use serde_json::json;

use crate::EVERYTHING;

#[tokio::test]
async fn public_pictures_end_before_the_delete_is_answered() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.finished(&ann, &photo(), &EVERYTHING).await;
    ann.store("a", b"1", &[("visibility", "public")]).await.is(201);
    world.key.on(&ann).delete("{user}").await.is(202);
    assert!(!world.has_public_objects().await);
}

#[tokio::test]
async fn once_it_is_announced_nothing_of_the_user_is_in_a_dump_or_in_any_version() {
    let world = World::new().await;
    let (key, ann) = (&world.key, world.user("secret-ann").await);
    let events = ["job.done", "job.failed", "file.deleted", "file.restored", "file.blocked", "user.erased"];
    key.put("/project/webhook", json!({"url": "http://127.0.0.1:1/", "events": events})).await.is(200);
    key.on(&ann).patch("{user}", json!({"password": "right"})).await.is(200);
    let ann = key.on(&ann).minted("{user}/tokens", json!({})).await;
    let space = key.new_space(&ann, json!({"login": "secret-van", "password": "right"})).await;
    let login = world.integration("--kind user").await;
    let wrong = json!({"external_id": "secret-ann", "password": "wrong"});
    let login = key
        .anonymous()
        .post("/project/auth/users/login", wrong)
        .header("X-Integration-Key", text(&login["integration_key"]));
    login.await.is(401);

    let labels = [
        ("filename", "secret.png"),
        ("folder", "secret"),
        ("tags", "secret"),
        ("metadata", r#"{"secret": 1}"#),
    ];
    let fields = [&EVERYTHING[..], &labels, &[("taken_at", "1987-06-05T04:03:02")]].concat();
    let mut traces = Vec::from(["secret", "1987-06-05", &ann.user_id, &space.space_id].map(str::to_owned));
    let mut jobs = Vec::new();
    for (seed, user) in (1..).zip([&ann, &ann, &ann, &ann, &space]) {
        let image = scene(seed, 128);
        let accepted = user.upload(&image, &fields).idempotent(&format!("secret-{seed}")).await.is(202);
        world.work().await;
        let (job, file) = (user.job(&accepted).await, user.file(&accepted).await);
        let found = [&job["job_id"], &job["file_id"], &job["placeholder"], &file["sha256"]];
        traces.extend(found.map(|trace| text(trace).to_owned()));
        jobs.push(job);
    }
    let dump = world.dump().await;
    assert!(traces.iter().all(|trace| dump.contains(trace)), "the search can find each");
    for call in [ann.trash(&jobs[0]), key.block(&jobs[1]), ann.make(&jobs[2], "private"), ann.purge(&jobs[3])]
    {
        assert!(call.await.status < 300);
    }
    world.finished(&ann, &damaged(), &labels).await;
    ann.copy(&jobs[2], json!({})).idempotent("secret-copy").await.is(202);
    ann.send(&ann.reserve(6, json!({"folder": "secret"})).await.is(201), b"secret").await;

    key.on(&ann).delete("{user}").await.is(202);
    for _ in 0..100 {
        if world.count("webhook_events WHERE type = 'user.erased'").await > 0 {
            break;
        }
        world.pass(300).await;
        world.reap().await;
    }

    let dump = world.dump().await;
    let rows = dump.lines().filter(|line| line.contains('\t'));
    let left = Vec::from_iter(rows.filter(|row| traces.iter().any(|trace| row.contains(trace))));
    assert!(matches!(left[..], [event] if event.contains("user.erased")), "{left:#?}");
    assert!(
        world.histories_under("").await.is_empty() && world.histories_under("incoming/").await.is_empty()
    );
    for entry in world.histories_under("journal/").await {
        assert_eq!(entry.newest().unwrap().size, 0, "only tombstones stay");
        assert!(traces.iter().all(|trace| !entry.key.0.contains(trace)));
    }
}
