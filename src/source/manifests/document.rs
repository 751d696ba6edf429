//! One Kubernetes object, with the place where it is written.

use std::fmt;
use std::sync::{Arc, LazyLock};

use kube::core::ApiResource;
use serde_json::Value;

use super::error::{Error, Fault, Location};
use super::limits;
use super::tree::{Lines, Node};
use crate::api::{Kind, names};

const TOP_LEVEL_FIELDS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
const METADATA_FIELDS: [&str; 15] = [
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];
const REPEATED_KEY: &str = "this key is given twice, with different values";
const OPERATORS_KINDS: &str = "the operator has Instance in proxy.haproxy.com/v1alpha1, and \
    Frontend, Backend, Listen and Resolver in config.haproxy.com/v1alpha1";

const OUR_KINDS: &str = "haproxy-preflight.dev/v1alpha1 has ConfigGate and ConfigValidation";

static KINDS: LazyLock<Vec<(Kind, ApiResource)>> = LazyLock::new(|| {
    let others =
        [Kind::Instance, Kind::Secret, Kind::ConfigMap, Kind::ConfigGate, Kind::ConfigValidation];
    Kind::SECTIONS.into_iter().chain(others).map(|kind| (kind, kind.resource())).collect()
});

pub struct Document {
    pub json: Value,
    kind: Option<Kind>,
    namespace: Option<Box<str>>,
    name: Box<str>,
    file: Arc<str>,
    lines: Lines,
}

impl Document {
    /// `None` for a kind that has nothing to do with HAProxy's config.
    pub fn kind(&self) -> Option<Kind> {
        self.kind
    }

    /// The `kind` as written, for any object.
    pub(crate) fn kind_name(&self) -> &str {
        self.json["kind"].as_str().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The object's namespace, or `default` if it names none.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    /// `NAMESPACE/NAME`.
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.namespace(), self.name())
    }

    pub(super) fn identity(&self) -> (Option<Kind>, &str, &str) {
        (self.kind, self.namespace(), self.name())
    }

    pub fn location(&self) -> Location {
        Location { file: self.file.clone(), line: self.lines.line }
    }

    /// The place of a path such as `spec.servers[0].port`, or of as much of it as is written.
    pub fn location_of(&self, path: &str) -> Location {
        Location { file: self.file.clone(), line: self.lines.of_path(path) }
    }

    /// The path of a key of a Secret or ConfigMap.
    pub fn path_of_key(&self, key: &str) -> String {
        let field = if self.json["stringData"].get(key).is_some() { "stringData" } else { "data" };
        format!("{field}.{key}")
    }

    pub(super) fn malformed(&self, path: &str, problem: &str) -> Error {
        Error::Malformed { at: self.location_of(path), problem: format!("{path}: {problem}") }
    }

    /// Refuses a misspelt kind or version in our group or the operator's, which we would otherwise skip.
    fn identify(&self) -> Result<Option<Kind>, Error> {
        let text = |field| {
            let text = self.json[field].as_str().filter(|text| !text.is_empty());
            text.ok_or_else(|| self.malformed(field, "is required, as a string"))
        };
        let (version, name) = (text("apiVersion")?, text("kind")?);
        let known = KINDS.iter().find(|(_, it)| it.kind == name && it.api_version == version);
        let group = version.split('/').next().unwrap_or_default();
        let is_operators =
            |(kind, it): &(Kind, ApiResource)| kind.is_operators() && it.group == group;
        match known {
            Some((kind, _)) if kind.is_operators() => self.check_envelope().map(|()| Some(*kind)),
            None if KINDS.iter().any(is_operators) => Err(self.malformed("kind", OPERATORS_KINDS)),
            None if group == names::GROUP => Err(self.malformed("kind", OUR_KINDS)),
            _ => Ok(known.map(|(kind, _)| *kind)),
        }
    }

    fn check_envelope(&self) -> Result<(), Error> {
        if let Some(line) = self.lines.first_repeated(limits::DEPTH) {
            return Err(Fault::new(line, REPEATED_KEY).in_file(&self.file));
        }
        let mut fields = self.json.as_object().into_iter().flat_map(|object| object.keys());
        if let Some(unknown) = fields.find(|field| !TOP_LEVEL_FIELDS.contains(&field.as_str())) {
            return Err(self.malformed(unknown, "unknown field; is it indented too little?"));
        }
        // A misspelt `labels` or `namespace` would take the resource out of the config.
        let mut fields = self.json["metadata"].as_object().into_iter().flat_map(|it| it.keys());
        if let Some(unknown) = fields.find(|field| !METADATA_FIELDS.contains(&field.as_str())) {
            return Err(self.malformed(&format!("metadata.{unknown}"), "unknown field"));
        }
        if self.name().is_empty() {
            return Err(self.malformed("metadata.name", "is required, as a string"));
        }
        if !matches!(self.json["metadata"]["namespace"], Value::Null | Value::String(_)) {
            return Err(self.malformed("metadata.namespace", "must be a string; put it in quotes"));
        }
        Ok(())
    }
}

/// Leaves out the content, which may be a Secret's.
impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} at {}", self.json["kind"], self.name(), self.location())
    }
}

/// The objects of one YAML document.
pub fn unpack(root: Node, file: &Arc<str>) -> Result<Vec<Document>, Error> {
    if !matches!(root.value, Value::Null | Value::Array(_) | Value::Object(_)) {
        let fault = Fault::new(root.lines.line, "expected a Kubernetes object, found text");
        return Err(fault.in_file(file));
    }
    let mut documents = Vec::with_capacity(1);
    add(root, file, &mut documents).map(|()| documents)
}

fn add(node: Node, file: &Arc<str>, documents: &mut Vec<Document>) -> Result<(), Error> {
    // kubectl keeps the last value of a repeated key, and charts rely on that for their labels.
    // At the top level, it means that two objects lack a separator and one would be lost.
    if let Some(line) = node.lines.first_repeated(1).filter(|_| node.value.get("kind").is_some()) {
        return Err(Fault::new(line, format!("{REPEATED_KEY}; is a `---` missing?")).in_file(file));
    }
    let json = &node.value;
    if json.is_array() {
        return node
            .into_children()
            .into_iter()
            .try_for_each(|(_, item)| add(item, file, documents));
    }
    let item_kind = json["kind"].as_str().and_then(|kind| kind.strip_suffix("List"));
    let has_items = matches!(json.get("items"), Some(Value::Array(_) | Value::Null));
    if let Some(item_kind) = item_kind.filter(|_| has_items) {
        let envelope = (json["apiVersion"].clone(), Value::from(item_kind));
        let items = node.into_children().into_iter().filter(|(key, _)| key == "items");
        for (_, item) in items.flat_map(|(_, items)| items.into_children()) {
            add(with_envelope(item, &envelope), file, documents)?;
        }
        return Ok(());
    }
    // Helm's values, a Chart.yaml or a patch may share a folder with the manifests.
    let has = |field| json.get(field).is_some();
    if (has("apiVersion") && has("kind"))
        || (has("metadata") && (has("apiVersion") || has("kind") || has("spec")))
    {
        let text =
            |field| json["metadata"][field].as_str().filter(|it| !it.is_empty()).map(Box::from);
        let (namespace, name) = (text("namespace"), text("name").unwrap_or_default());
        let document = Document {
            json: node.value,
            kind: None,
            namespace,
            name,
            file: file.clone(),
            lines: node.lines,
        };
        documents.push(Document { kind: document.identify()?, ..document });
    }
    Ok(())
}

/// The API server leaves `apiVersion` and `kind` out of the items of a `SecretList`.
fn with_envelope(item: Node, (version, kind): &(Value, Value)) -> Node {
    if !item.value.is_object()
        || ["apiVersion", "kind"].iter().any(|it| item.value.get(it).is_some())
    {
        return item;
    }
    let line = item.lines.line;
    let mut entries = item.into_children();
    entries.push(("apiVersion".to_owned(), Node::scalar(version.clone(), line)));
    entries.push(("kind".to_owned(), Node::scalar(kind.clone(), line)));
    Node::map(entries, Vec::new(), line)
}
