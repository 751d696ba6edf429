//! What there is to check: each folder, each gate, and each Instance or workload that has no gate.

use std::collections::BTreeSet;

use super::args::Options;
use super::folder::{self, Folder, Plan};
use super::locate::{Sources, position};
use super::stubs::Stubs;
use crate::api::{
    ConfigGate, ConfigGateSpec, Culprit, Finding, Kind, Mode, Reason, Source, fault_in_gate, names,
};
use crate::candidate::{
    CONFIG_DIR, Candidate, DEFAULT_IMAGE, Setting, absolute, pod_files, volume_sources,
};
use crate::cli::Failure;
use crate::cli::report::Position;
use crate::source::manifests::{Document, Manifests, Repository};
use crate::source::{self, Overrides, Request, Snapshot, ungated_workloads};

pub struct Subject<'a> {
    pub name: String,
    pub source: Position,
    pub sources: Sources<'a>,
    /// The candidate and the renderer's warnings, or why the inputs give none.
    pub prepared: Result<(Candidate, Vec<Finding>), source::Error>,
    pub caveats: Vec<String>,
    /// Whether it is a workload that nobody has asked us to check.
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
        for (document, mut gate) in chosen(gates(manifests)?, args.instance.as_deref())? {
            // The build needs these flags: `strict` and `lints` make the renderer's warnings fail, and
            // `trial_start` copies the workload's security context.
            gate.spec.check.strict |= args.strict;
            gate.spec.check.trial_start |= args.trial_start;
            gate.spec.check.lints.extend(args.lints.clone());
            let is_discovered = document.kind().is_none();
            // Only the built config shows which files it reads from a Secret.
            let (mut prepared, missing) = loop {
                let stub = |name: &str| Some(stubs.as_ref()?.data(name));
                let repository = Repository::new(manifests, document.namespace(), &stub);
                let prepared = prepare(&gate, document.namespace(), &repository).await;
                let missing = repository.into_missing_secrets();
                let both = stubs.as_mut().zip(prepared.as_ref().ok());
                if !both
                    .is_some_and(|(stubs, (candidate, _))| stubs.add_files_of(candidate, &missing))
                {
                    break (prepared, missing);
                }
            };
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
            let lacking = missing.iter().map(|name| format!("Secret {name}"));
            let lacking = lacking.collect::<Vec<_>>().join(", ");
            let is_refused =
                prepared.as_ref().is_err_and(|error| error.reason == Reason::SourceNotFound);
            let caveat = match args.stub_secrets {
                true => Some(format!("throw-away stubs stand in for {lacking}, so what is really stored there is not checked")),
                false => is_refused.then(|| format!("the manifests lack {lacking}, or hold it encrypted: --stub-secrets stands in for it")),
            };
            subjects.push(Self {
                name: format!("{} {}", document.kind_name(), document.full_name()),
                source: position(document, ""),
                sources: Sources::Manifests { manifests, namespace: document.namespace() },
                prepared,
                is_discovered,
                caveats: caveat.filter(|_| !lacking.is_empty()).into_iter().collect(),
            });
        }
        Ok(subjects)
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

async fn prepare(
    gate: &ConfigGate,
    namespace: &str,
    repository: &Repository<'_>,
) -> Result<(Candidate, Vec<Finding>), source::Error> {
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

type Gates<'a> = Vec<(&'a Document, ConfigGate)>;

/// The gates in the manifests, and a default gate for each Instance and HAProxy workload that has none.
fn gates(manifests: &Manifests) -> Result<Gates<'_>, Failure> {
    let mut gates = Gates::new();
    for document in manifests.documents().iter().filter(|it| it.kind() == Some(Kind::ConfigGate)) {
        // serde's own message would quote the value, which may be an inline config.
        let spec = serde_path_to_error::deserialize(&document.json["spec"]).map_err(|error| {
            let path = format!("spec.{}", error.path());
            let (at, path) = (document.location_of(&path), path.trim_end_matches('.'));
            Failure::usage(format!("{at}: {path} has the wrong type, or lacks a required field"))
        })?;
        let bad_name = || ("metadata.name".to_owned(), "must be a DNS subdomain".to_owned());
        let of_name = (!names::is_subdomain(document.name())).then(bad_name);
        if let Some((path, problem)) = of_name.or_else(|| fault_in_gate(&document.json["spec"])) {
            let at = document.location_of(&path);
            return Err(Failure::usage(format!(
                "{at}: the cluster would refuse {path}: {problem}"
            )));
        }
        if !gates.iter().any(|(other, _)| other.json == document.json) {
            gates.push((document, ConfigGate::new(document.name(), spec)));
        }
    }
    for instance in manifests.instances() {
        let covers = |(document, gate): &(&Document, ConfigGate)| {
            document.namespace() == instance.namespace() && gate.instance() == Some(instance.name())
        };
        if !gates.iter().any(covers) {
            let spec = ConfigGateSpec::new(Mode::Direct, Source::of_instance(instance.name()));
            gates.push((instance, ConfigGate::new(instance.name(), spec)));
        }
    }
    let mut guards = Gates::new();
    for document in manifests.documents().iter().filter(|it| it.kind().is_none()) {
        let beside = gates.iter().filter(|(gate, _)| gate.namespace() == document.namespace());
        let is_repeated = guards.iter().any(|(other, _)| other.json == document.json);
        let found = ungated_workloads(&document.json, &Vec::from_iter(beside.map(|it| &it.1)));
        for workload in found.into_iter().filter(|_| !is_repeated) {
            let source = Source { workload: Some(workload), ..Source::default() };
            guards.push((
                document,
                ConfigGate::new(document.name(), ConfigGateSpec::new(Mode::Guard, source)),
            ));
        }
    }
    gates.append(&mut guards);
    Ok(gates)
}

fn chosen<'a>(mut gates: Gates<'a>, wanted: Option<&str>) -> Result<Gates<'a>, Failure> {
    let Some(wanted) = wanted else { return Ok(gates) };
    let all: Vec<_> = gates.iter().map(|(document, _)| document.full_name()).collect();
    gates.retain(|(document, gate)| {
        let name = wanted.strip_prefix(&format!("{}/", document.namespace())).unwrap_or(wanted);
        name == document.name() || Some(name) == gate.instance()
    });
    if gates.is_empty() {
        let others =
            if all.is_empty() { String::new() } else { format!(", only {}", all.join(", ")) };
        return Err(Failure::usage(format!(
            "the manifests hold no Instance or ConfigGate {wanted}{others}"
        )));
    }
    Ok(gates)
}
