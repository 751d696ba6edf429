//! Sends one request on a connection of its own.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::Path;

use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio_rustls::TlsConnector;

use super::servers::{Servers, joined};
use super::tls;
use crate::candidate::Digest;
use crate::routing::stand_in::{Listener, TRACE_HEADER};
use crate::routing::{ANSWER_TIME, Observation, Request, Trouble};

const BODY_LIMIT: usize = 1024 * 1024;

pub struct Client<'a> {
    listeners: Vec<&'a Listener>,
    servers: &'a Servers,
    tls: TlsConnector,
}

impl<'a> Client<'a> {
    pub fn new(listeners: &'a [Listener], servers: &'a Servers) -> io::Result<Self> {
        // HAProxy has skipped a bind under an `.if` that is false.
        let listeners = listeners.iter().filter(|it| Path::new(&it.socket).exists()).collect();
        Ok(Self { listeners, servers, tls: tls::connector()? })
    }

    pub async fn observe(&self, (index, request): (usize, &Request)) -> Observation {
        // Each request has its own source port, by which a stand-in server tells whose it is.
        let (port, mut seen) = (1024 + (index % 60_000) as u16, Observation::default());
        let exchange = tokio::time::timeout(ANSWER_TIME, self.exchange(request, port, &mut seen));
        seen.trouble = exchange.await.unwrap_or(Err(Trouble::TimedOut)).err();
        if let Some((forwarded, backend)) = self.servers.take(port) {
            (seen.forwarded, seen.backend, seen.body) =
                (Some(forwarded), backend.or(seen.backend), None);
            // The request has arrived. With TLS passed through, the stand-in server hangs up, which
            // is no fault.
            seen.trouble = None;
        }
        seen
    }

    /// Chooses among the binds on the request's port. One on the request's address is best, then
    /// one on all addresses, and one on loopback is last.
    fn listener(&self, request: &Request) -> Option<&Listener> {
        let rank = |it: &&Listener| match it.bind.host.parse::<IpAddr>() {
            Ok(address) if Some(address) == request.to => 0,
            Ok(address) if address.is_unspecified() => 1,
            Ok(address) if address.is_loopback() => 3,
            _ => 2,
        };
        self.listeners
            .iter()
            .copied()
            .filter(|it| it.bind.ports.contains(&request.port))
            .min_by_key(rank)
    }

    async fn exchange(
        &self,
        request: &Request,
        port: u16,
        seen: &mut Observation,
    ) -> Result<(), Trouble> {
        let listener = self.listener(request).filter(|it| request.is_tls || !it.bind.ends_tls);
        let listener = listener.ok_or(Trouble::NoBind)?;
        seen.frontend = Some(listener.frontend.clone());
        let mut stream =
            UnixStream::connect(&listener.socket).await.map_err(|_| Trouble::Closed)?;
        let header = proxy_header(request, port, listener);
        stream.write_all(header.as_bytes()).await.map_err(|_| Trouble::Closed)?;
        if !request.is_tls {
            return ask(stream, request, seen).await.ok_or(Trouble::Closed);
        }
        let host = request.host.trim_matches(['[', ']']);
        let name = ServerName::try_from(host.to_owned()).map_err(|_| Trouble::HandshakeFailed)?;
        let stream = self.tls.connect(name, stream).await.map_err(|error| match error.kind() {
            io::ErrorKind::InvalidData if !listener.bind.ends_tls => Trouble::NoBind,
            io::ErrorKind::InvalidData => Trouble::HandshakeFailed,
            _ => Trouble::Closed,
        })?;
        let certificate = stream.get_ref().1.peer_certificates().and_then(|chain| chain.first());
        seen.foreign_certificate = certificate.and_then(|it| tls::foreign_names(it, host));
        ask(stream, request, seen).await.ok_or(Trouble::Closed)
    }
}

fn proxy_header(request: &Request, port: u16, listener: &Listener) -> String {
    let own = listener.bind.host.parse().ok().filter(|it: &IpAddr| !it.is_unspecified());
    let own = request.to.or(own).filter(|it| it.is_ipv4() == request.from.is_ipv4());
    let (family, usual) = match request.from {
        IpAddr::V4(_) => ("TCP4", Ipv4Addr::new(192, 0, 2, 1).into()),
        IpAddr::V6(_) => ("TCP6", Ipv6Addr::new(0x2001, 0xdb8, 0, 0, 0, 0, 0, 1).into()),
    };
    format!("PROXY {family} {} {} {port} {}\r\n", request.from, own.unwrap_or(usual), request.port)
}

async fn ask(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: &Request,
    seen: &mut Observation,
) -> Option<()> {
    let mut message =
        hyper::Request::builder().method(request.method.as_str()).uri(&request.target);
    message = message.header("host", request.host_header());
    for (name, value) in request.headers.iter().filter(|(name, _)| *name != "host") {
        message = message.header(name, value);
    }
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await.ok()?;
    tokio::spawn(connection);
    let (head, body) =
        sender.send_request(message.body(Empty::<Bytes>::new()).ok()?).await.ok()?.into_parts();
    // If there are several such headers, the first is from the proxy that the request reached last.
    let trace = head.headers.get(TRACE_HEADER).and_then(|it| it.to_str().ok()).unwrap_or_default();
    if let [backend, frontend, line, file] = trace.splitn(4, '|').collect::<Vec<_>>()[..] {
        seen.backend = Some(backend.to_owned()).filter(|it| !it.is_empty());
        seen.frontend = Some(frontend.to_owned());
        seen.rule = line.parse().ok().map(|line| (file.to_owned(), line));
    }
    (seen.status, seen.response_headers) = (Some(head.status.as_u16()), joined(&head.headers));
    seen.response_headers.remove(TRACE_HEADER);
    let body =
        Limited::new(body, BODY_LIMIT).collect().await.map(|it| it.to_bytes()).unwrap_or_default();
    seen.body = Some(Digest::short(Digest::of([body]).as_str()).to_owned());
    Some(())
}
