//! An index is built while the service goes on writing.

use std::time::Duration;

use imgpress_tests::World;
use serde_json::json;

const FORGET: &str = "DELETE FROM schema_migrations WHERE name = '0008_files_by_project'";
const VALID: &str = "pg_index WHERE indexrelid = to_regclass('files_by_project') AND indisvalid";

#[tokio::test]
async fn a_build_blocks_no_upload_and_a_later_run_finishes_one_that_was_killed() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.execute(&format!("DROP INDEX files_by_project; {FORGET}")).await;
    // A build waits for the transactions that have written to its table, so this one holds it half-way.
    let writer = world.connect().await;
    writer.batch_execute("BEGIN; UPDATE files SET size = size").await.unwrap();
    let building = "pg_stat_progress_create_index WHERE datname = current_database() AND index_relid <> 0";

    tokio::select! {
        _ = world.admin("migrate") => panic!("the build did not wait"),
        () = async {
            while world.count(building).await == 0 {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            ann.store("a", b"1", &[]).await.is(201);
        } => {}
    }
    world.execute(&format!("SELECT pg_terminate_backend(pid, 5000) FROM {building}")).await;
    writer.batch_execute("COMMIT").await.unwrap();
    assert_eq!(
        (world.count(VALID).await, world.count("pg_class WHERE relname = 'files_by_project'").await),
        (0, 1)
    );

    assert_eq!(world.admin("migrate").await, json!({"applied": ["0008_files_by_project"]}));
    assert_eq!(world.count(VALID).await, 1);
}
