use imgpress_tests::{World, pictures::photo, rows, text};
use serde_json::json;

#[tokio::test]
async fn listings_filter_and_page_newest_first() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let van = world.key.new_space(&ann, json!({})).await;
    let first = ann.store("a", b"1", &[("folder", "trips/2024"), ("tags", "sea,sun")]).await.is(201);
    ann.store("b", b"2", &[("folder", "trips"), ("tags", "sun"), ("classifier", "receipt")]).await.is(201);
    van.store("c", b"3", &[("tags", "sea")]).await.is(201);
    ann.store("d", b"4", &[("space_id", &van.space_id)]).await.is(201);
    world.user("bob").await.store("e", b"5", &[("tags", "sun")]).await.is(201);

    let after_first = text(&first["created_at"]).replace('Z', "+00:00");
    for (client, query, expected) in [
        (&ann, "", "dcba"),
        (&van, "", "dc"),
        (&ann, "folder=/trips/%202024/", "a"),
        (&ann, "folder=trips", "b"),
        (&ann, "tag=sun", "ba"),
        (&van, "tag=sea", "c"),
        (&ann, "tag=sun&classifier=receipt", "b"),
        (&ann, &format!("space_id={}", van.space_id), "dc"),
        (&ann, &format!("created_after={after_first}"), "dcb"),
        (&ann, "created_after=2020-01-01&tag=", "dcba"),
        (&ann, "tag=%27%20OR%201=1", ""),
    ] {
        let files = client.list(&format!("{{user}}/files?limit=1&{query}")).await;
        assert_eq!(files.iter().map(|file| text(&file["filename"])).collect::<String>(), expected, "{query}");
    }
    ann.get("{user}/files?created_after=yesterday").await.blames("created_after");
    ann.get("{user}/files?tags=sun").await.blames("tags");
}

#[tokio::test]
async fn a_page_reads_only_its_own_rows() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let space = world.key.new_space(&ann, json!({})).await.space_id;
    // Autovacuum's reads would be counted too.
    for table in ["files", "file_tags", "jobs"] {
        world.execute(&format!("ALTER TABLE {table} SET (autovacuum_enabled = off)")).await;
    }
    rows::files(&world, 6000).await;
    rows::jobs(&world, rows::FOR_EACH_FILE).await;
    world.execute("ANALYZE").await;

    let filters = ["", "folder=f7", "tag=t7", "classifier=c7", &format!("space_id={space}")];
    let files = filters.map(|filter| format!("{{user}}/files?{filter}"));
    for path in files.iter().map(String::as_str).chain(["/project/jobs"]) {
        let rows = world.rows_for_page(&ann, path).await;
        // The lower bound shows that the reads were counted at all.
        assert!((50..1000).contains(&rows), "{path} read {rows} rows");
    }
    let ids: String =
        world.value("SELECT string_agg(id::text, ',') FROM (SELECT id FROM files LIMIT 50) some_files").await;
    for path in
        ["/project/files", "/project/files?created_after=2020-01-01", &format!("/project/files?id={ids}")]
    {
        let rows = world.rows_for_page(&world.key, path).await;
        assert!((50..1000).contains(&rows), "{path} read {rows} rows");
    }
}

#[tokio::test]
async fn a_patch_changes_only_what_it_names() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let file = ann
        .store("a.txt", b"text", &[("folder", "old"), ("tags", "old"), ("classifier", "kept")])
        .await
        .is(201);
    let patch = |body| ann.file_call("PATCH", &file, "").json(&body);

    let changed =
        patch(json!({"filename": "ü \"1\".txt", "folder": null, "tags": [" new "], "metadata": {"a": 1}}))
            .await
            .is(200);

    assert_eq!(
        json!([changed["folder"], changed["tags"], changed["classifier"], changed["metadata"]]),
        json!([null, ["new"], "kept", {"a": 1}])
    );
    assert_eq!(
        ann.fetch(&changed).await.header("content-disposition"),
        "attachment; filename=\"_ _1_.txt\"; filename*=UTF-8''%C3%BC%20%221%22.txt"
    );
    for (tag, count) in [("old", 0), ("new", 1)] {
        assert_eq!(ann.list(&format!("{{user}}/files?tag={tag}")).await.len(), count);
    }
    patch(json!({"size": 1})).await.blames("size");
    patch(json!({"filename": "a\r\nSet-Cookie: b"})).await.blames("filename");
    patch(json!({"metadata": {"note": "x".repeat(17_000)}})).await.blames("metadata");
}

#[tokio::test]
async fn a_public_url_is_permanent_and_a_private_one_is_signed() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &[("visibility", "public")]).await.is(202);
    let public = ann.file(&accepted).await;
    assert!(public["url_expires_at"].is_null());
    assert_eq!(ann.fetch(&public).await.status, 404);
    for method in ["GET", "PATCH"] {
        ann.file_call(method, &accepted, "").query("url_ttl", "60").await.blames("url_ttl");
    }
    world.work().await;
    assert_eq!(ann.job(&accepted).await["url"], public["url"]);
    let served = ann.fetch(&public).await;
    assert_eq!(served.header("content-type"), "image/webp");
    assert_eq!(served.header("cache-control"), "public, max-age=31536000, immutable");

    let private = ann.store("a.png", &photo(), &[]).await.is(201);
    let (url, signature) = text(&private["url"]).split_once('?').unwrap();
    assert!(signature.contains("X-Amz-Expires=3600") && private["url_expires_at"].is_string());
    assert_eq!(ann.fetch(&json!({"url": url})).await.status, 403);
    let (project, name) = url.split_once("/private/").unwrap().1.split_once('/').unwrap();
    for path in [
        format!("/public/{project}/{name}"),
        format!("/public/{project}/..%2F..%2Fprivate%2F{project}%2F{name}"),
    ] {
        ann.anonymous().get(&path).await.refused(404, "not_found");
    }

    ann.file_call("DELETE", &accepted, "").await.is(204);
    assert_eq!(ann.fetch(&public).await.status, 404);
    ann.file_call("DELETE", &accepted, "").await.refused(404, "not_found");
}

#[tokio::test]
async fn html_and_svg_are_never_served_as_pages() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    for visibility in ["public", "private"] {
        for (content, mime_type) in
            [("<!DOCTYPE html><p>", "text/html"), ("<svg><script/></svg>", "image/svg+xml")]
        {
            let file =
                ann.store("photo.png", content.as_bytes(), &[("visibility", visibility)]).await.is(201);
            assert_eq!(file["mime_type"], mime_type);
            let served = ann.fetch(&file).await;
            assert_eq!(served.bytes, content);
            assert_eq!(served.header("content-type"), "application/octet-stream");
            assert!(served.header("content-disposition").starts_with("attachment;"));
        }
    }
}
