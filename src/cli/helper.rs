//! `helper`: what our program does inside a check's Pod or container. It is not for people.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tokio::process::Command;

use super::{Exit, Failure, output};
use crate::check::HELPER_DIR;
use crate::routing::Plan;
use crate::runner::helper;
use crate::runner::standby::inside;
use crate::runner::traffic::{Session, send};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Copy this program to the volume that the target image mounts
    Install {
        /// The files that a standby mounts on their own
        single_files: Vec<String>,
    },
    /// Keep a standby's container running
    StandBy,
    /// Answer one question in a standby's container
    Answer,
    /// Send requests through the configs
    Requests {
        #[arg(short)]
        file: Vec<PathBuf>,
        /// Write the report there, and not to standard output
        #[arg(long)]
        report: Option<PathBuf>,
        /// A writable folder
        #[arg(long, default_value = HELPER_DIR)]
        scratch: PathBuf,
        plan: Vec<String>,
    },
}

pub async fn run(args: Args) -> Result<Exit, Failure> {
    match args {
        Args::Install { single_files } => helper::install(Path::new(HELPER_DIR))
            .and_then(|()| inside::create_single_files(&single_files))
            .map_err(Failure::usage)?,
        Args::StandBy => inside::stand_by().await.map_err(Failure::usage)?,
        Args::Answer => output::print(&inside::answer().await.map_err(Failure::usage)?)?,
        Args::Requests { file, report, scratch, plan } => {
            requests(file, report, &scratch, &plan).await?
        }
    }
    Ok(Exit::Valid)
}

async fn requests(
    configs: Vec<PathBuf>,
    path: Option<PathBuf>,
    scratch: &Path,
    plan: &[String],
) -> Result<(), Failure> {
    let plan =
        Plan::decode(plan).ok_or_else(|| Failure::usage("the plan is of another version"))?;
    let folder = tempfile::tempdir_in(scratch).map_err(Failure::usage)?;
    let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
    let variables = env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
    let session =
        Session { haproxy: Command::new("haproxy"), variables, configs, folder: folder.path() };
    let report = serde_json::to_string(&send(session, &plan).await).map_err(Failure::usage)? + "\n";
    match path {
        Some(path) => fs::write(path, report).map_err(Failure::usage),
        None => output::print(&report),
    }
}
