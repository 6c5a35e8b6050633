use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Object, Pool, Runtime};
use imgpress_ops::Settings;

use crate::{
    Result,
    connection::{tcp, tls},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// While Lambda has an instance frozen, its connections can be dropped without notice. So a connection that has been idle
/// this long is tested before it is used. Testing every one would double a busy instance's round trips.
const PROBE_AFTER: Duration = Duration::from_secs(5);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

/// A pool that connects on first use, since Lambda gives start-up only ten seconds.
#[derive(Clone)]
pub struct Db(Pool);

impl Db {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let (mut config, connector) = tls::connection(settings)?;
        config.connect_timeout(CONNECT_TIMEOUT);
        tcp::detect_dead_peers(&mut config);
        let probe = Hook::async_fn(|client, metrics| {
            Box::pin(async move {
                if metrics.last_used() < PROBE_AFTER {
                    return Ok(());
                }
                match tokio::time::timeout(PROBE_TIMEOUT, client.simple_query("")).await {
                    Ok(Ok(_)) => Ok(()),
                    _ => Err(HookError::message("an idle connection has died")),
                }
            })
        });
        let pool = Pool::builder(Manager::new(config, connector))
            .max_size(settings.number("DATABASE_POOL_SIZE", 1, 1..=1000)?)
            .pre_recycle(probe)
            .create_timeout(Some(CONNECT_TIMEOUT))
            .wait_timeout(Some(2 * CONNECT_TIMEOUT))
            .runtime(Runtime::Tokio1)
            .build()?;
        Ok(Self(pool))
    }

    pub async fn ping(&self) -> Result<()> {
        Ok(self.connection().await?.batch_execute("SELECT 1").await?)
    }

    pub(crate) async fn connection(&self) -> Result<Object> {
        Ok(self.0.get().await?)
    }
}
