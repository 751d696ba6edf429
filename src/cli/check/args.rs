//! The flags of `check`.

use std::path::PathBuf;
use std::time::Duration;

use super::runner;
use crate::api::{Code, LintLevel, RequestList};
use crate::candidate::{EnvValue, Setting, absolute};
use crate::cli::report::Format;
use crate::cli::{Failure, duration};
use crate::runner::local::Runner;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests (files, folders, or - for standard input), a kustomization, a config, or a folder of configs
    #[arg(short, long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub options: Options,
    /// A file with request tests. Repeat it for more
    #[arg(long, value_name = "FILE")]
    pub requests: Vec<PathBuf>,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    pub output: Format,
}

// These flags are shared by `check` and `compare`.
#[derive(Clone, clap::Args)]
pub struct Options {
    /// The contents of the files of `--requests`, once they have been read.
    #[arg(skip)]
    pub request_lists: Vec<RequestList>,
    /// `compare` sets this, because a failing request test must not stop a comparison.
    #[arg(skip)]
    pub skips_requests: bool,
    /// Where the folder is in the pod [default: /usr/local/etc/haproxy]
    #[arg(long, value_name = "DIR", value_parser = absolute_path)]
    pub mount_path: Option<String>,
    /// A file or folder inside the folder that HAProxy gets with -f. Repeat it, in HAProxy's order
    #[arg(long, value_name = "FILE")]
    pub config: Vec<PathBuf>,
    /// Only this Instance, ConfigGate or workload, as NAME or NAMESPACE/NAME [default: all]
    #[arg(long, value_name = "NAME")]
    pub instance: Option<String>,
    #[command(flatten)]
    pub runner: runner::Choice,
    /// The target image, over the one in the manifests
    #[arg(long)]
    pub image: Option<String>,
    /// Stand in throw-away files for the Secrets that the manifests don't hold
    #[arg(long)]
    pub stub_secrets: bool,
    /// Look up no host name, and list those that the config needs
    #[arg(long)]
    pub stub_names: bool,
    /// Warnings fail the check too
    #[arg(long)]
    pub strict: bool,
    /// Set a lint to Error, Warning or Off
    #[arg(long = "lint", value_name = "CODE=LEVEL", value_parser = lint_level)]
    pub lints: Vec<(String, LintLevel)>,
    /// After `haproxy -c`, really start HAProxy once, in a network of its own
    #[arg(long)]
    pub trial_start: bool,
    /// A variable for HAProxy. NAME alone takes the value that it has here, as a secret
    #[arg(short, long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// The name of the local peer, as HAProxy's -L [default: the first peer]
    #[arg(long, value_name = "NAME")]
    peer: Option<String>,
    /// How long HAProxy may take, such as 30s [default: 2m]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
}

impl Options {
    pub async fn choose_runner(&self) -> Result<Runner, Failure> {
        self.runner.choose(self.image.is_some()).await
    }

    pub fn variables(&self) -> Result<Vec<(String, EnvValue)>, Failure> {
        self.env.iter().map(|given| variable(given)).collect()
    }

    /// Applies the flags to a setting from the manifests.
    pub fn over(&self, mut setting: Setting) -> Setting {
        setting.args.extend(self.peer.iter().flat_map(|peer| ["-L".to_owned(), peer.clone()]));
        setting.lints.extend(self.lints.clone());
        setting.requests.extend(self.request_lists.clone());
        setting.requests.retain(|_| !self.skips_requests);
        Setting {
            image: self.image.clone().unwrap_or(setting.image),
            strict: setting.strict || self.strict,
            trial_start: setting.trial_start || self.trial_start,
            timeout: self.timeout.unwrap_or(setting.timeout),
            ..setting
        }
    }
}

fn lint_level(text: &str) -> Result<(String, LintLevel), String> {
    let (code, level) = text.split_once('=').unwrap_or((text, ""));
    let level = match level.to_lowercase().as_str() {
        "error" => LintLevel::Error,
        "warning" => LintLevel::Warning,
        "off" => LintLevel::Off,
        _ => return Err("give CODE=Error, CODE=Warning or CODE=Off".to_owned()),
    };
    Ok((Code::of_lint(code)?.name().to_owned(), level))
}

fn absolute_path(text: &str) -> Result<String, &'static str> {
    let path = Some(absolute("/", text)).filter(|path| text.starts_with('/') && path != "/");
    path.ok_or("give the absolute path of a folder below /")
}

/// No error quotes the argument, because the user may have typed a secret in place of the name.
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
