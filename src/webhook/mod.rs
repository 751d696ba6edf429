//! Admits or refuses the operator's writes. Every replica answers.

mod admit;
mod certificate;
mod hold;
mod identity;
mod review;
mod server;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kube::Client;
use tokio::sync::watch;

use crate::check::GateCaches;
use crate::cluster::events::Recorder;
use crate::metrics::Metrics;

pub struct Options {
    /// Where our Service and the Secret with our identity are.
    pub namespace: String,
    /// Holds `tls.crt` and `tls.key` from someone else, such as cert-manager.
    pub certificate_dir: Option<PathBuf>,
    pub hold: Duration,
    pub cross_namespace_secrets: bool,
}

pub struct Webhook {
    client: Client,
    options: Options,
    records: Arc<GateCaches>,
    events: Recorder,
    metrics: Arc<Metrics>,
    holds: hold::Holds,
    identity: watch::Sender<Option<identity::Identity>>,
}

impl Webhook {
    pub fn new(
        options: Options,
        records: Arc<GateCaches>,
        events: Recorder,
        metrics: Arc<Metrics>,
    ) -> Arc<Self> {
        let (client, holds) = (events.client.clone(), hold::Holds::new(options.hold));
        Arc::new(Self {
            client,
            options,
            records,
            events,
            metrics,
            holds,
            identity: watch::Sender::new(None),
        })
    }

    /// Whether it has a certificate that the API server has been told to trust.
    pub fn is_ready(&self) -> bool {
        self.identity.borrow().is_some()
    }

    /// Serves until `stop`, and then finishes the answers that are under way.
    pub async fn serve(
        self: Arc<Self>,
        listener: TcpListener,
        stop: impl Future<Output = ()>,
    ) -> std::io::Result<()> {
        tokio::select! {
            result = server::serve(self.clone(), listener, stop) => result,
            () = identity::maintain(&self) => Ok(()),
        }
    }
}
