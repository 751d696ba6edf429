//! How the API server and the webhook know each other: our certificate, and the secret in our URL.
//!
//! Both live in one Secret, which any replica may make or renew. Each replica tells the API
//! server about them before it uses them.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;
use kube::api::{Patch, PatchParams, PostParams};
use kube::runtime::watcher::Config;
use kube::{Api, ResourceExt};
use serde_json::json;
use tokio::sync::Notify;
use tracing::{info, warn};
use uuid::Uuid;

use super::certificate::{Pair, trust_bundle};
use super::state::{Identity, Webhook};
use crate::api::names::{self, label};
use crate::cluster::{ApiError, During, follow, retry};

const SECRET: &str = "haproxy-preflight-webhook";
const CERTIFICATE: &str = "tls.crt";
const KEY: &str = "tls.key";
/// What the API server is to trust. Ours holds the certificate and the one before it.
const TRUST: &str = "ca.crt";
const URL_SECRET: &str = "url-secret";

/// How often to look for a renewed file or an ageing certificate. A watch reports every other
/// change.
const PERIOD: Duration = Duration::from_secs(30);
/// Time for the API server to load a new trust bundle, while we still show the old certificate.
const OVERLAP: Duration = Duration::from_secs(2);

type Data = BTreeMap<String, ByteString>;

pub(super) async fn maintain(webhook: &Webhook) {
    let secrets = Api::<Secret>::namespaced(webhook.client.clone(), &webhook.options.namespace);
    let registrations = Api::<ValidatingWebhookConfiguration>::all(webhook.client.clone());
    let changed = Notify::new();
    let named = |name: &str| Config::default().fields(&format!("metadata.name={name}"));
    let keep_up = async {
        let mut failures = 0;
        loop {
            let pause = match refresh(webhook, &secrets, &registrations).await {
                Ok(()) => {
                    failures = 0;
                    PERIOD
                }
                Err(error) => {
                    failures += 1;
                    if !error.is_conflict() {
                        warn!(%error, "retrying");
                    }
                    retry::delay(failures, PERIOD)
                }
            };
            drop(tokio::time::timeout(pause, changed.notified()).await);
        }
    };
    tokio::join!(
        keep_up,
        follow(secrets.clone(), named(SECRET), |_| changed.notify_one()),
        follow(registrations.clone(), named(names::CONTROLLER), |_| changed.notify_one()),
    );
}

async fn refresh(
    webhook: &Webhook,
    secrets: &Api<Secret>,
    registrations: &Api<ValidatingWebhookConfiguration>,
) -> Result<(), ApiError> {
    let data = stored(webhook, secrets).await?;
    let url_secret = String::from_utf8_lossy(&value(&data, URL_SECRET)).into_owned();
    let (pair, trust) = match &webhook.options.certificate_dir {
        Some(folder) => (given(folder)?, std::fs::read(folder.join(TRUST)).unwrap_or_default()),
        None => (pair_in(&data), value(&data, TRUST)),
    };
    let tls = pair
        .server_config()
        .map_err(|cause| ApiError::new("load the webhook's certificate", cause))?;
    publish(registrations, &url_secret, &trust).await?;

    let current = webhook
        .identity
        .borrow()
        .as_ref()
        .map(|old| (old.pair == pair, old.url_secret == url_secret));
    // Only the certificate has changed, so the old one can still serve meanwhile.
    if current == Some((false, true)) {
        tokio::time::sleep(OVERLAP).await;
    }
    if current != Some((true, true)) {
        webhook.identity.send_replace(Some(Identity { tls, url_secret, pair }));
        info!("the webhook has loaded its certificate");
    }
    Ok(())
}

/// The Secret's data, made or renewed if need be. Of two replicas that do so at once, one conflicts.
async fn stored(webhook: &Webhook, api: &Api<Secret>) -> Result<Data, ApiError> {
    let action = format!("keep Secret {SECRET}");
    let found = api.get_opt(SECRET).await.during(&action)?;
    let before = found.as_ref().and_then(|secret| secret.data.clone()).unwrap_or_default();
    let mut data = before.clone();
    if value(&data, URL_SECRET).is_empty() {
        data.insert(URL_SECRET.to_owned(), ByteString(Uuid::new_v4().simple().to_string().into()));
    }
    let (host, now) =
        (format!("{}.{}.svc", names::CONTROLLER, webhook.options.namespace), Timestamp::now());
    let old = pair_in(&data);
    let is_trusted = value(&data, TRUST).starts_with(&old.certificate);
    if webhook.options.certificate_dir.is_none() && !(old.lasts(&host, now) && is_trusted) {
        let new = Pair::generate(&host, now)
            .map_err(|error| ApiError::new("make a certificate", error))?;
        let still_shown = if old.server_config().is_ok() { old.certificate } else { Vec::new() };
        let trust = [new.certificate.clone(), still_shown].concat();
        let renewed = [(CERTIFICATE, new.certificate), (KEY, new.key), (TRUST, trust)];
        data.extend(renewed.map(|(key, bytes)| (key.to_owned(), ByteString(bytes))));
    }
    if data != before {
        let labels = Some([(label::MANAGED_BY.to_owned(), names::CONTROLLER.to_owned())].into());
        let fresh = ObjectMeta { name: Some(SECRET.to_owned()), labels, ..ObjectMeta::default() };
        let metadata = found.as_ref().map_or(fresh, |secret| secret.metadata.clone());
        let secret =
            Secret { metadata, data: Some(data.clone()), ..found.clone().unwrap_or_default() };
        match found {
            Some(_) => {
                api.replace(SECRET, &PostParams::default(), &secret).await.during(&action)?
            }
            None => api.create(&PostParams::default(), &secret).await.during(&action)?,
        };
    }
    Ok(data)
}

/// Sets only the two fields that the manifests leave out, so that applying them again undoes nothing.
async fn publish(
    api: &Api<ValidatingWebhookConfiguration>,
    url_secret: &str,
    trust: &[u8],
) -> Result<(), ApiError> {
    let action = "register the webhook";
    let Some(registration) = api.get_opt(names::CONTROLLER).await.during(action)? else {
        return Ok(());
    };
    // A bundle that cert-manager or OpenShift injects is not ours to overwrite.
    let is_injected = registration.annotations().keys().any(|key| key.contains("/inject-ca"));
    let mut changes = Vec::new();
    for hook in registration.webhooks.iter().flatten() {
        let config = &hook.client_config;
        let resource = hook.name.split('.').next().unwrap_or_default();
        let path = Some(format!("/{url_secret}/{resource}"));
        let present = config.ca_bundle.clone().unwrap_or_default().0;
        let bundle = if is_injected { present.clone() } else { trust_bundle(trust, &present) };
        if config.service.as_ref().is_some_and(|service| service.path != path) || bundle != present
        {
            let config = json!({"service": {"path": path}, "caBundle": ByteString(bundle)});
            changes.push(json!({"name": hook.name, "clientConfig": config}));
        }
    }
    if !changes.is_empty() {
        let metadata = json!({"resourceVersion": registration.metadata.resource_version});
        let patch = Patch::Strategic(json!({"metadata": metadata, "webhooks": changes}));
        api.patch_metadata(names::CONTROLLER, &PatchParams::default(), &patch)
            .await
            .during(action)?;
        info!("registered the webhook");
    }
    Ok(())
}

fn given(folder: &Path) -> Result<Pair, ApiError> {
    let read = |name: &str| {
        let path = folder.join(name);
        std::fs::read(&path)
            .map_err(|error| ApiError::new(format!("read {}", path.display()), error))
    };
    Ok(Pair { certificate: read(CERTIFICATE)?, key: read(KEY)? })
}

fn pair_in(data: &Data) -> Pair {
    Pair { certificate: value(data, CERTIFICATE), key: value(data, KEY) }
}

fn value(data: &Data, key: &str) -> Vec<u8> {
    data.get(key).map(|value| value.0.clone()).unwrap_or_default()
}
