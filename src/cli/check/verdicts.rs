//! Runs HAProxy on each subject, and makes a report of each outcome.

use std::collections::BTreeSet;

use super::args::Options;
use super::locate::Sources;
use super::subject::Subject;
use super::{names, runner};
use crate::api::{Reason, Verdict};
use crate::candidate::{Bundle, Candidate, Setting};
use crate::check::Outcome;
use crate::cli::Failure;
use crate::cli::report::CheckReport;
use crate::diagnose::Files;
use crate::runner::local::Runner;
use crate::source::{self, manifests::Manifests};

const STUB_NAMES: &str =
    "for a verdict on a config that names the cluster's Services, pass --stub-names";

pub struct Examined {
    pub report: CheckReport,
    /// The candidate with its real host names. It is `None` if the inputs give no candidate.
    pub candidate: Option<Candidate>,
}

pub async fn check_all(
    subjects: Vec<Subject<'_>>,
    manifests: &Manifests,
    args: &Options,
) -> Result<Vec<Examined>, Failure> {
    let env = args.variables()?;
    // The runner is chosen at its first use, because faulty inputs can be reported without one.
    let mut chosen = None;
    let (mut counted, mut unchecked) = (Vec::new(), Vec::new());
    for Subject { name, source, sources, prepared, mut caveats, is_discovered } in subjects {
        let (mut report, candidate) = match prepared {
            Ok((candidate, warnings)) => {
                let runner = match &chosen {
                    Some(runner) => runner,
                    None => chosen.insert(args.choose_runner().await?),
                };
                let mut setting = args.over(candidate.setting().clone());
                setting.env.extend(env.clone());
                let candidate = Candidate::new(candidate.bundle().clone(), setting);
                let candidate = names::against_services(candidate, manifests, sources.namespace());
                let mut outcome = check(runner, &candidate, args.stub_names).await;
                if outcome.reason == Reason::NameNotResolved && !args.stub_names {
                    caveats.push(STUB_NAMES.to_owned());
                }
                let setting = candidate.setting();
                if is_discovered && lacks_a_volume(&outcome, setting) {
                    let message =
                        format!("it needs a volume that only the cluster has: {}", outcome.message);
                    outcome = Outcome::unchecked(Reason::NotMirrored, message);
                }
                outcome.findings.extend(warnings);
                let report =
                    sources.report(name, outcome, &Files::new(candidate.bundle(), setting));
                // A folder has no target image, so don't warn about the local HAProxy's version.
                let has_target = args.image.is_some() || !matches!(sources, Sources::Folder(_));
                let report = runner::describe(report, runner, &setting.image, has_target).await;
                (report, Some(candidate))
            }
            Err(error) => {
                let outcome = refusal(&error, is_discovered);
                (sources.report(name, outcome, &Files::of_bundle(&Bundle::default())), None)
            }
        };
        report.caveats.extend(caveats);
        report.source = Some(source);
        match is_discovered && report.verdict == Verdict::Unchecked {
            true => unchecked.push(Examined { report, candidate: None }),
            false => counted.push(Examined { report, candidate }),
        }
    }
    let mut all = with_unchecked_as_caveats(counted, unchecked);
    let mut said = BTreeSet::new();
    for examined in &mut all {
        examined.report.caveats.retain(|caveat| said.insert(caveat.clone()));
    }
    Ok(all)
}

async fn check(runner: &Runner, candidate: &Candidate, stubs_names: bool) -> Outcome {
    if !stubs_names {
        return runner.check(candidate).await;
    }
    let (stubbed, warning) = names::stubbed(candidate);
    let mut outcome = runner.check(&stubbed).await;
    outcome.findings.extend(warning);
    outcome
}

/// A chart may bring an HAProxy that we can't check. That must not fail the other subjects, so it
/// gets a report of its own only if there are no others.
fn with_unchecked_as_caveats(
    mut counted: Vec<Examined>,
    unchecked: Vec<Examined>,
) -> Vec<Examined> {
    let Some(last) = counted.last_mut() else { return unchecked };
    for Examined { report, .. } in unchecked {
        last.report.caveats.push(format!("no verdict for {}: {}", report.subject, report.message));
        last.report.caveats.extend(report.caveats);
    }
    counted
}

/// Whether an error is about a file on a volume, such as a claim, that only the cluster has.
fn lacks_a_volume(outcome: &Outcome, setting: &Setting) -> bool {
    let mounts = setting.pod.volume_mounts.iter();
    let is_empty_dir =
        |name: &str| setting.pod.volumes.iter().any(|it| it.name == name && it.empty_dir.is_some());
    let mut absent =
        mounts.filter(|it| !setting.supplies(&it.mount_path) && !is_empty_dir(&it.name));
    outcome.verdict == Verdict::Invalid
        && absent.any(|it| outcome.message.contains(&format!("{}/", it.mount_path)))
}

/// A gate would stall on these inputs, so they are invalid though HAProxy never saw them.
fn refusal(error: &source::Error, is_discovered: bool) -> Outcome {
    let outcome = Outcome::unchecked(error.reason, &error.message);
    // What a discovered workload lacks may well be in the cluster.
    if error.reason == Reason::NotMirrored
        || (is_discovered && error.reason != Reason::InvalidConfig)
    {
        return outcome;
    }
    Outcome { verdict: Verdict::Invalid, findings: vec![error.finding()], ..outcome }
}
