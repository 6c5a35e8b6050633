//! The committed copy of the schema, and what a program does with a schema that is not its own.

use std::{fs, process::Command, time::Duration};

use imgpress_db::schema::version::VERSION;
use imgpress_deliver::Deliverer;
use imgpress_model::secret::sha256;
use imgpress_ops::crash::freeze_at;
use imgpress_tests::{Client, World, pictures::photo, release::Release, repository, text};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::upgrades::migrate;

/// The schema as `pg_dump` prints it, without the lines that are about the dump.
fn dump(world: &World) -> String {
    let mut pg_dump = Command::new("pg_dump");
    pg_dump.args(["--schema-only", "--no-owner", "--no-privileges", "--dbname", &world.direct_url()]);
    let output = pg_dump.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let sql = String::from_utf8(output.stdout).unwrap();
    let is_noise =
        |line: &str| ["--", "\\", "SET ", "SELECT pg_catalog"].iter().any(|start| line.starts_with(start));
    let mut lines = vec![
        "-- The present schema, for reading. `make schema` generates it from migrations/ and functions/.",
    ];
    lines.extend(sql.lines().filter(|line| !is_noise(line)));
    lines.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
    lines.join("\n")
}

#[tokio::test]
async fn the_committed_schema_and_its_digest_in_the_template_are_current() {
    let world = World::new().await;
    let schema = dump(&world);
    let digest = String::from_iter(sha256(&schema)[..8].iter().map(|byte| format!("{byte:02x}")));
    let template = fs::read_to_string(repository().join("template.yaml")).unwrap();
    let (before, rest) = template.split_once("SchemaDigest: ").unwrap();
    let template = format!("{before}SchemaDigest: sha256-{digest}\n{}", rest.split_once('\n').unwrap().1);

    for (path, current) in [("shared/db/schema.sql", schema), ("template.yaml", template)] {
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            fs::write(repository().join(path), &current).unwrap();
        }
        assert!(
            fs::read_to_string(repository().join(path)).unwrap() == current,
            "{path} has drifted; run `make schema`"
        );
    }

    let files = fs::read_dir(repository().join("shared/db/functions")).unwrap();
    let mut files = Vec::from_iter(files.map(|file| file.unwrap().file_name().into_string().unwrap()));
    files.sort();
    let functions = r#"SELECT array_agg(proname || '.sql' ORDER BY proname COLLATE "C") FROM pg_proc
                       WHERE pronamespace = 'public'::regnamespace"#;
    assert_eq!(world.value::<Vec<String>>(functions).await, files, "each function has one file");
}

#[tokio::test]
async fn an_upgraded_database_has_the_schema_of_a_new_one() {
    let new = dump(&World::new().await);
    for name in ["ee68e49", "4b2f397"] {
        let Release { world, .. } = Release::restore(name).await;
        world.admin("migrate").await;
        assert!(dump(&world) == new, "{name}");
    }
}

#[tokio::test]
async fn an_upgrade_that_another_overtakes_at_an_index_build_succeeds() {
    let (new, point) = (dump(&World::new().await), "upgrade.before_index_build");
    // The first release lacks two such indexes, and the slow upgrade is paused before each in turn.
    for builds_done in 0..2 {
        let Release { world, .. } = Release::restore("ee68e49").await;
        let mut slow = freeze_at(point, migrate(&world)).await.unwrap();
        for _ in 0..builds_done {
            slow = slow.run_on_to(point).await.unwrap();
        }
        world.admin("migrate").await;

        slow.resume().await;

        assert!(dump(&world) == new, "after {builds_done} builds");
    }
}

/// Runs each program. Each must refuse, and leave every row and object as it is.
async fn assert_everything_stops(world: &World, callers: &[&Client], integration_key: &Value) {
    let state = async || {
        let rows = "SELECT json_agg(query_to_xml('SELECT * FROM ' || tablename, true, true, '')::text ORDER BY tablename)
                    FROM pg_tables WHERE schemaname = 'public'";
        (world.value::<Value>(rows).await, world.objects().await)
    };
    let before = state().await;

    for caller in callers {
        for call in [
            caller.get("/health"),
            caller.get("{user}/files"),
            caller.upload(&photo(), &[]),
            caller.delete("{user}"),
        ] {
            assert!(text(&call.await.refused(503, "unavailable")["detail"]).contains("upgraded"));
        }
    }
    let login = world.key.post("/project/auth/users/login", json!({"external_id": "ann", "password": "a"}));
    login.header("X-Integration-Key", text(integration_key)).await.refused(503, "unavailable");
    let deliverer = Deliverer::new(&world.settings, world.app.receivers).unwrap();
    for error in [
        world.worker.drain(None, None).await.unwrap_err(),
        world.reaper.run(Instant::now() + Duration::from_secs(600)).await.unwrap_err(),
        deliverer.drain(None).await.unwrap_err(),
        world.try_admin("audit --repair").await.unwrap_err(),
    ] {
        assert!(format!("{error:#}").contains("cannot work with the database's schema"), "{error:#}");
    }

    assert!(state().await == before);
}

/// As a later release's migration would.
async fn migrate_further(world: &World, minimum: i32) {
    let next = VERSION + 1;
    world
        .execute(&format!(
            "INSERT INTO schema_migrations VALUES ('{next}_later'); UPDATE schema_version SET installed = {next}, minimum = {minimum}"
        ))
        .await;
}

#[tokio::test]
async fn every_program_stops_at_a_schema_that_is_too_new_for_it() {
    let world = World::new().await;
    let (ann, integration) = (world.user("ann").await, world.integration("--kind user").await);
    world.key.put("/project/webhook", json!({"url": "http://127.0.0.1:9/"})).await.is(200);
    world.finished(&ann, &photo(), &[]).await;
    ann.upload(&photo(), &[]).await.is(202);
    world.key.on(&world.user("bob").await).delete("{user}").await.is(202);

    migrate_further(&world, VERSION + 1).await;

    assert_everything_stops(&world, &[&ann, &world.key.on(&ann)], &integration["integration_key"]).await;
    assert!(world.try_admin("migrate").await.unwrap_err().to_string().contains("only go forward"));
}

#[tokio::test]
async fn every_program_stops_at_a_schema_that_has_not_been_migrated() {
    let Release { world, client, .. } = Release::restore("4b2f397").await;
    assert_everything_stops(&world, &[&world.key], &client["integration_key"]).await;
}

#[cfg(debug_assertions)]
#[tokio::test]
async fn work_that_is_under_way_stops_too() {
    use imgpress_ops::crash::freeze_at;
    let world = World::new().await;
    let ann = world.user("ann").await;
    ann.upload(&photo(), &[]).await.is(202);
    let worker = world.worker.clone();
    let worker =
        freeze_at("compress.before_complete", async move { worker.drain(None, None).await }).await.unwrap();
    let upload = freeze_at("upload.after_put", ann.upload(&photo(), &[]).into_future()).await.unwrap();

    migrate_further(&world, VERSION + 1).await;

    worker.resume().await.unwrap_err();
    upload.resume().await.refused(503, "unavailable");
    assert_eq!([world.count("files").await, world.count("jobs WHERE state = 'processing'").await], [1, 1]);
}

#[tokio::test]
async fn a_later_migration_that_only_adds_stops_nothing_and_keeps_its_functions() {
    let world = World::new().await;
    migrate_further(&world, VERSION).await;
    world.execute("ALTER TABLE jobs ADD later text; ALTER FUNCTION job_status COST 7").await;

    assert_eq!(world.admin("migrate").await, json!({"applied": []}));

    assert_eq!(world.finished(&world.user("ann").await, &photo(), &[]).await["status"], "done");
    assert_eq!(world.count("pg_proc WHERE proname = 'job_status' AND procost = 7").await, 1);
    world.settle().await;
}
