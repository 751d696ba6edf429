//! `check`: a verdict on manifests or a folder, with no cluster.

mod field;
mod folder;
mod locate;
mod runner;
mod stubs;
mod subject;

use std::collections::BTreeSet;
use std::io::stdin;
use std::path::PathBuf;
use std::time::Duration;

use super::report::{self, CheckReport, Format};
use super::{Exit, Failure, interrupt};
use crate::api::Verdict;
use crate::candidate::{Bundle, Candidate, EnvValue, Setting};
use crate::check::Outcome;
use crate::source::{self, manifests};
use locate::Sources;
use subject::Subject;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests (files, folders, or - for standard input), or a folder with an haproxy.cfg
    #[arg(short, long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// Only this Instance or ConfigGate, as NAME or NAMESPACE/NAME [default: all]
    #[arg(long, value_name = "NAME")]
    instance: Option<String>,
    #[command(flatten)]
    runner: runner::Choice,
    /// The target image, over the one in the manifests
    #[arg(long)]
    image: Option<String>,
    /// Stand in throw-away certificates for the Secrets that the manifests don't hold
    #[arg(long)]
    stub_secrets: bool,
    /// Warnings fail the check too
    #[arg(long)]
    strict: bool,
    /// After `haproxy -c`, really start HAProxy once, in a network of its own
    #[arg(long)]
    trial_start: bool,
    /// A variable for HAProxy. NAME alone takes the value that it has here, as a secret
    #[arg(short, long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// The name of the local peer, as HAProxy's -L [default: the first peer]
    #[arg(long, value_name = "NAME")]
    peer: Option<String>,
    /// How long HAProxy may take, such as 30s [default: 2m]
    #[arg(long, value_name = "DURATION", value_parser = super::duration)]
    timeout: Option<Duration>,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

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
    let env = args.env.iter().map(|given| variable(given)).collect::<Result<Vec<_>, _>>()?;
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
                // A folder names no image, so no version is the wrong one.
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

impl Args {
    fn over(&self, mut setting: Setting) -> Setting {
        setting.args.extend(self.peer.iter().flat_map(|peer| ["-L".to_owned(), peer.clone()]));
        Setting {
            image: self.image.clone().unwrap_or(setting.image),
            strict: setting.strict || self.strict,
            trial_start: setting.trial_start || self.trial_start,
            timeout: self.timeout.unwrap_or(setting.timeout),
            ..setting
        }
    }
}

/// No message quotes the argument, since a value may stand where its name should.
fn variable(given: &str) -> Result<(String, EnvValue), Failure> {
    let (name, value) = given.split_once('=').map_or((given, None), |(name, it)| (name, Some(it)));
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return Err(Failure::usage(
            "--env takes NAME or NAME=VALUE, with letters, digits and _ in NAME",
        ));
    }
    let inherited = || Some(EnvValue::Secret(std::env::var_os(name)?.into_encoded_bytes().into()));
    let unset = || Failure::usage("an --env with no value names a variable that is not set here");
    Ok((name.to_owned(), value.map(EnvValue::literal).or_else(inherited).ok_or_else(unset)?))
}
