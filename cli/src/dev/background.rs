//! Stands in for SQS and the schedules: it invokes the workers, the reaper and the webhook sender.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use imgpress_aws::{Wakeup, Wakeups};
use imgpress_compress::Worker;
use imgpress_deliver::Deliverer;
use imgpress_http::App;
use imgpress_ops::Settings;
use imgpress_reaper::Reaper;
use tokio::{
    sync::{Mutex, mpsc},
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

const POLL: Duration = Duration::from_secs(2);
const REAPER_TIMEOUT: Duration = Duration::from_secs(60);
const MIN_WORKERS: usize = 4;

/// Points the app's wakeups at the tasks that it returns, which run until they are dropped.
pub fn start(settings: &Settings, app: &mut App) -> Result<JoinSet<()>> {
    let workers = std::thread::available_parallelism()?.get().max(MIN_WORKERS);
    let (jobs, events);
    (app.job_wakeups, jobs) = Inbox::new(workers);
    (app.webhook_wakeups, events) = Inbox::new(1);
    let mut tasks = JoinSet::new();

    let worker = Worker { webhook_wakeups: app.webhook_wakeups.clone(), ..Worker::new(settings)? };
    for _ in 0..workers {
        let (worker, jobs) = (worker.clone(), jobs.clone());
        tasks.spawn(async move {
            loop {
                log_failure("a worker", worker.drain(jobs.next().await, None).await);
            }
        });
    }

    let deliverer = Deliverer::new(settings, app.receivers)?;
    tasks.spawn(async move {
        loop {
            events.next().await;
            log_failure("the webhook sender", deliverer.drain(None).await);
        }
    });

    let interval = settings.seconds("REAP_INTERVAL_SEC", 60, 86_400)?;
    let (job_wakeups, webhook_wakeups) = (app.job_wakeups.clone(), app.webhook_wakeups.clone());
    let reaper = Reaper { job_wakeups, webhook_wakeups, ..Reaper::new(settings)? };
    tasks.spawn(async move {
        loop {
            log_failure("the reaper", reaper.run(Instant::now() + REAPER_TIMEOUT).await);
            sleep(interval).await;
        }
    });
    Ok(tasks)
}

fn log_failure<T>(who: &str, outcome: Result<T>) {
    if let Err(error) = outcome {
        tracing::error!("{who} failed: {error:#}");
    }
}

#[derive(Clone)]
struct Inbox(Arc<Mutex<mpsc::Receiver<Wakeup>>>);

impl Inbox {
    fn new(capacity: usize) -> (Wakeups, Self) {
        let (sender, receiver) = mpsc::channel(capacity);
        (Wakeups::InProcess(sender), Self(Arc::new(Mutex::new(receiver))))
    }

    /// A wakeup, or None when it is time to poll. The tasks wait in turn for the lock, so only one of them polls.
    async fn next(&self) -> Option<Wakeup> {
        timeout(POLL, self.0.lock().await.recv()).await.ok().flatten()
    }
}
