//! Every route against each single scope: what the answer disclosed, and what changed. A status shows neither.

use std::collections::{BTreeMap, BTreeSet};

use imgpress_model::scope::Scope;
use imgpress_tests::{Answer, Client, World, text};
use serde_json::json;

use super::{FOLDER, RECEIVER, Row, Target, rows, with_valid_input};

/// What a route does for a caller whom it admits and who holds its scope alone. With any other single scope, it must
/// disclose nothing and change nothing. Rows are added (`+`), changed (`~`) or removed (`-`), by the time that the
/// reaper has run. `content` is the URL or the placeholder of a file that was there before the call.
const EFFECTS: &str = "
route                                                  | discloses          | changes
POST   /project/auth/logout                            |                    | -tokens
GET    /project/auth/me                                |                    |
DELETE /project/tokens/{jti}                           |                    |
POST   {user}/tokens                                   | token              | +tokens
DELETE {user}/tokens                                   |                    | -tokens
POST   {space}/tokens                                  | token              | +tokens
DELETE {space}/tokens                                  |                    | -tokens
POST   /project/users                                  |                    | +users
GET    /project/users                                  | user               |
GET    {user}                                          | user               |
PATCH  {user}                                          | user               | ~users
DELETE {user}                                          |                    | -users -spaces -tokens -files -jobs -uploads
PUT    /project/users/ext/{external_id}                | user               | ~users -tokens
POST   {user}/spaces                                   |                    | +spaces
GET    {user}/spaces                                   | space              |
GET    {space}                                         | space              |
PATCH  {space}                                         | space              | ~spaces
DELETE {space}                                         |                    |
POST   {user}/images                                   |                    | +files +jobs
POST   {user}/files                                    |                    | +files
POST   {user}/uploads                                  |                    | +files +uploads
GET    {user}/uploads                                  |                    |
POST   /project/uploads/{upload_id}/complete           | labels             |
DELETE /project/uploads/{upload_id}                    |                    | -files ~uploads
GET    /project/jobs                                   | job content        |
GET    /project/jobs/{job_id}                          | job content        |
GET    {user}/files                                    | job labels content |
GET    /project/files                                  | job labels content |
GET    /project/files/{file_id}                        | job labels content |
GET    /project/files/{file_id}/content                | content            |
HEAD   /project/files/{file_id}/content                | content            |
POST   /project/files/{file_id}/copy                   |                    |
PATCH  /project/files/{file_id}                        | job labels         | ~files
DELETE /project/files/{file_id}                        |                    | ~files
POST   /project/files/{file_id}/restore                | job labels         | ~files
PUT    /project/files/{file_id}/source                 |                    |
GET    /project/files/{file_id}/similar                | labels             |
PUT    /project/files/{file_id}/block                  | job labels         | ~files
DELETE /project/files/{file_id}/block                  | job labels         | ~files
GET    /project/plans                                  | plans              |
PUT    /project/plans/{name}                           | plans              | +plans
GET    /project/presets                                | presets            |
GET    /project/presets/{preset}                       | presets            |
GET    /project/presets/{preset}/options               | presets            |
DELETE /project/presets/{preset}                       |                    | -presets
PUT    /project/presets/{preset}                       | presets            | ~presets
GET    /project/styles                                 | styles             |
GET    /project/styles/{style}                         | styles             |
DELETE /project/styles/{style}                         |                    | -styles
PUT    /project/styles/{style}                         | styles             | ~styles
GET    /project/stats                                  |                    |
GET    /project/keys                                   |                    |
GET    /project/webhook                                | secret             |
POST   /project/webhook/rotate                         | secret             | ~webhooks
PUT    /project/webhook                                | secret             | ~webhooks
GET    /project/webhook/deliveries                     | job                |
POST   /project/webhook/deliveries/{delivery_id}/resend| job                | ~webhook_events
DELETE /project/webhook                                |                    | -webhooks ~webhook_events";

/// Each table, with the column that names its rows.
const TABLES: [(&str, &str); 11] = [
    ("users", "id"),
    ("spaces", "id"),
    ("tokens", "id"),
    ("plans", "id"),
    ("presets", "id"),
    ("styles", "id"),
    ("files", "id"),
    ("jobs", "id"),
    ("uploads", "id"),
    ("webhooks", "project_id"),
    ("webhook_events", "id"),
];

type Effects = [BTreeSet<String>; 2];
type Snapshot = BTreeMap<(String, String), String>;

/// The counters of usage are left out, since they follow from the files.
async fn snapshot(world: &World) -> Snapshot {
    const COUNTERS: &str = "'{storage_used, record_bytes, trash_bytes, trash_record_bytes}'::text[]";
    let selects = TABLES.map(|(table, id)| {
        format!("SELECT '{table}', {id}::text, md5((to_jsonb(t) - {COUNTERS})::text) FROM {table} t")
    });
    let rows = world.sql.query(&selects.join(" UNION ALL "), &[]).await.unwrap();
    rows.iter().map(|row| ((row.get(0), row.get(1)), row.get(2))).collect()
}

fn changes(before: &Snapshot, after: &Snapshot) -> BTreeSet<String> {
    let change = |row: &(String, String)| match (before.get(row), after.get(row)) {
        (None, _) => Some(format!("+{}", row.0)),
        (_, None) => Some(format!("-{}", row.0)),
        (before, after) => (before != after).then(|| format!("~{}", row.0)),
    };
    before.keys().chain(after.keys()).filter_map(change).collect()
}

/// A [`Target`] whose job is done, and the text that would give away each thing about it.
struct Prepared {
    target: Target,
    /// Of a plain file, by another credential than any caller's.
    completed_upload: String,
    delivery: String,
    telltales: Vec<(&'static str, String)>,
}

impl Prepared {
    async fn new(world: &World) -> Self {
        world.key.put("/project/webhook", json!({"url": RECEIVER})).await.is(200);
        let target = Target::new(world).await;
        let upload = target.space.reserve(1, json!({"compress": false, "folder": FOLDER})).await.is(201);
        target.space.send(&upload, b"1").await;
        target.space.complete(&upload).await.is(201);
        world.work().await;
        let job = target.space.job(&target.accepted).await;
        let keys = format!(
            "SELECT array_agg(object_key) FROM files WHERE user_id = '{}' AND object_key IS NOT NULL",
            target.space.user_id
        );
        let mut telltales: Vec<_> =
            world.value::<Vec<String>>(&keys).await.into_iter().map(|key| ("content", key)).collect();
        let others = [
            ("content", text(&job["placeholder"])),
            ("job", text(&job["job_id"])),
            ("labels", FOLDER),
            ("user", &target.external_id),
            ("space", "A space"),
            ("token", "\"token\":"),
            ("secret", "whsec_"),
            ("plans", "allowed_mimes"),
            ("presets", "keep_copyright"),
            ("styles", "max_height"),
        ];
        telltales.extend(others.map(|(kind, telltale)| (kind, telltale.to_owned())));
        let delivery =
            format!("SELECT id::text FROM webhook_events WHERE job_id = '{}'", text(&job["job_id"]));
        let (delivery, completed_upload) =
            (world.value(&delivery).await, text(&upload["upload_id"]).to_owned());
        world.reap().await;
        Self { target, completed_upload, delivery, telltales }
    }

    fn disclosed_by(&self, answer: &Answer) -> BTreeSet<String> {
        let whole = format!("{:?} {}", answer.headers, String::from_utf8_lossy(&answer.bytes));
        self.telltales
            .iter()
            .filter(|(_, telltale)| whole.contains(telltale))
            .map(|(kind, _)| kind.to_string())
            .collect()
    }

    async fn effects_of(&self, world: &World, caller: &Client, row: &Row) -> Effects {
        let path = row.path.replace("{upload_id}/complete", &format!("{}/complete", self.completed_upload));
        // These routes need something to undo. Each call changes nothing if it is repeated.
        let (key, file) = (&world.key, &self.target.accepted);
        match (row.method, row.name.rsplit('/').next()) {
            ("POST", Some("restore")) => drop(key.trash(file).await),
            ("DELETE", Some("block")) => drop(key.block(file).await),
            _ => {}
        }
        let before = snapshot(world).await;
        let answer =
            with_valid_input(caller.call(row.method, &self.target.fill(&path, &self.delivery)), row).await;
        if answer.status == 202 {
            world.reap().await;
        }
        [self.disclosed_by(&answer), changes(&before, &snapshot(world).await)]
    }
}

fn expected(row: &Row, caller: &str, scope: &str) -> Effects {
    let is_admitted =
        row.statuses.iter().any(|(column, status)| *column == caller && !matches!(status, 401 | 403));
    // A space token reads its own space with no scope.
    let needs_no_scope = row.scope == "-" || (row.method, row.name, caller) == ("GET", "{space}", "space");
    if !is_admitted || !(needs_no_scope || scope == row.scope) {
        return Effects::default();
    }
    let mut lines = EFFECTS.lines().map(|line| line.split('|').collect::<Vec<_>>());
    let cells = lines.find(|cells| cells[0].split_whitespace().eq([row.method, row.name]));
    let cells = cells.unwrap_or_else(|| panic!("{} {} has no row in EFFECTS", row.method, row.name));
    [1, 2].map(|column| cells[column].split_whitespace().map(str::to_owned).collect())
}

#[tokio::test]
async fn each_single_scope_discloses_and_changes_only_what_it_says() {
    let world = World::new().await;
    world.key.put("/project/plans/another", json!({})).await.is(200);
    let mut keys = BTreeMap::new();
    for scope in Scope::ALL {
        let created = world.admin(&format!("key create --project first --scopes {scope}")).await;
        keys.insert(scope, world.key.with(text(&created["api_key"])));
    }
    let (mut prepared, mut wrong) = (Prepared::new(&world).await, Vec::new());

    // The two forms of a path share one handler, and the two public routes take no credential.
    let rows = rows().into_iter().filter(|row| {
        row.path.starts_with("/project") && (row.path == row.name || !row.path.contains("/ext/"))
    });
    for row in rows {
        for (scope, kind) in
            Scope::ALL.iter().flat_map(|scope| ["key", "user", "space"].map(|kind| (scope, kind)))
        {
            let caller = match kind {
                "key" => keys[scope].clone(),
                _ => {
                    let minter = world.key.on(&prepared.target.space);
                    minter.minted(&format!("{{{kind}}}/tokens"), json!({"scopes": [scope]})).await
                }
            };
            let (effects, expected) =
                (prepared.effects_of(&world, &caller, &row).await, expected(&row, kind, scope.as_str()));
            if effects != expected {
                wrong.push(format!(
                    "{} {} by {kind} with {scope}: {effects:?}, not {expected:?}",
                    row.method, row.name
                ));
            }
            if !effects[1].is_empty() && row.name != "/project/auth/logout" {
                // A blocked picture would have every later upload of it blocked.
                world.key.unblock(&prepared.target.accepted).await;
                prepared = Prepared::new(&world).await;
            }
        }
        world.key.unblock(&prepared.target.accepted).await;
        world.key.restore(&prepared.target.accepted).await;
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
