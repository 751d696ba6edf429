//! `helper`: what our program does inside a check's Pod or container. It is not for people.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tokio::process::Command;

use super::{Exit, Failure, output};
use crate::check::HELPER_DIR;
use crate::routing::Plan;
use crate::runner::helper;
use crate::runner::traffic::{Session, send};

#[derive(clap::Subcommand)]
pub enum Args {
    /// Copy this program to the volume that the target image mounts
    Install,
    /// Send requests through the configs
    Requests {
        #[arg(short)]
        file: Vec<PathBuf>,
        /// Write the report there, and not to standard output
        #[arg(long)]
        report: Option<PathBuf>,
        plan: Vec<String>,
    },
}

pub async fn run(args: Args) -> Result<Exit, Failure> {
    let Args::Requests { file: configs, report: path, plan } = args else {
        return helper::install(Path::new(HELPER_DIR))
            .map(|()| Exit::Valid)
            .map_err(Failure::usage);
    };
    let plan =
        Plan::decode(&plan).ok_or_else(|| Failure::usage("the plan is of another version"))?;
    let folder = tempfile::tempdir_in(HELPER_DIR).map_err(Failure::usage)?;
    let text = |it: std::ffi::OsString| it.to_string_lossy().into_owned();
    let variables = env::vars_os().map(|(name, value)| (text(name), text(value))).collect();
    let session =
        Session { haproxy: Command::new("haproxy"), variables, configs, folder: folder.path() };
    let report = serde_json::to_string(&send(session, &plan).await).map_err(Failure::usage)? + "\n";
    match path {
        Some(path) => fs::write(path, report).map_err(Failure::usage)?,
        None => output::print(&report)?,
    }
    Ok(Exit::Valid)
}
