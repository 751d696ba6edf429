//! The faults that a replica's proxy injects.

use std::convert::Infallible;
use std::future::{pending, ready};
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::Request;
use axum::http::{Method, StatusCode};
use axum::response::IntoResponse;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::proxy::{Reply, Upstream, bad_gateway};

#[derive(Default)]
pub(crate) struct Faults {
    state: Mutex<State>,
    pub fatal_write_is_done: CancellationToken,
    pub frozen_watch_expired: CancellationToken,
}

#[derive(Default)]
pub(crate) struct State {
    pub writes: Vec<String>,
    pub fatal_write: Option<usize>,
    pub failure: Option<Failure>,
    pub failed_requests: usize,
    pub frozen: Option<&'static str>,
}

/// Requests that the proxy answers itself.
pub(crate) struct Failure {
    /// `None` matches every method.
    pub method: Option<Method>,
    pub resource: &'static str,
    pub code: StatusCode,
}

impl State {
    fn has_sent_fatal_write(&self) -> bool {
        self.fatal_write == Some(self.writes.len())
    }

    fn failure_of(&mut self, method: &Method, resource: &str) -> Option<StatusCode> {
        let failure = self.failure.as_ref()?;
        let matches =
            failure.resource == resource && failure.method.as_ref().is_none_or(|it| it == method);
        self.failed_requests += usize::from(matches);
        matches.then_some(failure.code)
    }
}

impl Faults {
    pub fn with<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        change(&mut self.state.lock().expect("an intact state"))
    }

    pub async fn forward(self: Arc<Self>, upstream: Upstream, request: Request) -> Reply {
        let resource = resource(request.uri().path());
        let is_watch = request.uri().query().is_some_and(|query| query.contains("watch=true"));
        if let Some(code) = self.with(|state| state.failure_of(request.method(), &resource)) {
            return Ok((code, Json(status(code))).into_response());
        }
        let is_fatal = self.with(|state| {
            if state.has_sent_fatal_write() {
                return Err(bad_gateway("the replica is about to be killed"));
            }
            if request.method() != Method::GET && resource != "leases" {
                state.writes.push(format!("{} {resource}", request.method()));
            }
            Ok(state.has_sent_fatal_write())
        })?;
        let response = upstream.send(request).await?;
        if is_fatal {
            self.fatal_write_is_done.cancel();
            return pending().await;
        }
        Ok(if is_watch { response.map(|body| self.watch(resource, body)) } else { response })
    }

    /// Drops the events of a frozen watch, and ends it when it expires.
    fn watch(self: Arc<Self>, resource: String, events: Body) -> Body {
        if self.frozen_watch_expired.is_cancelled() {
            return events;
        }
        let expired = self.frozen_watch_expired.clone().cancelled_owned();
        let is_frozen = move || self.with(|state| state.frozen == Some(&resource));
        let is_frozen_at_expiry = is_frozen.clone();
        let expiry =
            stream::once(expired).filter(move |()| ready(is_frozen_at_expiry())).map(|()| {
                let event = json!({"type": "ERROR", "object": status(StatusCode::GONE)});
                Some(Bytes::from(format!("{event}\n")))
            });
        let events = events.into_data_stream().map(Result::ok).filter(move |_| ready(!is_frozen()));
        // `None` marks the end of the API server's stream, which must end ours too.
        let chunks = stream::select(events.chain(stream::iter([None])), expiry);
        Body::from_stream(chunks.scan((), |(), chunk| ready(chunk.map(Ok::<_, Infallible>))))
    }
}

/// The body with which the API server reports an error.
fn status(code: StatusCode) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
        "code": code.as_u16(), "message": "injected by the test",
        "reason": code.canonical_reason().unwrap_or_default().replace(' ', ""),
    })
}

/// As RBAC names it: `jobs`, `configgates/status`.
fn resource(path: &str) -> String {
    let parts: Vec<_> = path.split('/').skip_while(|part| *part != "namespaces").skip(2).collect();
    parts.into_iter().step_by(2).collect::<Vec<_>>().join("/")
}
