//! Rows that a later release wrote, as this one meets them during a deploy that only adds to the schema.

use imgpress_db::jobs::queue::{self, Cursor};
use imgpress_tests::{World, pictures::photo, text};
use serde_json::{Value, json};

use crate::EVERYTHING;

/// A place in a job's `work`, and a value there that this release does not know.
const UNKNOWN: [(&str, &str); 5] = [
    ("{watermark}", "true"),
    ("{main,sharpen}", "2"),
    ("{variants,a,sharpen}", "2"),
    ("{main,format}", r#""jxl""#),
    ("{main,quality}", r#""finest""#),
];

async fn add_option(world: &World, table: &str, id: &Value, (path, value): (&str, &str)) {
    let id = text(id);
    world
        .execute(&format!("UPDATE {table} SET work = jsonb_set(work, '{path}', '{value}') WHERE id = '{id}'"))
        .await;
}

#[tokio::test]
async fn a_job_with_an_unknown_option_is_never_run_and_waits_alone_for_a_day() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let mut unknown = Vec::new();
    for option in UNKNOWN {
        let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
        add_option(&world, "jobs", &accepted["job_id"], option).await;
        unknown.push(accepted);
    }
    let behind = ann.upload(&photo(), &[]).await.is(202);

    world.work().await;

    assert_eq!(ann.job(&behind).await["status"], "done");
    for accepted in &unknown {
        let job = ann.job(accepted).await;
        assert_eq!(
            json!([job["status"], job["attempts"], job["error_cause"]]),
            json!(["pending", 0, "unsupported_option"])
        );
    }
    world.assert_audit_passes().await;
    world.settle().await;
    for accepted in &unknown {
        assert_eq!(ann.job(accepted).await["error_code"], "unsupported_option");
        assert_eq!(ann.content(accepted).await.bytes, photo());
    }
    assert_eq!(world.encoded_inputs().len(), 1);
}

#[tokio::test]
async fn completing_a_direct_upload_keeps_an_unknown_option() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let upload = ann.reserve(photo().len(), json!({})).await.is(201);
    add_option(&world, "uploads", &upload["upload_id"], UNKNOWN[0]).await;
    ann.send(&upload, &photo()).await;
    let accepted = ann.complete(&upload).await.is(202);
    world.work().await;
    assert_eq!(ann.job(&accepted).await["error_cause"], "unsupported_option");
}

#[tokio::test]
async fn a_file_that_cannot_be_read_can_be_deleted_with_all_its_objects() {
    let world = World::new().await;
    let (ann, bob) = (world.user("ann").await, world.user("bob").await);
    let accepted = ann.upload(&photo(), &EVERYTHING).await.is(202);
    bob.upload(&photo(), &EVERYTHING).await.is(202);
    world.work().await;
    let jxl = |column| format!(r#"{column} = jsonb_set({column}, '{{main,format}}', '"jxl"')"#);
    world.execute(&format!("UPDATE jobs SET {}, {}", jxl("work"), jxl("result"))).await;

    ann.file_call("DELETE", &accepted, "").await.is(204);
    world.key.on(&bob).delete("{user}").await.is(202);

    world.settle().await;
    assert_eq!((world.count("files").await, world.objects().await.len()), (0, 0));
}

#[tokio::test]
async fn the_reaper_requeues_a_job_that_it_cannot_read_with_the_rest() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let [unknown, behind] =
        [ann.upload(&photo(), &[]).await.is(202), ann.upload(&photo(), &[]).await.is(202)];
    add_option(&world, "jobs", &unknown["job_id"], UNKNOWN[3]).await;
    for _ in 0..2 {
        queue::claim(&world.app.db, &mut Cursor::anywhere(), &world.app.queue).await.unwrap();
    }
    assert_eq!(ann.job(&behind).await["status"], "processing");

    world.outlast_lease().await;

    assert_eq!(world.count("jobs WHERE state = 'pending'").await, 2);
}

#[tokio::test]
async fn an_unknown_error_code_is_passed_on() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    ann.upload(&photo(), &[]).await.is(202);
    world
        .execute("UPDATE jobs SET state = 'failed', error = 'Too blurred.', error_code = 'too_blurred'")
        .await;
    assert_eq!(ann.list("/project/jobs").await[0]["error_code"], "too_blurred");
}
