//! `/healthz`, `/readyz` and `/metrics`.

use std::net::TcpListener;
use std::sync::{Arc, OnceLock};

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use futures::FutureExt;
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::check::GateCaches;
use crate::webhook::Webhook;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub struct Probes {
    pub registry: Registry,
    pub caches: Arc<GateCaches>,
    pub webhook: Option<Arc<Webhook>>,
    /// Why this process can't go on.
    pub fault: OnceLock<String>,
}

impl Probes {
    /// Returns at shutdown. If a watch ends first, its cache is stale for good, so this starts the
    /// shutdown: another replica takes the Lease, and the kubelet restarts this one.
    pub async fn supervise(&self, watches: &mut JoinSet<()>, shutdown: &CancellationToken) {
        if shutdown.run_until_cancelled(watches.join_next()).await.is_some() {
            self.fault.get_or_init(|| "a watch has ended, so its cache is stale".to_owned());
            shutdown.cancel();
        }
    }
}

pub async fn serve(listener: TcpListener, probes: Arc<Probes>) -> std::io::Result<()> {
    let routes = Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(probes);
    axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
}

async fn alive(State(probes): State<Arc<Probes>>) -> (StatusCode, String) {
    match probes.fault.get() {
        Some(fault) => (StatusCode::SERVICE_UNAVAILABLE, format!("{fault}\n")),
        None => (StatusCode::OK, "ok\n".to_owned()),
    }
}

/// A replica that doesn't lead is ready too: it answers the webhook.
async fn ready(State(probes): State<Arc<Probes>>) -> impl IntoResponse {
    if probes.caches.filled().now_or_never().is_none() {
        (StatusCode::SERVICE_UNAVAILABLE, "the caches are not filled: are the CRDs installed?\n")
    } else if probes.webhook.as_ref().is_some_and(|webhook| !webhook.is_ready()) {
        (StatusCode::SERVICE_UNAVAILABLE, "the webhook has no certificate\n")
    } else {
        (StatusCode::OK, "ok\n")
    }
}

async fn metrics(State(probes): State<Arc<Probes>>) -> Result<impl IntoResponse, StatusCode> {
    let mut text = String::new();
    encode(&mut text, &probes.registry).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_watch_that_dies_fails_healthz_and_stops_the_replica() {
        let (registry, caches, fault) = Default::default();
        let probes = Arc::new(Probes { registry, caches, webhook: None, fault });
        assert_eq!(alive(State(probes.clone())).await.0, StatusCode::OK);

        let (mut watches, shutdown) = (JoinSet::new(), CancellationToken::new());
        watches.spawn(std::future::pending());
        watches.spawn(async { panic!("a bug in a watch") });
        probes.supervise(&mut watches, &shutdown).await;
        assert!(shutdown.is_cancelled());
        assert_eq!(alive(State(probes)).await.0, StatusCode::SERVICE_UNAVAILABLE);
    }
}
