//! The HTTPS side: who may ask, and which writes are ours to judge.

use std::fmt::Display;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use axum_server::Handle;
use axum_server::accept::NoDelayAcceptor;
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Secret;
use kube::Resource;
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use serde::de::DeserializeOwned;
use tracing::{Instrument, debug, info_span, warn};

use super::Webhook;
use super::admit::{Write, Written};
use crate::api::{Reason, names};
use crate::candidate::Digest;
use crate::check::{Answer, Refusal};
use crate::cluster::owning_instance;
use crate::source::haproxy_container;

/// Two Secrets of 1 MiB in base64, with their annotations, and room to spare.
const REVIEW_LIMIT: usize = 8 * 1024 * 1024;
const READ_TIME: Duration = Duration::from_secs(5);
/// Below the webhook's `timeoutSeconds`, so that the refusal is ours and says why.
const ANSWER_TIME: Duration = Duration::from_secs(14);

type Reply = Result<Json<AdmissionReview<DynamicObject>>, (StatusCode, &'static str)>;

pub(super) async fn serve(
    webhook: Arc<Webhook>,
    listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> std::io::Result<()> {
    let mut identities = webhook.identity.subscribe();
    let mut stop = std::pin::pin!(stop);
    let mut next_tls = async || loop {
        drop(identities.changed().await);
        if let Some(identity) = &*identities.borrow_and_update() {
            break identity.tls.clone();
        }
    };
    let tls = tokio::select! {
        first = next_tls() => RustlsConfig::from_config(first),
        () = &mut stop => return Ok(()),
    };
    let handle = Handle::new();
    let routes =
        Router::new().route("/{secret}/{resource}", post(review)).with_state(webhook.clone());
    // Or HTTP/2's small frames, which let a large review flow in, wait for a delayed ACK.
    let acceptor = RustlsAcceptor::new(tls.clone()).acceptor(NoDelayAcceptor::new());
    let server = axum_server::from_tcp(listener)?.acceptor(acceptor).handle(handle.clone());
    let steer = async {
        loop {
            tokio::select! {
                renewed = next_tls() => tls.reload_from_config(renewed),
                () = &mut stop => break handle.graceful_shutdown(Some(ANSWER_TIME)),
            }
        }
    };
    tokio::join!(server.serve(routes.into_make_service()), steer).0
}

async fn review(
    State(webhook): State<Arc<Webhook>>,
    Path((secret, resource)): Path<(String, String)>,
    body: Body,
) -> Reply {
    // Compared as digests, so that the time taken says nothing of the secret.
    let expected =
        webhook.identity.borrow().as_ref().map(|identity| Digest::of([&identity.url_secret]));
    if expected != Some(Digest::of([secret])) {
        return Err((StatusCode::NOT_FOUND, ""));
    }
    let bytes = match tokio::time::timeout(READ_TIME, to_bytes(body, REVIEW_LIMIT)).await {
        Ok(Ok(bytes)) => bytes,
        Ok(Err(_)) => {
            return Err((StatusCode::PAYLOAD_TOO_LARGE, "the review is larger than 8 MiB"));
        }
        Err(_) => return Err((StatusCode::REQUEST_TIMEOUT, "the review did not arrive in time")),
    };
    let (response, write) = match resource.as_str() {
        "secrets" => parse::<Secret>(&bytes)?,
        "statefulsets" => parse::<StatefulSet>(&bytes)?,
        _ => return Err((StatusCode::NOT_FOUND, "")),
    };
    drop(bytes);
    let Some(write) = write else { return Ok(Json(response.into_review())) };
    let response = match judge(webhook, write).await {
        Answer::Admit { warning, .. } => {
            let mut response = response;
            response.warnings = warning.map(|warning| vec![warning]);
            response
        }
        Answer::NotYet(refusal) | Answer::Refuse(refusal) => response.deny(refusal.text),
    };
    Ok(Json(response.into_review()))
}

async fn judge(webhook: Arc<Webhook>, write: Write) -> Answer {
    let begun = Instant::now();
    let span = info_span!("webhook", namespace = write.namespace, instance = write.instance);
    // A task of its own, so that a caller who hangs up leaves no candidate half staged.
    let task = tokio::spawn({
        let webhook = webhook.clone();
        async move { tokio::time::timeout(ANSWER_TIME, webhook.admit(write)).await }
            .instrument(span.clone())
    });
    let failed = |cause: &dyn Display, refusal| {
        warn!(parent: &span, %cause, "refused a write that could not be checked");
        Answer::Refuse(refusal)
    };
    let answer = match task.await {
        Ok(Ok(Ok(answer))) => answer,
        Ok(Ok(Err(error))) => failed(&error, error.refusal()),
        _ => failed(
            &"no answer in time",
            Refusal::new(Reason::ApiError, "the change could not be checked in time"),
        ),
    };
    let (admitted, reason) = match &answer {
        Answer::Admit { reason, .. } => (true, *reason),
        Answer::NotYet(refusal) | Answer::Refuse(refusal) => (false, refusal.reason),
    };
    debug!(parent: &span, admitted, %reason, "answered");
    webhook.metrics.webhook_answered(admitted, reason, begun.elapsed());
    answer
}

/// A kind that the operator writes for an Instance.
trait Gated: Resource + DeserializeOwned {
    fn name_for(instance: &str) -> String;
    fn differs_from(&self, old: &Self) -> bool;
    fn written(self) -> Written;
}

impl Gated for Secret {
    fn name_for(instance: &str) -> String {
        names::runtime_secret(instance)
    }

    fn differs_from(&self, old: &Self) -> bool {
        self.data != old.data
    }

    fn written(self) -> Written {
        Written::Secret(Box::new(self))
    }
}

impl Gated for StatefulSet {
    fn name_for(instance: &str) -> String {
        names::stateful_set(instance)
    }

    fn differs_from(&self, old: &Self) -> bool {
        let [new, old] =
            [self, old].map(|set| haproxy_container(set).map(|c| (&c.image, &c.env, &c.env_from)));
        new != old
    }

    fn written(self) -> Written {
        Written::StatefulSet(Box::new(self))
    }
}

/// Tests again what the webhook's `matchConditions` test, so that a looser copy of them blocks
/// nothing else.
fn parse<K: Gated>(
    bytes: &[u8],
) -> Result<(AdmissionResponse, Option<Write>), (StatusCode, &'static str)> {
    let review = serde_json::from_slice::<AdmissionReview<K>>(bytes).ok();
    let request: Option<AdmissionRequest<K>> = review.and_then(|review| review.try_into().ok());
    let request = request.ok_or((StatusCode::BAD_REQUEST, "the body is not an AdmissionReview"))?;
    let response = AdmissionResponse::from(&request);
    let AdmissionRequest { object, old_object, namespace, dry_run, .. } = request;
    let write = object.zip(namespace).and_then(|(mut object, namespace)| {
        let versions = [object.meta(), old_object.as_ref().unwrap_or(&object).meta()];
        let owned = versions.into_iter().find(|version| owning_instance(version).is_some())?;
        let (instance, owners) =
            (owning_instance(owned)?.to_owned(), owned.owner_references.clone());
        let is_gated = owned.name == Some(K::name_for(&instance))
            && old_object.as_ref().is_none_or(|old| object.differs_from(old));
        // A write that also drops the owner is still the Instance's.
        object.meta_mut().owner_references = owners;
        is_gated.then(|| Write { namespace, instance, object: object.written(), dry_run })
    });
    Ok((response, write))
}
