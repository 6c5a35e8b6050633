//! A loopback TCP proxy that makes a real server fail.

use std::sync::{Arc, Mutex};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::watch,
};

const SLOW_DOWN: &str =
    "HTTP/1.1 503 Slow Down\r\nConnection: close\r\n\r\n<Error><Code>SlowDown</Code></Error>";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mode {
    Up,
    /// Closes every connection.
    Down,
    /// Reads requests and never answers.
    Silent,
    /// Answers as S3 does when it throttles.
    Throttling,
    /// Closes the connection of a request that deletes objects.
    NoDeletes,
}

/// What the client gets in place of an answer that is lost.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Loss {
    Disconnect,
    Silence,
}

#[derive(Default)]
struct State {
    trap: Option<(&'static str, Loss)>,
    round_trips: usize,
}

pub struct Proxy {
    pub port: u16,
    mode: watch::Sender<Mode>,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    pub async fn to(server_port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            mode: watch::Sender::new(Mode::Up),
            state: Arc::default(),
        };
        let (mode, state) = (proxy.mode.clone(), proxy.state.clone());
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (mut mode, state) = (mode.subscribe(), state.clone());
                tokio::spawn(async move {
                    let now = *mode.borrow_and_update();
                    tokio::select! {
                        biased;
                        _ = mode.changed() => {}
                        _ = serve(client, server_port, now, &state) => {}
                    }
                });
            }
        });
        proxy
    }

    /// Also closes the connections that are open.
    pub async fn set(&self, mode: Mode) {
        self.mode.send_replace(mode);
        self.mode.closed().await;
    }

    /// The next request that contains `text` reaches the server, but its answer does not come back.
    pub fn lose_answer_to(&self, text: &'static str, loss: Loss) {
        self.state.lock().unwrap().trap = Some((text, loss));
    }

    pub fn has_lost_it(&self) -> bool {
        self.state.lock().unwrap().trap.is_none()
    }

    /// How often a client has spoken and the server answered.
    pub fn round_trips(&self) -> usize {
        self.state.lock().unwrap().round_trips
    }
}

async fn serve(
    mut client: TcpStream,
    server_port: u16,
    mode: Mode,
    state: &Mutex<State>,
) -> std::io::Result<()> {
    match mode {
        Mode::Down => return Ok(()),
        Mode::Up | Mode::NoDeletes => {
            if relay(&mut client, server_port, mode, state).await? == Loss::Disconnect {
                return Ok(());
            }
        }
        Mode::Throttling => {
            client.read_u8().await?;
            client.write_all(SLOW_DOWN.as_bytes()).await?;
            client.shutdown().await?;
        }
        Mode::Silent => {}
    }
    tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop)
}

async fn relay(
    client: &mut TcpStream,
    server_port: u16,
    mode: Mode,
    state: &Mutex<State>,
) -> std::io::Result<Loss> {
    let mut server = TcpStream::connect(("127.0.0.1", server_port)).await?;
    client.set_nodelay(true).and(server.set_nodelay(true))?;
    let (mut request, mut answer) = (vec![0; 65_536], vec![0; 65_536]);
    let (mut loss, mut has_spoken) = (None, false);
    loop {
        tokio::select! {
            read = client.read(&mut request) => {
                let sent = &request[..read?];
                if sent.is_empty() || (mode == Mode::NoDeletes && String::from_utf8_lossy(sent).contains("?delete")) {
                    return Ok(Loss::Disconnect);
                }
                let springs = |(text, _): &mut (&str, Loss)| String::from_utf8_lossy(sent).contains(*text);
                loss = loss.or_else(|| state.lock().unwrap().trap.take_if(springs).map(|(_, loss)| loss));
                has_spoken = true;
                server.write_all(sent).await?;
            }
            read = server.read(&mut answer) => {
                let answered = &answer[..read?];
                if answered.is_empty() || loss.is_some() {
                    return Ok(loss.unwrap_or(Loss::Disconnect));
                }
                state.lock().unwrap().round_trips += usize::from(std::mem::take(&mut has_spoken));
                client.write_all(answered).await?;
            }
        }
    }
}
