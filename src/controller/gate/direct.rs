//! Mode `Direct`: we render, check, and write the runtime Secret.

use kube::ResourceExt;

use super::Pass;
use super::decide::{self, Step};
use super::phases::Phases;
use super::report::{Health, Note, Report, Stop};
use super::target::{self, Record};
use crate::api::{Culprit, Finding, Kind, Reason};
use crate::candidate::Candidate;
use crate::check::Passed;
use crate::source::{self, Edits, Family, Request, Stored};

/// All that a `Direct` gate reads.
struct Scene<'a> {
    request: Request<'a>,
    family: Option<Family>,
    runtime: Option<Stored>,
    record: Option<Record>,
    /// The candidate that the inputs give, with the renderer's warnings.
    desired: Result<(Candidate, Vec<Finding>), source::Error>,
    /// Left out when the desired candidate is about to replace it.
    in_service: Option<Candidate>,
}

pub(super) async fn advance(pass: &mut Pass<'_>) -> Result<Report, Stop> {
    let secret_name = pass.gate.secret_name();
    let scene = Scene::read(pass, &secret_name).await?;
    let wanted = scene.digests();
    pass.cancel_abandoned(&wanted).await?;
    let mut report = pursue(pass, &scene, &wanted).await?;
    if let Some(until) = decide::coalescing_until(&pass.ledger, &wanted) {
        report.look_again_at(until);
    }
    if let Some(record) = scene.record.filter(|_| report.health != Health::Ready) {
        record.tell(pass.gate, &mut report);
    }
    let is_held = matches!(report.health, Health::Stalled | Health::Retrying);
    if let Some(running) = scene.in_service.filter(|_| is_held) {
        mind_what_runs(pass, &mut report, &running, &wanted).await?;
    }
    report.phases = match (scene.family, report.health) {
        (Some(family), Health::Ready) => Phases::Passed(family),
        (Some(family), Health::Stalled) => Phases::Refused(family),
        (None, Health::Ready) => Phases::Withdraw,
        _ => Phases::Leave,
    };
    Ok(report)
}

impl<'a> Scene<'a> {
    async fn read(pass: &Pass<'a>, secret_name: &'a str) -> Result<Self, Stop> {
        let (gate, reader) = (pass.gate, pass.reader);
        let request = Request {
            source: &gate.spec.source,
            check: &gate.spec.check,
            owner: Culprit::new(Kind::ConfigGate, gate.name_any()),
            runtime_secret: Some(secret_name),
        };
        let inputs = async {
            match Family::of_source(reader, request.source, &Edits::default()).await {
                Ok(family) => (request.candidate(reader, family.as_ref()).await, family),
                Err(error) => (Err(error), None),
            }
        };
        let (runtime, (desired, family)) = tokio::join!(pass.runtime_secret(), inputs);
        let runtime = runtime?;
        target::claim(pass, runtime.as_ref())?;

        let record = target::record(gate, runtime.as_ref());
        let in_service = match (&desired, &record, &runtime) {
            (Ok((candidate, _)), ..) if pass.ledger.passed(candidate).is_some() => None,
            (_, Some(record), Some(runtime)) if record.drift.is_none() => {
                in_service(pass, &request, family.as_ref(), runtime, &record.digest).await
            }
            _ => None,
        };
        Ok(Self { request, family, runtime, record, desired, in_service })
    }

    /// Every digest whose verdict matters now.
    fn digests(&self) -> Vec<String> {
        let desired = self.desired.iter().map(|(candidate, _)| candidate);
        desired.chain(&self.in_service).map(|candidate| candidate.digest().to_string()).collect()
    }
}

/// Promotes the desired candidate if it has passed, and else has it checked.
async fn pursue(pass: &mut Pass<'_>, scene: &Scene<'_>, wanted: &[String]) -> Result<Report, Stop> {
    let (candidate, warnings) = match &scene.desired {
        Ok(desired) => desired,
        Err(error) => return Stop::from(error.clone()).into_report(),
    };
    let digest = candidate.digest().as_str();
    if let Err(error) = scene.request.refuse_if_strict(warnings)
        && pass.ledger.bypass_of(digest).is_none()
    {
        return Ok(Report { attempted: Some(digest.to_owned()), ..error.into() });
    }
    let pursued = match decide::decide(&pass.ledger, candidate, wanted) {
        Step::Promote(passed) => promote(pass, scene, passed).await,
        Step::Start => pass.start(candidate).await.map(|()| Report::of_check(&pass.ledger, digest)),
        Step::Coalesce { .. } | Step::Wait => Ok(Report::of_check(&pass.ledger, digest)),
    };
    let mut report = pursued.or_else(Stop::into_report)?;
    report.findings.extend_from_slice(warnings);
    Ok(report)
}

async fn promote(pass: &Pass<'_>, scene: &Scene<'_>, passed: Passed<'_>) -> Result<Report, Stop> {
    let (candidate, bypass) = (passed.candidate(), passed.bypass());
    let drift = scene.record.as_ref().and_then(|record| record.drift.as_deref());
    let inventory = target::write(pass, passed, scene.runtime.as_ref(), drift).await?;
    let (secret, image) = (pass.gate.secret_name(), &candidate.setting().image);
    let message = format!("Secret {secret} holds the config that {image} has accepted");
    let digest = candidate.digest().as_str();
    let mut report =
        Report::of_check(&pass.ledger, digest).in_service(Reason::Promoted, message, bypass);
    report.applied = Some(digest.to_owned());
    report.inventory = Some(inventory);
    Ok(report)
}

/// The runtime Secret's files as the serving pods would start them, where we know that: from a
/// mirrored workload, or because the setting is still the one that was applied.
async fn in_service(
    pass: &Pass<'_>,
    request: &Request<'_>,
    family: Option<&Family>,
    runtime: &Stored,
    applied: &str,
) -> Option<Candidate> {
    let follows_the_pods = request.check.workload.is_some() && request.check.image.is_none();
    let running = request.with_files(pass.reader, family, runtime.bundle()).await.ok()?;
    (follows_the_pods || running.digest().as_str() == applied).then_some(running)
}

/// While a change is held, the last good config is all that there is. Do the pods' image and env
/// still accept it?
async fn mind_what_runs(
    pass: &mut Pass<'_>,
    report: &mut Report,
    running: &Candidate,
    wanted: &[String],
) -> Result<(), Stop> {
    let digest = running.digest().as_str();
    pass.ensure_checked(running, wanted).await?;
    report.expect_retry(&pass.ledger, digest);
    report.in_use.push(digest.to_owned());
    report.notes.extend(Note::restart_unsafe(&pass.ledger, digest));
    Ok(())
}

/// A gate that is suspended or waits repairs nothing, but says what needs it.
pub(super) async fn tell_of_pause(pass: &Pass<'_>, report: &mut Report) -> Result<(), Stop> {
    if let Some(record) = target::record(pass.gate, pass.runtime_secret().await?.as_ref()) {
        record.tell(pass.gate, report);
    }
    Ok(())
}
