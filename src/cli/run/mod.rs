//! `run`: the controller and the webhook, until a signal.

mod health;
mod listen;
mod logging;

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::ArgAction;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, Config};
use prometheus_client::registry::Registry;
use tracing::info;
use uuid::Uuid;

use self::listen::listen;
use super::{Exit, Failure, duration, interrupt};
use crate::check::GateCaches;
use crate::cluster::events::Recorder;
use crate::cluster::{self, During, Scope};
use crate::controller::{self, Controller, Election};
use crate::metrics::Metrics;
use crate::runner::{JobPolicy, standby};
use crate::webhook::{self, Webhook};

/// The API server goes on calling a stopping replica until its endpoint is gone.
const DRAIN: Duration = Duration::from_secs(2);
/// The controller mostly waits for the API server, so more threads would only cost memory.
const THREADS: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// Serve only this namespace, with Roles alone: Direct gates and validations, and no webhook
    #[arg(long, short)]
    namespace: Option<String>,
    /// Reconcile only while holding the Lease. Turn it off only for a single replica
    #[arg(long, default_value_t = true, action = ArgAction::Set, num_args = 0..=1, default_missing_value = "true")]
    leader_elect: bool,
    /// How many check Jobs run at once. Without --namespace, one namespace gets at most half
    #[arg(long, default_value = "20")]
    max_jobs: NonZeroUsize,
    /// How long a finished Job stays if the controller is not there to delete it
    #[arg(long, default_value = "60s", value_parser = duration)]
    job_ttl: Duration,
    /// This program's image, which standbys and checks with request tests run too [default: that of its own Pod]
    #[arg(long, value_name = "IMAGE")]
    helper_image: Option<String>,
    /// Keep Jobs started ahead for the verdict at apply. It takes the right to exec in their Pods
    #[arg(long, env = "PREFLIGHT_STANDBY_JOBS", conflicts_with = "namespace")]
    standby_jobs: bool,
    /// How long one standby Job may run, at least 20s. It is replaced before that
    #[arg(long, default_value = "1h", value_parser = lifetime)]
    standby_lifetime: Duration,
    /// Follow the operator's references to Secrets in other namespaces
    #[arg(long)]
    cross_namespace_secrets: bool,
    /// A folder with tls.crt and tls.key for the webhook, instead of its own certificate
    #[arg(long)]
    webhook_cert_dir: Option<PathBuf>,
    /// How long the webhook may wait for a verdict, at most 12s
    #[arg(long, default_value = "8s", value_parser = hold)]
    webhook_hold: Duration,
    /// Where the webhook listens. [::]:9443 takes both IPv6 and IPv4
    #[arg(long, env = "PREFLIGHT_WEBHOOK_ADDRESS", default_value = "0.0.0.0:9443")]
    webhook_address: SocketAddr,
    /// Where /healthz, /readyz and /metrics are served
    #[arg(long, env = "PREFLIGHT_HTTP_ADDRESS", default_value = "0.0.0.0:8080")]
    http_address: SocketAddr,
    /// The form of the log. RUST_LOG sets its level
    #[arg(long, value_enum, default_value = "text")]
    log_format: logging::Format,
    /// This replica's name in the Lease and in Events
    #[arg(long, env = "POD_NAME")]
    replica_name: Option<String>,
    /// Where the Lease and the webhook's Service are [default: that of the kubeconfig]
    #[arg(long, env = "POD_NAMESPACE")]
    own_namespace: Option<String>,
}

fn hold(text: &str) -> Result<Duration, String> {
    let fits = |hold: &Duration| *hold <= Duration::from_secs(12);
    Some(duration(text)?).filter(fits).ok_or_else(|| "the API server gives up after 15s".to_owned())
}

fn lifetime(text: &str) -> Result<Duration, String> {
    let fits = |lifetime: &Duration| *lifetime >= Duration::from_secs(20);
    Some(duration(text)?)
        .filter(fits)
        .ok_or_else(|| "a standby needs 20s to be replaced".to_owned())
}

pub fn run(args: Args) -> Result<Exit, Failure> {
    logging::start(args.log_format);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(THREADS)
        .max_blocking_threads(THREADS)
        .enable_all()
        .build();
    runtime.map_err(Failure::usage)?.block_on(serve(args))
}

async fn serve(args: Args) -> Result<Exit, Failure> {
    let shutdown = interrupt::on_stop()?;
    let config = Config::infer()
        .await
        .map_err(|error| Failure::usage(format!("found no cluster: {error}")))?;
    let home =
        args.own_namespace.or(args.namespace.clone()).unwrap_or(config.default_namespace.clone());
    let client = cluster::connect(config).map_err(Failure::usage)?;
    let replica = args.replica_name.unwrap_or_else(|| Uuid::new_v4().to_string());
    info!(version = env!("CARGO_PKG_VERSION"), replica, namespace = args.namespace, "starting");

    let mut registry = Registry::with_prefix("haproxy_preflight");
    let metrics = Arc::new(Metrics::register(&mut registry));
    let caches = Arc::new(GateCaches::default());
    let events = Recorder { client: client.clone(), replica: replica.clone() };
    let http = listen(args.http_address, "--http-address")?;
    let webhook = match args.namespace {
        Some(_) => None,
        None => {
            let options = webhook::Options {
                namespace: home.clone(),
                certificate_dir: args.webhook_cert_dir,
                hold: args.webhook_hold,
                cross_namespace_secrets: args.cross_namespace_secrets,
            };
            let webhook = Webhook::new(options, caches.clone(), events.clone(), metrics.clone());
            Some((webhook, listen(args.webhook_address, "--webhook-address")?))
        }
    };
    let options = controller::Options {
        max_jobs: args.max_jobs.get(),
        job_policy: JobPolicy {
            ttl: args.job_ttl,
            platform_picks_user: is_openshift(&client).await?,
        },
        cross_namespace_secrets: args.cross_namespace_secrets,
    };
    let helper_image = match args.helper_image {
        None => own_image(Api::namespaced(client.clone(), &home), &replica).await,
        given => given,
    };
    let election =
        args.leader_elect.then(|| Election::new(Api::namespaced(client.clone(), &home), replica));
    let scope = Scope { client, namespace: args.namespace };
    let controller =
        Controller::new(scope, options, caches.clone(), events, metrics, &mut registry);
    if let Some(helper_image) = helper_image.clone().filter(|_| args.standby_jobs) {
        let settings = || standby::Settings { lifetime: args.standby_lifetime, helper_image };
        controller.applies().standbys.settings.get_or_init(settings);
    }
    if let Some((webhook, _)) = &webhook {
        webhook.applies.get_or_init(|| controller.applies().clone());
    }
    if let Some(image) = helper_image {
        controller.set_helper_image(image);
    }
    let mut watches = controller.watch();

    let probes = Arc::new(health::Probes {
        registry,
        caches,
        webhook: webhook.as_ref().map(|(webhook, _)| webhook.clone()),
        fault: OnceLock::new(),
    });
    let answering = async {
        let Some((webhook, listener)) = webhook else { return Ok(()) };
        let drained = async {
            shutdown.cancelled().await;
            tokio::time::sleep(DRAIN).await;
        };
        webhook.serve(listener, drained).await
    };
    let reconciling = async {
        controller.run(election, &shutdown).await;
        Ok(())
    };
    let announcing = async {
        probes.supervise(&mut watches, &shutdown).await;
        info!("stopping");
        Ok(())
    };
    let ended = tokio::select! {
        ended = async { tokio::try_join!(announcing, answering, reconciling).map(drop) } => ended,
        ended = health::serve(http, probes.clone()) => ended,
    };
    ended.map_err(|error| Failure::new(Exit::Unchecked, error))?;
    probes.fault.get().map_or(Ok(Exit::Valid), |fault| Err(Failure::new(Exit::Unchecked, fault)))
}

/// Returns `None` outside a Pod, or if the Pod can't be read. Request tests then say that they
/// lack the image, and no standby is started.
async fn own_image(pods: Api<Pod>, name: &str) -> Option<String> {
    let containers = pods.get(name).await.ok()?.spec?.containers;
    let own = containers.iter().find(|it| it.name == "controller").or(containers.first())?;
    own.image.clone()
}

async fn is_openshift(client: &Client) -> Result<bool, Failure> {
    let groups = client.list_api_groups().await.during("reach the API server")?.groups;
    Ok(groups.iter().any(|group| group.name == "security.openshift.io"))
}
