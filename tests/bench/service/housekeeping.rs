//! The audit and the reaper at ten times the rows.

use std::{fs, time::Instant};

use futures_util::{StreamExt, stream};
use imgpress_model::object::{ObjectHeaders, ObjectKey};
use imgpress_tests::{World, rows};

use crate::table;

pub async fn run() {
    table(&["Files", "Audit", "Its peak memory", "Reaper deleting them all", "Its peak memory"]);
    for files in [1000, 3000] {
        let world = World::new().await;
        let ann = world.user("ann").await;
        rows::files(&world, files).await;
        store_objects(&world).await;
        world.execute("ANALYZE").await;

        let audit = measure(world.assert_audit_passes()).await;
        world.key.on(&ann).delete("{user}").await.is(202);
        let reaper = measure(world.catch_up()).await;

        assert!(world.objects().await.is_empty());
        println!("| {files} | {audit} | {reaper} |");
    }
}

async fn store_objects(world: &World) {
    let mut after = ObjectKey(String::new());
    loop {
        let batch = "SELECT object_key FROM files WHERE object_key > $1 ORDER BY object_key LIMIT 500";
        let keys: Vec<ObjectKey> =
            world.sql.query(batch, &[&after]).await.unwrap().iter().map(|row| row.get(0)).collect();
        let Some(last) = keys.last() else { return };
        after = last.clone();
        let put = async |key: ObjectKey| {
            let headers = ObjectHeaders::new(key.visibility(), "image/png", "a.png");
            world.app.bucket.put(&key, vec![0; 1000].into(), headers, None).await.unwrap();
        };
        stream::iter(keys).for_each_concurrent(8, put).await;
    }
}

/// The time that `work` takes, and this whole process's peak resident memory meanwhile.
async fn measure<T>(work: impl Future<Output = T>) -> String {
    fs::write("/proc/self/clear_refs", "5").unwrap();
    let started = Instant::now();
    work.await;
    let (seconds, status) =
        (started.elapsed().as_secs_f64(), fs::read_to_string("/proc/self/status").unwrap());
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    format!(
        "{seconds:.2} s | {} MB",
        peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024 / 1_000_000
    )
}
