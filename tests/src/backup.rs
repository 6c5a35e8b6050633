//! Backs up a world's database, and puts the backup in its place.

use std::process::Stdio;

use tokio::{io::AsyncWriteExt, process::Command};

use crate::World;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Restore {
    Dump,
    /// As RDS restores one. Unlike a loaded dump, nothing in the database shows that it happened.
    Snapshot,
}

impl World {
    pub async fn dump(&self) -> String {
        let dumped =
            Command::new("pg_dump").args(["--clean", "--dbname", &self.direct_url()]).output().await.unwrap();
        assert!(dumped.status.success(), "{}", String::from_utf8_lossy(&dumped.stderr));
        String::from_utf8(dumped.stdout).unwrap()
    }

    pub async fn restore(&self, dump: &str, way: Restore) {
        let mut psql = Command::new("psql");
        psql.args([
            "-Xq",
            "-v",
            "ON_ERROR_STOP=1",
            "--single-transaction",
            "--file",
            "-",
            "--dbname",
            &self.direct_url(),
        ]);
        let mut psql = psql.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        psql.stdin.take().unwrap().write_all(dump.as_bytes()).await.unwrap();
        assert!(psql.wait().await.unwrap().success());
        if way == Restore::Snapshot {
            self.execute("UPDATE journal_position SET checked_table = 'journal_position'::regclass").await;
        }
    }
}
