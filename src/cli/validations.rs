//! Creates ConfigValidations, waits for their verdicts, and deletes them however the command ends.

use std::cell::RefCell;
use std::pin::pin;
use std::time::Duration;

use futures::{StreamExt, stream};
use indicatif::{MultiProgress, ProgressBar};
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, PostParams};
use kube::runtime::wait::{Error::ProbeFailed, await_condition};
use kube::runtime::watcher::Error::InitialListFailed;
use kube::{Api, Client};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::report::CheckReport;
use super::stand_ins::StandIns;
use super::{Failure, interrupt};
use crate::api::{ConditionType, ConfigValidation, ConfigValidationSpec, Reason};
use crate::check::{Outcome, refusal_reason};
use crate::cli::output;
use crate::cluster::{ApiError, During};

/// Fewer than the controller's default slots, so an audit leaves room for real changes.
const AT_ONCE: usize = 8;
const RETRY_DELAY: Duration = Duration::from_millis(250);
/// How long to wait for any status at all. It is longer than a change of leader takes.
const FIRST_ANSWER: Duration = Duration::from_secs(60);
/// If we are killed, the controller deletes the validation this long after its verdict.
const TTL_SECONDS: u32 = 300;
const NO_ANSWER: &str = "no controller has answered; does one serve this namespace?";

#[derive(clap::Args)]
pub struct Options {
    /// Check with this image instead. Repeat it to check with several
    #[arg(long = "image", value_name = "IMAGE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    images: Vec<String>,
    /// How long to wait for each verdict
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = super::duration)]
    timeout: Duration,
}

#[derive(Clone)]
pub struct ValidationRequest {
    pub subject: String,
    pub namespace: String,
    pub spec: ConfigValidationSpec,
    /// To be used instead of the stored ones.
    pub secrets: Vec<Secret>,
}

impl ValidationRequest {
    pub fn new(subject: String, namespace: String, spec: ConfigValidationSpec) -> Self {
        Self { subject, namespace, spec, secrets: Vec::new() }
    }
}

impl Options {
    pub fn has_images(&self) -> bool {
        !self.images.is_empty()
    }

    /// The request once for each image, or as it is.
    pub fn for_each_image(&self, request: ValidationRequest) -> Vec<ValidationRequest> {
        let with = |image: &String| {
            let mut request = request.clone();
            request.spec.check.image = Some(image.clone());
            request
        };
        if self.images.is_empty() { vec![request] } else { self.images.iter().map(with).collect() }
    }
}

struct ValidationClient<'a> {
    client: &'a Client,
    timeout: Duration,
    interrupted: CancellationToken,
    /// Draws only on a terminal.
    progress: MultiProgress,
}

/// One report for each request, in their order.
pub async fn ask(
    client: &Client,
    requests: &[ValidationRequest],
    options: &Options,
) -> Result<Vec<CheckReport>, Failure> {
    let interrupted = interrupt::on_signal()?;
    let validations = ValidationClient {
        client,
        timeout: options.timeout,
        interrupted,
        progress: MultiProgress::new(),
    };
    let asked = stream::iter(requests.iter().enumerate()).map(async |(index, request)| {
        let position = format!("[{}/{}]", index + 1, requests.len());
        (index, validations.answer(request, &position).await)
    });
    let mut answers: Vec<_> = asked.buffer_unordered(AT_ONCE).collect().await;
    answers.sort_by_key(|(index, _)| *index);
    let reports: Option<_> = answers.into_iter().map(|(_, report)| report).collect();
    reports.ok_or_else(interrupt::failure)
}

impl ValidationClient<'_> {
    /// Returns `None` if a signal interrupts it.
    async fn answer(&self, request: &ValidationRequest, position: &str) -> Option<CheckReport> {
        if self.interrupted.is_cancelled() {
            return None;
        }
        let ValidationRequest { subject, namespace, spec, secrets } = request;
        let api = Api::namespaced(self.client.clone(), namespace);
        let name = format!("preflight-{}", Uuid::new_v4());
        let stand_ins =
            StandIns::of(Api::namespaced(self.client.clone(), namespace), secrets, &name);
        let spec = ConfigValidationSpec {
            ttl_seconds_after_finished: Some(TTL_SECONDS),
            with_secrets: stand_ins.for_spec(),
            ..spec.clone()
        };
        let asked_image = spec.check.image.clone();

        let bar = self.progress.add(ProgressBar::new_spinner());
        let with = asked_image.as_ref().map(|image| format!(" with {image}")).unwrap_or_default();
        let show = |state: &str| {
            bar.set_message(output::one_line(&format!("{position} {subject}{with}: {state}")))
        };
        show("asking");
        bar.enable_steady_tick(Duration::from_millis(100));

        // Don't cancel the create on a signal: the delete could reach the API server before it.
        let created = async {
            stand_ins.create().await?;
            let created =
                api.create(&PostParams::default(), &ConfigValidation::new(&name, spec)).await;
            created.during("create a ConfigValidation")
        };
        let created = created.await;
        let may_exist =
            !created.as_ref().is_err_and(|error| error.is_refusal() || error.is_not_found());
        let ended = match async { stand_ins.give_to(&created?).await }.await {
            Ok(()) => self.interrupted.run_until_cancelled(self.wait(&api, &name, show)).await,
            Err(error) => Some(Err(not_created(&error))),
        };
        bar.finish_and_clear();
        if may_exist {
            self.delete(&api, &name).await;
        }
        stand_ins.delete().await;
        let (outcome, image) = ended?.unwrap_or_else(|outcome| (outcome, None));
        Some(CheckReport {
            checked_with: image.or(asked_image),
            ..CheckReport::new(subject, outcome)
        })
    }

    /// The controller's outcome and image, or why there is none.
    async fn wait(
        &self,
        api: &Api<ConfigValidation>,
        name: &str,
        show: impl Fn(&str),
    ) -> Result<(Outcome, Option<String>), Outcome> {
        // The message of the `Ready` condition, or of the last failed read.
        let progress = RefCell::new(None);
        let record = |message: Option<String>| {
            show(
                message.as_deref().unwrap_or("waiting for a controller that serves this namespace"),
            );
            progress.replace(message);
        };
        let has_ended = |validation: Option<&ConfigValidation>| {
            let Some(validation) = validation else { return true };
            record(validation.condition(ConditionType::Ready).map(|ready| ready.message.clone()));
            outcome(validation).is_some()
        };
        let mut ended = pin!(async {
            loop {
                match await_condition(api.clone(), name, has_ended).await {
                    Ok(validation) => {
                        let deleted =
                            format!("ConfigValidation {name} was deleted before its verdict");
                        return validation.as_ref().and_then(outcome).ok_or(deleted);
                    }
                    Err(ProbeFailed(InitialListFailed(error))) => {
                        let error =
                            ApiError::from_kube(format!("read ConfigValidation {name}"), &error);
                        if error.is_not_found() || error.is_refusal() {
                            return Err(error.to_string());
                        }
                        record(Some(error.to_string()));
                    }
                    // The watch broke or was idle for too long. The next one starts with a list.
                    Err(_) => {}
                }
                sleep(RETRY_DELAY).await;
            }
        });
        let mut limit = self.timeout.min(FIRST_ANSWER);
        let mut result = timeout(limit, &mut ended).await;
        if result.is_err() && progress.borrow().is_some() {
            result = timeout(self.timeout - limit, &mut ended).await;
            limit = self.timeout;
        }
        let Ok(result) = result else {
            let progress = progress.take().unwrap_or(NO_ANSWER.to_owned());
            let message = format!("no verdict within {limit:?}: {progress}");
            return Err(Outcome::unchecked(Reason::CheckTimedOut, message));
        };
        result.map_err(|message| Outcome::unchecked(Reason::ApiError, message))
    }

    /// The garbage collector then deletes its Job, Pod and temporary Secret.
    async fn delete(&self, api: &Api<ConfigValidation>, name: &str) {
        let deleted = api.delete(name, &DeleteParams::background()).await;
        if let Err(error) = deleted.during(format!("delete ConfigValidation {name}"))
            && !error.is_not_found()
        {
            self.progress.suspend(|| output::report("warning", &error));
        }
    }
}

/// The outcome and the image that gave it, once there is a verdict.
fn outcome(validation: &ConfigValidation) -> Option<(Outcome, Option<String>)> {
    let (status, ready) =
        (validation.status.as_ref()?, validation.condition(ConditionType::Ready)?);
    let outcome = Outcome {
        verdict: status.verdict?,
        findings: status.findings.clone(),
        ..Outcome::unchecked(ready.reason, &ready.message)
    };
    Some((outcome, status.image.clone()))
}

fn not_created(error: &ApiError) -> Outcome {
    let hint = if error.is_not_found() { "; are haproxy-preflight's CRDs installed?" } else { "" };
    Outcome::unchecked(refusal_reason(error), format!("{error}{hint}"))
}
