//! Fills tables in bulk, with the rows that uploads would have left.

use imgpress_model::job::{Priority, Work};

use crate::World;

/// Projects of one user each.
pub async fn projects(world: &World, count: usize) {
    world
        .execute(&format!(
            "INSERT INTO projects (id, name) SELECT gen_random_uuid(), n FROM generate_series(1, {count}) n;
             INSERT INTO plans (project_id, name) SELECT id, 'default' FROM projects ON CONFLICT DO NOTHING;
             INSERT INTO users (id, project_id, external_id, plan)
             SELECT gen_random_uuid(), id, 'bulk', 'default' FROM projects WHERE name <> 'first'"
        ))
        .await;
}

/// Each matches at least one in a hundred of the files that [`vary_files`] leaves.
pub const FILTERS: [&str; 8] = [
    "tag=t7",
    "classifier=c7",
    "visibility=public",
    "created_before=2999-01-01",
    "sha256=7902699be42c8a8e46fbbb4501726517e86b22c56a189f7625a6da49081b2451",
    "state=trashed",
    "state=blocked",
    "state=trashed&external_id=avatar",
];

/// Gives each user `count` more files of 1,000 bytes, with one of 100 folders, tags, classifiers and hashes each.
/// One in 100 is in the user's space, if there is one.
pub async fn files(world: &World, count: usize) {
    world
        .execute(&format!(
            "INSERT INTO files (id, project_id, user_id, space_id, object_key, filename, mime_type, size, charged_bytes,
                                visibility, folder, tags, classifier, sha256, created_at)
             SELECT gen_random_uuid(), u.project_id, u.id, CASE WHEN n % 100 = 0 THEN s.id END,
                    'private/' || u.project_id || '/' || md5(random()::text), 'a.png', 'image/png', 1000, 1000,
                    'private', 'f' || n % 100, ARRAY['t' || n % 100], 'c' || n % 100, sha256((n % 100)::text::bytea),
                    clock_timestamp()
             FROM generate_series(1, {count}) n, users u LEFT JOIN spaces s ON s.user_id = u.id;
             TRUNCATE unsynced;
             UPDATE users SET storage_used = storage_used + 1000 * {count}"
        ))
        .await;
}

/// Of the files that [`files`] made, makes one in 100 public, as many trashed and as many blocked.
pub async fn vary_files(world: &World) {
    world
        .execute(
            r#"UPDATE files SET visibility = 'public', object_key = replace(object_key, 'private', 'public') WHERE folder = 'f1';
             UPDATE files SET state = 'trashed', deleted_at = now(), deleted_cause = 'replacement', external_id = 'avatar'
             WHERE folder = 'f2';
             UPDATE files SET state = 'blocked', blocked = '{"reason": "Spam", "at": "2026-01-01T00:00:00Z", "key_id": null}'
             WHERE folder = 'f3';
             TRUNCATE unsynced"#,
        )
        .await;
}

/// A waiting job for each of the rows `from`, which give a `project_id`, `user_id`, `file_id` and `turn`.
pub async fn jobs(world: &World, from: &str) {
    jobs_of(world, Priority::Normal, from).await;
}

async fn jobs_of(world: &World, priority: Priority, from: &str) {
    let work = serde_json::to_string(&Work::default()).unwrap();
    world
        .execute(&format!(
            "INSERT INTO jobs (id, project_id, user_id, file_id, turn, priority, original_size, work)
             SELECT gen_random_uuid(), project_id, user_id, file_id, turn, '{priority}', 1000, '{work}' FROM ({from}) rows"
        ))
        .await;
}

/// Adds `users` users to the first project, each with `each` low jobs waiting.
pub async fn low_jobs(world: &World, users: usize, each: usize) {
    let new_users = format!(
        "INSERT INTO users (id, project_id, external_id, plan)
         SELECT gen_random_uuid(), id, 'imported-' || n, 'default' FROM projects, generate_series(1, {users}) n
         WHERE name = 'first' ON CONFLICT DO NOTHING"
    );
    world.execute(&new_users).await;
    let rows = format!(
        "SELECT project_id, id AS user_id, NULL::uuid AS file_id, n AS turn
         FROM users, generate_series(1, {each}) n WHERE external_id LIKE 'imported-%'"
    );
    jobs_of(world, Priority::Low, &rows).await;
}

pub const FOR_EACH_FILE: &str =
    "SELECT project_id, user_id, id AS file_id, row_number() OVER (PARTITION BY user_id) AS turn FROM files";
