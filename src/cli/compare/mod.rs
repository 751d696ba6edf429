//! `compare`: which requests fare differently before and after a change.

mod experiment;
mod print;

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use serde_json::json;

use super::check::{self, Examined, Options};
use super::{Exit, Failure, interrupt, output, report};
use crate::api::Verdict;
use experiment::{Compared, Experiment};

#[derive(clap::Args)]
#[command(
    after_help = "Exit codes: 0 no difference found, 1 differences, 2 wrong usage or an invalid side, 3 unchecked"
)]
pub struct Args {
    /// The inputs before the change, as for check -f
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    before: Vec<PathBuf>,
    /// The inputs after the change
    #[arg(long, value_name = "PATH", required = true, num_args = 1..)]
    after: Vec<PathBuf>,
    #[command(flatten)]
    options: Options,
    /// Write what was observed after the change to this new file, as request tests
    #[arg(long, value_name = "FILE")]
    write_requests: Option<PathBuf>,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// For a comment on a pull request
    Markdown,
}

pub async fn run(mut args: Args) -> Result<Exit, Failure> {
    // The comparison reaches no real server, so host names need not resolve.
    (args.options.stub_names, args.options.skips_requests) = (true, true);
    let compared = interrupt::until_signal(compare(&args)).await?;
    if let Some(path) = &args.write_requests {
        if compared[0].tests.is_empty() {
            return Err(Failure::usage(
                "no request can be written: each has a secret, or a fate that varies",
            ));
        }
        let yaml = serde_saphyr::to_string(&compared[0].tests).map_err(Failure::usage)?;
        let written = fs::File::create_new(path).and_then(|mut it| it.write_all(yaml.as_bytes()));
        written
            .map_err(|error| Failure::usage(format!("can't write {}: {error}", path.display())))?;
    }
    let text = |of_one: fn(&Compared) -> String| compared.iter().map(of_one).collect::<String>();
    match args.output {
        Format::Text => output::print_text(&text(print::text)),
        Format::Markdown => output::print_text(&text(print::markdown)),
        Format::Json => output::print_json(&json!({"comparisons": compared})),
    }?;
    let is_same = compared.iter().all(|it| it.differences.is_empty() && it.unconfirmed == 0);
    Ok(if is_same { Exit::Valid } else { Exit::Invalid })
}

async fn compare(args: &Args) -> Result<Vec<Compared>, Failure> {
    let (before, after) =
        tokio::try_join!(side("before", &args.before, args), side("after", &args.after, args))?;
    if args.write_requests.is_some() && after.len() > 1 {
        return Err(Failure::usage("--write-requests takes one config: pick it with --instance"));
    }
    let is_one_pair = before.len() == 1 && after.len() == 1;
    let is_pair = |a: &Examined, b: &Examined| is_one_pair || a.report.subject == b.report.subject;
    for (side, own, others) in [("before", &before, &after), ("after", &after, &before)] {
        for alone in own.iter().filter(|it| !others.iter().any(|other| is_pair(it, other))) {
            output::report(
                "warning",
                format!(
                    "{} exists only {side} the change, and is not compared",
                    alone.report.subject
                ),
            );
        }
    }
    let (runner, mut compared) = (&args.options.choose_runner().await?, Vec::new());
    for new in &after {
        let old = before.iter().find(|old| is_pair(old, new)).and_then(|it| it.candidate.as_ref());
        let (Some(old), Some(candidate), subject) = (old, &new.candidate, &new.report.subject)
        else {
            continue;
        };
        let experiment = Experiment { runner, sides: [old, candidate] };
        let result = experiment.run(subject.clone(), args.write_requests.is_some()).await;
        let mut result =
            result.map_err(|cause| Failure::new(Exit::Unchecked, format!("{subject}: {cause}")))?;
        if result.requests == 0 {
            return Err(Failure::new(
                Exit::Unchecked,
                format!("{subject} has no bind on a TCP port"),
            ));
        }
        for rule in result.unexercised_before.iter_mut().chain(&mut result.unexercised_after) {
            rule.culprit.take_if(|it| *it == check::folder_owner());
        }
        compared.push(result);
    }
    if compared.is_empty() {
        return Err(Failure::usage(
            "the two sides have no Instance, gate or workload of the same name",
        ));
    }
    Ok(compared)
}

async fn side(name: &str, paths: &[PathBuf], args: &Args) -> Result<Vec<Examined>, Failure> {
    let all = check::examine(paths, &args.options).await?;
    all.iter().flat_map(|it| &it.report.caveats).for_each(|it| output::report("warning", it));
    let Some(bad) = all.iter().map(|it| &it.report).find(|it| it.verdict != Verdict::Valid) else {
        return Ok(all);
    };
    let exit = if bad.verdict == Verdict::Invalid { Exit::Usage } else { Exit::Unchecked };
    let findings = report::text::findings(&bad.findings, false);
    Err(Failure::new(
        exit,
        format!(
            "nothing can be compared {name} the change:\n{findings}{}",
            report::text::summary(bad)
        ),
    ))
}
