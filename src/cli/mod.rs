//! Commands and their output.

mod audit;
mod check;
mod compare;
mod completions;
mod connection;
mod crds;
mod diff;
mod duration;
mod escape;
mod exit;
mod helper;
mod history;
mod interrupt;
mod output;
mod pin;
mod render;
pub mod report;
mod run;
mod stand_ins;
mod status;
mod validate;
mod validations;

use std::env;
use std::path::PathBuf;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use connection::Connection;
use duration::duration;
pub use exit::{Exit, Failure};

const EXIT_CODES: &str =
    "Exit codes: 0 valid, 1 invalid, 2 wrong usage or unreadable input, 3 unchecked";

/// Checks HAProxy configs with the target image before they reach a runtime Secret.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
struct Cli {
    // As with kubectl, these may also stand before the command.
    #[command(flatten)]
    connection: Connection,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check manifests, or a folder with an haproxy.cfg, with no cluster
    Check(check::Args),
    /// Show which requests fare differently before and after a change, with no cluster
    Compare(compare::Args),
    /// Write the files of an Instance's Secret, from manifests and with no cluster
    Render(render::Args),
    /// Ask the cluster whether a gate or an Instance would pass, with changes or with other images
    Validate(validate::Args),
    /// Show what runs, which change is not live, and why
    Status(status::Args),
    /// List a gate's revisions, or show what one has changed
    History(history::Args),
    /// Serve an earlier revision, until resume
    Rollback(pin::RollbackArgs),
    /// Lift the pin that rollback has set
    Resume(pin::ResumeArgs),
    /// Check every running config: would it survive a restart, or an upgrade?
    Audit(audit::Args),
    /// Run the controller and the webhook
    Run(run::Args),
    /// Print the CustomResourceDefinitions
    Crds,
    /// Print a shell's completions
    Completions(completions::Args),
    #[command(subcommand, hide = true)]
    Helper(helper::Args),
}

pub fn main() -> Exit {
    let called_as = env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let result = match called_as.file_name().and_then(|name| name.to_str()) {
        Some("kubectl_complete-preflight") => completions::for_kubectl(Cli::command()),
        Some("kubectl-preflight") => dispatch(Cli::command().bin_name("kubectl preflight")),
        _ => dispatch(Cli::command()),
    };
    result.unwrap_or_else(|failure| {
        output::report("error", &failure);
        failure.exit
    })
}

fn dispatch(parser: clap::Command) -> Result<Exit, Failure> {
    let parsed = parser.try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let Cli { connection, command } = parsed.map_err(|error| {
        // An error quotes an argument, which a shell's glob may have taken from a file's name.
        let text = error.to_string();
        match text.strip_prefix("error: ") {
            Some(message) => Failure::usage(message.trim_end()),
            None => error.exit(),
        }
    })?;
    match command {
        Command::Validate(args) => block_on(validate::run(args, connection)),
        Command::Status(args) => block_on(status::run(args, connection)),
        Command::History(args) => block_on(history::run(args, connection)),
        Command::Rollback(args) => block_on(pin::rollback(args, connection)),
        Command::Resume(args) => block_on(pin::resume(args, connection)),
        Command::Audit(args) => block_on(audit::run(args, connection)),
        _ if connection != Connection::default() => Err(Failure::usage(
            "before the command, --namespace, --context and --kubeconfig go only with validate, \
             status, history, rollback, resume and audit",
        )),
        Command::Check(args) => block_on(check::run(&args)),
        Command::Compare(args) => block_on(compare::run(args)),
        Command::Helper(args) => block_on(helper::run(args)),
        Command::Render(args) => render::run(&args),
        Command::Run(args) => run::run(args),
        Command::Crds => crds::run(),
        Command::Completions(args) => completions::run(&args, Cli::command()),
    }
}

fn block_on(command: impl Future<Output = Result<Exit, Failure>>) -> Result<Exit, Failure> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|error| Failure::new(Exit::Unchecked, error))?.block_on(command)
}
