//! The SQL files that are built into the program.

macro_rules! scripts {
    ($folder:literal: $($name:literal),+ $(,)?) => {
        &[$(($name, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), $folder, $name, ".sql")))),+]
    };
}

/// Each is applied once, in this order.
pub(crate) const MIGRATIONS: &[(&str, &str)] = scripts![
    "/../../migrations/":
    "0001_tenants",
    "0002_files",
    "0003_jobs",
    "0004_error_causes",
    "0005_isolation",
    "0006_job_states",
    "0007_presets_and_erasures",
    "0008_files_by_project",
    "0009_orphans_by_user",
    "0010_priority",
    "0011_old_headers",
    "0012_source_keys",
    "0013_priority_column",
    "0014_event_payloads",
    "0015_older_rows",
    "0016_limits",
    "0017_file_states",
    "0018_styles_and_focus",
    "0019_files_by_style",
    "0020_older_focus",
];

/// The present definition of each SQL function. All are applied again after the migrations.
pub(crate) const FUNCTIONS: &[(&str, &str)] = scripts![
    "/functions/":
    "announce_job",
    "authenticate_any_token",
    "authenticate_key",
    "begin_sync",
    "block_file",
    "claim_job",
    "claim_next_job",
    "count_record",
    "count_request",
    "count_trash",
    "finish_job",
    "finish_sync",
    "follow_indexes",
    "index_file_tags",
    "is_caught_up",
    "job_status",
    "journal_prefix",
    "mark_unsynced",
    "next_turn",
    "note_file_change",
    "pause_job",
    "queue_orphans",
    "record_allowance",
    "record_event",
    "replace_file",
    "replay_entry",
    "require_caught_up",
    "require_schema",
    "set_charge",
    "trash_file",
    "uncharge_file",
    "uncount_records",
];

/// The names of imgpress's own tables. A database may hold an app's tables too.
pub(crate) fn tables() -> Vec<&'static str> {
    let created = include_str!("../../schema.sql").lines().filter(|line| line.starts_with("CREATE "));
    created.filter_map(|line| line.split_once(" TABLE public.")?.1.strip_suffix(" (")).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_file_is_built_in_and_in_order() {
        for (folder, scripts) in [("../../migrations", super::MIGRATIONS), ("functions", super::FUNCTIONS)] {
            let folder = std::fs::read_dir(format!("{}/{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap();
            let mut files: Vec<_> =
                folder.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
            files.sort();
            assert_eq!(files, scripts.iter().map(|(name, _)| format!("{name}.sql")).collect::<Vec<_>>());
        }
    }
}
