//! `validate`: would this Instance pass, with these changes and these images?

use std::collections::BTreeSet;
use std::io::stdin;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::connection::Connection;
use super::report::{self, Format, Located, Position};
use super::validations::{self, ValidationRequest};
use super::{Exit, Failure};
use crate::api::{ConfigValidationSpec, Kind, Omitted, Source};
use crate::source::manifests::{self, Document, Manifests};
use crate::source::{OperatorResource, Overrides, running};

#[derive(clap::Args)]
pub struct Args {
    /// The Instance
    #[arg(long, value_name = "NAME")]
    instance: String,
    /// Resources of the operator, used instead of the stored ones: files, folders, or - for standard input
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

pub async fn run(args: Args, connection: Connection) -> Result<Exit, Failure> {
    let manifests = manifests::read(&args.files, stdin().lock()).map_err(Failure::usage)?;
    let mut connection = args.connection.or(connection);
    connection.namespace = connection.namespace.or_else(|| sole_namespace(&manifests));
    let session = connection.open().await?;
    let (name, namespace) = (&args.instance, &session.namespace);

    let (changes, caveats) = changes(&manifests, name, namespace);
    if changes.is_empty() && !args.files.is_empty() {
        return Err(Failure::usage(format!(
            "the files hold no Frontend, Backend, Listen or Resolver of namespace {namespace}, \
             and no Instance {name}"
        )));
    }
    let mut spec = ConfigValidationSpec {
        source: Some(Source::of_instance(name)),
        with: changes.iter().map(|document| essentials(document)).collect(),
        without: args.without,
        ..ConfigValidationSpec::default()
    };
    Overrides::of(&spec, namespace)?;
    let reader = session.reader(namespace);
    if !changes.iter().any(|document| document.kind() == Some(Kind::Instance)) {
        OperatorResource::instance(&reader, name).await?;
    }
    // The gate will check the real change, so its variables, volumes and strictness count.
    if let Some(gate) = running::gate_of_instance(&reader, name).await? {
        spec.check = gate.spec.check;
    }

    let subject = format!("Instance {namespace}/{name}");
    let requests = args.options.for_each_image(ValidationRequest {
        subject,
        namespace: namespace.clone(),
        spec,
    });
    let mut reports = validations::ask(&session.client, &requests, &args.options).await?;
    for located in reports.iter_mut().flat_map(|report| &mut report.findings) {
        located.source = position(located, &changes, &manifests);
    }
    if let Some(first) = reports.first_mut() {
        first.caveats = caveats;
    }
    report::print(&reports, args.output)
}

fn written_namespace(document: &Document) -> Option<&str> {
    document.json["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
}

/// As with kubectl, files can name the namespace.
fn sole_namespace(manifests: &Manifests) -> Option<String> {
    let operators =
        manifests.documents().iter().filter(|it| it.kind().is_some_and(Kind::is_operators));
    let mut named: BTreeSet<_> = operators.filter_map(written_namespace).collect();
    named.pop_first().filter(|_| named.is_empty()).map(str::to_owned)
}

/// Returns the documents to send, and a warning for each relevant one that is left out.
fn changes<'a>(
    manifests: &'a Manifests,
    instance: &str,
    namespace: &str,
) -> (Vec<&'a Document>, Vec<String>) {
    let (mut changes, mut caveats) = (Vec::new(), Vec::new());
    for document in manifests.documents() {
        let Some(kind) = document.kind() else { continue };
        let obstacle = if written_namespace(document).is_some_and(|own| own != namespace) {
            "it belongs to another namespace"
        } else if !kind.is_operators() {
            "the cluster's own counts"
        } else if kind == Kind::Instance && document.name() != instance {
            "it is not the one of --instance"
        } else {
            changes.push(document);
            continue;
        };
        caveats.push(format!(
            "{}: {kind} {} is left out: {obstacle}",
            document.location(),
            document.name()
        ));
    }
    (changes, caveats)
}

/// Drops status and most metadata, which double the size of what `kubectl get -o yaml` prints.
fn essentials(document: &Document) -> Value {
    let object = &document.json;
    let metadata = json!({"name": document.name(), "labels": object["metadata"]["labels"]});
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "metadata": metadata, "spec": object["spec"]})
}

fn position(located: &Located, changes: &[&Document], manifests: &Manifests) -> Option<Position> {
    let culprit = located.finding.culprit.as_ref()?;
    let document =
        changes.iter().find(|it| it.kind() == Some(culprit.kind) && it.name() == culprit.name)?;
    manifests.locate(document.namespace(), &located.finding).map(Position::from)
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
