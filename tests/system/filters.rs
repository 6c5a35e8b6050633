//! The filters of the listings, and what they cost.

use imgpress_model::secret::sha256;
use imgpress_tests::{World, rows, text};
use serde_json::{Value, json};

fn column(items: &[Value], name: &str) -> String {
    items.iter().map(|item| text(&item[name])).collect()
}

#[tokio::test]
async fn both_listings_of_files_take_each_filter_and_any_mix_of_them() {
    let world = World::new().await;
    let (key, ann) = (&world.key, world.user("ann").await);
    let mut files = Vec::new();
    for (name, fields) in [
        ("a", &[("external_id", "cv"), ("tags", "x")][..]),
        ("b", &[("visibility", "public"), ("tags", "x")]),
        ("c", &[("classifier", "y")]),
        ("d", &[("tags", "x"), ("external_id", "old")]),
        ("e", &[("classifier", "y")]),
    ] {
        files.push(key.on(&ann).store(name, name.as_bytes(), fields).await.is(201));
    }
    ann.trash(&files[3]).await.is(204);
    key.block(&files[4]).await.is(200);
    let hash: String = sha256("b").iter().map(|byte| format!("{byte:02X}")).collect();

    for (filter, expected) in [
        ("", "cba"),
        ("state=trashed", "d"),
        ("state=blocked&classifier=y", "e"),
        ("external_id=cv", "a"),
        ("external_id=old", ""),
        ("external_id=old&state=trashed", "d"),
        ("external_id=", ""),
        ("tag=x", "ba"),
        ("tag=x&visibility=private", "a"),
        ("classifier=y", "c"),
        ("visibility=public", "b"),
        (&format!("sha256={hash}"), "b"),
        (&format!("created_before={}", text(&files[2]["created_at"])), "ba"),
    ] {
        for path in ["{user}/files", "/project/files"] {
            let listed = key.on(&ann).list(&format!("{path}?limit=1&{filter}")).await;
            assert_eq!(column(&listed, "filename"), expected, "{path}?{filter}");
        }
    }
    key.get("/project/files?state=lost").await.blames("state");
    key.get("/project/files?sha256=abc").await.blames("sha256");
}

#[tokio::test]
async fn users_are_found_by_external_id_and_sorted_by_storage() {
    let world = World::new().await;
    for (name, bytes) in [("a", "12"), ("b", "123"), ("c", ""), ("d", "1")] {
        world.user(name).await.store("a", bytes.as_bytes(), &[]).await.is(201);
    }
    for (query, expected) in [("sort=storage_used", "badc"), ("external_id=c", "c"), ("external_id=e", "")] {
        assert_eq!(
            column(&world.key.list(&format!("/project/users?limit=1&{query}")).await, "external_id"),
            expected
        );
    }
}

#[tokio::test]
async fn the_uploads_that_hold_quota_are_listed_and_can_be_given_up() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let [open, completed] =
        [ann.reserve(7, json!({})).await.is(201), ann.reserve(1, json!({"compress": false})).await.is(201)];
    ann.send(&completed, b"1").await;
    ann.complete(&completed).await.is(201);

    let [listed] = &ann.list("{user}/uploads").await[..] else { panic!("one upload is unfinished") };

    assert_eq!(
        json!([listed["upload_id"], listed["size"], listed["url"]]),
        json!([open["upload_id"], 7, null])
    );
    ann.delete(&format!("/project/uploads/{}", text(&listed["upload_id"]))).await.is(204);
    assert_eq!((ann.list("{user}/uploads").await.len(), ann.storage_used().await), (0, 1));
}

#[tokio::test]
async fn a_page_reads_about_as_many_rows_as_it_shows() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    rows::files(&world, 10_000).await;
    rows::vary_files(&world).await;
    world.execute("ANALYZE").await;
    for filter in rows::FILTERS {
        for path in ["{user}/files", "/project/files"] {
            let rows = world.rows_for_page(&ann, &format!("{path}?{filter}")).await;
            assert!(rows < 250, "{path}?{filter} read {rows} rows");
        }
    }
}
