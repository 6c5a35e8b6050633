//! A server process that never outlives this one, and is never root.

use std::{
    io,
    net::{Ipv4Addr, TcpListener},
    os::unix::process::CommandExt,
    process::{Command, ExitStatus},
    sync::mpsc,
    time::Duration,
};

use anyhow::{Context, Result};
use rustix::{
    process::{self, Gid, Pid, Signal, Uid},
    thread::{self, CapabilitiesSecureBits, CapabilitySet, CapabilitySets},
};
use tokio::sync::watch;

/// `nobody`. Postgres refuses to run as root.
pub const UNPRIVILEGED: u32 = 65534;
const TIME_TO_DIE: Duration = Duration::from_secs(5);

pub struct Process {
    pid: Pid,
    status: watch::Receiver<Option<ExitStatus>>,
}

impl Process {
    /// The process gets `if_orphaned` when this one dies, even by SIGKILL.
    #[expect(unsafe_code, reason = "only pre_exec runs between fork and exec")]
    pub fn spawn(mut command: Command, if_orphaned: Signal) -> Result<Self> {
        let (program, parent, is_root) = (command.get_program().to_owned(), process::getpid(), is_root());
        let prepare = move || {
            if is_root {
                leave_root()?;
            }
            // This must come after the change of user, which would clear it.
            process::set_parent_process_death_signal(Some(if_orphaned))?;
            if process::getppid() == Some(parent) { Ok(()) } else { Err(io::ErrorKind::Interrupted.into()) }
        };
        // SAFETY: `prepare` makes only system calls; it neither allocates nor takes a lock.
        unsafe { command.pre_exec(prepare) };

        let (started, on_start) = mpsc::channel();
        let (ended, status) = watch::channel(None);
        // The kernel sends the signal when the spawning thread ends, so that thread is the one that waits.
        std::thread::spawn(move || match command.spawn() {
            Ok(mut child) => {
                drop(command);
                started.send(Ok(Pid::from_child(&child))).ok();
                ended.send(child.wait().ok()).ok();
            }
            Err(error) => drop(started.send(Err(error))),
        });
        let pid = on_start.recv()?.with_context(|| format!("cannot start {}", program.display()))?;
        Ok(Self { pid, status })
    }

    /// Returns true if it exited with success.
    pub async fn wait(&mut self) -> bool {
        self.status
            .wait_for(Option::is_some)
            .await
            .is_ok_and(|status| status.is_some_and(|status| status.success()))
    }

    /// Sends `signal`, and kills the process if it is still running after `grace_period`.
    pub async fn stop(mut self, signal: Signal, grace_period: Duration) {
        for (signal, grace_period) in [(signal, grace_period), (Signal::KILL, TIME_TO_DIE)] {
            if self.status.borrow().is_none() {
                process::kill_process(self.pid, signal).ok();
                tokio::time::timeout(grace_period, self.wait()).await.ok();
            }
        }
    }
}

pub fn is_root() -> bool {
    process::geteuid().is_root()
}

/// Becomes `nobody`, but keeps root's right to pass through any folder, since the programs and the data are often under
/// /root.
fn leave_root() -> io::Result<()> {
    let kept = CapabilitySet::DAC_OVERRIDE;
    let can_keep = thread::set_capabilities_secure_bits(CapabilitiesSecureBits::NO_SETUID_FIXUP).is_ok();
    thread::set_thread_groups(&[])?;
    thread::set_thread_gid(Gid::from_raw(UNPRIVILEGED))?;
    thread::set_thread_uid(Uid::from_raw(UNPRIVILEGED))?;
    if can_keep {
        thread::set_capabilities(
            None,
            CapabilitySets { effective: kept, permitted: kept, inheritable: kept },
        )?;
        thread::configure_capability_in_ambient_set(kept, true)?;
    }
    Ok(())
}

/// The ports are below the range that the kernel gives to outgoing connections, so that no connection takes one before
/// its server has bound it.
pub fn free_ports<const N: usize>() -> Result<[u16; N]> {
    let candidates = std::iter::repeat_with(|| fastrand::u16(15_000..32_000)).take(1000);
    let held: Vec<_> =
        candidates.filter_map(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()).take(N).collect();
    let ports = held.iter().map(|listener| Ok(listener.local_addr()?.port())).collect::<Result<Vec<_>>>()?;
    ports.try_into().ok().context("no free ports on 127.0.0.1")
}
