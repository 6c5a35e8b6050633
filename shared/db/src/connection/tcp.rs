//! The socket options that end a connection whose other end has vanished.
//!
//! The driver fails to connect if one is refused, as Lambda may do, so each is first tried on a spare socket.
//! Without them, the pool's probe and the callers' own deadlines still end such a connection, only later.

use std::{io, sync::LazyLock, time::Duration};

use socket2::{Domain, Socket, TcpKeepalive, Type};
use tokio_postgres::Config;

const IDLE: Duration = Duration::from_secs(15);
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(5);
const KEEPALIVE_PROBES: u32 = 3;

static ALLOWS_KEEPALIVES: LazyLock<bool> = LazyLock::new(|| {
    let keepalive =
        TcpKeepalive::new().with_time(IDLE).with_interval(KEEPALIVE_INTERVAL).with_retries(KEEPALIVE_PROBES);
    allows("SO_KEEPALIVE", |socket| socket.set_tcp_keepalive(&keepalive))
});

pub(crate) fn detect_dead_peers(config: &mut Config) {
    config.keepalives(*ALLOWS_KEEPALIVES).keepalives_idle(IDLE);
    config.keepalives_interval(KEEPALIVE_INTERVAL).keepalives_retries(KEEPALIVE_PROBES);

    // Keepalives cover a wait for an answer. This also covers a query that was never acknowledged.
    #[cfg(target_os = "linux")]
    {
        static ALLOWS_USER_TIMEOUT: LazyLock<bool> =
            LazyLock::new(|| allows("TCP_USER_TIMEOUT", |socket| socket.set_tcp_user_timeout(Some(IDLE))));
        if *ALLOWS_USER_TIMEOUT {
            config.tcp_user_timeout(IDLE);
        }
    }
}

fn allows(option: &str, set: impl FnOnce(&Socket) -> io::Result<()>) -> bool {
    (Socket::new(Domain::IPV4, Type::STREAM, None).and_then(|socket| set(&socket)))
        .inspect_err(|error| tracing::info!(option, %error, "a socket option was refused, and is left unset"))
        .is_ok()
}
