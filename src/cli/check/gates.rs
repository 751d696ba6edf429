//! Finds the gates in the manifests, and makes one up for each Instance or workload that has none.

use crate::api::{ConfigGate, ConfigGateSpec, Kind, Mode, Source, fault_in_gate, names};
use crate::cli::Failure;
use crate::source::manifests::{Document, Manifests};
use crate::source::ungated_workloads;

type Gates<'a> = Vec<(&'a Document, ConfigGate)>;

/// Each gate with the document that it stands for. `wanted` is the value of `--instance`.
pub fn chosen<'a>(manifests: &'a Manifests, wanted: Option<&str>) -> Result<Gates<'a>, Failure> {
    let gates = all(manifests)?;
    match wanted {
        Some(wanted) => named(gates, wanted),
        None => Ok(gates),
    }
}

fn all(manifests: &Manifests) -> Result<Gates<'_>, Failure> {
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

fn named<'a>(mut gates: Gates<'a>, wanted: &str) -> Result<Gates<'a>, Failure> {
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
