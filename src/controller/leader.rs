//! Leader election on a Lease.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::PostParams;
use kube::runtime::watcher::{self, Event};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use crate::api::names::CONTROLLER;
use crate::cluster::{ApiError, During, follow};

const LEASE_DURATION: Duration = Duration::from_secs(15);
/// A leader that can't renew stops this long after its last renewal, well before another starts.
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const PERIOD: Duration = Duration::from_secs(2);

pub struct Election {
    api: Api<Lease>,
    identity: String,
    /// The Lease's last version, and when we first saw it. Clocks of two nodes are never compared.
    seen: Option<(String, Instant)>,
    changed_hands: Arc<Notify>,
}

impl Election {
    pub fn new(api: Api<Lease>, identity: String) -> Self {
        Self { api, identity, seen: None, changed_hands: Arc::default() }
    }

    /// Runs `lead` whenever we hold the Lease, and drops it the moment that we may not.
    pub(super) async fn run<F: Future>(
        mut self,
        shutdown: &CancellationToken,
        lead: impl Fn() -> F,
    ) {
        let watch = self.watch();
        let terms = async {
            loop {
                let since = self.campaign().await;
                info!(identity = self.identity, "leading");
                tokio::select! {
                    biased;
                    () = self.keep(since) => warn!("lost the Lease, and stopped writing"),
                    _ = lead() => warn!("the reconcilers have ended"),
                }
            }
        };
        shutdown.run_until_cancelled(async { tokio::join!(watch, terms) }).await;
        if let Ok(Err(error)) = timeout(PERIOD, self.release()).await {
            warn!(%error, "the next leader must wait for the Lease to run out");
        }
    }

    fn watch(&self) -> impl Future<Output = ()> + use<> {
        let (notify, mut holder) = (self.changed_hands.clone(), None);
        let config = watcher::Config::default().fields(&format!("metadata.name={CONTROLLER}"));
        follow(self.api.clone(), config, move |event| {
            let now = match event {
                Event::Apply(lease) | Event::InitApply(lease) => {
                    holder_of(&lease).map(str::to_owned)
                }
                Event::Delete(_) => None,
                Event::Init | Event::InitDone => return,
            };
            if std::mem::replace(&mut holder, now) != holder {
                notify.notify_one();
            }
        })
    }

    async fn pause(&self) {
        tokio::select! {
            () = sleep(PERIOD) => {}
            () = self.changed_hands.notified() => {}
        }
    }

    async fn campaign(&mut self) -> Instant {
        loop {
            let asked = Instant::now();
            match timeout(RENEW_DEADLINE, self.claim()).await {
                Ok(Ok(true)) => return asked,
                Ok(Err(error)) if !error.is_conflict() => warn!(%error, "retrying"),
                _ => {}
            }
            self.pause().await;
        }
    }

    /// Returns when the Lease is another's, or may be.
    async fn keep(&mut self, mut renewed: Instant) {
        loop {
            let renewal = async {
                self.pause().await;
                (Instant::now(), self.claim().await)
            };
            match timeout_at(renewed + RENEW_DEADLINE, renewal).await {
                Ok((asked, Ok(true))) => renewed = asked,
                Ok((_, Err(error))) => warn!(%error, "retrying"),
                Ok((_, Ok(false))) | Err(_) => return,
            }
        }
    }

    /// Takes or renews the Lease, unless another holds it and has renewed it in time.
    async fn claim(&mut self) -> Result<bool, ApiError> {
        let params = PostParams::default();
        let Some(mut lease) = self.api.get_opt(CONTROLLER).await.during("read the Lease")? else {
            let metadata =
                ObjectMeta { name: Some(CONTROLLER.to_owned()), ..ObjectMeta::default() };
            let lease = Lease { metadata, spec: Some(self.as_ours(LeaseSpec::default())) };
            return self.api.create(&params, &lease).await.map(|_| true).during("create the Lease");
        };
        let version = lease.metadata.resource_version.clone().unwrap_or_default();
        self.seen.take_if(|(seen, _)| *seen != version);
        let unchanged_for = self.seen.get_or_insert((version, Instant::now())).1.elapsed();
        let spec = lease.spec.clone().unwrap_or_default();
        let term = spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        let is_live = unchanged_for < term.map_or(LEASE_DURATION, Duration::from_secs);
        if is_live && holder_of(&lease).is_some_and(|holder| holder != self.identity) {
            return Ok(false);
        }
        lease.spec = Some(self.as_ours(spec));
        self.api.replace(CONTROLLER, &params, &lease).await.map(|_| true).during("renew the Lease")
    }

    fn as_ours(&self, mut spec: LeaseSpec) -> LeaseSpec {
        let now = Some(MicroTime(Timestamp::now()));
        if spec.holder_identity.replace(self.identity.clone()).as_ref() != Some(&self.identity) {
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions =
                Some(spec.lease_transitions.map_or(0, |n| n.saturating_add(1)));
        }
        let lease_duration_seconds = Some(LEASE_DURATION.as_secs() as i32);
        LeaseSpec { renew_time: now, lease_duration_seconds, ..spec }
    }

    async fn release(&self) -> Result<(), ApiError> {
        let lease = self.api.get_opt(CONTROLLER).await.during("read the Lease")?;
        if let Some(mut lease) = lease.filter(|lease| holder_of(lease) == Some(&self.identity)) {
            lease.spec.get_or_insert_default().holder_identity = None;
            let params = PostParams::default();
            self.api.replace(CONTROLLER, &params, &lease).await.during("release the Lease")?;
            info!("released the Lease");
        }
        Ok(())
    }
}

fn holder_of(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}
