//! A service that only pretends to store files and to run their jobs, for imports that the real one would need hours for.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{RawQuery, State},
    http::HeaderMap,
    routing::{get, post, put},
};
use imgpress_model::text::EXTERNAL_ID_HEADER;
use serde_json::{Value, json};
use tokio::{sync::Semaphore, time::sleep};
use uuid::Uuid;

pub struct PretendStack {
    slots: Semaphore,
    upload_time: Duration,
    job_time: Duration,
    /// The status of each job that is not done.
    unfinished: Mutex<HashMap<Uuid, &'static str>>,
    uploads: AtomicUsize,
    most_uploads: AtomicUsize,
    jobs_done: AtomicUsize,
}

type Stack = State<Arc<PretendStack>>;

impl PretendStack {
    pub fn new(slots: usize, upload_time: Duration, job_time: Duration) -> Arc<Self> {
        let [uploads, most_uploads, jobs_done] = Default::default();
        let (slots, unfinished) = (Semaphore::new(slots), Mutex::default());
        Arc::new(Self { slots, upload_time, job_time, unfinished, uploads, most_uploads, jobs_done })
    }

    pub fn router(self: Arc<Self>) -> Router {
        Router::new()
            .route("/project/files", get(look_up))
            .route("/project/users/ext/{id}", put(user))
            .route("/project/users/{id}/images", post(upload))
            .with_state(self)
    }

    pub fn most_uploads(&self) -> usize {
        self.most_uploads.load(Relaxed)
    }

    pub fn jobs_done(&self) -> usize {
        self.jobs_done.load(Relaxed)
    }
}

async fn user(headers: HeaderMap) -> Json<Value> {
    Json(json!({"id": Uuid::new_v4(), "external_id": headers[EXTERNAL_ID_HEADER].to_str().unwrap()}))
}

async fn upload(State(stack): Stack, _: Bytes) -> Json<Value> {
    stack.most_uploads.fetch_max(stack.uploads.fetch_add(1, Relaxed) + 1, Relaxed);
    sleep(stack.upload_time).await;
    stack.uploads.fetch_sub(1, Relaxed);
    let id = Uuid::new_v4();
    stack.unfinished.lock().unwrap().insert(id, "pending");
    tokio::spawn(async move {
        let _slot = stack.slots.acquire().await;
        stack.unfinished.lock().unwrap().insert(id, "processing");
        sleep(stack.job_time).await;
        stack.unfinished.lock().unwrap().remove(&id);
        stack.jobs_done.fetch_add(1, Relaxed);
    });
    Json(json!({"file_id": id}))
}

async fn look_up(State(stack): Stack, RawQuery(query): RawQuery) -> Json<Value> {
    let file = |id: Uuid| {
        let status = stack.unfinished.lock().unwrap().get(&id).copied().unwrap_or("done");
        json!({"id": id, "user_id": id, "filename": "a.png", "mime_type": "image/webp", "size": 1, "visibility": "public",
               "tags": [], "metadata": {}, "variants": {}, "created_at": "", "status": status, "url": "x".repeat(120)})
    };
    let files: Value =
        query.unwrap().split(['=', ',', '&']).filter_map(|id| id.parse().ok()).map(file).collect();
    Json(json!({"items": files}))
}
