//! The controller as a local process for one namespace, behind a proxy that injects faults.

use std::fs::{self, File};
use std::net::{SocketAddr, TcpListener};
use std::process::Stdio;
use std::sync::Arc;
use std::thread;

use axum::http::{Method, StatusCode};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::{Child, Command};

use crate::faults::{Failure, Faults};
use crate::namespace::Namespace;
use crate::proxy::Proxy;
use crate::wait::{PATIENCE, eventually};

/// Ends when it is dropped. Use it in [`crate::with_replicas`], where no other controller runs.
pub struct Replica {
    process: Child,
    faults: Arc<Faults>,
    http: SocketAddr,
    _proxy: Proxy,
    folder: TempDir,
}

impl Replica {
    /// The proxy handles no request before the test's next `await`, so a fault that is set right
    /// after this call applies from the first request.
    pub async fn start(namespace: &Namespace, flags: &[&str]) -> Self {
        Self::spawn(namespace, flags, &[]).await
    }

    /// Starts a replica that needs no Lease.
    pub async fn single(namespace: &Namespace) -> Self {
        Self::start(namespace, &["--leader-elect=false"]).await
    }

    /// As [`Self::single`], with the most verbose log.
    pub async fn tracing(namespace: &Namespace) -> Self {
        Self::spawn(namespace, &["--leader-elect=false"], &[("RUST_LOG", "trace")]).await
    }

    async fn spawn(namespace: &Namespace, flags: &[&str], variables: &[(&str, &str)]) -> Self {
        let faults = Arc::new(Faults::default());
        let proxy = Proxy::start({
            let faults = faults.clone();
            move |upstream, request| faults.clone().forward(upstream, request)
        })
        .await;
        let folder = TempDir::new().expect("a temporary folder");
        let http = free_address();
        let process = Command::new("haproxy-preflight")
            .args(["run", "--namespace", &namespace.name, "--http-address", &http.to_string()])
            .args(flags)
            .envs(variables.iter().copied())
            .env("KUBECONFIG", proxy.write_kubeconfig(folder.path()))
            .stdin(Stdio::null())
            .stderr(File::create(folder.path().join("log")).expect("a log file"))
            .kill_on_drop(true)
            .spawn()
            .expect("e2e/run puts haproxy-preflight on PATH");
        Self { process, faults, http, _proxy: proxy, folder }
    }

    /// Each write that it has sent, such as `POST jobs`. Writes to the Lease are left out.
    pub fn writes(&self) -> Vec<String> {
        self.faults.with(|state| state.writes.clone())
    }

    /// Kills it after the API server has applied its `nth` write from now, and before the
    /// response arrives. Returns that write.
    pub async fn kill_at_write(&mut self, nth: usize) -> String {
        let nth = self.writes().len() + nth;
        self.faults.with(|state| state.fatal_write = Some(nth));
        self.faults.fatal_write_is_done.cancelled().await;
        self.process.kill().await.expect("a killed process");
        self.writes().swap_remove(nth - 1)
    }

    /// From now on, each new request for this resource fails with 502.
    pub fn fail(&self, resource: &'static str) {
        let failure = Failure { method: None, resource, code: StatusCode::BAD_GATEWAY };
        self.faults.with(|state| state.failure = Some(failure));
    }

    /// From now on, the proxy answers these requests with `code` and does not forward them.
    pub fn fail_with(&self, method: Method, resource: &'static str, code: StatusCode) {
        let failure = Failure { method: Some(method), resource, code };
        self.faults.with(|state| state.failure = Some(failure));
    }

    pub fn stop_failing(&self) {
        self.faults.with(|state| state.failure = None);
    }

    /// How many requests the proxy has failed.
    pub fn failed_requests(&self) -> usize {
        self.faults.with(|state| state.failed_requests)
    }

    /// From now on its watch of this resource shows nothing, like a connection that has died.
    pub fn freeze_watch(&self, resource: &'static str) {
        self.faults.with(|state| state.frozen = Some(resource));
    }

    /// Ends the frozen watch with 410 Gone, so that the replica lists the resource again.
    pub fn expire_frozen_watch(&self) {
        self.faults.frozen_watch_expired.cancel();
    }

    pub async fn has_logged(&self, text: &str) {
        eventually(&format!("the log to say {text:?}"), PATIENCE, async || {
            self.log().contains(text).then_some(()).ok_or_else(|| "it does not".to_owned())
        })
        .await;
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    pub async fn metrics(&self) -> String {
        let mut stream = TcpStream::connect(self.http).await.expect("the replica's HTTP port");
        stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await.expect("a sent request");
        let mut response = String::new();
        stream.read_to_string(&mut response).await.expect("a response");
        response
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            let tail = &lines[lines.len().saturating_sub(100)..];
            println!("--- the log of a local controller\n{}", tail.join("\n"));
        }
    }
}

/// No proxy listens on 127.0.0.2, so none takes the port before the replica binds it.
fn free_address() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.2:0").or_else(|_| TcpListener::bind("127.0.0.1:0"));
    listener.and_then(|listener| listener.local_addr()).expect("a port on loopback")
}
