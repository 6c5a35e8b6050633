//! What a page or a moderator looks up.

use chrono::{DateTime, Utc};
use imgpress_tests::{World, pictures::photo, rows, text};
use serde_json::{Value, json};

use crate::{EVERYTHING, expiry_of};

fn ids(files: &[Value]) -> Vec<&str> {
    files.iter().map(|file| text(&file["id"])).collect()
}

#[tokio::test]
async fn every_file_in_reach_is_listed_newest_first() {
    let world = World::new().await;
    let (ann, bob) = (world.user("ann").await, world.user("bob").await);
    let van = world.key.new_space(&ann, json!({})).await;
    let first = ann.store("a", b"1", &[]).await.is(201);
    bob.store("b", b"1", &[]).await.is(201);
    van.store("c", b"1", &[]).await.is(201);
    ann.reserve(5, json!({})).await.is(201);
    world.project("other").await.new_user("cat").await.store("d", b"1", &[]).await.is(201);

    let after_first = format!("created_after={}", text(&first["created_at"]));
    for (client, query, expected) in
        [(&world.key, "", "cba"), (&ann, "", "ca"), (&van, "", "c"), (&world.key, &after_first, "cb")]
    {
        let files = client.list(&format!("/project/files?limit=1&{query}")).await;
        assert_eq!(files.iter().map(|file| text(&file["filename"])).collect::<String>(), expected);
    }
    world.key.get("/project/files?folder=a").await.blames("folder");
    ann.file_call("GET", &first, "?folder=a").await.blames("folder");
}

#[tokio::test]
async fn two_hundred_files_are_found_by_id_in_one_call() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    rows::files(&world, 250).await;
    let all = ann.list("/project/files").await;
    let (wanted, unknown) = (&ids(&all)[20..220], uuid::Uuid::new_v4());

    for separator in [",", "&id=", " , "] {
        let page =
            ann.get(&format!("/project/files?id={}", wanted.join(separator).to_uppercase())).await.is(200);
        assert_eq!(
            (ids(page["items"].as_array().unwrap()), &page["next_cursor"]),
            (wanted.to_vec(), &json!(null))
        );
    }
    assert_eq!(
        ids(&ann.list(&format!("/project/files?limit=1&id={unknown},{},{},", wanted[5], wanted[2])).await),
        [wanted[2], wanted[5]]
    );
    ann.get(&format!("/project/files?id={},{unknown}", wanted.join(","))).await.blames("id");
    assert!(ann.list("/project/files?id=").await.is_empty());
    ann.get("/project/files?id=7").await.blames("id");
}

#[tokio::test]
async fn a_reported_url_leads_to_its_file() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let (public, private) = (
        world.finished(&ann, &photo(), &EVERYTHING).await,
        world.finished(&ann, &photo(), &EVERYTHING[..2]).await,
    );
    let find =
        async |url: &str| world.key.get("/project/files").query("url", url).await.is(200)["items"].take();

    for job in [&public, &private] {
        let urls = ["/url", "/render_url", "/variants/a/url", "/variants/source/url"]
            .map(|at| text(job.pointer(at).unwrap()));
        let as_reported = format!(
            " {}?w=640&utm=a/b#top ",
            urls[1].replace("http://imgpress.invalid", "images.example.com")
        );
        for url in urls.into_iter().chain([&*as_reported]) {
            assert_eq!(ids(find(url).await.as_array().unwrap()), [text(&job["file_id"])], "{url}");
        }
    }
    for url in [
        "https://example.com/cat.jpg",
        "nonsense",
        "",
        &text(&private["url"]).replace("/private/", "/public/"),
    ] {
        assert_eq!(find(url).await, json!([]));
    }
}

#[tokio::test]
async fn every_read_can_shorten_its_private_urls() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let job = world.finished(&ann, &photo(), &EVERYTHING[..2]).await;
    let (file, job) = (
        format!("/project/files/{}", text(&job["file_id"])),
        format!("/project/jobs/{}", text(&job["job_id"])),
    );

    for path in [&file, &job, "{user}/files", "/project/files", "/project/jobs", &format!("{file}/content")] {
        let (asked_at, answer) = (Utc::now(), ann.get(path).query("url_ttl_seconds", "60").await);
        let read = answer.json().pointer("/items/0").cloned().unwrap_or(answer.json());
        let expiries = match answer.headers.get("location") {
            Some(url) => vec![expiry_of(&json!(url.to_str().unwrap()))],
            None => {
                let render_expiry =
                    text(&read["render_url"]).split(['=', '&']).nth(1).unwrap().parse().unwrap();
                vec![
                    expiry_of(&read["url"]),
                    expiry_of(&read["variants"]["a"]["url"]),
                    DateTime::from_timestamp_secs(render_expiry).unwrap(),
                ]
            }
        };
        for expiry in expiries {
            assert!(
                (expiry - asked_at).num_seconds() >= 49 && (expiry - Utc::now()).num_seconds() <= 60,
                "{path}"
            );
        }
        for wrong in ["9", "3601", "soon"] {
            ann.get(path).query("url_ttl_seconds", wrong).await.blames("url_ttl_seconds");
        }
    }
}

#[tokio::test]
async fn a_head_of_the_content_gives_its_type_and_length() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let job = world.finished(&ann, &photo(), &EVERYTHING[..2]).await;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();

    for (query, mime_type, size) in [
        ("", "image/webp", &job["compressed_size"]),
        ("?variant=b", "image/png", &job["variants"]["b"]["size"]),
    ] {
        let redirect = ann.file_call("HEAD", &job, &format!("/content{query}")).await;
        let head = http.head(redirect.header("location")).send().await.unwrap().error_for_status().unwrap();
        assert_eq!(
            [&head.headers()["content-type"], &head.headers()["content-length"]],
            [mime_type, &size.to_string()]
        );
    }
}

#[tokio::test]
async fn a_named_file_is_found_in_any_state() {
    let world = World::new().await;
    let (ann, bob) = (world.user("ann").await, world.user("bob").await);
    let mut files = Vec::new();
    for (owner, name) in [(&ann, "a"), (&ann, "b"), (&bob, "c")] {
        let named = [("external_id", "avatar"), ("replace", "true")];
        files.push(world.key.on(owner).store(name, name.as_bytes(), &named).await.is(201));
    }
    let block = format!("/project/files/{}/block", text(&files[2]["id"]));
    world.key.put(&block, json!({"reason": "Spam"})).await.is(200);

    let by_id = format!("id={}", ids(&files).join(","));
    for (client, query, expected) in [
        (&world.key, format!("{by_id}&state=any"), "cba"),
        (&world.key, "external_id=avatar&state=any".into(), "cba"),
        (&world.key, by_id.clone(), "b"),
        (&ann, format!("{by_id}&state=any"), "ba"),
    ] {
        let found = client.list(&format!("/project/files?limit=1&{query}")).await;
        assert_eq!(found.iter().map(|file| text(&file["filename"])).collect::<String>(), expected, "{query}");
    }
    world.key.get("/project/files?state=any&tag=a").await.blames("state");
    ann.get("/project/files?state=any&external_id=avatar").await.blames("state");
    ann.get("{user}/files?state=any").await.blames("state");
}

#[tokio::test]
async fn a_key_learns_only_the_names_of_its_own_projects_keys() {
    let world = World::new().await;
    world.project("other").await;
    let file = world.user("ann").await.store("a", b"1", &[]).await.is(201);
    world.key.file_call("DELETE", &file, "").await.is(204);
    let deleter = &world.key.file_call("GET", &file, "?state=trashed").await.is(200)["deleted"]["key_id"];

    let keys = world.key.list("/project/keys").await;
    assert_eq!((keys.len(), &keys[0]), (2, &json!({"id": deleter, "name": "key"})));
}
