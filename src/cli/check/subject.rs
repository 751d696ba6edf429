//! What there is to check: each folder, each gate, and each Instance or workload that has no gate.

use std::collections::BTreeSet;

use super::args::Options;
use super::folder::{self, Folder, Plan};
use super::gates;
use super::locate::{Sources, position};
use super::stubs::Stubs;
use crate::api::{ConfigGate, ConfigGateSpec, Culprit, Finding, Kind, Reason};
use crate::candidate::{
    CONFIG_DIR, Candidate, DEFAULT_IMAGE, Setting, absolute, pod_files, volume_sources,
};
use crate::cli::Failure;
use crate::cli::report::Position;
use crate::source::manifests::{Document, Manifests, Repository};
use crate::source::{self, Overrides, Request, Snapshot};

/// The candidate and the renderer's warnings, or why the inputs give no candidate.
type Prepared = Result<(Candidate, Vec<Finding>), source::Error>;

pub struct Subject<'a> {
    pub name: String,
    pub source: Position,
    pub sources: Sources<'a>,
    pub prepared: Prepared,
    pub caveats: Vec<String>,
    /// Whether it is a workload with no gate, which we found among the manifests ourselves.
    pub is_discovered: bool,
}

impl<'a> Subject<'a> {
    pub fn of_folder(plan: &Plan, args: &Options) -> Result<Self, Failure> {
        let mount_path = args.mount_path.as_deref().unwrap_or(CONFIG_DIR);
        let Folder { bundle, configs, paths } = folder::read(plan, mount_path)?;
        let given: Vec<_> =
            plan.main.iter().chain(&plan.configs).map(|it| it.display().to_string()).collect();
        let caveats = bundle.check_size(0).err().iter().map(ToString::to_string).collect();
        let setting = Setting {
            mount_path: Some(mount_path.to_owned()),
            config_files: configs.iter().map(|name| absolute(mount_path, name)).collect(),
            ..Setting::new(DEFAULT_IMAGE)
        };
        Ok(Self {
            name: given.join(" + "),
            source: Position { path: given[0].clone(), line: None },
            sources: Sources::Folder(paths),
            prepared: Ok((Candidate::new(bundle, setting), Vec::new())),
            caveats,
            is_discovered: false,
        })
    }

    pub async fn of_manifests(
        manifests: &'a Manifests,
        args: &Options,
    ) -> Result<Vec<Self>, Failure> {
        let mut stubs = args.stub_secrets.then(|| Stubs::new(manifests)).transpose()?;
        let mut subjects = Vec::new();
        for (document, mut gate) in gates::chosen(manifests, args.instance.as_deref())? {
            // The build needs these flags: `strict` and `lints` make the renderer's warnings fail, and
            // `trial_start` copies the workload's security context.
            gate.spec.check.strict |= args.strict;
            gate.spec.check.trial_start |= args.trial_start;
            gate.spec.check.lints.extend(args.lints.clone());
            let is_discovered = document.kind().is_none();
            let (mut prepared, missing) =
                prepare_with_stubs(&gate, document, manifests, &mut stubs).await;
            if let Some(error) =
                prepared.as_ref().err().filter(|it| it.is_transient() && !is_discovered)
            {
                return Err(Failure::usage(error));
            }
            if let Some(name) =
                prepared.as_ref().ok().and_then(|it| stubbed_config(&it.0, &missing))
            {
                let message =
                    format!("a config comes from Secret {name}, and no stub can stand in for that");
                prepared = Err(source::Error::new(Reason::NotMirrored, message));
            }
            let caveat = caveat_about(&missing, &prepared, args.stub_secrets);
            subjects.push(Self {
                name: format!("{} {}", document.kind_name(), document.full_name()),
                source: position(document, ""),
                sources: Sources::Manifests { manifests, namespace: document.namespace() },
                prepared,
                is_discovered,
                caveats: caveat.into_iter().collect(),
            });
        }
        Ok(subjects)
    }
}

/// Only the built config shows which files it reads from a Secret, so this builds again until the
/// stubs no longer change. It also returns the names of the Secrets that the manifests lack.
async fn prepare_with_stubs(
    gate: &ConfigGate,
    document: &Document,
    manifests: &Manifests,
    stubs: &mut Option<Stubs>,
) -> (Prepared, BTreeSet<String>) {
    loop {
        let stub = |name: &str| Some(stubs.as_ref()?.data(name));
        let repository = Repository::new(manifests, document.namespace(), &stub);
        let prepared = prepare(gate, document.namespace(), &repository).await;
        let missing = repository.into_missing_secrets();
        let has_new_stubs = match (stubs.as_mut(), &prepared) {
            (Some(stubs), Ok((candidate, _))) => stubs.add_files_of(candidate, &missing),
            _ => false,
        };
        if !has_new_stubs {
            return (prepared, missing);
        }
    }
}

fn caveat_about(
    missing: &BTreeSet<String>,
    prepared: &Prepared,
    is_stubbed: bool,
) -> Option<String> {
    let secrets = Vec::from_iter(missing.iter().map(|name| format!("Secret {name}"))).join(", ");
    match prepared {
        _ if missing.is_empty() => None,
        _ if is_stubbed => Some(format!(
            "throw-away stubs stand in for {secrets}, so what is really stored there is not checked"
        )),
        Err(error) if error.reason == Reason::SourceNotFound => Some(format!(
            "the manifests lack {secrets}, or hold it encrypted: --stub-secrets stands in for it"
        )),
        _ => None,
    }
}

/// One of the `missing` Secrets, if a file that HAProxy gets with `-f` must come from it.
fn stubbed_config(candidate: &Candidate, missing: &BTreeSet<String>) -> Option<String> {
    let setting = candidate.setting();
    let files = pod_files(candidate.bundle(), setting);
    let secret_behind = |path: &String| match files.get(path) {
        Some(file) => file.object.clone().filter(|it| it.kind == Kind::Secret).map(|it| it.name),
        None => {
            let volume = setting.mount_at(path).map(|mount| &mount.name);
            let volumes = setting.pod.volumes.iter().filter(|it| Some(&it.name) == volume);
            let mut secrets = volumes.flat_map(volume_sources).filter(|it| it.kind == Kind::Secret);
            secrets.find(|it| missing.contains(it.name)).map(|it| it.name.to_owned())
        }
    };
    setting.config_files.iter().filter_map(secret_behind).find(|name| missing.contains(name))
}

async fn prepare(gate: &ConfigGate, namespace: &str, repository: &Repository<'_>) -> Prepared {
    let ConfigGateSpec { source, check, .. } = &gate.spec;
    let owner = Culprit::new(Kind::ConfigGate, gate.metadata.name.clone().unwrap_or_default());
    let request = Request { source, check, owner, runtime_secret: Some(&gate.secret_name()) };
    let (mut snapshot, overrides) = (Snapshot::new(namespace, true), Overrides::default());
    let (candidate, warnings) =
        snapshot.fetch_for(repository, &overrides, |view| request.build(view)).await?;
    request.refuse_if_strict(&warnings)?;
    let remarks = request.remarks(&candidate, &warnings);
    Ok((candidate, remarks))
}
