//! Named points between two effects, such as a write to S3 and a commit. A test can freeze a task at one, and then drop
//! the task to imitate a crash, or resume it to imitate a long pause.
//! Release builds contain neither the points nor their names.

/// Marks the gap between two effects.
#[macro_export]
macro_rules! crash_point {
    ($name:literal) => {
        #[cfg(debug_assertions)]
        $crate::crash::reach($name).await;
    };
}

#[cfg(debug_assertions)]
pub use breakpoints::{Frozen, freeze_at, reach};

#[cfg(debug_assertions)]
mod breakpoints {
    use std::sync::{Arc, Mutex};

    use tokio::{sync::oneshot, task::JoinHandle};

    struct Breakpoint {
        point: String,
        /// When the task gets here, it sends the channel on which it waits to be resumed.
        reached: oneshot::Sender<oneshot::Sender<()>>,
    }

    type Slot = Arc<Mutex<Option<Breakpoint>>>;

    tokio::task_local!(static BREAKPOINT: Slot);

    pub async fn reach(point: &str) {
        let take_if_here = |slot: &Slot| slot.lock().ok()?.take_if(|breakpoint| breakpoint.point == point);
        if let Ok(Some(breakpoint)) = BREAKPOINT.try_with(take_if_here) {
            let (resume, on_resume) = oneshot::channel();
            breakpoint.reached.send(resume).ok();
            if on_resume.await.is_err() {
                std::future::pending::<()>().await;
            }
        }
    }

    pub struct Frozen<T> {
        task: JoinHandle<T>,
        slot: Slot,
        resume: oneshot::Sender<()>,
    }

    /// Runs `work` until it first reaches `point`, or returns its output if it never does.
    pub async fn freeze_at<T: Send + 'static>(
        point: &str,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<Frozen<T>, T> {
        let (slot, (resume, on_resume)) = (Slot::default(), oneshot::channel());
        let task = tokio::spawn(BREAKPOINT.scope(slot.clone(), async {
            on_resume.await.ok();
            work.await
        }));
        Frozen { task, slot, resume }.run_on_to(point).await
    }

    impl<T> Frozen<T> {
        /// Lets the work go on until it reaches `point`, or returns its output if it never does.
        pub async fn run_on_to(self, point: &str) -> Result<Self, T> {
            let (Self { mut task, slot, resume }, (reached, on_reached)) = (self, oneshot::channel());
            *slot.lock().expect("no holder panics") = Some(Breakpoint { point: point.to_owned(), reached });
            resume.send(()).ok();
            tokio::select! {
                Ok(resume) = on_reached => Ok(Self { task, slot, resume }),
                output = &mut task => Err(output.expect("the work does not panic")),
            }
        }

        /// No further line of the work runs, and an open transaction rolls back, as when a process dies.
        pub async fn kill(self) {
            self.task.abort();
            self.task.await.ok();
        }

        pub async fn resume(self) -> T {
            self.resume.send(()).ok();
            self.task.await.expect("the work does not panic")
        }
    }
}
