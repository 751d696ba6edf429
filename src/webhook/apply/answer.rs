//! Asks each gate that a write feeds for its opinion, and combines those into one answer.

use std::time::{Duration, Instant};

use futures::future::join_all;
use kube::ResourceExt;
use tracing::info;

use super::review::Write;
use super::state::Applies;
use crate::api::{OnApply, Reason};
use crate::cluster::events::Tone;
use crate::policy::apply::{Answer, Opinion, answer};

/// Below the webhooks' `timeoutSeconds`, so that a write which is not checked is told so.
const TIME_BUDGET: Duration = Duration::from_secs(12);

impl Applies {
    pub(super) async fn answer(&self, level: OnApply, write: &Write) -> Answer {
        let (begun, applied) = (Instant::now(), &write.applied);
        let gates = self.caches.gates.decoded(applied.namespace(), |gate| {
            gate.metadata.deletion_timestamp.is_none() && self.inputs.may_include(gate, applied)
        });
        if gates.is_empty() {
            return Answer::default();
        }
        let turns = self.turns_of(applied.namespace());
        let opinions = gates.iter().map(async |gate| {
            let examined = async {
                let _turn = turns.acquire().await;
                self.examine(gate, write).await
            };
            let late = || Some(Opinion::unchecked(format!("it took over {TIME_BUDGET:?}")));
            let opinion =
                tokio::time::timeout(TIME_BUDGET, examined).await.unwrap_or_else(|_| late());
            Some((gate.name_any(), opinion?))
        });
        let opinions = Vec::from_iter(join_all(opinions).await.into_iter().flatten());
        let answer = answer(level, applied, &write.user, &opinions);
        if let Some(note) = answer.forced.as_ref().filter(|_| !write.dry_run) {
            let about = write.object.clone();
            info!(namespace = about.namespace, kind = about.kind, name = about.name, "{note}");
            self.events.publish(about, Tone::Warning, Reason::Forced, note).await;
        }
        if !opinions.is_empty() {
            self.metrics.apply_answered(answer.decision(), begun.elapsed());
        }
        answer
    }
}
