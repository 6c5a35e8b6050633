//! Bounds on what a user can make the service hold or do without being charged for it.

use imgpress_tests::{Client, World, rows, text};
use serde_json::{Value, json};

const MB: usize = 1_000_000;

async fn cancel(client: &Client, upload: &Value) {
    client.delete(&format!("/project/uploads/{}", text(&upload["upload_id"]))).await.is(204);
}

/// Starts and cancels uploads of one size until one is refused. Returns how many passed, and the wait that it gave.
async fn cancel_until_refused(client: &Client, size: usize) -> (usize, u32) {
    for count in 0..100 {
        let answer = client.reserve(size, json!({})).await;
        if answer.status == 429 {
            return (count, answer.header("retry-after").parse().unwrap());
        }
        cancel(client, &answer.is(201)).await;
    }
    panic!("none was refused");
}

#[tokio::test]
async fn cancelled_uploads_lock_nobody_out_and_open_ones_are_capped() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    cancel(&ann, &ann.reserve(5 * MB, json!({})).await.is(201)).await;
    let copies = "INSERT INTO uploads SELECT (jsonb_populate_record(u, jsonb_build_object(
                      'id', gen_random_uuid(), 'file_id', gen_random_uuid()))).* FROM uploads u, generate_series(1, 999)";
    world.execute(copies).await;

    cancel(&ann, &ann.reserve(5 * MB, json!({})).await.is(201)).await;

    world.execute("UPDATE uploads SET state = 'open'").await;
    ann.reserve(1, json!({})).await.refused(429, "rate_limited");
}

#[tokio::test]
async fn what_urls_could_still_store_is_bounded_by_the_plan_until_it_is_swept() {
    for (storage_limit, size, allowed) in [(2 * MB, 2 * MB, 25), (100 * MB, 50 * MB, 10)] {
        let world = World::new().await;
        world.plan(json!({"storage_limit": storage_limit})).await;
        let ann = world.user("ann").await;

        let (count, wait) = cancel_until_refused(&ann, size).await;

        assert_eq!((count, ann.storage_used().await), (allowed, 0));
        world.user("bob").await.reserve(size, json!({})).await.is(201);
        world.pass(wait - 120).await;
        ann.reserve(size, json!({})).await.refused(429, "rate_limited");
        world.pass(120).await;
        ann.reserve(size, json!({})).await.is(201);
    }
}

#[tokio::test]
async fn empty_uploads_use_up_the_allowance_too() {
    let world = World::new().await;
    world.plan(json!({"storage_limit": 10 * MB})).await;
    let ann = world.user("ann").await;
    for _ in 0..5 {
        cancel(&ann, &ann.reserve(10 * MB - 2000, json!({})).await.is(201)).await;
    }
    ann.reserve(0, json!({"compress": false})).await.is(201);
    ann.reserve(0, json!({"compress": false})).await.refused(429, "rate_limited");
}

#[tokio::test]
async fn a_small_space_cannot_use_up_its_owners_allowance_for_uploads() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let van = world.key.new_space(&ann, json!({"storage_limit": 10 * MB})).await;
    assert_eq!(cancel_until_refused(&van, 10 * MB).await.0, 5);
    ann.reserve(10 * MB, json!({})).await.is(201);
}

#[tokio::test]
async fn a_completed_uploads_url_is_never_extended_and_its_bytes_go_when_it_expires() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let start = || ann.reserve(5, json!({"compress": false})).idempotent("k");
    let staged = async || world.objects().await.keys().filter(|key| key.starts_with("incoming/")).count();
    start().await.is(201);
    world.pass(7200).await;
    let upload = start().await.is(201);
    assert_eq!(ann.send(&upload, b"first").await, 200, "an open upload's URL is renewed");
    ann.complete(&upload).await.is(201);
    world.reap().await;

    assert_eq!((ann.send(&upload, b"again").await, staged().await), (200, 1));
    world.pass(3605).await;
    world.reap().await;
    assert_eq!(staged().await, 0);
    assert_eq!(ann.send(&start().await.is(201), b"later").await, 403);

    // By the bucket's own clock the first URL still works, as it does for a PUT that began just in time.
    assert_eq!(ann.send(&upload, b"slow!").await, 200);
    world.pass(3600).await;
    world.reap().await;
    assert_eq!((staged().await, world.count("orphans").await), (0, 0));
}

fn full_labels() -> [(&'static str, String); 2] {
    let tags: Vec<_> = (0..50).map(|tag| format!("{tag:0128}")).collect();
    [("tags", tags.join(",")), ("metadata", json!({"a": "b".repeat(16_000)}).to_string())]
}

#[tokio::test]
async fn empty_files_and_their_labels_are_bounded_without_a_charge() {
    for limited in ["user", "space"] {
        let world = World::new().await;
        let ann = world.user("ann").await;
        let owner = match limited {
            "space" => world.key.new_space(&ann, json!({"storage_limit": 0})).await,
            _ => {
                world.plan(json!({"storage_limit": 0})).await;
                ann.clone()
            }
        };
        let labels = full_labels();
        let labels = labels.each_ref().map(|(name, value)| (*name, value.as_str()));
        let bare = owner.store("a", b"", &[]).await.is(201);
        // Without a second bare file, what the others leave of the allowance would just hold the first one's labels.
        owner.store("a", b"", &[]).await.is(201);
        let mut stored = Vec::new();
        let refusal = loop {
            let answer = owner.store("a", b"", &labels).await;
            if answer.status != 201 || stored.len() > 300 {
                break answer.refused(422, "quota_exceeded");
            }
            stored.push(answer.json());
        };
        assert_eq!((stored.len(), text(&refusal["limit"]), ann.storage_used().await), (259, limited, 0));

        let relabel = || {
            owner.file_call("PATCH", &bare, "").json(&json!({"tags": labels[0].1, "metadata": labels[1].1}))
        };
        relabel().await.refused(422, "quota_exceeded");
        assert_eq!(owner.file(&bare).await["tags"], json!([]));
        ann.file_call("DELETE", &stored[0], "").await.is(204);
        relabel().await.is(200);
    }
}

#[tokio::test]
async fn the_limit_on_metadata_counts_numbers_as_they_are_stored() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let file = ann.store("a", b"1", &[]).await.is(201);
    for number in ["1e308", "-1e-308"] {
        let metadata = |count: usize| format!(r#"{{"a":[{}]}}"#, vec![number; count].join(","));
        ann.store("a", b"1", &[("metadata", &metadata(60))]).await.blames("metadata");
        ann.file_call("PATCH", &file, "")
            .body(format!(r#"{{"metadata": {}}}"#, metadata(60)))
            .await
            .blames("metadata");
        ann.store("a", b"1", &[("metadata", &metadata(50))]).await.is(201);
    }
    assert!(world.value::<i32>("SELECT max(length(metadata::text)) FROM files").await <= 16 * 1024);
}

#[tokio::test]
async fn a_page_looks_at_a_bounded_number_of_rows_and_paging_misses_none() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    rows::files(&world, 10_500).await;
    rows::jobs(&world, rows::FOR_EACH_FILE).await;
    // The matches lie on both sides of where the first scan stops, and at the very end.
    world
        .execute(
            "UPDATE files SET folder = 'all', tags = '{all}', classifier = CASE WHEN n IN (5000, 5001, 10500) THEN 'rare' END
             FROM (SELECT id, row_number() OVER (ORDER BY created_at DESC, id DESC) n FROM files) places
             WHERE files.id = places.id;
             UPDATE jobs SET created_at = f.created_at, error = 'It died.', error_code = 'timeout',
                             state = CASE WHEN classifier = 'rare' THEN 'failed' ELSE 'pending' END
             FROM files f WHERE f.id = file_id",
        )
        .await;

    for path in [
        "{user}/files?folder=all&classifier=rare",
        "{user}/files?tag=all&classifier=rare",
        "/project/jobs?status=failed",
    ] {
        let first = ann.get(path).await.is(200);
        assert!(first["items"].as_array().unwrap().len() == 1 && first["next_cursor"].is_string(), "{path}");
        assert_eq!(ann.list(path).await.len(), 3, "{path}");
    }
}
