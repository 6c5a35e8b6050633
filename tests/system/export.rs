//! `imgpress export`, and importing what it wrote.

use std::{collections::BTreeSet, fs, os::unix::fs::MetadataExt};

use image::ImageFormat;
use imgpress_model::output::{Format, OutputSpec};
use imgpress_tests::{
    Client,
    pictures::{damaged, dimensions, photo, picture},
    served::Served,
    text,
};
use serde_json::{Value, json};
use walkdir::WalkDir;

/// Each file of a project with its owner, its labels and its bytes. A JPEG is transcoded, so its pixels stand for those.
async fn contents(key: &Client) -> BTreeSet<(String, Vec<u8>)> {
    let mut contents = BTreeSet::new();
    for file in key.list("/project/files").await {
        let user = key.get(&format!("/project/users/{}", text(&file["user_id"]))).await.is(200);
        let fields =
            "filename folder tags classifier metadata visibility mime_type width height taken_at".split(' ');
        let source = match &file["variants"]["source"] {
            Value::Null => Vec::new(),
            source => key.fetch(source).await.bytes.to_vec(),
        };
        let name = file["external_id"].as_str().filter(|name| !name.starts_with("import:"));
        let description =
            json!([user["external_id"], name, source, Vec::from_iter(fields.map(|name| &file[name]))]);
        let mut bytes = key.fetch(&file).await.bytes.to_vec();
        if file["mime_type"] == "image/jpeg" {
            let png = OutputSpec { format: Format::Png, ..OutputSpec::default() };
            bytes = imgpress_imaging::compress(&bytes, &[png], u64::MAX).unwrap().outputs.remove(0).bytes;
        }
        contents.insert((description.to_string(), bytes));
    }
    contents
}

fn saved_files(served: &Served) -> Vec<walkdir::DirEntry> {
    let entries = WalkDir::new(&served.folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn an_export_imported_into_another_project_has_the_same_pictures_owners_and_labels() {
    let served = Served::new().await;
    let world = &served.world;
    let labels = [
        ("folder", "=1+1/ä"),
        ("tags", r#"["[7]"]"#),
        ("classifier", "'@x"),
        ("metadata", r#"{"a;b": "line\nbreak, \"quoted\"", "n": 0.1}"#),
        ("visibility", "public"),
    ];
    for (owner, format) in
        [("007", "webp"), (" padded ", "jpeg"), ("-Nx;a,\"b", "png"), ("auth0|ü/1", "avif")]
    {
        let user = world.user(owner).await;
        world.finished(&user, &photo(), &[&labels[..], &[("format", format)]].concat()).await;
    }
    let ann = world.user("ann").await;
    let space = world.key.new_space(&ann, json!({})).await;
    let extras = [
        ("variants", r#"{"small": {"width": 8}}"#),
        ("keep_source", "true"),
        ("external_id", "-1"),
        ("space_id", &space.space_id),
        ("taken_at", "2020-02-03T04:05:06+07:00"),
    ];
    world.finished(&world.key.on(&ann), &picture(40, 30, 5, ImageFormat::Bmp), &extras).await;
    world.finished(&ann, &damaged(), &[]).await;
    for (name, bytes) in [("..", &b"dots"[..]), ("a.$(x) ..", b""), ("CON.txt", b"text")] {
        ann.store("x", bytes, &[("filename", name), ("folder", "../..")]).await.is(201);
    }

    served.run("export deep/out", 0).await;
    let saved = saved_files(&served);
    assert!(saved.len() == 12 && saved.iter().all(|file| file.path().starts_with(served.path("deep/out"))));
    let source =
        saved.iter().find(|file| file.file_name().to_string_lossy().ends_with(".source.bmp")).unwrap();
    assert_eq!(fs::read(source.path()).unwrap(), picture(40, 30, 5, ImageFormat::Bmp));
    let rows = served.rows("deep/out/manifest.csv");
    assert!(rows.iter().any(|row| row["space"] == space.space_id));
    assert!(
        rows.iter()
            .flat_map(|row| row.values())
            .all(|cell| !cell.starts_with(['=', '-', '@']) && !cell.contains('?'))
    );

    let second = world.project("second").await;
    served.start_workers();
    served
        .run(
            &format!(
                "import deep/out/manifest.csv --out map.csv --token {}",
                second.bearer.as_ref().unwrap()
            ),
            0,
        )
        .await;
    assert_eq!(contents(&second).await, contents(&world.key).await);
    let pictures: Vec<Value> =
        second.list("/project/files").await.into_iter().filter(|it| it["status"] == "done").collect();
    assert_eq!(pictures.len(), 5);
    for file in pictures {
        assert_eq!(dimensions(&second.render(&file, "w=16&format=png").await.bytes), (16, 12));
        assert!(text(&file["placeholder"]).len() > 10);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_original_of_a_failed_public_upload_is_saved_and_comes_back_private() {
    let served = Served::new().await;
    served.world.finished(&served.world.user("ann").await, &damaged(), &[("visibility", "public")]).await;
    served.run("export out", 0).await;

    let second = served.world.project("second").await;
    let token = second.bearer.as_ref().unwrap();
    served
        .run(&format!("import out/manifest.csv --out map.csv --visibility public --token {token}"), 0)
        .await;

    let [file] = &second.list("/project/files").await[..] else { panic!("one file comes back") };
    assert_eq!(second.fetch(file).await.bytes, damaged());
    assert!(!served.world.has_public_objects().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_users_export_goes_on_from_what_it_has_and_names_what_it_could_not_save() {
    let served = Served::new().await;
    let (ann, bob) = (served.world.user("ann").await, served.world.user("bob").await);
    for user in [&ann, &ann, &bob] {
        served.world.finished(user, &photo(), &[]).await;
    }
    let unfinished = ann.upload(&photo(), &[]).await.is(202);
    let stderr = served.run("export out --user ann", 1).await;
    assert!(
        stderr.starts_with(&format!("File {}: Its job has not ended", text(&unfinished["file_id"]))),
        "{stderr}"
    );

    // The second is left as a kill would leave it.
    let [kept, cut, _manifest] = &saved_files(&served)[..] else { panic!("three files are saved") };
    let inode = kept.metadata().unwrap().ino();
    fs::remove_file(cut.path()).unwrap();
    fs::write(cut.path().with_added_extension("~partial"), "RI").unwrap();
    served.world.work().await;
    served.run("export out --user ann", 0).await;

    assert_eq!((saved_files(&served).len(), kept.metadata().unwrap().ino()), (4, inode));
    for row in served.rows("out/manifest.csv") {
        let stored = ann.fetch(&ann.file(&json!(row)).await).await.bytes;
        assert_eq!(fs::read(served.path("out").join(&row["source"])).unwrap(), stored);
    }
    assert!(served.run("export other --user cy", 1).await.contains("no such user"));
}
