//! Counts what Postgres reads to answer a request, which unlike time is the same on every machine.

use crate::{Client, World};

const BUFFERS: &str = "SELECT sum(heap_blks_hit + heap_blks_read + idx_blks_hit + idx_blks_read)::bigint
                       FROM pg_statio_user_tables";
const ROWS: &str = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0))::bigint FROM pg_stat_user_tables";

impl World {
    /// The 8 KiB buffers that are read for a full page of the listing at `path`.
    pub async fn buffers_for_page(&self, client: &Client, path: &str) -> i64 {
        self.read_for_page(BUFFERS, client, path, 50).await
    }

    /// The same for a request that finds `count` files.
    pub async fn buffers_for_lookup(&self, client: &Client, path: &str, count: usize) -> i64 {
        self.read_for_page(BUFFERS, client, path, count).await
    }

    /// The rows that are read for it. In a small table this shows a missing index, which the buffers do not.
    pub async fn rows_for_page(&self, client: &Client, path: &str) -> i64 {
        self.read_for_page(ROWS, client, path, 50).await
    }

    async fn read_for_page(&self, statistic: &str, client: &Client, path: &str, count: usize) -> i64 {
        let before = self.read_so_far(statistic).await;
        let page = self.elsewhere(client, &[]).get(path).await.is(200);
        assert_eq!(page["items"].as_array().unwrap().len(), count, "{path}");
        self.read_so_far(statistic).await - before
    }

    async fn read_so_far(&self, statistic: &str) -> i64 {
        // A connection reports its reads when it ends.
        let end_others = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
                          WHERE datname = current_database() AND pid <> pg_backend_pid();
                          SELECT pg_stat_force_next_flush()";
        self.execute(end_others).await;
        self.value(statistic).await
    }
}
