//! Starts and cancels a gate's checks, as `decide` says.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;
use tracing::info;

use super::Pass;
use super::decide::{self, Step};
use super::report::Stop;
use crate::api::ConfigValidation;
use crate::candidate::Candidate;
use crate::check::{self, Attempt};
use crate::cluster::{self, ApiError};

impl Pass<'_> {
    /// Starts a check if one is due. Returns when to come back, if it had to be put off.
    pub(super) async fn ensure_checked(
        &mut self,
        candidate: &Candidate,
        wanted: &[String],
    ) -> Result<Option<Timestamp>, Stop> {
        match decide::decide(&self.ledger, candidate, wanted) {
            Step::Start => self.start(candidate).await.map(|()| None),
            Step::Coalesce { until } => Ok(Some(until)),
            Step::Promote(_) | Step::Wait => Ok(None),
        }
    }

    pub(super) async fn start(&mut self, candidate: &Candidate) -> Result<(), Stop> {
        let attempt = check::start(self.context.client(), &self.ledger, candidate).await?;
        self.ledger.add(attempt);
        Ok(())
    }

    pub(super) async fn cancel_abandoned(&mut self, wanted: &[String]) -> Result<(), ApiError> {
        for attempt in decide::abandoned(&self.ledger, wanted) {
            info!(digest = attempt.digest, check_id = attempt.check_id, "cancelled a stale check");
            self.discard(&attempt).await?;
        }
        Ok(())
    }

    /// Its Job and Secret go with it.
    pub(super) async fn discard(&mut self, attempt: &Attempt) -> Result<(), ApiError> {
        let validation = ObjectMeta {
            namespace: self.gate.metadata.namespace.clone(),
            name: Some(attempt.name.clone()),
            uid: Some(attempt.uid.clone()),
            ..ObjectMeta::default()
        };
        cluster::delete::<ConfigValidation>(self.context.client(), &validation).await?;
        self.ledger.forget(&attempt.uid);
        Ok(())
    }
}
