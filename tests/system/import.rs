//! `imgpress import`, against the real service.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::Body,
    extract::Path,
    http::{HeaderMap, Method, StatusCode},
    response::Redirect,
    routing::get,
};
use futures_util::stream;
use image::ImageFormat;
use imgpress_tests::{
    collection::{self, IMPORT},
    pictures::{damaged, photo, picture},
    served::{Fault, Served},
    text,
};
use serde_json::json;

/// Too large for a multipart upload.
fn large_photo() -> Vec<u8> {
    [photo(), vec![0; 5 << 20]].concat()
}

fn lose_answers_to(served: &Served, route: &'static str) {
    served.set_faults(move |request| {
        (request.method() == Method::POST && request.uri().path().ends_with(route))
            .then_some(Fault::LostAnswer)
    });
}

async fn forget_idempotency_keys(served: &Served) {
    served.world.pass(8 * 86_400).await;
    served.world.reap().await;
    assert_eq!(served.world.count("idempotency_keys").await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn pictures_from_three_kinds_of_source_arrive_once_though_the_command_is_killed_three_times() {
    let served = Served::new().await.with_workers();
    collection::create(&served, 120, |index| picture(32, 24, index as u64, ImageFormat::Png)).await;
    for count in [1, 30, 80] {
        served.kill_at(IMPORT, count).await;
    }
    assert!(served.run(IMPORT, 0).await.ends_with("120 rows, 120 done. The map is map.csv.\n"));
    assert_eq!(served.world.count("jobs WHERE priority = 'normal'").await, 0);
    collection::assert_imported(&served, 120).await;

    // By now the keys have gone, and so have the local sources.
    forget_idempotency_keys(&served).await;
    std::fs::remove_dir_all(served.path("local")).unwrap();
    served.run(&format!("{IMPORT} --preset medium"), 0).await;
    collection::assert_imported(&served, 120).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_whose_answer_never_came_is_found_however_much_later() {
    for (bytes, compress, route) in
        [(photo(), true, "images"), (large_photo(), true, "complete"), (photo(), false, "files")]
    {
        let served = Served::new().await.with_workers();
        // The second row has the name and the size of the first, and must not be taken for it.
        served.write("1/a.png", &bytes);
        served.write("2/a.png", &bytes);
        served.write(
            "pictures.csv",
            format!("source,user,compress\n1/a.png,ann,{compress}\n2/a.png,ann,{compress}"),
        );
        lose_answers_to(&served, route);
        let mut child = served.command(IMPORT).spawn().unwrap();
        while served.world.count("files WHERE object_key IS NOT NULL").await == 0 {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        child.kill().await.unwrap();
        served.set_faults(|_| None);
        forget_idempotency_keys(&served).await;

        // As a power cut might leave it.
        let journal = std::fs::read_to_string(served.path("map.csv.journal")).unwrap();
        served.write("map.csv.journal", journal + r#"{"event":"sto"#);
        served.run(IMPORT, 0).await;
        let ids = served.column("map.csv", "file_id");
        assert!(ids[0] != ids[1] && served.world.count("files").await == 2, "{route}");
        served.world.settle().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn cells_override_flags_and_the_map_has_a_row_for_each_row() {
    let served = Served::new().await.with_workers();
    served.write("in/a.png", photo());
    served.write("in/sub/big.png", large_photo());
    served.write("in/notes.txt", "text");
    served.write(
        "in/list.csv",
        "\u{feff}Our pictures;;\r\n Source ;USER;File name;Tags;Preset;Visibility;Compress;Metadata;Price\r\n\
         a.png;007;;;;;;;1\r\n;;\r\n\
         sub\\big.png;=cmd|x;new.png;\"x, y\";original;PUBLIC;;{\"n\": 1};2\r\n\
         notes.txt;auth0|a\t/b;;;medium;;FALSE;;3\r\n\
         a.png;007;;;;;;;1\r\n\
         a.png;007;;;;;;;-4.0\r\n",
    );
    served.run("import in/list.csv --out map.csv --width 32 --tags old --priority normal", 0).await;

    let (map, key) = (served.rows("map.csv"), &served.world.key);
    assert_eq!(served.column("map.csv", "user"), ["007", "'=cmd|x", "auth0|a\t/b", "007", "007"]);
    assert_eq!(served.column("map.csv", "Price"), ["1", "2", "3", "1", "-4.0"]);
    assert_eq!(served.column("map.csv", "line"), ["3", "5", "6", "7", "8"]);
    assert_eq!((&map[0]["file_id"], served.world.count("files").await), (&map[3]["file_id"], 4));
    for (row, expected) in map.iter().zip([
        json!(["007", "a.png", ["old"], 32, "private", {}]),
        json!(["=cmd|x", "new.png", ["x", "y"], 32, "public", {"n": 1}]),
        json!(["auth0|a\t/b", "notes.txt", ["old"], null, "private", {}]),
    ]) {
        let file = key.file(&json!(row)).await;
        let user = key.get(&format!("/project/users/{}", text(&file["user_id"]))).await.is(200);
        let fields = ["filename", "tags", "width", "visibility", "metadata"].map(|name| &file[name]);
        assert_eq!(json!([&[&user["external_id"]], &fields[..]].concat()), expected);
        assert_eq!(key.fetch(&json!(row)).await.bytes.len(), file["size"]);
        assert_eq!(row["render_url"].is_empty(), file["job_id"].is_null());
        for column in ["width", "height", "placeholder"] {
            assert_eq!(row[column], file[column].to_string().trim_matches('"').replace("null", ""));
        }
    }
    assert_eq!(served.world.count("jobs WHERE priority = 'low'").await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_bad_row_gets_its_cause_and_a_dry_run_finds_it_and_stores_nothing() {
    let served = Served::new().await.with_workers();
    let headers = Arc::new(Mutex::new(Vec::new()));
    let seen = headers.clone();
    let hop = async move |Path(left): Path<u8>, headers: HeaderMap| {
        seen.lock().unwrap().push(headers);
        if left == 0 { Ok(photo()) } else { Err(Redirect::temporary(&format!("/hops/{}", left - 1))) }
    };
    let never_ending = || Body::from_stream(stream::pending::<std::io::Result<Vec<u8>>>());
    let cut_short =
        || Body::from_stream(stream::iter([Ok(photo()[..99].to_vec()), Err(std::io::Error::other("cut"))]));
    let sources = Router::new()
        .route("/hops/{left}", get(hop))
        .route("/secret", get(StatusCode::FORBIDDEN))
        .route("/ftp", get(Redirect::temporary("ftp://127.0.0.1/a.png")))
        .route("/huge", get(async move || ([("content-length", "500000001")], never_ending())))
        .route("/cut", get(async move || cut_short()));
    let web = served.serve(sources).await;
    served.write("a.png", photo());
    served.write("text.png", "text");
    let bucket = served.world.settings.required("BUCKET").unwrap();
    let rows = [
        ("gone.png,ann,", "It cannot be read: No such file"),
        (".,ann,", "it is not a regular file"),
        ("text.png,ann,", "It is not a JPEG"),
        ("a.png,,", "`user` is"),
        ("a.png,..,", "`user` cannot be"),
        (",ann,", "`source` is"),
        ("a.png,ann,missing", "`preset` names missing"),
        ("a.png,ann,medium,extra", "more cells than the header"),
        ("http://pictures.invalid/a.png,ann,", "`source` must be a path"),
        (&format!("s3://{bucket}/gone.png,ann,"), "S3 answered 404 NoSuchKey"),
        (&format!("{web}/secret?token=SECRET,ann,"), "127.0.0.1 answered 403"),
        (&format!("{web}/hops/6,ann,"), "redirects more than 5 times"),
        (&format!("{web}/ftp,ann,"), "not https://"),
        (&format!("{web}/huge,ann,"), "over the limit of 500000000 bytes"),
        (&format!("{web}/cut,ann,"), "No answer from"),
        (&format!("{web}/hops/5,ann,"), ""),
    ];
    served.write(
        "pictures.csv",
        rows.iter().fold("source,user,preset".to_owned(), |all, (row, _)| all + "\n" + row),
    );

    for (flag, status, stored) in [(" --dry-run", "ready", 0), ("", "done", 1)] {
        let stderr = served.run(&format!("{IMPORT}{flag}"), 1).await;
        let map = served.rows("map.csv");
        for (index, (row, (_, cause))) in map.iter().zip(&rows).enumerate().take(rows.len() - 1) {
            let has_cause =
                row["error"].starts_with(&format!("Line {}: ", index + 2)) && row["error"].contains(cause);
            assert!(row["status"] == "failed" && has_cause && stderr.contains(&row["error"]), "{row:?}");
        }
        assert_eq!((map.len(), map[rows.len() - 1]["status"].as_str()), (rows.len(), status));
        assert_eq!([served.world.count("files").await, served.world.count("users").await], [stored; 2]);
        assert!(!stderr.contains("SECRET"));
    }
    assert!(
        headers
            .lock()
            .unwrap()
            .iter()
            .all(|it| !it.contains_key("authorization") && !it.contains_key("referer"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_failed_row_leaves_nothing_and_is_tried_again_but_a_deleted_file_does_not_come_back() {
    let served = Served::new().await.with_workers();
    served.write("a.png", photo());
    served.write("b.png", damaged());
    served.write("pictures.csv", "source,user\na.png,ann\nb.png,ann");
    for _ in 0..2 {
        served.run(IMPORT, 1).await;
        assert_eq!(served.column("map.csv", "status"), ["done", "failed"]);
        assert!(served.column("map.csv", "error")[1].contains("PNG"));
        assert_eq!(served.world.count("files").await, 1);
    }

    served.write("b.png", photo());
    served.world.key.file_call("DELETE", &json!(served.rows("map.csv")[0]), "").await.is(204);
    served.run(IMPORT, 1).await;
    assert_eq!(
        served.column("map.csv", "error"),
        ["Line 2: It was imported, and has since been deleted or blocked.", ""]
    );
    // A new map brings it back.
    served.write("pictures.csv", "source,user\na.png,ann");
    served.run("import pictures.csv --out second.csv", 0).await;
    assert_eq!(served.world.count("files WHERE state = 'live'").await, 2);
    served.world.settle().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_manifest_that_is_saved_again_stores_nothing_twice() {
    let served = Served::new().await.with_workers();
    served.write("ä.png", photo());
    let web = served.serve(Router::new().route("/b.png", get(photo()))).await;
    served.write(
        "pictures.csv",
        format!("source,user,compress,quality\nä.png,ann,true,80\n{web}/b.png?signature=1,ann"),
    );
    served.run(IMPORT, 0).await;
    let saved_again = format!(
        "User;Source;Compress;Quality\r\nann;{web}/b.png?signature=1\r\nann;./a\u{308}.png;TRUE;80.0"
    );
    served.write("pictures.csv", &saved_again);
    served.run(IMPORT, 0).await;
    served.write("pictures.csv", saved_again.replace("signature=1", "signature=2"));
    assert!(
        served
            .run(IMPORT, 1)
            .await
            .contains("1 of the rows imported with this --out have since been changed")
    );
    assert_eq!(served.world.count("files").await, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_is_never_given_the_owners_own_upload_of_that_picture() {
    let served = Served::new().await.with_workers();
    served.write("photo.png", photo());
    served.write("pictures.csv", "source,user\nphoto.png,ann");
    let ann = served.world.user("ann").await;
    served.set_faults(|request| (request.method() == Method::POST).then_some(Fault::Throttle(9999)));
    served.run(IMPORT, 1).await;
    served.set_faults(|_| None);
    let own = ann.upload(&photo(), &[]).await.is(202);
    served.run(IMPORT, 0).await;
    assert_ne!(served.column("map.csv", "file_id"), [text(&own["file_id"])]);
}

#[tokio::test(flavor = "multi_thread")]
async fn originals_that_fit_a_quota_only_once_compressed_all_arrive() {
    let served = Served::new().await.with_workers();
    served.world.plan(json!({"storage_limit": 2 * photo().len()})).await;
    (0..8).for_each(|index| served.write(&format!("{index}.png"), photo()));
    served.write("8.png", picture(200, 200, 1, ImageFormat::Png));
    served.write(
        "pictures.csv",
        (0..9).fold("source,user".to_owned(), |all, index| format!("{all}\n{index}.png,ann")),
    );
    let stderr = served.run(&format!("{IMPORT} --width 8"), 1).await;
    assert!(
        stderr.starts_with("Line 10: The file does not fit") && stderr.contains("8 done, 1 failed"),
        "{stderr}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_that_waits_for_room_does_not_keep_another_from_sending_its_source() {
    let served = Served::new().await.with_workers();
    served.world.plan(json!({"storage_limit": 2 * photo().len()})).await;
    served.write("small.png", photo());
    served.write("large.png", picture(200, 200, 1, ImageFormat::Png));
    served.write("pictures.csv", "source,user,kept_source\nsmall.png,ann,small.png\nlarge.png,ann,");
    served.run(&format!("{IMPORT} --width 8 --parallel 1"), 1).await;
    assert_eq!(served.column("map.csv", "status"), ["done", "failed"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bucket_in_another_region_is_read_from_there() {
    let served = Served::new().await.with_workers();
    // The local S3 server has no regions, so this answers as S3 does, by naming the region in a header.
    let object = async |headers: HeaderMap| {
        let is_for_region = headers["authorization"].to_str().unwrap().contains("/eu-west-1/s3/");
        is_for_region
            .then(photo)
            .ok_or((StatusCode::MOVED_PERMANENTLY, [("x-amz-bucket-region", "eu-west-1")]))
    };
    let s3 = served.serve(Router::new().route("/old/a.png", get(object))).await;
    served.write("pictures.csv", "source,user\ns3://old/a.png,ann");
    assert!(served.command(IMPORT).env("AWS_ENDPOINT_URL_S3", s3).output().await.unwrap().status.success());
}

#[tokio::test(flavor = "multi_thread")]
async fn one_429_holds_every_row_back() {
    let served = Served::new().await.with_workers();
    (0..6).for_each(|index| served.write(&format!("{index}.png"), photo()));
    served.write(
        "pictures.csv",
        (0..6).fold("source,user".to_owned(), |all, index| format!("{all}\n{index}.png,ann")),
    );
    let times = Arc::new(Mutex::new(Vec::new()));
    let shared = times.clone();
    served.set_faults(move |request| {
        let mut times = shared.lock().unwrap();
        times.extend((request.method() == Method::POST).then(Instant::now));
        (request.method() == Method::POST && times.len() == 1).then_some(Fault::Throttle(2))
    });
    served.run(&format!("{IMPORT} --parallel 2"), 0).await;
    // One other row may have been under way already. Those after the pause are spaced out too.
    let times = times.lock().unwrap();
    assert!(
        times[2] - times[0] >= Duration::from_secs(2) && times[6] - times[0] >= Duration::from_millis(2350)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn what_would_fail_every_row_or_lose_something_stops_the_command_at_once() {
    let served = Served::new().await.with_workers();
    served.write("a.png", photo());
    served.write("pictures.csv", "source,user\na.png,ann\n");
    served.write("open.csv", "source,user\na.png,ann\n\"a.png,bob\na.png,cy\n");
    served.write("latin.csv", b"source,user\na.png,ann\na.png,J\xFCrgen\na.png,Zo\xEB\n");
    let without_users =
        served.world.admin("key create --project first --scopes files:read,files:write").await;
    for (line, cause) in [
        ("import open.csv --out map.csv", "line 3 has a quotation mark"),
        ("import latin.csv --out map.csv", "line 3 is not in UTF-8"),
        ("import pictures.csv --out ./pictures.csv", "must not be the manifest"),
        (&format!("{IMPORT} --token wrong"), "not issued by this service"),
        (&format!("{IMPORT} --token {}", text(&without_users["api_key"])), "users:write"),
    ] {
        let stderr = served.run(line, 1).await;
        assert!(stderr.contains(cause) && stderr.lines().count() == 1, "{stderr}");
    }
    assert_eq!(served.world.count("files").await, 0);

    served.run(IMPORT, 0).await;
    let (rotated, other) =
        (served.world.admin("key create --project first").await, served.world.project("second").await);
    assert!(
        served
            .run(&format!("{IMPORT} --token {}", other.bearer.unwrap()), 1)
            .await
            .contains("another project")
    );
    served.run(&format!("{IMPORT} --token {}", text(&rotated["api_key"])), 0).await;
    assert_eq!(served.world.count("files").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_row_with_an_external_id_is_known_by_it_even_without_the_journal() {
    let served = Served::new().await.with_workers();
    served.write("a.png", photo());
    served.write("big.png", large_photo());
    let manifest =
        "source,user,External ID,note\na.png,ann,p1,x\nbig.png,ann,p2,x\na.png,bob,p1,x\na.png,cy,,x";
    served.write("pictures.csv", manifest);
    served.run(IMPORT, 0).await;
    let ids = served.column("map.csv", "file_id");
    assert_eq!(served.world.key.file(&json!({"id": ids[1]})).await["external_id"], "p2");

    served.write("pictures.csv", manifest.replace("p1,x", "p1,changed"));
    for out in ["map.csv", "again.csv"] {
        served.run(&format!("import pictures.csv --out {out}"), 0).await;
        assert_eq!((&served.column(out, "file_id"), served.world.count("files").await), (&ids, 4));
    }
    served.world.settle().await;
}

/// The journal is written here as `4b2f397` wrote it, and its files are as that release stored them.
#[tokio::test(flavor = "multi_thread")]
async fn an_import_that_an_earlier_release_began_is_finished_without_doubles() {
    let served = Served::new().await.with_workers();
    let (world, ann) = (&served.world, served.world.user("ann").await);
    let row = |name: &str| {
        let hash = imgpress_model::secret::sha256(format!(r#"["{name}","ann","{name}",true,{{}}]"#));
        uuid::Uuid::from_slice(&hash[..16]).unwrap()
    };
    let mut journal = vec![json!({"event": "credential", "sha256": "another key's"})];
    let mut stored = Vec::new();
    for name in ["stored.png", "unanswered.png", "unsent.png", "untouched.png"] {
        served.write(name, photo());
        if name != "untouched.png" {
            let (size, after) = (photo().len(), "2026-01-01T00:00:00Z");
            journal.push(json!({"event": "intent", "row": row(name), "user": ann.user_id, "filename": name, "size": size,
                                "compress": true, "labels": {"folder": null, "tags": [], "classifier": null}, "after": after}));
        }
        if matches!(name, "stored.png" | "unanswered.png") {
            stored.push(
                world.key.on(&ann).upload(&photo(), &[("filename", name)]).await.is(202)["file_id"].take(),
            );
        }
    }
    journal.push(json!({"event": "stored", "row": row("stored.png"), "file": stored[0]}));
    world.execute("UPDATE files SET sha256 = NULL").await;
    // The owner's own upload has the name and the size of a row that is in doubt.
    let mut lookalike = photo();
    *lookalike.last_mut().unwrap() ^= 1;
    let own = ann.upload(&lookalike, &[("filename", "unsent.png")]).await.is(202);
    served.write("map.csv.journal", journal.iter().map(|event| format!("{event}\n")).collect::<String>());
    let manifest = "source,user,id,external_id\nstored.png,ann,1,first\nunanswered.png,ann,2\nunsent.png,ann,3\n\
                    untouched.png,ann,4\nstored.png,ann,5";
    served.write("pictures.csv", manifest.replace("stored.png", "renamed.png"));
    assert!(served.run(IMPORT, 1).await.contains("have since been changed"));
    served.write("pictures.csv", manifest);

    for _ in 0..2 {
        served.run(IMPORT, 0).await;
        let ids = served.column("map.csv", "file_id");
        assert_eq!((json!(ids[..2]), world.count("files").await), (json!(stored), 6));
        assert!(!ids.contains(&text(&own["file_id"]).to_owned()));
    }
    assert_eq!(ann.file(&json!({"id": stored[0]})).await["external_id"], "first");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_the_app_stored_under_a_rows_external_id_is_left_as_it_is() {
    let served = Served::new().await.with_workers();
    let backend = served.world.key.on(&served.world.user("ann").await);
    let done = backend.upload(&picture(9, 9, 1, ImageFormat::Png), &[("external_id", "done")]).await.is(202);
    let failed = backend.upload(&damaged(), &[("external_id", "failed")]).await.is(202);
    served.write("a.png", photo());
    served
        .write("pictures.csv", "source,user,external_id,kept_source\na.png,ann,done,a.png\na.png,ann,failed");

    for _ in 0..2 {
        assert!(served.run(IMPORT, 1).await.contains("Line 3: The user already has a file"));
        assert_eq!(json!(served.column("map.csv", "file_id")), json!([done["file_id"], failed["file_id"]]));
    }
    assert_eq!(backend.file(&done).await["variants"], json!({}));
    assert_eq!(backend.content(&failed).await.bytes, damaged());
}
