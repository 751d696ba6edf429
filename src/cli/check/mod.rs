//! `check`: a verdict on manifests or a folder, with no cluster.

mod args;
mod field;
mod folder;
mod inputs;
mod kustomize;
mod locate;
mod names;
mod runner;
mod stubs;
mod subject;

use std::collections::BTreeSet;
use std::io::stdin;
use std::path::{Path, PathBuf};

use super::report::{self, CheckReport};
use super::{Exit, Failure, interrupt};
use crate::api::{Kind, Reason, RequestList, Verdict};
use crate::candidate::{Bundle, CONFIG_FILE, Candidate, Setting};
use crate::check::Outcome;
use crate::diagnose::Files;
use crate::source::manifests::{self, Document, Manifests};
use crate::source::{self, haproxy_containers};
pub use args::{Args, Options};
use folder::Plan;
pub use folder::owner as folder_owner;
use inputs::Inputs;
use locate::Sources;
use subject::Subject;

const SECTIONS_ALONE: &str = "Frontends, Backends, Listens and Resolvers are checked with their \
    Instance. If that is in a cluster, run: kubectl preflight validate -f PATH";

pub struct Examined {
    pub report: CheckReport,
    /// With no stand-ins for its host names. `None` if the inputs give none.
    pub candidate: Option<Candidate>,
}

pub async fn run(args: &Args) -> Result<Exit, Failure> {
    let request_lists =
        args.requests.iter().map(|it| read_requests(it)).collect::<Result<_, _>>()?;
    let mut options = args.options.clone();
    options.request_lists = request_lists;
    // Dropping the checks ends HAProxy and removes the copies of the keys.
    let examined =
        interrupt::on_signal()?.run_until_cancelled(examine(&args.files, &options)).await;
    let examined = examined.ok_or_else(interrupt::failure)??;
    report::print(&Vec::from_iter(examined.into_iter().map(|it| it.report)), args.output)
}

fn read_requests(path: &Path) -> Result<RequestList, Failure> {
    let text = manifests::read_text(path).map_err(Failure::usage)?;
    Ok(RequestList { config_map: None, key: path.display().to_string(), text })
}

/// Checks all that these paths hold.
pub async fn examine(files: &[PathBuf], args: &Options) -> Result<Vec<Examined>, Failure> {
    let Inputs { mut folders, manifests, kustomizations, mut caveats } = Inputs::sort(files, args)?;
    let build =
        |file: &PathBuf| Ok((format!("<built from {}>", file.display()), kustomize::build(file)?));
    let built = kustomizations.iter().map(build).collect::<Result<Vec<_>, Failure>>();
    // A config beside a kustomization is checked on its own, unless the kustomization gives a subject.
    let beside = Vec::from_iter(kustomizations.iter().filter_map(|file| Plan::beside(file)));
    let built = built.or_else(|failure| {
        match beside.len() == kustomizations.len() && kustomize::program().is_none() {
            true => {
                caveats.push(failure.to_string());
                Ok(Vec::new())
            }
            false => Err(failure),
        }
    })?;
    let manifests =
        manifests::read_with_built(&manifests, stdin().lock(), &built).map_err(Failure::usage)?;
    let of_manifests = Subject::of_manifests(&manifests, args).await?;
    folders.extend(beside.into_iter().filter(|_| of_manifests.is_empty()));
    let mut subjects =
        folders.iter().map(|it| Subject::of_folder(it, args)).collect::<Result<Vec<_>, _>>()?;
    subjects.extend(of_manifests);
    caveats.extend(passed_over(&manifests, subjects.len() > folders.len()));
    let Some(first) = subjects.first_mut() else {
        let cause = "nothing to check: -f names no Instance, no ConfigGate, no workload that runs \
            HAProxy and no folder with an haproxy.cfg";
        let is_section =
            |it: &Document| it.kind().is_some_and(|kind| Kind::SECTIONS.contains(&kind));
        caveats.extend(
            manifests.documents().iter().any(is_section).then(|| SECTIONS_ALONE.to_owned()),
        );
        return Err(Failure::usage([vec![cause.to_owned()], caveats].concat().join("\n")));
    };
    first.caveats.extend(caveats);
    check_all(subjects, &manifests, args).await
}

/// What the manifests have of HAProxy that no subject covers.
fn passed_over(manifests: &Manifests, has_subjects: bool) -> Vec<String> {
    let cause = |document: &Document| {
        let spec = &document.json["spec"];
        let is_other_kind =
            ["Pod", "ReplicaSet", "DeploymentConfig", "Rollout"].contains(&document.kind_name());
        if is_other_kind
            && [spec, &spec["template"]["spec"]]
                .iter()
                .any(|pod| !haproxy_containers(pod).is_empty())
        {
            return Some("only a Deployment, a StatefulSet or a DaemonSet can be");
        }
        let has_config = !has_subjects && document.json["data"].get(CONFIG_FILE).is_some();
        has_config.then_some("no gate or workload among the manifests uses it")
    };
    let caveat = |it: &Document| {
        Some(format!(
            "{}: {} {} is not checked: {}",
            it.location(),
            it.kind_name(),
            it.name(),
            cause(it)?
        ))
    };
    manifests.documents().iter().filter_map(caveat).collect()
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

async fn check_all(
    subjects: Vec<Subject<'_>>,
    manifests: &Manifests,
    args: &Options,
) -> Result<Vec<Examined>, Failure> {
    let env = args.variables()?;
    let mut chosen = None;
    let (mut reports, mut unchecked) = (Vec::new(), Vec::new());
    for Subject { name, source, sources, prepared, mut caveats, is_discovered } in subjects {
        let mut checked = None;
        let mut report = match prepared {
            Ok((candidate, warnings)) => {
                let runner = match &chosen {
                    Some(runner) => runner,
                    None => chosen.insert(args.choose_runner().await?),
                };
                let mut setting = args.over(candidate.setting().clone());
                setting.env.extend(env.clone());
                let candidate = Candidate::new(candidate.bundle().clone(), setting);
                let candidate = names::against_services(candidate, manifests, sources.namespace());
                let stubbed = args.stub_names.then(|| names::stubbed(&candidate));
                let mut outcome =
                    runner.check(stubbed.as_ref().map_or(&candidate, |it| &it.0)).await;
                outcome.findings.extend(stubbed.and_then(|it| it.1));
                if outcome.reason == Reason::NameNotResolved && !args.stub_names {
                    caveats.push("for a verdict on a config that names the cluster's Services, pass --stub-names".to_owned());
                }
                if is_discovered && lacks_a_volume(&outcome, candidate.setting()) {
                    let message =
                        format!("it needs a volume that only the cluster has: {}", outcome.message);
                    outcome = Outcome::unchecked(Reason::NotMirrored, message);
                }
                outcome.findings.extend(warnings);
                // A folder has no target image, so don't warn about the local HAProxy's version.
                let has_target = args.image.is_some() || !matches!(sources, Sources::Folder(_));
                let report = sources.report(
                    name,
                    outcome,
                    &Files::new(candidate.bundle(), candidate.setting()),
                );
                runner::describe(
                    report,
                    runner,
                    &checked.insert(candidate).setting().image,
                    has_target,
                )
                .await
            }
            Err(error) => sources.report(
                name,
                refusal(&error, is_discovered),
                &Files::of_bundle(&Bundle::default()),
            ),
        };
        report.caveats.extend(caveats);
        report.source = Some(source);
        match is_discovered && report.verdict == Verdict::Unchecked {
            true => unchecked.push(Examined { report, candidate: None }),
            false => reports.push(Examined { report, candidate: checked }),
        }
    }
    // A chart may bring an HAProxy that we can't check. That must not fail the rest.
    match reports.last_mut() {
        None => reports = unchecked,
        Some(Examined { report: last, .. }) => {
            for CheckReport { subject, message, caveats, .. } in
                unchecked.into_iter().map(|it| it.report)
            {
                last.caveats.extend(
                    [format!("no verdict for {subject}: {message}")].into_iter().chain(caveats),
                );
            }
        }
    }
    let mut said = BTreeSet::new();
    reports
        .iter_mut()
        .for_each(|it| it.report.caveats.retain(|caveat| said.insert(caveat.clone())));
    Ok(reports)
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
