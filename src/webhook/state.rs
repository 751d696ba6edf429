//! What the parts of the webhook share.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kube::Client;
use rustls::ServerConfig;
use tokio::sync::watch;

use super::apply::Applies;
use super::certificate::Pair;
use super::hold::Holds;
use crate::check::GateCaches;
use crate::cluster::events::Recorder;
use crate::metrics::Metrics;

pub struct Options {
    /// Where our Service and the Secret with our identity are.
    pub namespace: String,
    /// Contains `tls.crt` and `tls.key` from someone else, such as cert-manager.
    pub certificate_dir: Option<PathBuf>,
    pub hold: Duration,
    pub cross_namespace_secrets: bool,
}

pub struct Webhook {
    pub(super) client: Client,
    pub(super) options: Options,
    pub(super) caches: Arc<GateCaches>,
    pub(super) events: Recorder,
    pub(super) metrics: Arc<Metrics>,
    pub(super) holds: Holds,
    /// Until it is set, the paths for applies answer 404, and the API server lets those writes
    /// through.
    pub(crate) applies: OnceLock<Arc<Applies>>,
    pub(super) identity: watch::Sender<Option<Identity>>,
}

pub(super) struct Identity {
    pub tls: Arc<ServerConfig>,
    pub url_secret: String,
    pub pair: Pair,
}

impl Webhook {
    pub fn new(
        options: Options,
        caches: Arc<GateCaches>,
        events: Recorder,
        metrics: Arc<Metrics>,
    ) -> Arc<Self> {
        let (client, holds) = (events.client.clone(), Holds::new(options.hold));
        let identity = watch::Sender::new(None);
        Arc::new(Self {
            client,
            options,
            caches,
            events,
            metrics,
            holds,
            applies: OnceLock::new(),
            identity,
        })
    }

    /// Whether it has a certificate that the API server has been told to trust.
    pub fn is_ready(&self) -> bool {
        self.identity.borrow().is_some()
    }
}
