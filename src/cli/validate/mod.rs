//! `validate`: would this Instance or gate pass, with these changes and these images?

mod baseline;
mod changes;

use std::io::stdin;
use std::path::PathBuf;

use kube::ResourceExt;

use super::connection::{Connection, Session};
use super::report::{self, Format};
use super::validations::{self, ValidationRequest};
use super::{Exit, Failure};
use crate::api::{ConfigGate, ConfigValidationSpec, Kind, Mode, Omitted, Source};
use crate::source::{OperatorResource, manifests, running};
use changes::Changes;

#[derive(clap::Args)]
pub struct Args {
    /// The Instance
    #[arg(long, value_name = "NAME", required_unless_present = "gate")]
    instance: Option<String>,
    /// A ConfigGate, such as one whose source is files
    #[arg(long, value_name = "NAME", conflicts_with = "instance")]
    gate: Option<String>,
    /// Resources of the operator, ConfigMaps and Secrets, used instead of the stored ones: files, folders, or - for standard input
    #[arg(short, long = "filename", value_name = "CHANGES", num_args = 1..)]
    files: Vec<PathBuf>,
    /// Leave out a stored resource, such as Backend/old
    #[arg(long, value_name = "KIND/NAME", value_parser = omitted)]
    without: Vec<Omitted>,
    #[command(flatten)]
    options: validations::Options,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(mut args: Args, connection: Connection) -> Result<Exit, Failure> {
    let manifests = manifests::read(&args.files, stdin().lock()).map_err(Failure::usage)?;
    let mut connection = args.connection.clone().or(connection);
    connection.namespace = connection.namespace.or_else(|| changes::sole_namespace(&manifests));
    let session = connection.open().await?;
    let reader = session.reader(&session.namespace);

    let gate = match &args.gate {
        Some(name) => Some(session.gate(name).await?),
        None => None,
    };
    let source = match &gate {
        Some(gate) => gate.spec.source.clone(),
        None => Source::of_instance(args.instance.as_deref().unwrap_or_default()),
    };
    if source.instance.is_none() && !args.without.is_empty() {
        return Err(Failure::usage("--without needs a gate whose source is an Instance"));
    }
    let without = std::mem::take(&mut args.without);
    let changes = Changes::of(&manifests, &source, without, &reader).await?;
    if changes.documents.is_empty() && !args.files.is_empty() {
        return Err(changes.nothing_to_check(&source, &session.namespace));
    }
    if let Some(instance) = source.instance.as_ref().filter(|_| !changes.has_the_instance()) {
        OperatorResource::instance(&reader, &instance.name).await?;
    }
    let gate = match &args.instance {
        Some(name) => running::gate_of_instance(&reader, name).await?,
        None => gate,
    };

    let unchanged = request(&session, &args, source, gate);
    let requests = args.options.for_each_image(changes.added_to(unchanged.clone())?);
    let mut reports = validations::ask(&session.client, &requests, &args.options).await?;
    if !changes.is_empty() {
        baseline::mark_old_faults(&session.client, unchanged, &args.options, &mut reports).await?;
    }
    for located in reports.iter_mut().flat_map(|report| &mut report.findings) {
        located.source = changes.position(&located.finding, &manifests);
    }
    if let Some(first) = reports.first_mut() {
        first.caveats.splice(..0, changes.caveats);
    }
    report::print(&reports, args.output)
}

/// The gate will check the real change, so its variables, volumes and strictness count.
fn request(
    Session { namespace, .. }: &Session,
    args: &Args,
    source: Source,
    gate: Option<ConfigGate>,
) -> ValidationRequest {
    let subject = match (&args.instance, &gate) {
        (None, Some(gate)) => format!("ConfigGate {namespace}/{}", gate.name_any()),
        (name, _) => format!("Instance {namespace}/{}", name.as_deref().unwrap_or_default()),
    };
    // Beside the operator, a workload's own mounts say where its Secret is.
    let has_its_place = |it: &&ConfigGate| match it.spec.mode {
        Mode::Direct => true,
        Mode::Operator => it.spec.check.workload.is_none(),
        Mode::Guard => false,
    };
    let spec = ConfigValidationSpec {
        source: Some(source),
        runtime_secret: gate.as_ref().filter(has_its_place).map(ConfigGate::secret_name),
        check: gate.map(|gate| gate.spec.check).unwrap_or_default(),
        ..ConfigValidationSpec::default()
    };
    ValidationRequest::new(subject, namespace.clone(), spec)
}

fn omitted(text: &str) -> Result<Omitted, String> {
    let parsed = text.split_once('/').and_then(|(kind, name)| {
        let kind =
            Kind::SECTIONS.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(kind))?;
        (!name.is_empty()).then(|| Omitted { kind, name: name.to_owned() })
    });
    parsed.ok_or_else(|| {
        "expected Frontend, Backend, Listen or Resolver, a slash and a name".to_owned()
    })
}
