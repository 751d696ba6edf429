//! Carries out the decision about a validation.

use std::time::Duration;

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Pod, Secret};
use kube::{Resource, ResourceExt};
use tracing::info;

use crate::api::names::annotation;
use crate::api::{ConfigValidation, Verdict};
use crate::check::Outcome;
use crate::cluster::events::Tone;
use crate::cluster::{annotate, delete};
use crate::controller::context::Context;
use crate::policy::validation::{Decision, Phase};
use crate::runner::{CheckError, job};

pub async fn act(
    context: &Context,
    validation: &ConfigValidation,
    decision: Decision,
) -> Result<Phase, CheckError> {
    let client = context.client();
    Ok(match decision {
        Decision::WriteStatus(phase) => phase,
        Decision::Stage(candidate, warnings) => {
            let reader = context.reader(&validation.namespace().unwrap_or_default());
            let staged = job::secret::create(client, &reader, validation, &candidate).await;
            Phase::Staged(staged.map_err(|error| error.redacted(&candidate))?.candidate, warnings)
        }
        Decision::StartJob(name, staged, findings) => {
            let started = job::start(
                client,
                &name,
                validation,
                &staged,
                (context.options.job_policy, context.helper_image.get()),
            );
            started.await.map_err(|error| error.redacted(&staged.candidate))?;
            Phase::Started { job: name, candidate: staged.candidate, findings }
        }
        Decision::PromptJob { job, mark, phase } => {
            annotate(&context.api_beside::<Job>(validation), &job, annotation::WAKE, &mark).await?;
            phase
        }
        Decision::CleanUp { leftovers, ttl_left } => {
            // The Secret goes before its Job, which saves the garbage collector two requests.
            for secret in &leftovers.secrets {
                delete::<Secret>(client, secret).await?;
            }
            for job in &leftovers.jobs {
                delete::<Job>(client, job).await?;
            }
            for pod in &leftovers.pods {
                delete::<Pod>(client, pod).await?;
            }
            if ttl_left == Some(Duration::ZERO) {
                delete::<ConfigValidation>(client, &validation.metadata).await?;
            }
            Phase::CleanedUp { ttl_left: ttl_left.filter(|left| !left.is_zero()) }
        }
    })
}

/// Logs and counts a verdict that has just been stored.
pub async fn announce(
    context: &Context,
    validation: &ConfigValidation,
    Outcome { verdict, reason, message, .. }: &Outcome,
    took: Option<Duration>,
) {
    info!(%verdict, %reason, "{message}");
    context.metrics.check_ended(*verdict, *reason, took);
    // A gate publishes the Events about its own validations.
    if validation.spec.candidate.is_none() {
        let tone = if *verdict == Verdict::Valid { Tone::Normal } else { Tone::Warning };
        let note = format!("{message} (check {})", validation.check_id());
        context.events.publish(validation.object_ref(&()), tone, *reason, &note).await;
    }
}
