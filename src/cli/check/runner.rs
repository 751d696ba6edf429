//! Which HAProxy does the check, and whether it is the target's.

use std::path::PathBuf;

use crate::cli::report::CheckReport;
use crate::cli::{Exit, Failure};
use crate::runner::local::{Runner, find_program};

#[derive(Clone, clap::Args)]
pub struct Choice {
    /// The local HAProxy to run [default: the one on PATH, else docker or podman]
    #[arg(long, value_name = "PATH", conflicts_with = "engine")]
    haproxy: Option<PathBuf>,
    /// Run the target image through docker or podman
    #[arg(long, value_name = "PROGRAM")]
    engine: Option<PathBuf>,
}

impl Choice {
    /// If the user has named an image, docker or podman is preferred to the `haproxy` on `PATH`.
    pub async fn choose(&self, image_is_given: bool) -> Result<Runner, Failure> {
        let given = |program: &PathBuf| {
            let missing = format!("{} is not a program, so nothing was checked", program.display());
            find_program(program).ok_or_else(|| Failure::new(Exit::Unchecked, missing))
        };
        let local = find_program("haproxy").map(Runner::Host);
        let found = match (&self.haproxy, &self.engine) {
            (Some(program), _) => Some(Runner::Host(given(program)?)),
            (_, Some(engine)) => Some(Runner::Container(given(engine)?)),
            _ if local.is_some() && !image_is_given => local,
            _ => Runner::working_engine().await.or(local),
        };
        let advice = "there is no haproxy on PATH, and neither docker nor podman answers: install \
            one, or pass --haproxy PATH";
        found.ok_or_else(|| Failure::new(Exit::Unchecked, advice))
    }
}

/// Adds which HAProxy gave the verdict, and warns if it may not be the target's.
pub async fn describe(
    report: CheckReport,
    runner: &Runner,
    image: &str,
    has_target: bool,
) -> CheckReport {
    let version = runner.version().await;
    let doubt = version.as_ref().filter(|_| has_target).and_then(|it| version_caveat(it, image));
    let checked_with = match runner {
        Runner::Host(_) => version.map(|version| format!("HAProxy {version}")),
        Runner::Container(_) => Some(image.to_owned()),
    };
    CheckReport { checked_with, caveats: doubt.into_iter().collect(), ..report }
}

/// What to say when the local `version` may not be that of `image`.
fn version_caveat(version: &str, image: &str) -> Option<String> {
    let name = image.split('@').next().unwrap_or_default();
    let tag = name.rsplit('/').next().and_then(|last| last.split_once(':')).map_or("", |at| at.1);
    let numbers = |text: &str| -> Vec<u32> {
        let parts = text.trim_start_matches('v').split(['.', '-', '_']);
        parts.map_while(|part| part.parse().ok()).take(2).collect()
    };
    let doubt = match numbers(tag) {
        target if target.len() < 2 => {
            format!("the version of the target {image} is not in its name")
        }
        target if target != numbers(version) => format!("the target is {image}"),
        _ => return None,
    };
    Some(format!(
        "the local HAProxy is version {version}, but {doubt}: the verdict may differ there. \
         To check with the image itself, pass --engine docker or --engine podman"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_branch_needs_no_warning() {
        for image in ["haproxy:3.0", "r.example:5000/haproxy:3.0.5-alpine@sha256:0", "h:v3.0-ubi9"]
        {
            assert_eq!(version_caveat("3.0.11", image), None, "{image}");
        }
        assert!(version_caveat("3.0.11", "haproxy:2.6").unwrap().contains("target is haproxy:2.6"));
        for image in ["haproxy", "haproxy:lts", "r.example:3/haproxy", "haproxy:3"] {
            assert!(
                version_caveat("3.0.11", image).unwrap().contains("not in its name"),
                "{image}"
            );
        }
    }
}
