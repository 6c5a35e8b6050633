use futures_util::{StreamExt, stream};
use imgpress_tests::{World, pictures::*, text};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

#[tokio::test]
async fn any_external_id_works_in_a_path() {
    let world = World::new().await;
    let ids = [
        "files",
        "spaces",
        "images",
        "ext",
        "a/b",
        "a%2Fb",
        "auth0|64f1",
        "100%",
        "ü",
        "A",
        "a",
        " a",
        &"x".repeat(255),
    ];
    for id in ids {
        let (user, path) = (
            world.user(id).await,
            format!("/project/users/ext/{}", utf8_percent_encode(id, NON_ALPHANUMERIC)),
        );
        for caller in [&user, &world.key] {
            assert_eq!(caller.get(&path).await.is(200)["id"], user.user_id, "{id}");
            caller
                .call("POST", &format!("{path}/images"))
                .form("image", "a.png", &photo(), &[])
                .await
                .is(202);
        }
        assert_eq!(user.list(&format!("{path}/files")).await.len(), 2);
        world.key.post("/project/users", json!({"external_id": id})).await.refused(409, "conflict");
    }
    let listed = world.key.list("/project/users?limit=5").await;
    assert_eq!(listed.iter().rev().map(|user| text(&user["external_id"])).collect::<Vec<_>>(), ids);
    world.key.post("/project/users", json!({"external_id": "x".repeat(256)})).await.blames("external_id");
    for nobody in ["%00", "%FF", "nobody"] {
        world.key.get(&format!("/project/users/ext/{nobody}")).await.refused(404, "not_found");
    }
}

#[tokio::test]
async fn a_spaces_upload_is_charged_to_it_and_its_owner() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let van = world.key.new_space(&ann, json!({"storage_limit": 10, "login": "van"})).await;
    world.plan(json!({"storage_limit": 15})).await;
    let limit_met = async |bytes| {
        van.store("a", &vec![0; bytes], &[]).await.refused(422, "quota_exceeded")["limit"].take()
    };

    van.store("a", &[0; 6], &[]).await.is(201);
    assert_eq!(limit_met(5).await, "space");
    ann.store("a", &[0; 7], &[]).await.is(201);
    assert_eq!(limit_met(3).await, "user");
    assert_eq!((van.storage_used().await, ann.storage_used().await), (6, 13));

    ann.post("{user}/spaces", json!({"name": "Other", "login": "VAN"})).await.refused(409, "conflict");
    ann.post("{user}/spaces", json!({"name": " "})).await.blames("name");
    let changed =
        ann.on(&van).patch("{space}", json!({"name": "Lorry", "storage_limit": null})).await.is(200);
    assert_eq!(
        json!([changed["name"], changed["login"], changed["storage_limit"]]),
        json!(["Lorry", "van", null])
    );
    assert_eq!(ann.list("{user}/spaces").await, [changed]);
}

#[tokio::test]
async fn lowering_a_limit_blocks_growth_and_nothing_else() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    world.key.on(&ann).patch("{user}", json!({"plan": "tiny"})).await.blames("plan");
    world.key.put("/project/plans/Tiny", json!({"storage_limit": -1})).await.blames("storage_limit");
    world.key.put("/project/plans/Tiny", json!({"storage_limit": 1})).await.is(200);
    assert_eq!(world.key.on(&ann).patch("{user}", json!({"plan": "TINY"})).await.is(200)["storage_limit"], 1);
    assert_eq!(world.key.list("/project/plans?limit=1").await.len(), 2);

    ann.store("a", b"1", &[]).await.refused(422, "quota_exceeded");
    world.work().await;
    assert_eq!(ann.job(&accepted).await["status"], "done");
    ann.file_call("PATCH", &accepted, "").json(&json!({"folder": "a"})).await.is(200);
    ann.file_call("DELETE", &accepted, "").await.is(204);
    ann.store("a", b"1", &[]).await.is(201);
}

#[tokio::test]
async fn deleting_a_space_ends_access_at_once_and_refunds_its_owner() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let van = world.key.new_space(&ann, json!({"login": "van"})).await;
    let accepted = van.upload(&photo(), &[]).await.is(202);
    let upload = van.reserve(5, json!({})).await.is(201);
    ann.store("kept", b"123", &[]).await.is(201);

    ann.on(&van).delete("{space}").await.refused(409, "conflict");
    ann.on(&van).delete("{space}?files=delete").await.is(202);

    ann.on(&van).get("{space}").await.is(404);
    ann.file_call("GET", &accepted, "").await.is(404);
    ann.complete(&upload).await.is(404);
    world.key.new_space(&ann, json!({"login": "van"})).await;
    world.reap().await;
    assert_eq!((ann.storage_used().await, world.objects().await.len()), (3, 1));
    world.settle().await;
}

#[cfg(debug_assertions)]
#[tokio::test(flavor = "multi_thread")]
async fn deleting_a_user_with_a_thousand_files_and_a_running_job_leaves_nothing() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    let van = world.key.new_space(&ann, json!({})).await;
    let stores =
        stream::iter(0..1000).map(|n| if n < 150 { &van } else { &ann }.store("a", b"123", &[("tags", "t")]));
    stores.for_each_concurrent(8, async |store| drop(store.await.is(201))).await;
    ann.upload(&photo(), &crate::EVERYTHING).await.is(202);
    let worker = imgpress_ops::crash::freeze_at("compress.after_record", world.work()).await.unwrap();
    let report = world.audit(false).await;
    assert_eq!((report.ok, report.files, report.objects), (true, 1001, 1001));

    world.key.on(&ann).delete("{user}").await.is(202);
    world.key.on(&ann).get("{user}").await.is(404);
    world.reap().await;
    assert!(world.objects().await.is_empty());
    worker.resume().await;

    world.settle().await;
    assert!(world.objects().await.is_empty());
    for table in ["users", "spaces", "files", "file_tags", "jobs", "tokens"] {
        assert_eq!(world.count(table).await, 0, "{table}");
    }
    assert_eq!(world.user("ann").await.storage_used().await, 0);
}

#[tokio::test]
async fn stats_count_a_projects_own_traffic_and_outlive_its_daily_rows() {
    let world = World::new().await;
    let ann = world.user("ann").await;
    world.project("other").await.new_user("bob").await.upload(&photo(), &[]).await.is(202);
    let accepted = ann.upload(&photo(), &[]).await.is(202);
    ann.upload(&damaged(), &[]).await.is(202);
    let queue = world.key.get("/project/stats").await.is(200)["queue"].take();
    assert_eq!(json!([queue["pending"], queue["processing"], queue["max_inflight"]]), json!([2, 0, 2]));
    world.work().await;
    let size = ann.job(&accepted).await["compressed_size"].take();

    let move_back =
        "WITH moved AS (UPDATE usage SET day = day - 2 RETURNING day) SELECT max(day)::text FROM moved";
    let date: String = world.value(move_back).await;
    world.reap().await;

    assert_eq!(world.count("usage").await, 0);
    let days = world.key.get("/project/stats").await.is(200)["days"].take();
    let expected = json!({
        "date": date, "requests": 6, "jobs_done": 1, "jobs_failed": 1, "bytes_in": photo().len(), "bytes_out": size,
    });
    assert_eq!((&days[0]["requests"], &days[1]), (&json!(1), &expected));

    world.execute("UPDATE tokens SET expires_at = now(); UPDATE daily_usage SET day = day - 400").await;
    world.reap().await;
    assert_eq!((world.count("tokens").await, world.count("daily_usage").await), (0, 0));
}

#[tokio::test]
async fn a_user_is_created_or_updated_in_one_call_that_may_race_itself() {
    let world = World::new().await;
    let put = |fields| world.key.put("/project/users/ext/auth0%7C1%2F2", fields);
    world.key.put("/project/plans/pro", json!({})).await.is(200);

    let answers = crate::race((0..6).map(|_| put(json!({"password": "right", "plan": "Pro"})))).await;
    let mut statuses: Vec<_> = answers.iter().map(|answer| answer.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 200, 200, 200, 201]);
    let user = world.key.list("/project/users").await.remove(0);
    assert!(answers.iter().all(|answer| answer.json() == user));
    assert_eq!([&user["external_id"], &user["plan"]], ["auth0|1/2", "pro"]);

    let signed_in = world.key.minted("/project/users/ext/auth0%7C1%2F2/tokens", json!({})).await;
    for unchanged in [json!({}), json!({"password": "right"})] {
        assert_eq!(put(unchanged).await.is(200), user);
        signed_in.get("/project/jobs").await.is(200);
    }
    assert_eq!(put(json!({"password": "new", "plan": "default"})).await.is(200)["plan"], "default");
    signed_in.get("/project/jobs").await.refused(401, "token_revoked");
    put(json!({"plan": "gold"})).await.blames("plan");
    world.key.put("/project/users/ext/new", json!({"plan": "gold"})).await.blames("plan");
}
