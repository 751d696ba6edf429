//! `check`: a verdict on manifests or a folder, with no cluster.

mod args;
mod field;
mod folder;
mod locate;
mod runner;
mod stubs;
mod subject;

use std::collections::BTreeSet;
use std::io::stdin;

use super::report::{self, CheckReport};
use super::{Exit, Failure, interrupt};
use crate::api::Verdict;
use crate::candidate::{Bundle, Candidate};
use crate::check::Outcome;
use crate::source::{self, manifests};
pub use args::Args;
use locate::Sources;
use subject::Subject;

pub async fn run(args: &Args) -> Result<Exit, Failure> {
    let mut configs = Vec::new();
    let mut others = Vec::new();
    for path in &args.files {
        match folder::config_at(path) {
            Some(config) => configs.push(config),
            None => others.push(path.clone()),
        }
    }
    let manifests = manifests::read(&others, stdin().lock()).map_err(Failure::usage)?;
    let mut subjects =
        configs.iter().map(|it| Subject::of_folder(it)).collect::<Result<Vec<_>, _>>()?;
    subjects.extend(Subject::of_manifests(&manifests, args).await?);
    if subjects.is_empty() {
        return Err(Failure::usage(
            "nothing to check: -f names no Instance, no ConfigGate and no folder with an haproxy.cfg",
        ));
    }
    // Dropping the checks ends HAProxy and removes the copies of the keys.
    let reports = interrupt::on_signal()?.run_until_cancelled(check_all(subjects, args)).await;
    report::print(&reports.ok_or_else(interrupt::failure)??, args.output)
}

async fn check_all(subjects: Vec<Subject<'_>>, args: &Args) -> Result<Vec<CheckReport>, Failure> {
    let env = args.variables()?;
    let mut chosen = None;
    let mut reports = Vec::new();
    for Subject { name, source, sources, prepared, caveats } in subjects {
        let mut report = match prepared {
            Ok((candidate, warnings)) => {
                let runner = match &chosen {
                    Some(runner) => runner,
                    None => chosen.insert(args.runner.choose(args.image.is_some()).await?),
                };
                let mut setting = args.over(candidate.setting().clone());
                setting.env.extend(env.clone());
                let candidate = Candidate::new(candidate.bundle().clone(), setting);
                let mut outcome = runner.check(&candidate).await;
                outcome.findings.extend(warnings);
                // A folder has no target image, so don't warn about the local HAProxy's version.
                let has_target = args.image.is_some() || !matches!(sources, Sources::Folder(_));
                let report = sources.report(name, outcome, candidate.bundle());
                runner::describe(report, runner, &candidate.setting().image, has_target).await
            }
            Err(error) => sources.report(name, refusal(&error), &Bundle::default()),
        };
        report.caveats.extend(caveats);
        reports.push(CheckReport { source: Some(source), ..report });
    }
    let mut said = BTreeSet::new();
    reports
        .iter_mut()
        .for_each(|report| report.caveats.retain(|caveat| said.insert(caveat.clone())));
    Ok(reports)
}

/// A gate would stall on these inputs, so they are invalid though HAProxy never saw them.
fn refusal(error: &source::Error) -> Outcome {
    let outcome = Outcome::unchecked(error.reason, &error.message);
    Outcome { verdict: Verdict::Invalid, findings: vec![error.finding()], ..outcome }
}
