//! The HTTPS server. It turns away callers that lack the URL's secret, and answers within the API
//! server's timeout.

use std::fmt::Display;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::post;
use axum::{Json, Router};
use axum_server::Handle;
use axum_server::tls_rustls::RustlsConfig;
use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Secret;
use kube::core::DynamicObject;
use kube::core::admission::AdmissionReview;
use tracing::{Instrument, debug, info_span, warn};

use super::apply;
use super::review::{parse, request_in};
use super::state::Webhook;
use super::write::Write;
use crate::api::{OnApply, Reason};
use crate::candidate::Digest;
use crate::check::{Answer, Refusal};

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
    let server = axum_server::from_tcp_rustls(listener, tls.clone())?.handle(handle.clone());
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
        "warn-on-apply" => return on_apply(&webhook, OnApply::Warn, bytes).await,
        "refuse-on-apply" => return on_apply(&webhook, OnApply::Refuse, bytes).await,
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

async fn on_apply(webhook: &Webhook, level: OnApply, bytes: Bytes) -> Reply {
    let applies = webhook.applies.get().ok_or((StatusCode::NOT_FOUND, ""))?;
    let request = request_in(&bytes)?;
    drop(bytes);
    Ok(Json(apply::review(applies, &webhook.options.namespace, level, request).await.into_review()))
}

async fn judge(webhook: Arc<Webhook>, write: Write) -> Answer {
    let begun = Instant::now();
    let span = info_span!("webhook", namespace = write.namespace, instance = write.instance);
    // The work runs in a task of its own, so that a caller who hangs up leaves no candidate half
    // staged.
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
