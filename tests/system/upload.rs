use image::ImageFormat;
use imgpress_tests::{World, pictures::*, text};
use serde_json::json;

use crate::{agreed, race};

#[tokio::test]
async fn a_photo_is_replaced_by_its_result_and_the_quota_refunded() {
    let world = World::new().await;
    let (ann, original) = (world.user("ann").await, picture(1000, 750, 1, ImageFormat::Png));
    let answer = ann.upload(&original, &[("preset", "medium")]).await;
    let accepted = answer.is(202);
    assert_eq!(accepted["status"], "pending");
    assert_eq!(ann.get(answer.header("location")).await.is(200)["status"], "pending");
    assert_eq!(ann.storage_used().await, original.len() as u64);
    let waiting = ann.file(&accepted).await;
    assert_eq!(ann.fetch(&waiting).await.bytes, original);

    assert_eq!(world.work().await, 1);

    assert_eq!(
        (ann.fetch(&waiting).await.status, world.objects().await.len()),
        (404, 1),
        "the original has gone"
    );
    let (job, after) = (ann.job(&accepted).await, ann.content(&accepted).await);
    let size = after.bytes.len();
    assert_eq!(dimensions(&after.bytes), (800, 600));
    assert!(size < original.len() / 4);
    assert_eq!(after.header("content-type"), "image/webp");
    assert_eq!(after.header("content-disposition"), "inline; filename=\"photo.webp\"");
    let expected = json!({
        "status": "done", "attempts": 1, "original_size": original.len(), "compressed_size": size,
        "format": "webp", "width": 800, "height": 600, "frames": 1, "variants": {},
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&job[field], value, "{field}");
    }
    assert!((job["compression_ratio"].as_f64().unwrap() - size as f64 / original.len() as f64).abs() < 1e-9);
    assert_eq!(ann.fetch(&job).await.bytes, after.bytes);
    let file = ann.file(&accepted).await;
    assert_eq!(
        [&file["size"], &file["charged_bytes"], &file["mime_type"]],
        [&json!(size), &json!(size), &json!("image/webp")]
    );
    assert_eq!(text(&file["placeholder"]), text(&job["placeholder"]));
    assert_eq!(ann.storage_used().await, size as u64);
    world.settle().await;
}

#[tokio::test]
async fn the_capture_time_is_reported_and_the_copyright_kept_only_on_request() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let xmp = br#"<RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Description xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
        ps:Credit="Example Agency" ps:DateCreated="2026-01-15T09:30:00+01:00"/></RDF>"#;
    let segment = [b"http://ns.adobe.com/xap/1.0/\0", &xmp[..]].concat();
    let jpeg = include_bytes!("../../shared/imaging/tests/fixtures/colour/444.jpg");
    let signed =
        [b"\xFF\xD8\xFF\xE1", &(segment.len() as u16 + 2).to_be_bytes()[..], &segment, &jpeg[2..]].concat();
    let variants = ("variants", r#"{"small": {"width": 8, "format": "png"}}"#);
    let kept = ann.upload(&signed, &[("keep_copyright", "true"), variants]).await.is(202);
    let stripped = ann.upload(&signed, &[variants]).await.is(202);
    let undated = ann.upload(jpeg, &[]).await.is(202);
    world.work().await;

    for (accepted, has_credit) in [(&kept, true), (&stripped, false)] {
        let (job, file) = (ann.job(accepted).await, ann.file(accepted).await);
        assert_eq!([text(&job["taken_at"]), text(&file["taken_at"])], ["2026-01-15T09:30:00+01:00"; 2]);
        for output in [&job, &job["variants"]["small"]] {
            assert_eq!(
                String::from_utf8_lossy(&ann.fetch(output).await.bytes).contains("Example Agency"),
                has_credit
            );
        }
    }
    assert_eq!(ann.job(&undated).await.get("taken_at"), Some(&json!(null)));
    ann.call("POST", "{user}/files")
        .form("file", "a.txt", b"a", &[("keep_copyright", "true")])
        .await
        .blames("keep_copyright");
}

#[tokio::test]
async fn fields_are_read_as_people_type_them() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let fields = [
        ("Format", " JPG "),
        ("quality", "Auto"),
        ("width", " 32"),
        ("height", ""),
        ("folder", " /trips// e\u{301}te\u{301}/ "),
        ("tags", "beach, sun"),
        ("tags", "beach"),
        ("metadata", "\u{feff}{\"album\": \"Été\"}\n"),
    ];
    let upload =
        ann.call("POST", "{user}/images").form("image", "C:\\Pictures\\IMG 1.GIF", &photo(), &fields);
    let accepted = upload.await.is(202);
    assert_eq!(ann.file(&accepted).await["mime_type"], "image/png");
    world.work().await;

    let (job, file) = (ann.job(&accepted).await, ann.file(&accepted).await);
    assert_eq!([&job["format"], &job["width"], &job["height"]], [&json!("jpeg"), &json!(32), &json!(24)]);
    assert!(job["quality"].is_u64() && job["quality_score"].is_number(), "{job}");
    assert_eq!(
        json!([file["filename"], file["folder"], file["tags"], file["metadata"]]),
        json!(["IMG 1.GIF", "trips/été", ["beach", "sun"], {"album": "Été"}])
    );
}

#[tokio::test]
async fn a_filename_is_read_however_a_client_spells_it() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    for (spelling, filename) in [
        (r#"filename="100% ü; %22a%22.txt""#, r#"100% ü; "a".txt"#),
        (r#"filename="summer%20trip%202%C3%BC.txt""#, "summer trip 2ü.txt"),
        (r#"filename="a%2520b.txt""#, "a%20b.txt"),
        (&format!("filename={}.txt", "%E5%A4%8F".repeat(120)), &format!("{}.txt", "夏".repeat(120))),
        (r#"filename="50%de.txt""#, "50%de.txt"),
        (r#"filename="\"a\".txt""#, r#""a".txt"#),
        (r#"filename="=?utf-8?B?w7wudHh0?="; filename*=utf-8''%C3%BC.txt"#, "ü.txt"),
        (r#"filename*=UTF-8''%C3%BC.txt; filename="u.txt""#, "ü.txt"),
    ] {
        let body =
            format!("--b\r\nContent-Disposition: form-data; name=file; {spelling}\r\n\r\nhello\r\n--b--\r\n");
        let upload =
            ann.call("POST", "{user}/files").header("content-type", "multipart/form-data; boundary=b");
        assert_eq!(upload.body(body).await.is(201)["filename"], filename);
    }
}

#[tokio::test]
async fn a_name_that_is_not_utf_8_keeps_what_can_be_read_and_the_filename_field_is_exact() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let body = b"--b\r\nContent-Disposition: form-data; name=file; filename=\"caf\xE9 \xE9t\xE9.txt\"\r\n\r\nhi\r\n--b--\r\n";
    let upload = ann.call("POST", "{user}/files").header("content-type", "multipart/form-data; boundary=b");
    assert_eq!(upload.body(body.to_vec()).await.is(201)["filename"], "caf\u{FFFD} \u{FFFD}t\u{FFFD}.txt");

    let file = ann.store("a.txt", b"hello", &[("filename", "10%20 %22off%22.txt")]).await.is(201);
    assert_eq!(file["filename"], "10%20 %22off%22.txt");
}

#[tokio::test]
async fn numbers_in_metadata_come_back_digit_for_digit() {
    let world = World::new().await;
    let mut random = fastrand::Rng::with_seed(1);
    let longitudes: Vec<f64> = (0..200).map(|_| random.f64() * 360.0 - 180.0).collect();
    let metadata = json!({"id": u64::MAX, "longitudes": longitudes});
    let ann = world.user("ann").await;
    let file = ann.store("a.txt", b"hello", &[("metadata", &metadata.to_string())]).await.is(201);
    assert_eq!(ann.get(&format!("/project/files/{}", text(&file["id"]))).await.is(200)["metadata"], metadata);
}

#[tokio::test]
async fn a_bad_field_is_named_and_nothing_is_stored() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let long = json!({"note": "x".repeat(17_000)}).to_string();
    let nine =
        json!((0..9).map(|n| (n.to_string(), json!({}))).collect::<serde_json::Map<_, _>>()).to_string();
    let cases = [
        ("preset", "huge"),
        ("format", "gif"),
        ("quality", "0"),
        ("quality", "101"),
        ("width", "10001"),
        ("height", "1.5"),
        ("fit", "cover"),
        ("visibility", "friends"),
        ("keep_source", "maybe"),
        ("metadata", "[1]"),
        ("metadata", &long),
        ("variants", "{"),
        ("variants", r#"{"source": {}}"#),
        ("variants", r#"{"../a": {}}"#),
        ("variants", r#"{"a": {"widht": 5}}"#),
        ("variants", &nine),
        ("folder", "a\0b"),
        ("Colour", "red"),
    ];
    for (field, value) in cases {
        ann.upload(&photo(), &[(field, value)]).await.blames(field);
    }
    ann.upload(b"", &[]).await.blames("image");
    ann.upload(&photo(), &[]).query("preset", "medium").await.blames("preset");
    ann.post("{user}/images", json!({})).await.blames("image");
    ann.call("POST", "{user}/images").form("file", "a.png", &photo(), &[]).await.blames("file");
    ann.store("a.png", &photo(), &[("width", "5")]).await.blames("width");
    assert_eq!((ann.storage_used().await, world.objects().await.len()), (0, 0));
}

#[tokio::test]
async fn the_plan_refuses_before_anything_is_stored() {
    let world = World::new().await;
    let (ann, size) = (world.user("ann").await, photo().len());
    let over_4_mib = [photo(), vec![0; 4 << 20]].concat();

    ann.upload(b"%PDF-1.7", &[]).await.refused(415, "unsupported_media_type");
    ann.upload(&over_4_mib, &[]).await.refused(413, "use_direct_upload");
    ann.upload(&vec![0; 12 << 20], &[]).await.refused(413, "use_direct_upload");
    world.plan(json!({"max_file_size": size - 1})).await;
    ann.upload(&photo(), &[]).await.refused(413, "file_too_large");
    ann.upload(&over_4_mib, &[]).await.refused(413, "file_too_large");
    world.plan(json!({"allowed_mimes": ["IMAGE/JPG"]})).await;
    ann.upload(&photo(), &[]).await.refused(415, "unsupported_media_type");
    ann.store("photo.jpg", &photo(), &[]).await.refused(415, "unsupported_media_type");
    world.plan(json!({"storage_limit": size - 1})).await;
    assert_eq!(ann.upload(&photo(), &[]).await.refused(422, "quota_exceeded")["limit"], "user");
    assert_eq!((ann.storage_used().await, world.objects().await.len()), (0, 0));

    world.plan(json!({"storage_limit": size, "max_file_size": size, "allowed_mimes": ["image/*"]})).await;
    ann.upload(&photo(), &[]).await.is(202);
    world.plan(json!({})).await;
    ann.upload(&over_4_mib[..4 << 20], &[]).await.is(202);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_uploads_never_pass_the_quota() {
    let world = World::new().await;
    let (ann, size) = (world.user("ann").await, photo().len());
    let van = world.key.new_space(&ann, json!({"storage_limit": 2 * size})).await;
    world.plan(json!({"storage_limit": 5 * size + size / 2})).await;

    let answers = race((0..30).map(|n| if n % 2 == 0 { &van } else { &ann }.upload(&photo(), &[]))).await;

    let (accepted, refused): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.status == 202);
    refused.iter().for_each(|answer| drop(answer.refused(422, "quota_exceeded")));
    assert_eq!((accepted.len(), ann.storage_used().await), (5, 5 * size as u64));
    assert!(van.storage_used().await <= 2 * size as u64);
    assert_eq!(world.objects().await.len(), 5, "a refused upload's object is deleted at once");
    world.settle().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_retries_give_one_file_one_job_and_one_charge() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    // Room for one alone: a retry must find its twin, not a full quota.
    world.plan(json!({"storage_limit": photo().len()})).await;

    agreed(&race((0..20).map(|_| ann.upload(&photo(), &[]).idempotent("k"))).await, 202);

    assert_eq!((world.count("files").await, world.count("jobs").await), (1, 1));
    assert_eq!(ann.storage_used().await, photo().len() as u64);
    world.settle().await;
}

#[tokio::test]
async fn an_idempotency_key_is_its_subjects_for_one_request_and_seven_days() {
    let world = World::new().await;
    let (ann, bob) = (world.user("ann").await, world.user("bob").await);
    ann.upload(b"no image", &[]).idempotent("k").await.is(415);
    let first = ann.upload(&photo(), &[("width", "9"), ("format", "png")]).idempotent("k").await.is(202);
    world.work().await;

    let retry = || ann.upload(&photo(), &[("format", "PNG"), ("width", "9")]).idempotent("k");
    assert_eq!(retry().await.is(202), first);
    ann.upload(&photo(), &[]).idempotent("k").await.refused(409, "conflict");
    let other_bytes = picture(64, 48, 1, ImageFormat::Png);
    ann.upload(&other_bytes, &[("width", "9"), ("format", "png")])
        .idempotent("k")
        .await
        .refused(409, "conflict");
    ann.reserve(5, json!({})).idempotent("k").await.refused(409, "conflict");
    assert_ne!(bob.upload(&photo(), &[]).idempotent("k").await.is(202), first);
    let stored = ann.store("a.txt", b"text", &[]).idempotent("plain").await.is(201);
    assert_eq!(ann.store("a.txt", b"text", &[]).idempotent("plain").await.is(201)["id"], stored["id"]);

    for (days, is_remembered) in [(6, true), (2, false)] {
        world.pass(days * 86_400).await;
        world.reap().await;
        assert_eq!(retry().await.is(202) == first, is_remembered);
    }
}

const TWO_PAGES: &[u8] = include_bytes!("../../shared/imaging/tests/fixtures/colour/two-pages.tif");

#[tokio::test]
async fn an_upload_with_several_pages_is_kept_as_a_private_source() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(TWO_PAGES, &[("visibility", "public")]).await.is(202);
    let single = ann.upload(&photo(), &[]).await.is(202);
    assert_eq!(ann.file(&accepted).await["pages"], json!(null));
    world.work().await;

    for shown in [ann.job(&accepted).await, ann.file(&accepted).await] {
        let source = &shown["variants"]["source"];
        assert!(shown["pages"] == 2 && text(&source["url"]).contains("X-Amz-Signature"), "{shown}");
        assert_eq!(ann.fetch(source).await.bytes, TWO_PAGES);
    }
    let single = ann.job(&single).await;
    assert_eq!(json!([single["pages"], single["variants"]]), json!([1, {}]));
    world.settle().await;
}

#[tokio::test]
async fn a_job_that_cannot_succeed_fails_at_once_and_keeps_the_original() {
    let world = World::with(&[("MAX_INPUT_PIXELS", "7000")]).await;
    let ann = world.user("ann").await;
    let too_large = picture(100, 100, 1, ImageFormat::Png);
    for (original, fields, code) in [
        (damaged(), &[][..], "undecodable"),
        (too_large, &[], "too_many_pixels"),
        (photo(), &[("keep_source", "true")], "quota_exceeded"),
        (TWO_PAGES.to_vec(), &[("width", "8")], "quota_exceeded"),
    ] {
        let used = ann.storage_used().await + original.len() as u64;
        world.plan(json!({"storage_limit": used})).await;
        let accepted = ann.upload(&original, fields).await.is(202);
        world.work().await;

        let job = ann.job(&accepted).await;
        assert_eq!(json!([job["status"], job["error_code"], job["attempts"]]), json!(["failed", code, 1]));
        assert!(text(&job["error"]).ends_with('.'));
        assert_eq!(ann.fetch(&ann.file(&accepted).await).await.bytes, original);
        assert_eq!(ann.storage_used().await, used);
    }
    world.settle().await;
}
