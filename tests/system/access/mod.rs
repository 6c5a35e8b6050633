//! Every route against every kind of caller.

mod effects;

use std::collections::{BTreeMap, BTreeSet};

use imgpress_model::scope::Scope;
use imgpress_tests::{Client, World, pictures::photo, text};
use serde_json::{Value, json};

/// Each route, the scope that it needs, and each caller's status. The route always names what is the own user's and
/// in the own space. Tokens hold every scope unless their column says otherwise.
///
/// | Column | Caller |
/// | --- | --- |
/// | `none` | No credential |
/// | `u-int`, `s-int` | An integration key of the kind user, or space |
/// | `key` | An API key with the route's scope alone |
/// | `key-` | An API key with every other scope |
/// | `user` | The own user's token |
/// | `user-` | The own user's token, with every other scope |
/// | `other` | Another user's token |
/// | `space` | The own space's token |
/// | `sibl` | The token of another space of the own user |
/// | `proj` | Another project's API key |
/// | `limit` | The own user's token, limited to the preset `medium`, which the requests to upload name |
const TABLE: &str = "
method path                                              scope         none  u-int s-int key   key-  user  user- other space sibl  proj  limit
GET    /health                                           -             200   200   200   200   200   200   200   200   200   200   200   200
GET    /openapi.json                                     -             200   200   200   200   200   200   200   200   200   200   200   200
POST   /project/auth/users/login                         -             401   200   403   401   401   401   401   401   401   401   401   401
POST   /project/auth/spaces/login                        -             401   403   200   401   401   401   401   401   401   401   401   401
POST   /project/auth/logout                              -             401   401   401   403   403   204   204   204   204   204   403   204
GET    /project/auth/me                                  -             401   401   401   200   200   200   200   200   200   200   200   200
DELETE /project/tokens/{jti}                             tokens:write  401   401   401   204   403   403   403   403   403   403   204   403
POST   {user}/tokens                                     tokens:write  401   401   401   201   403   403   403   403   403   403   404   403
DELETE {user}/tokens                                     tokens:write  401   401   401   204   403   204   403   403   403   403   404   403
POST   {space}/tokens                                    tokens:write  401   401   401   201   403   403   403   403   403   403   404   403
DELETE {space}/tokens                                    tokens:write  401   401   401   204   403   204   403   403   204   403   404   403
POST   /project/users                                    users:write   401   401   401   201   403   403   403   403   403   403   201   403
GET    /project/users                                    users:read    401   401   401   200   403   403   403   403   403   403   200   403
GET    {user}                                            users:read    401   401   401   200   403   200   403   403   403   403   404   200
PATCH  {user}                                            users:write   401   401   401   200   403   403   403   403   403   403   404   403
DELETE {user}                                            users:write   401   401   401   202   403   403   403   403   403   403   404   403
PUT    /project/users/ext/{external_id}                  users:write   401   401   401   200   403   403   403   403   403   403   201   403
POST   {user}/spaces                                     spaces:write  401   401   401   201   403   201   403   403   403   403   404   403
GET    {user}/spaces                                     spaces:read   401   401   401   200   403   200   403   403   403   403   404   200
GET    {space}                                           spaces:read   401   401   401   200   403   200   403   403   200   403   404   200
PATCH  {space}                                           spaces:write  401   401   401   200   403   200   403   403   403   403   404   403
DELETE {space}                                           spaces:write  401   401   401   403   403   202   403   403   403   403   404   403
POST   {user}/images                                     files:write   401   401   401   202   403   202   403   403   202   202   404   202
POST   {user}/files                                      files:write   401   401   401   201   403   201   403   403   201   201   404   403
POST   {user}/uploads                                    files:write   401   401   401   201   403   201   403   403   201   201   404   201
GET    {user}/uploads                                    files:read    401   401   401   200   403   200   403   403   200   200   404   200
POST   /project/uploads/{upload_id}/complete             files:write   401   401   401   409   403   409   403   404   409   404   404   403
DELETE /project/uploads/{upload_id}                      files:write   401   401   401   204   403   204   403   404   204   404   404   403
GET    /project/jobs                                     files:read    401   401   401   200   403   200   403   200   200   200   200   200
GET    /project/jobs/{job_id}                            files:read    401   401   401   200   403   200   403   404   200   404   404   200
GET    {user}/files                                      files:read    401   401   401   200   403   200   403   403   200   200   404   200
GET    /project/files                                    files:read    401   401   401   200   403   200   403   200   200   200   200   200
GET    /project/files/{file_id}                          files:read    401   401   401   200   403   200   403   404   200   404   404   200
GET    /project/files/{file_id}/content                  files:read    401   401   401   302   403   302   403   404   302   404   404   302
HEAD   /project/files/{file_id}/content                  files:read    401   401   401   302   403   302   403   404   302   404   404   302
POST   /project/files/{file_id}/copy                     files:write   401   401   401   403   403   202   403   404   202   404   404   403
PATCH  /project/files/{file_id}                          files:write   401   401   401   200   403   200   403   404   200   404   404   403
DELETE /project/files/{file_id}                          files:delete  401   401   401   204   403   204   403   404   204   404   404   204
POST   /project/files/{file_id}/restore                  files:write   401   401   401   200   403   403   403   403   403   403   404   403
PUT    /project/files/{file_id}/source                   files:write   401   401   401   403   403   403   403   403   403   403   404   403
GET    /project/files/{file_id}/similar                  files:moderate 401  401   401   200   403   403   403   403   403   403   404   403
PUT    /project/files/{file_id}/block                    files:moderate 401  401   401   200   403   403   403   403   403   403   404   403
DELETE /project/files/{file_id}/block                    files:moderate 401  401   401   200   403   403   403   403   403   403   404   403
GET    /project/plans                                    project:admin 401   401   401   200   403   403   403   403   403   403   200   403
PUT    /project/plans/{name}                             project:admin 401   401   401   200   403   403   403   403   403   403   200   403
GET    /project/presets                                  project:admin 401   401   401   200   403   403   403   403   403   403   200   403
GET    /project/presets/{preset}                         project:admin 401   401   401   200   403   403   403   403   403   403   404   403
GET    /project/presets/{preset}/options                 files:write   401   401   401   200   403   200   403   200   200   200   404   403
DELETE /project/presets/{preset}                         project:admin 401   401   401   204   403   403   403   403   403   403   404   403
PUT    /project/presets/{preset}                         project:admin 401   401   401   200   403   403   403   403   403   403   200   403
GET    /project/styles                                   project:admin 401   401   401   200   403   403   403   403   403   403   200   403
GET    /project/styles/{style}                           project:admin 401   401   401   200   403   403   403   403   403   403   404   403
DELETE /project/styles/{style}                           project:admin 401   401   401   204   403   403   403   403   403   403   404   403
PUT    /project/styles/{style}                           project:admin 401   401   401   200   403   403   403   403   403   403   200   403
GET    /project/stats                                    project:admin 401   401   401   200   403   403   403   403   403   403   200   403
GET    /project/keys                                     files:read    401   401   401   200   403   403   403   403   403   403   200   403
GET    /project/webhook                                  project:admin 401   401   401   200   403   403   403   403   403   403   404   403
POST   /project/webhook/rotate                           project:admin 401   401   401   200   403   403   403   403   403   403   404   403
PUT    /project/webhook                                  project:admin 401   401   401   200   403   403   403   403   403   403   200   403
GET    /project/webhook/deliveries                       project:admin 401   401   401   200   403   403   403   403   403   403   200   403
POST   /project/webhook/deliveries/{delivery_id}/resend  project:admin 401   401   401   202   403   403   403   403   403   403   404   403
DELETE /project/webhook                                  project:admin 401   401   401   204   403   403   403   403   403   403   204   403";

/// Never called: no test here runs the sender.
const RECEIVER: &str = "http://127.0.0.1:1/";

const FOLDER: &str = "the-folder";

struct Row {
    method: &'static str,
    /// The path as the table has it.
    name: &'static str,
    path: String,
    scope: &'static str,
    /// By the caller's column.
    statuses: Vec<(&'static str, u16)>,
}

/// A route under `{user}` gives a row for each of its forms.
fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    let mut lines = TABLE.trim().lines();
    let callers: Vec<&str> = lines.next().unwrap().split_whitespace().skip(3).collect();
    for line in lines {
        let cells: Vec<&str> = line.split_whitespace().collect();
        let path = cells[1].replace("{space}", "{user}/spaces/{space_id}");
        let forms = ["/project/users/{user_id}", "/project/users/ext/{external_id}"]
            .map(|user| path.replace("{user}", user));
        for path in BTreeSet::from(forms) {
            assert_eq!(cells.len() - 3, callers.len());
            let statuses = cells[3..].iter().map(|status| status.parse().unwrap());
            let statuses = callers.iter().copied().zip(statuses).collect();
            rows.push(Row { method: cells[0], name: cells[1], path, scope: cells[2], statuses });
        }
    }
    rows
}

#[test]
fn every_route_has_a_row_and_documents_its_scope() {
    let document = imgpress_http::openapi::document(imgpress::dev::gateway::routes());
    let mut routes = BTreeSet::new();
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in
            item.as_object().unwrap().iter().filter(|(method, _)| *method != "parameters")
        {
            let scope = operation["security"][0]["api_key"][0].as_str().unwrap_or("-");
            routes.insert((method.to_uppercase(), path.clone(), scope));
        }
    }
    assert_eq!(routes, rows().into_iter().map(|row| (row.method.to_owned(), row.path, row.scope)).collect());
}

/// What the routes name. It is made anew after a call that may have used it up.
struct Target {
    external_id: String,
    space: Client,
    sibling: Client,
    accepted: Value,
    upload: Value,
}

impl Target {
    async fn new(world: &World) -> Self {
        let external_id = uuid::Uuid::new_v4().to_string();
        let user = world.user(&external_id).await;
        let (space, sibling) =
            (world.key.new_space(&user, json!({})).await, world.key.new_space(&user, json!({})).await);
        let (accepted, upload) = (
            space.upload(&photo(), &[("folder", FOLDER), ("keep_source", "true")]).await.is(202),
            space.reserve(5, json!({})).await.is(201),
        );
        world.key.put("/project/presets/avatar", json!({})).await.is(200);
        world.key.put("/project/styles/teaser", json!({})).await.is(200);
        world.work().await;
        Self { external_id, space, sibling, accepted, upload }
    }

    fn fill(&self, path: &str, delivery_id: &str) -> String {
        let values = [
            ("{user_id}", &*self.space.user_id),
            ("{external_id}", &self.external_id),
            ("{space_id}", &self.space.space_id),
            ("{file_id}", text(&self.accepted["file_id"])),
            ("{job_id}", text(&self.accepted["job_id"])),
            ("{jti}", text(&self.accepted["job_id"])),
            ("{upload_id}", text(&self.upload["upload_id"])),
            ("{delivery_id}", delivery_id),
            ("{name}", "pro"),
            ("{preset}", "avatar"),
            ("{style}", "teaser"),
        ];
        values.iter().fold(path.to_owned(), |path, (name, value)| path.replace(name, value))
    }
}

#[tokio::test]
async fn every_caller_gets_its_status_on_every_route() {
    let world = World::new().await;
    let (key, other_project, stranger) =
        (&world.key, world.project("other").await, world.user("stranger").await);
    let integrations = BTreeMap::from([
        ("u-int", world.integration("--kind user").await),
        ("s-int", world.integration("--kind space").await),
    ]);
    key.on(&stranger).patch("{user}", json!({"password": "right"})).await.is(200);
    key.new_space(&stranger, json!({"login": "van", "password": "right"})).await;
    key.put("/project/webhook", json!({"url": RECEIVER})).await.is(200);
    key.put("/project/plans/another", json!({})).await.is(200);
    let mut target = Target::new(&world).await;
    let delivery = key.list("/project/webhook/deliveries").await.remove(0);

    let all: Vec<&str> = Scope::ALL.iter().map(|scope| scope.as_str()).collect();
    let key_with = async |scopes: &[&str]| {
        key.with(text(&world.admin(&format!("key create --project first --scopes {}", scopes.join(","))).await["api_key"]))
    };
    for row in rows() {
        let without: Vec<&str> = all.iter().copied().filter(|scope| *scope != row.scope).collect();
        let alone = if row.scope == "-" { all.clone() } else { vec![row.scope] };
        for (name, expected) in &row.statuses {
            let token =
                async |of: &Client, path, scopes| key.on(of).minted(path, json!({"scopes": scopes})).await;
            let caller = match *name {
                "none" | "u-int" | "s-int" => key.anonymous(),
                "key" => key_with(&alone).await,
                "key-" => key_with(&without).await,
                "user" => token(&target.space, "{user}/tokens", &all).await,
                "user-" => token(&target.space, "{user}/tokens", &without).await,
                "other" => token(&stranger, "{user}/tokens", &all).await,
                "space" => token(&target.space, "{space}/tokens", &all).await,
                "sibl" => token(&target.sibling, "{space}/tokens", &all).await,
                "proj" => other_project.clone(),
                "limit" => {
                    key.on(&target.space)
                        .minted("{user}/tokens", json!({"scopes": all, "presets": ["medium"]}))
                        .await
                }
                _ => unreachable!("{name}"),
            };
            let mut call = with_valid_input(
                caller.call(row.method, &target.fill(&row.path, text(&delivery["id"]))),
                &row,
            );
            if let Some(integration) = integrations.get(name) {
                let key = text(&integration["integration_key"]);
                call =
                    call.header("X-Integration-Key", key).header("Authorization", &format!("Bearer {key}"));
            }
            let answer = call.await;
            assert_eq!(answer.status, *expected, "{} {} by {name}: {}", row.method, row.path, answer.json());
            if row.name.ends_with("/block") {
                key.unblock(&target.accepted).await.is(200);
            } else if answer.status < 300
                && (row.method == "DELETE" || (row.method, answer.status) == ("PUT", 201))
            {
                target = Target::new(&world).await;
            }
        }
    }
}

fn with_valid_input(call: imgpress_tests::Call, row: &Row) -> imgpress_tests::Call {
    match (row.method, row.path.rsplit('/').next().unwrap()) {
        ("POST", "login") if row.path.contains("users") => {
            call.json(&json!({"external_id": "stranger", "password": "right"}))
        }
        ("POST", "login") => call.json(&json!({"login": "van", "password": "right"})),
        ("POST", "users") => call.json(&json!({"external_id": uuid::Uuid::new_v4().to_string()})),
        ("POST", "spaces") => call.json(&json!({"name": "New"})),
        ("POST", "images") => call.form("image", "a.png", &photo(), &[("preset", "medium")]),
        ("POST", "files") => call.form("file", "a.png", &photo(), &[]),
        ("POST", "uploads") => call.json(&json!({"filename": "a.png", "size": 5, "preset": "medium"})),
        ("PUT", "block") => call.json(&json!({"reason": "Counterfeit"})),
        ("PUT", "source") => call.json(&json!({"file_id": uuid::Uuid::new_v4()})),
        ("PUT", "webhook") => call.json(&json!({"url": RECEIVER})),
        ("PUT", "{name}") => call.json(&json!({"max_file_size": fastrand::u32(..)})),
        ("PUT", "{preset}") => call.json(&json!({"width": 10})),
        ("PUT", "{style}") => call.json(&json!({"blur": 10})),
        ("PUT", "{external_id}") => call.json(&json!({"password": uuid::Uuid::new_v4().to_string()})),
        ("PATCH", "{user_id}" | "{external_id}") => call.json(&json!({"plan": "another"})),
        ("PATCH", "{space_id}") => {
            call.json(&json!({"storage_limit": 1_000_000_000 + u64::from(fastrand::u32(..))}))
        }
        ("PATCH", "{file_id}") => call.json(&json!({"classifier": uuid::Uuid::new_v4().to_string()})),
        ("DELETE", "{space_id}") => call.query("files", "delete"),
        _ => call,
    }
}

#[tokio::test]
async fn no_answer_or_listing_tells_of_what_is_anothers() {
    let world = World::new().await;
    let (target, bob) = (Target::new(&world).await, world.user("bob").await);
    let nothing = uuid::Uuid::new_v4().to_string();
    for (method, path, id) in [
        ("GET", "/project/users/ID", "{user_id}"),
        ("GET", "/project/users/ext/ID/files", "{external_id}"),
        ("GET", "{user}/spaces/ID", "{space_id}"),
        ("GET", "{user}/files?space_id=ID", "{space_id}"),
        ("GET", "/project/jobs/ID", "{job_id}"),
        ("GET", "/project/files/ID", "{file_id}"),
        ("DELETE", "/project/uploads/ID", "{upload_id}"),
    ] {
        // A space knows that its own owner exists.
        let callers: &[_] =
            if path.starts_with("/project/users") { &[&bob] } else { &[&bob, &target.sibling] };
        for caller in callers {
            let real = caller.call(method, &path.replace("ID", &target.fill(id, ""))).await;
            assert!(matches!(real.status, 403 | 404), "{path}");
            assert_eq!(
                real.json(),
                caller.call(method, &path.replace("ID", &nothing)).await.json(),
                "{path}"
            );
        }
    }
    bob.upload(&photo(), &[("space_id", &target.space.space_id)]).await.refused(404, "not_found");
    target.sibling.upload(&photo(), &[("space_id", &target.space.space_id)]).await.refused(403, "forbidden");
    for caller in [&bob, &target.sibling, &world.project("other").await] {
        let url = target.space.file(&target.accepted).await["url"].take();
        let by_url = format!("/project/files?url={}", text(&url).split('?').next().unwrap());
        for path in
            ["/project/jobs", "/project/files", &target.fill("/project/files?id={file_id}", ""), &by_url]
        {
            assert!(
                caller.list(path).await.is_empty() && !target.space.list(path).await.is_empty(),
                "{path}"
            );
        }
    }
    for path in ["{user}/files", "{user}/uploads"] {
        assert!(
            target.sibling.list(path).await.is_empty() && !target.space.list(path).await.is_empty(),
            "{path}"
        );
    }
    world.key.trash(&target.accepted).await.is(204);
    for caller in [&bob, &target.sibling, &world.project("third").await] {
        assert!(caller.list("/project/files?state=trashed").await.is_empty());
        assert_eq!(caller.state(&target.accepted).await, "gone");
        assert!(matches!(caller.purge(&target.accepted).await.status, 403 | 404));
    }
}
