//! The database is backed up, work goes on, and the backup takes its place.

use std::collections::BTreeSet;

use imgpress_admin::audit::{Kind, Report};
use imgpress_ops::crash::freeze_at;
use imgpress_tests::{Client, World, backup::Restore, pictures::*, text};
use serde_json::{Value, json};

use crate::{
    EVERYTHING,
    crashes::{assert_empty, assert_whole, die_at},
};

async fn each_way(scenario: impl AsyncFn(&World, &Client, Restore)) {
    for way in [Restore::Dump, Restore::Snapshot] {
        println!("restoring a {way:?}");
        let world = World::new().await;
        scenario(&world, &world.user("ann").await, way).await;
    }
}

async fn versions(world: &World) -> BTreeSet<(String, String)> {
    let histories = world.histories().await.into_iter();
    histories
        .flat_map(|it| it.versions.into_iter().map(move |version| (it.key.0.clone(), version.id)))
        .collect()
}

/// The service first finishes its work, and after the restore runs for over a week before anyone repairs it.
async fn restore_and_repair(world: &World, backup: &str, way: Restore) -> Report {
    world.catch_up().await;
    let before = (versions(world).await, world.objects().await);
    world.restore(backup, way).await;
    for _ in 0..3 {
        world.work().await;
        world.pass(3 * 86_400).await;
        world.reap().await;
    }
    assert_eq!(
        (versions(world).await, world.objects().await),
        before,
        "nothing is destroyed, hidden or shown"
    );
    assert!(!world.audit(false).await.ok);

    let report = world.audit(true).await;
    assert!(report.ok, "{report:#?}");
    assert_eq!(world.audit(false).await.mismatches, 0);
    report
}

#[tokio::test]
async fn a_file_that_was_published_or_hidden_is_whole_with_its_newer_visibility() {
    for [from, to] in [["private", "public"], ["public", "private"]] {
        each_way(async |world, ann, way| {
            let job =
                world.finished(ann, &photo(), &[EVERYTHING[0], EVERYTHING[1], ("visibility", from)]).await;
            let backup = world.dump().await;
            let moved = ann.make(&job, to).await.is(200);

            restore_and_repair(world, &backup, way).await;

            assert_eq!(
                (&ann.file(&job).await["visibility"], ann.fetch(&moved).await.status),
                (&json!(to), 200)
            );
            assert_whole(world, ann, &job).await;
            assert_eq!(world.has_public_objects().await, to == "public");
        })
        .await;
    }
}

#[tokio::test]
async fn a_file_that_was_compressed_is_done() {
    each_way(async |world, ann, way| {
        let accepted = ann.upload(&photo(), &[EVERYTHING[0], EVERYTHING[2]]).await.is(202);
        let backup = world.dump().await;
        world.work().await;
        let job = ann.job(&accepted).await;

        restore_and_repair(world, &backup, way).await;

        world.settle().await;
        assert_eq!((ann.job(&accepted).await, world.encoded_inputs().len()), (job.clone(), 1));
        assert_eq!(dimensions(&ann.fetch(&job["variants"]["a"]).await.bytes), (16, 12));
    })
    .await;
}

#[tokio::test]
async fn what_a_forgotten_attempt_began_to_publish_is_not_left_behind() {
    for ending in ["hidden", "trashed", "purged", "done"] {
        let world = World::new().await;
        let ann = world.user("ann").await;
        let in_backup = ann.upload(&photo(), &EVERYTHING).await.is(202);
        let backup = world.dump().await;
        let in_journal = ann.upload(&photo(), &EVERYTHING).await.is(202);
        world.reap().await;
        for _ in 0..2 {
            die_at("compress.after_copy", world.work()).await;
        }
        world.restore(&backup, Restore::Dump).await;
        assert!(world.audit(true).await.ok && world.has_public_objects().await);

        for file in [&in_backup, &in_journal] {
            match ending {
                "hidden" => drop(ann.make(file, "private").await.is(200)),
                "trashed" => drop(ann.file_call("DELETE", file, "").await.is(204)),
                "purged" => drop(ann.purge(file).await.is(204)),
                _ => {}
            }
        }

        assert_eq!(world.has_public_objects().await, ending == "done", "{ending}");
        world.settle().await;
    }
}

#[tokio::test]
async fn a_file_that_was_uploaded_is_back_under_its_id_owner_and_urls() {
    each_way(async |world, ann, way| {
        // The backup lists this upload's object as an orphan, and holds the reservation of the next.
        let public = [("visibility", "public"), ("tags", "a,b")];
        let straddling =
            freeze_at("upload.after_put", ann.store("a.txt", b"text", &public).into_future()).await.unwrap();
        let direct = ann.reserve(1, json!({"compress": false, "visibility": "public"})).await.is(201);
        let backup = world.dump().await;
        straddling.resume().await.is(201);
        ann.send(&direct, b"1").await;
        ann.complete(&direct).await.is(201);
        world
            .finished(
                &world.key.on(ann),
                &photo(),
                &[EVERYTHING[0], EVERYTHING[2], ("external_id", "avatar")],
            )
            .await;
        let (files, used) = (ann.list("{user}/files").await, ann.storage_used().await);

        restore_and_repair(world, &backup, way).await;

        world.settle().await;
        assert_eq!((&ann.list("{user}/files").await, ann.storage_used().await), (&files, used));
        assert_eq!(ann.list("{user}/files?tag=b").await.len(), 1);
        for file in files {
            assert_eq!(ann.fetch(&file).await.bytes.len(), file["size"]);
        }
    })
    .await;
}

#[tokio::test]
async fn the_file_of_a_user_whom_the_backup_lacks_is_reported_and_kept() {
    each_way(async |world, _, way| {
        let backup = world.dump().await;
        let file = world.user("bob").await.store("a.txt", b"his only copy", &[]).await.is(201);

        let report = restore_and_repair(world, &backup, way).await;

        let finding = report.findings.iter().find(|finding| finding.kind == Kind::UnownedFile).unwrap();
        assert!(finding.detail.contains(text(&file["id"])) && finding.detail.contains("bob"), "{finding:?}");
        world.settle().await;
        let kept = world.histories_under("lost-and-found/private/").await;
        assert_eq!(world.app.bucket.read(&kept[0].key).await.unwrap(), b"his only copy");
    })
    .await;
}

#[tokio::test]
async fn a_file_that_was_deleted_or_blocked_is_in_the_trash_or_blocked() {
    each_way(async |world, ann, way| {
        let key = &world.key;
        let deleted = world.finished(ann, &photo(), &EVERYTHING).await;
        let blocked = ann.store("a.txt", b"forged", &[("visibility", "public")]).await.is(201);
        let backup = world.dump().await;
        ann.trash(&deleted).await.is(204);
        key.block(&blocked).await.is(200);

        restore_and_repair(world, &backup, way).await;

        assert_eq!([ann.state(&deleted).await, ann.state(&blocked).await], ["trashed", "blocked"]);
        assert_eq!((ann.storage_used().await, world.objects().await.len()), (6, 0));
        let again = ann.store("b.txt", b"forged", &[]).await.is(201);
        assert_eq!(again["blocked"]["reason"], "Counterfeit");
        for file in [blocked, again] {
            key.purge(&file).await.is(204);
        }
        key.restore(&deleted).await.is(200);
        assert_whole(world, ann, &deleted).await;
    })
    .await;
}

#[tokio::test]
async fn a_file_that_was_purged_or_erased_is_gone() {
    each_way(async |world, ann, way| {
        let bob = world.user("bob").await;
        let purged = world.finished(ann, &photo(), &EVERYTHING).await;
        world.finished(&bob, &photo(), &EVERYTHING).await;
        let backup = world.dump().await;
        ann.purge(&purged).await.is(204);
        world.key.on(&bob).delete("{user}").await.is(202);

        restore_and_repair(world, &backup, way).await;

        assert_eq!((ann.state(&purged).await, ann.storage_used().await), ("gone", 0));
        world.key.on(&bob).get("{user}").await.is(404);
        assert_empty(world).await;
    })
    .await;
}

#[tokio::test]
async fn without_a_tombstone_a_missing_file_is_reported_and_its_row_kept() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let file = ann.store("a.txt", b"text", &[]).await.is(201);
    let backup = world.dump().await;
    ann.purge(&file).await.is(204);
    world.catch_up().await;
    let journal = world.histories_under("journal/").await.into_iter().map(|entry| entry.key);
    world.app.bucket.destroy_all(journal.collect()).await.unwrap();
    world.restore(&backup, Restore::Dump).await;

    let report = world.audit(true).await;

    assert!(!report.ok && report.findings.iter().any(|it| it.kind == Kind::MissingObject), "{report:#?}");
    assert_eq!(ann.state(&file).await, "live");
}

#[tokio::test]
async fn an_expiry_or_a_stay_in_the_trash_that_was_called_off_does_not_apply() {
    each_way(async |world, ann, way| {
        let draft = ann.store("a", b"1", &[("expires_in", "60")]).await.is(201);
        let trashed = ann.store("b", b"2", &[]).await.is(201);
        ann.trash(&trashed).await.is(204);
        let backup = world.dump().await;
        world.key.change(&draft, json!({"expires_in": null})).await.is(200);
        world.key.restore(&trashed).await.is(200);

        restore_and_repair(world, &backup, way).await;

        world.settle().await;
        assert_eq!([ann.content(&draft).await.bytes, ann.content(&trashed).await.bytes], ["1", "2"]);
    })
    .await;
}

#[tokio::test]
async fn until_the_repair_uploads_are_kept_and_no_file_is_changed_and_then_every_finding_is_printed() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let old = ann.store("a", b"1", &[]).await.is(201);
    let backup = world.dump().await;
    crate::race((0..201).map(|_| world.key.on(&ann).store("b", b"2", &[]))).await;
    world.catch_up().await;
    world.restore(&backup, Restore::Dump).await;

    for call in [ann.purge(&old), world.key.on(&ann).delete("{user}")] {
        call.await.refused(503, "unavailable");
    }
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    let findings = |report: Value| report["findings"].as_array().unwrap().len();
    assert_eq!(
        [findings(world.admin("audit").await), findings(world.admin("audit --repair --all").await)],
        [200, 201]
    );

    world.settle().await;
    assert_eq!((&ann.job(&accepted).await["status"], world.count("files").await), (&json!("done"), 203));
}

#[tokio::test]
async fn the_backups_lower_limit_empties_no_trash_and_an_external_id_ends_with_its_last_holder() {
    each_way(async |world, ann, way| {
        let (key, named) = (world.key.on(ann), [("external_id", "cv"), ("replace", "true")]);
        world.plan(json!({"storage_limit": 2})).await;
        let [older, newer] =
            [key.store("a", b"1", &named).await.is(201), key.store("a", b"2", &named).await.is(201)];
        let backup = world.dump().await;
        world.plan(json!({"storage_limit": 100})).await;
        let large = ann.store("b", b"123456", &[]).await.is(201);
        for call in [key.trash(&large), key.purge(&newer), key.restore(&older)] {
            assert!(call.await.status < 300);
        }

        restore_and_repair(world, &backup, way).await;

        world.catch_up().await;
        assert_eq!(
            (ann.state(&large).await, &ann.file(&older).await["external_id"]),
            ("trashed", &json!("cv"))
        );
        world.settle().await;
    })
    .await;
}

#[tokio::test]
async fn an_upload_to_an_erased_user_whom_the_restore_brought_back_is_kept() {
    let world = World::new().await;
    let ann = world.key.on(&world.user("ann").await);
    ann.store("a", b"erased", &[]).await.is(201);
    let backup = world.dump().await;
    ann.delete("{user}").await.is(202);
    world.restore(&backup, Restore::Dump).await;
    ann.upload(&photo(), &[]).await.is(202);

    assert!(world.audit(true).await.findings.iter().any(|it| it.kind == Kind::UnownedFile));

    assert_empty(&world).await;
    let [kept] = &world.histories_under("lost-and-found/").await[..] else {
        panic!("only the new upload is kept")
    };
    assert_eq!(world.app.bucket.read(&kept.key).await.unwrap(), photo());
}

/// As when a deleted stack is brought back, and has been used before its buckets were filled.
#[tokio::test]
async fn a_journal_that_is_copied_in_late_is_still_replayed() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let backup = world.dump().await;
    let file = ann.store("a", b"1", &[]).await.is(201);
    world.restore(&backup, Restore::Snapshot).await;
    world.execute("UPDATE journal_position SET checked_up_to = journal_prefix(now())").await;

    assert!(world.audit(true).await.ok);

    assert_eq!(ann.content(&file).await.bytes, "1");
}
