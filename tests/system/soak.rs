//! Random traffic, kills and restores of the database, checked against a model and the audit. `make soak` runs it long.
//!
//! The seed fixes what each client does. How their requests interleave is up to the machine.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use fastrand::Rng;
use image::ImageFormat;
use imgpress_ops::crash::freeze_at;
use imgpress_tests::{Answer, Call, Client, SHARED, World, backup::Restore, crash_points, pictures::*, text};
use serde_json::{Value, json};

use crate::EVERYTHING;

const STEPS_PER_ROUND: usize = 6;

/// Kills some of what it runs.
struct Fate {
    points: Vec<String>,
    kills: AtomicU64,
}

impl Fate {
    /// None if the work was killed, at a point in one of `groups`.
    async fn run<T: Send + 'static>(
        &self,
        random: &mut Rng,
        odds: u8,
        groups: &[&str],
        work: impl Future<Output = T> + Send + 'static,
    ) -> Option<T> {
        let points: Vec<_> =
            self.points.iter().filter(|point| groups.iter().any(|it| point.starts_with(it))).collect();
        let point = random.choice(points).filter(|_| random.u8(..odds) == 0).map_or("", String::as_str);
        match freeze_at(point, work).await {
            Ok(frozen) => frozen.kill().await,
            Err(output) => return Some(output),
        }
        self.kills.fetch_add(1, Relaxed);
        None
    }

    /// Sends until there is an answer, as a client with an idempotency key does.
    async fn insist(&self, random: &mut Rng, groups: &[&str], call: impl Fn() -> Call) -> Answer {
        let mut patience = 3;
        loop {
            match self.run(random, 12, groups, call().into_future()).await {
                // A block or a restore waits only a few seconds for S3.
                Some(answer) if answer.status == 503 && patience > 0 => patience -= 1,
                Some(answer) => return answer,
                None => {}
            }
        }
    }
}

/// A user or a space, with the model of what it has stored.
struct Actor {
    key: Client,
    owner: Client,
    client: Client,
    random: Rng,
    files: Vec<Upload>,
    trashed: Vec<Upload>,
    blocked: Vec<Upload>,
    /// Files that must not be live in the end, since they expire or have been replaced.
    doomed: Vec<Value>,
    avatar: Option<Value>,
    /// A space that is newer than the backup does not come back with a restore.
    may_add_spaces: bool,
    jobs: usize,
}

struct Upload {
    accepted: Value,
    original: Vec<u8>,
    /// None for a damaged file.
    width: Option<u32>,
    keeps_source: bool,
    has_copies: bool,
    visibility: &'static str,
}

impl Actor {
    async fn step(&mut self, fate: &Fate) {
        match self.random.u8(..100) {
            0..54 => self.upload(fate).await,
            54..58 => self.copy(fate).await,
            58..64 if !self.files.is_empty() => self.change_visibility(fate).await,
            64..80 => self.trash_or_block(fate).await,
            80..86 => self.bring_back(fate).await,
            86..89 => self.draft(fate).await,
            89..92 => self.replace_avatar(fate).await,
            92..99 => {
                let limit = (self.random.u8(..4) == 0).then_some(self.client.storage_used().await + 2000);
                let limit = json!({"storage_limit": limit});
                match self.client.space_id.as_str() {
                    "" => {
                        self.key.put(&format!("/project/plans/{}", self.owner.user_id), limit).await.is(200)
                    }
                    _ => self.key.on(&self.client).patch("{space}", limit).await.is(200),
                };
            }
            99 if !self.client.space_id.is_empty() && self.blocked.is_empty() && self.may_add_spaces => {
                self.key.on(&self.client).delete("{space}?files=delete").await.is(202);
                self.client = self.key.new_space(&self.owner, json!({})).await;
                self.files.clear();
                self.trashed.clear();
                self.doomed.extend(self.avatar.take());
            }
            _ => {}
        }
    }

    async fn upload(&mut self, fate: &Fate) {
        let (client, random) = (&self.client, &mut self.random);
        let (key, width) =
            (random.u64(..).to_string(), Some(random.u32(17..40)).filter(|_| random.u8(..20) > 0));
        let original =
            width.map_or_else(damaged, |width| picture(width, 20, random.u64(..), ImageFormat::Png));
        let fields = if random.u8(..5) == 0 { &EVERYTHING[..] } else { &[] };
        let answer = if random.u8(..5) == 0 {
            let fields = json!(fields.iter().copied().collect::<std::collections::BTreeMap<_, _>>());
            let start = || client.reserve(original.len(), fields.clone()).idempotent(&key);
            let started = fate.insist(random, &["reserve."], start).await;
            if started.status == 422
                || client.send(&started.is(201), &original).await == 200 && random.u8(..10) == 0
            {
                return;
            }
            fate.insist(random, &["complete.", "intake."], || client.complete(&started.json())).await
        } else {
            fate.insist(random, &["upload.", "intake."], || client.upload(&original, fields).idempotent(&key))
                .await
        };
        if answer.status != 422 {
            let (keeps_source, visibility) =
                if fields.is_empty() { (false, "private") } else { (true, "public") };
            self.files.push(Upload {
                accepted: answer.is(202),
                original,
                width,
                keeps_source,
                has_copies: false,
                visibility,
            });
            self.jobs += 1;
        }
    }

    fn take(random: &mut Rng, files: &mut Vec<Upload>) -> Option<Upload> {
        (!files.is_empty()).then(|| files.swap_remove(random.usize(..files.len())))
    }

    async fn trash_or_block(&mut self, fate: &Fate) {
        let Some(file) = Self::take(&mut self.random, &mut self.files) else { return };
        // A file that has copies is not blocked, since those that are still waiting would be blocked with it.
        if self.random.u8(..3) == 0 && file.width.is_some() && !file.has_copies {
            fate.insist(&mut self.random, &["block.", "sync."], || self.key.block(&file.accepted))
                .await
                .is(200);
            return self.blocked.push(file);
        }
        let rest = if self.random.u8(..3) == 0 { "?purge=true" } else { "" };
        let delete = || self.owner.file_call("DELETE", &file.accepted, rest);
        assert!(matches!(
            fate.insist(&mut self.random, &["delete.", "sync."], delete).await.status,
            204 | 404
        ));
        self.trashed.extend(rest.is_empty().then_some(file));
    }

    async fn bring_back(&mut self, fate: &Fate) {
        let random = &mut self.random;
        if random.bool()
            && let Some(file) = Self::take(random, &mut self.blocked)
        {
            fate.insist(random, &["block.", "sync."], || self.key.unblock(&file.accepted)).await.is(200);
            self.files.push(file);
        }
        if let Some(file) = Self::take(random, &mut self.trashed) {
            // A full trash may have dropped it, and a full quota may keep it there.
            match fate
                .insist(random, &["restore.", "sync."], || self.key.restore(&file.accepted))
                .await
                .status
            {
                200 => self.files.push(file),
                status => assert!(matches!(status, 404 | 422)),
            }
        }
    }

    /// Stores a file as it is. None if it does not fit.
    async fn store(&mut self, fate: &Fate, fields: &[(&str, &str)]) -> Option<Value> {
        let (key, backend) = (self.random.u64(..).to_string(), self.key.on(&self.client));
        let fields = [fields, &[("space_id", &self.client.space_id), ("visibility", "public")]].concat();
        let store = || backend.store("a", key.as_bytes(), &fields).idempotent(&key);
        let answer = fate.insist(&mut self.random, &["upload.", "intake.", "sync."], store).await;
        (answer.status != 422).then(|| answer.is(201))
    }

    async fn draft(&mut self, fate: &Fate) {
        let draft = self.store(fate, &[("expires_in", "60")]).await;
        self.doomed.extend(draft);
    }

    async fn replace_avatar(&mut self, fate: &Fate) {
        let name = format!("avatar{}", self.client.space_id);
        if let Some(new) = self.store(fate, &[("external_id", &name), ("replace", "true")]).await {
            self.doomed.extend(self.avatar.replace(new));
        }
    }

    /// Only a file that keeps its source is copied, so that no encoder should ever be given an output.
    async fn copy(&mut self, fate: &Fate) {
        let candidates: Vec<_> = self.files.iter_mut().filter(|file| file.keeps_source).collect();
        let Some(from) = self.random.choice(candidates) else { return };
        from.has_copies = true;
        let key = self.random.u64(..).to_string();
        let copy = || self.client.copy(&from.accepted, json!({})).idempotent(&key);
        let answer = fate.insist(&mut self.random, &["copy.", "intake."], copy).await;
        if !matches!(answer.status, 409 | 422) {
            let (accepted, original) = (answer.is(202), from.original.clone());
            let copy = Upload { accepted, original, keeps_source: false, visibility: "private", ..*from };
            self.files.push(copy);
            self.jobs += 1;
        }
    }

    async fn change_visibility(&mut self, fate: &Fate) {
        let file = self.random.choice(&mut self.files).unwrap();
        let wanted = if file.visibility == "public" { "private" } else { "public" };
        let change = || self.client.make(&file.accepted, wanted);
        let answer = fate.insist(&mut self.random, &["move."], change).await;
        if wanted == "private" || answer.status != 409 {
            assert_eq!(answer.is(200)["visibility"], wanted);
            file.visibility = wanted;
        }
    }

    /// Returns the bytes that its files are made of.
    async fn check(&self) -> u64 {
        let mut listed = self.client.list("{user}/files?limit=200").await;
        listed.retain(|file| file["space_id"].as_str().unwrap_or_default() == self.client.space_id);
        assert_eq!(listed.len(), self.files.len() + self.avatar.iter().len(), "none lost and none doubled");
        let mut bytes = 0;
        for file in &self.doomed {
            assert_eq!((self.key.state(file).await, self.key.fetch(file).await.status), ("gone", 404));
        }
        for file in &self.blocked {
            let file = self.key.file(&file.accepted).await;
            assert!(file["blocked"].is_object() && self.key.content(&file).await.status == 200);
            bytes += file["charged_bytes"].as_u64().unwrap();
        }
        if let Some(avatar) = &self.avatar {
            bytes += self.key.fetch(avatar).await.bytes.len() as u64;
        }
        for upload in &self.files {
            let file = listed.iter().find(|file| file["id"] == upload.accepted["file_id"]).unwrap();
            assert_eq!(file["visibility"], upload.visibility);
            let served = self.client.content(file).await.bytes;
            if upload.visibility == "public" {
                assert_eq!(
                    self.client.fetch(file).await.status,
                    if file["status"] == "done" { 200 } else { 404 }
                );
            }
            if file["status"] == "done" {
                assert_eq!((&served[..4], dimensions(&served)), (&b"RIFF"[..], (upload.width.unwrap(), 20)));
            } else {
                let code = self.client.job(&upload.accepted).await["error_code"].take();
                assert!(
                    text(&code) == "attempts_exhausted"
                        || text(&code) == upload.width.map_or("undecodable", |_| "quota_exceeded")
                );
                assert_eq!(served, upload.original);
            }
            let variants = file["variants"].as_object().unwrap().values();
            bytes +=
                served.len() as u64 + variants.map(|variant| variant["size"].as_u64().unwrap()).sum::<u64>();
        }
        bytes
    }
}

/// Two projects of two users, each followed by its space.
async fn actors(world: &World, random: &mut Rng) -> Vec<Actor> {
    let mut actors = Vec::new();
    for key in [world.key.clone(), world.project("second").await] {
        for name in ["ann", "bob"] {
            let owner = key.new_user(name).await;
            key.put(&format!("/project/plans/{}", owner.user_id), json!({})).await.is(200);
            key.on(&owner).patch("{user}", json!({"plan": owner.user_id})).await.is(200);
            for client in [owner.clone(), key.new_space(&owner, json!({})).await] {
                let (key, owner) = (key.clone(), owner.clone());
                let [files, trashed, blocked] = [(); 3].map(|()| Vec::new());
                let (random, doomed, avatar) = (random.fork(), Vec::new(), None);
                actors.push(Actor {
                    key,
                    owner,
                    client,
                    random,
                    files,
                    trashed,
                    blocked,
                    doomed,
                    avatar,
                    may_add_spaces: true,
                    jobs: 0,
                });
            }
        }
    }
    actors
}

#[tokio::test(flavor = "multi_thread")]
async fn random_traffic_and_kills_keep_every_promise() {
    let world = Arc::new(World::new().await);
    let seed = world.settings.optional("SOAK_SEED").unwrap().unwrap_or(1);
    let target = world.settings.optional("SOAK_JOBS").unwrap().unwrap_or(200);
    println!("data folder: {}", SHARED.folder.display());
    let (mut random, fate) =
        (Rng::with_seed(seed), Arc::new(Fate { points: crash_points(), kills: 0.into() }));
    let mut actors = actors(&world, &mut random).await;
    let jobs = |actors: &[Actor]| actors.iter().map(|actor| actor.jobs).sum::<usize>();

    let (mut backup, mut restores) = (None, 0);

    for round in 0_u32.. {
        // Two rounds of each thirty are lost from the database.
        if round % 30 == 2 {
            backup = Some(world.dump().await);
        }
        actors.iter_mut().for_each(|actor| actor.may_add_spaces = backup.is_none());
        let clients = actors.iter_mut().map(async |actor| {
            for _ in 0..STEPS_PER_ROUND {
                actor.step(&fate).await;
            }
        });
        let mut randoms = [(); 5].map(|()| random.fork());
        let [for_reaper, for_workers @ ..] = &mut randoms;
        let workers = for_workers
            .iter_mut()
            .map(|random| fate.run(random, 3, &["compress.", "superseded."], world.work()));
        let reaper =
            fate.run(for_reaper, 3, &["reaper.", "drain.", "sweep.", "expire.", "sync."], world.reap());
        let live_audit = async {
            if round.is_power_of_two() {
                world.assert_audit_passes().await;
            }
        };
        tokio::join!(
            futures_util::future::join_all(clients),
            futures_util::future::join_all(workers),
            reaper,
            live_audit
        );
        if let Some(backup) = backup.take_if(|_| round % 30 == 3) {
            // What the journal has yet to get would be lost, as it is in the last minute before a real failure.
            world.reap().await;
            world.restore(&backup, [Restore::Dump, Restore::Snapshot][restores % 2]).await;
            restores += 1;
            world.work().await;
            world.reap().await;
            let report = world.audit(true).await;
            assert!(report.ok && report.repaired > 0, "{report:#?}");
        }
        if jobs(&actors) >= target {
            break;
        }
        // Between rounds, when no worker is alive to have its lease cut short.
        world
            .execute("UPDATE files SET expires_at = now() WHERE state = 'live' AND expires_at > now()")
            .await;
        world.outlast_lease().await;
    }

    world.settle().await;
    for pair in actors.chunks(2) {
        let (own, in_space) = (pair[0].check().await, pair[1].check().await);
        assert_eq!(
            [pair[0].client.storage_used().await, pair[1].client.storage_used().await],
            [own + in_space, in_space]
        );
    }
    assert_eq!(world.deadlocks().await, 0);
    let (kills, done) = (fate.kills.load(Relaxed), world.count("jobs WHERE state = 'done'").await);
    let (kept, encodes) = (world.count("jobs").await, world.encoded_inputs().len());
    println!(
        "seed {seed}: {} jobs, {kills} kills, {restores} restores, {encodes} encodes; {kept} not deleted, {done} of them done",
        jobs(&actors)
    );
    assert!(kills as usize >= target / 50 && done > kept / 2 && restores > 0);
}
