//! Runs the pipeline in a child process. Inside the caller's own process, a C codec could be neither
//! interrupted nor limited in memory.
//!
//! The child limits time and memory, but it is not a security sandbox. This file and `reply.rs` are the
//! parent's side, `serve.rs` is the child's, and `protocol.rs` has the messages between them.

mod confinement;
mod protocol;
mod reply;
mod serve;

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    os::unix::process::ExitStatusExt,
    path::PathBuf,
    process::{self, Child, Command, ExitStatus, Stdio},
    sync::{
        Once,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver},
    },
    thread,
    time::{Duration, Instant},
};

use imgpress_model::{
    output::{Failure, FailureCode, OutputSpec},
    render::Render,
};
use rustix::process::Signal;

use self::{
    protocol::{CHILD_FLAG, OVER_MEMORY_LIMIT, Request},
    reply::Reply,
};
pub use self::{reply::Outputs, serve::serve_if_child};
use crate::{failure, output::Compressed, task::Task};

const DEFAULT_MEMORY_BYTES: u64 = 1_500_000_000;
/// Lambda gives a function CPU in proportion to its memory, and one whole core at this size.
const LAMBDA_MEGABYTES_PER_CORE: f64 = 1769.0;

/// Page faults on fresh memory can take a tenth of a child's time, so glibc is told to reuse what is freed. Its setting for
/// huge pages is left out, because it came with glibc 2.35 and Lambda has 2.34.
const MALLOC_TUNABLES: &str = "glibc.malloc.mmap_threshold=0x2000000:glibc.malloc.trim_threshold=0x4000000";

const CANCELLATION_POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, Clone)]
pub struct Encoder {
    /// A binary whose `main` starts with [`serve_if_child`].
    pub program: PathBuf,
    pub max_pixels: u64,
    pub timeout: Duration,
    /// The most memory that the child may allocate. The input does not count, because it is mapped from its
    /// file.
    pub memory_bytes: u64,
    /// The share of one core that the child gets. With less, it chooses less effort to finish within `timeout`.
    pub cpu_share: f64,
}

#[derive(Debug, thiserror::Error)]
pub enum EncodeError {
    /// The file is undecodable, has too many pixels or took too long. Another attempt would fail in the same
    /// way.
    #[error(transparent)]
    Failed(Failure),
    /// The child crashed or was killed, perhaps because of the file. Another attempt may succeed.
    #[error("{0}")]
    Died(String),
    /// The machine is at fault: the child did not get as far as reading the file, or its outputs could not be kept.
    #[error("the encoder could not start: {0}")]
    Unavailable(String),
}

/// What a child wrote before it ended.
struct ChildOutput {
    reply: Reply,
    stderr: Vec<u8>,
    timed_out: bool,
}

impl Encoder {
    /// One that runs this program as its child.
    pub fn new(max_pixels: u64, timeout: Duration) -> io::Result<Self> {
        let program = std::env::current_exe()?;
        Ok(Self { program, max_pixels, timeout, memory_bytes: DEFAULT_MEMORY_BYTES, cpu_share: 1.0 })
    }

    /// Fits the limits to a Lambda function of this size, if there is one. A fifth of its memory stays with the parent, which
    /// must outlive the child to say what happened.
    #[must_use]
    pub fn on_lambda(self, megabytes: Option<u32>) -> Self {
        let Some(megabytes) = megabytes else { return self };
        Self {
            memory_bytes: (u64::from(megabytes) << 20) / 5 * 4,
            cpu_share: (f64::from(megabytes) / LAMBDA_MEGABYTES_PER_CORE).min(1.0),
            ..self
        }
    }

    /// Compresses `input` in a child, and blocks until the child has ended.
    pub fn run(&self, input: File, specs: &[OutputSpec]) -> Result<Compressed, EncodeError> {
        self.run_unless(input, specs, &AtomicBool::new(false))
    }

    /// Like [`Self::run`], but once `cancelled` is set the child is killed, and the result is that of a
    /// timeout.
    pub fn run_unless(
        &self,
        input: File,
        specs: &[OutputSpec],
        cancelled: &AtomicBool,
    ) -> Result<Compressed, EncodeError> {
        self.run_spooled(input, specs, cancelled)?.read_all().map_err(unavailable)
    }

    /// Like [`Self::run_unless`], but large outputs wait in a temporary file until they are read.
    pub fn run_spooled(
        &self,
        input: File,
        specs: &[OutputSpec],
        cancelled: &AtomicBool,
    ) -> Result<Outputs, EncodeError> {
        self.perform(input, Task::Specs(specs.to_vec()), 0, cancelled)
    }

    /// Makes one output from a stored picture, in the format that suits the picture and the options. `mark` is the picture
    /// of the watermark, if there is one. It is added to the end of `input`.
    pub fn render(&self, mut input: File, mark: &[u8], render: Render) -> Result<Outputs, EncodeError> {
        input.seek(SeekFrom::End(0)).and_then(|_| input.write_all(mark)).map_err(unavailable)?;
        self.perform(input, Task::Render(render), mark.len(), &AtomicBool::new(false))
    }

    fn perform(
        &self,
        input: File,
        task: Task,
        mark_bytes: usize,
        cancelled: &AtomicBool,
    ) -> Result<Outputs, EncodeError> {
        let output_count = task.specs().len();
        let mut child = self.spawn(input, task, mark_bytes).map_err(unavailable)?;
        let output = self.read_output(&mut child, output_count, cancelled);
        let status = child.wait().map_err(unavailable)?;
        let ChildOutput { reply, stderr, timed_out } = output.map_err(unavailable)?;
        if let Some(failure) = self.memory_failure(&stderr).filter(|_| reply.has_started) {
            return Err(EncodeError::Failed(failure));
        }
        // The child writes its first line before it reads the file. If it timed out without writing anything,
        // the file is not the cause.
        match (timed_out, reply.has_started) {
            (false, _) => outcome_of(status, reply, &stderr),
            (true, true) => Err(EncodeError::Failed(self.timeout_failure())),
            (true, false) => {
                Err(EncodeError::Unavailable("it was not ready before the time limit".to_owned()))
            }
        }
    }

    /// Reads until the child ends, or kills it at the timeout.
    fn read_output(
        &self,
        child: &mut Child,
        output_count: usize,
        cancelled: &AtomicBool,
    ) -> io::Result<ChildOutput> {
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let (sender, receiver) = mpsc::channel();
        thread::scope(|scope| {
            let stderr_reader = thread::Builder::new()
                .spawn_scoped(scope, move || {
                    stdout.map(|stdout| sender.send(Reply::read(stdout, output_count)).is_ok())
                })
                .and_then(|_| thread::Builder::new().spawn_scoped(scope, move || read_to_end(stderr)));
            let reply =
                stderr_reader.as_ref().ok().and_then(|_| self.receive_before_timeout(&receiver, cancelled));
            let timed_out = reply.is_none();
            if !matches!(reply, Some(Ok(_))) {
                // This fails only if the child has just ended by itself.
                let _ = child.kill();
            }
            let stderr = stderr_reader?.join().unwrap_or_default();
            Ok(ChildOutput {
                reply: reply.or_else(|| receiver.recv().ok()).transpose()?.unwrap_or_default(),
                stderr,
                timed_out,
            })
        })
    }

    fn receive_before_timeout<T>(&self, receiver: &Receiver<T>, cancelled: &AtomicBool) -> Option<T> {
        let started = Instant::now();
        while !cancelled.load(Ordering::Relaxed) {
            let left = self.timeout.checked_sub(started.elapsed())?;
            if let Ok(received) = receiver.recv_timeout(left.min(CANCELLATION_POLL_INTERVAL)) {
                return Some(received);
            }
        }
        None
    }

    fn spawn(&self, input: File, task: Task, mark_bytes: usize) -> io::Result<Child> {
        let Self { max_pixels, memory_bytes, .. } = *self;
        let cpu_time = Duration::from_millis((self.timeout.as_millis() as f64 * self.cpu_share) as u64);
        let request = Request { task, mark_bytes, max_pixels, cpu_time, memory_bytes, parent: process::id() };
        Command::new(&self.program)
            .args([CHILD_FLAG, &serde_json::to_string(&request)?])
            .env_clear()
            .env("GLIBC_TUNABLES", MALLOC_TUNABLES)
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
    }

    /// The limit on memory is the same at every attempt. So unlike other crashes, meeting it is a final failure.
    fn memory_failure(&self, stderr: &[u8]) -> Option<Failure> {
        let stderr = String::from_utf8_lossy(stderr);
        match failed_allocation_bytes(&stderr) {
            Some(bytes) if bytes > self.memory_bytes.max(DEFAULT_MEMORY_BYTES) => {
                Some(failure::needs_too_much_memory(bytes, self.memory_bytes))
            }
            bytes => (bytes.is_some() || stderr.contains(OVER_MEMORY_LIMIT))
                .then(|| failure::out_of_memory(self.memory_bytes)),
        }
    }

    fn timeout_failure(&self) -> Failure {
        let seconds = self.timeout.as_secs_f64();
        let advice = "Ask for a smaller size or fewer variants, or upload a smaller image.";
        Failure::new(FailureCode::Timeout, format!("Compressing took more than {seconds} s. {advice}"))
    }
}

fn unavailable(error: io::Error) -> EncodeError {
    EncodeError::Unavailable(error.to_string())
}

/// A read error is ignored, since the text only explains a failure.
fn read_to_end(pipe: Option<impl Read>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = pipe.map(|mut pipe| pipe.read_to_end(&mut bytes));
    bytes
}

fn outcome_of(status: ExitStatus, reply: Reply, stderr: &[u8]) -> Result<Outputs, EncodeError> {
    static REFUSALS_LOGGED: Once = Once::new();
    let Reply { has_started, refused, outcome } = reply;
    if !refused.is_empty() {
        REFUSALS_LOGGED.call_once(|| {
            tracing::info!(?refused, "system calls were refused, so each encoder enforces its own limits");
        });
    }
    if let Some(outcome) = outcome.filter(|_| status.success()) {
        return outcome.map_err(EncodeError::Failed);
    }
    let stderr = String::from_utf8_lossy(&stderr[..stderr.len().min(500)]);
    let ending = format!("ended with no answer ({status}) {stderr}").trim_end().to_owned();
    // SIGKILL comes from outside the child, and can come at any moment. It is therefore no sign that the
    // program cannot start, even if the child was not yet ready.
    let failed_by_itself = !status.success() && status.signal() != Some(Signal::KILL.as_raw());
    Err(if failed_by_itself && !has_started {
        EncodeError::Unavailable(format!("it {ending}"))
    } else {
        EncodeError::Died(format!("the encoder {ending}"))
    })
}

/// Reads the requested size from the message that Rust's allocator prints before it aborts. A damaged file
/// can cause a huge request, because decoders reserve memory by counts in the file and do not check them all.
fn failed_allocation_bytes(stderr: &str) -> Option<u64> {
    stderr.split_once("memory allocation of ")?.1.split_once(" bytes failed")?.0.parse().ok()
}
