//! The stand-in servers. Each answers 200, and notes what it got.

use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;

use http_body_util::Empty;
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Request, Response};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;

use crate::routing::{Forwarded, Headers};

const TLS_HANDSHAKE: u8 = 0x16;

/// What a server got, and its backend if that is one in mode tcp.
pub type Arrival = (Forwarded, Option<String>);
/// By the client's port.
type Arrivals = Arc<Mutex<HashMap<u16, Arrival>>>;

pub struct Servers {
    arrivals: Arrivals,
    /// They end when this is dropped.
    _tasks: JoinSet<()>,
}

impl Servers {
    pub fn listen(sockets: &[(String, Option<String>)]) -> io::Result<Self> {
        let (arrivals, mut tasks) = (Arrivals::default(), JoinSet::new());
        for (path, backend) in sockets.iter().cloned() {
            let (listener, arrivals) = (UnixListener::bind(path)?, arrivals.clone());
            tasks.spawn(async move {
                while let Ok((stream, _)) = listener.accept().await {
                    tokio::spawn(serve(stream, backend.clone(), arrivals.clone()));
                }
            });
        }
        Ok(Self { arrivals, _tasks: tasks })
    }

    pub fn take(&self, client_port: u16) -> Option<Arrival> {
        self.arrivals.lock().remove(&client_port)
    }
}

async fn serve(stream: UnixStream, backend: Option<String>, arrivals: Arrivals) -> Option<()> {
    let (mut stream, mut header) = (BufReader::new(stream), String::new());
    stream.read_line(&mut header).await.ok()?;
    // PROXY TCP4 SOURCE DESTINATION SOURCE-PORT DESTINATION-PORT
    let port: u16 = header.split(' ').nth(4)?.parse().ok()?;
    let note = move |forwarded| arrivals.lock().insert(port, (forwarded, backend.clone()));
    if stream.fill_buf().await.ok()?.first() == Some(&TLS_HANDSHAKE) {
        note(Forwarded::default());
        return None;
    }
    let answer = service_fn(|request: Request<Incoming>| {
        let target = request.uri().path_and_query().map_or("*", |it| it.as_str()).to_owned();
        note(Forwarded { target, headers: joined(request.headers()) });
        async { Ok::<_, Infallible>(Response::new(Empty::<Bytes>::new())) }
    });
    let mut settings = http1::Builder::new();
    settings.auto_date_header(false).serve_connection(TokioIo::new(stream), answer).await.ok()
}

pub fn joined(headers: &HeaderMap) -> Headers {
    let values =
        |name| headers.get_all(name).iter().map(|it| String::from_utf8_lossy(it.as_bytes()));
    headers.keys().map(|name| (name.to_string(), Vec::from_iter(values(name)).join(", "))).collect()
}
