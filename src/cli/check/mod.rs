//! `check`: a verdict on manifests or a folder, with no cluster.

mod args;
mod field;
mod folder;
mod gates;
mod inputs;
mod kustomize;
mod locate;
mod names;
mod runner;
mod stubs;
mod subject;
mod verdicts;

use std::io::stdin;
use std::path::{Path, PathBuf};

use super::{Exit, Failure, interrupt, report};
use crate::api::{Kind, RequestList};
use crate::candidate::CONFIG_FILE;
use crate::source::haproxy_containers;
use crate::source::manifests::{self, Document, Manifests};
pub use args::{Args, Options};
use folder::Plan;
pub use folder::owner as folder_owner;
use inputs::Inputs;
use subject::Subject;
pub use verdicts::Examined;

const SECTIONS_ALONE: &str = "Frontends, Backends, Listens and Resolvers are checked with their \
    Instance. If that is in a cluster, run: kubectl preflight validate -f PATH";

pub async fn run(args: &Args) -> Result<Exit, Failure> {
    let request_lists =
        args.requests.iter().map(|it| read_requests(it)).collect::<Result<_, _>>()?;
    let mut options = args.options.clone();
    options.request_lists = request_lists;
    // Dropping the checks ends HAProxy and removes the copies of the keys.
    let examined = interrupt::until_signal(examine(&args.files, &options)).await?;
    report::print(&Vec::from_iter(examined.into_iter().map(|it| it.report)), args.output)
}

fn read_requests(path: &Path) -> Result<RequestList, Failure> {
    let text = manifests::read_text(path).map_err(Failure::usage)?;
    Ok(RequestList { config_map: None, key: path.display().to_string(), text })
}

/// Checks everything that these paths hold.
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
    verdicts::check_all(subjects, &manifests, args).await
}

/// A caveat for each HAProxy pod or config in the manifests that is not checked.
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
