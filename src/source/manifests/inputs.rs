//! Collects the renderer's inputs from manifests, for the `render` command.

use std::collections::{BTreeMap, BTreeSet};

use kube::core::ObjectMeta;
use serde_json::Value;

use super::scalar::decode_base64;
use super::{Document, Error, Manifests};
use crate::api::Kind;
use crate::api::operator::decode_at;
use crate::candidate::Content;
use crate::render::{self, Inputs, Object};

impl Manifests {
    /// The Instance `NAME` or `NAMESPACE/NAME`, or the only one, with all that it needs.
    ///
    /// Only the Secrets and ConfigMaps that it refers to are decoded, so others may be encrypted.
    pub fn inputs(&self, instance: Option<&str>) -> Result<Inputs, Error> {
        let (instance, sections) = self.sections(instance)?;
        let objects = sections.iter().map(|position| self.documents[*position].object());
        self.assemble(instance, &sections, objects.collect::<Result<_, _>>()?)
    }

    /// Like [`Self::inputs`], but moves each `spec` out of its document, which halves the memory.
    pub fn take_inputs(&mut self, instance: Option<&str>) -> Result<Inputs, Error> {
        let (instance, sections) = self.sections(instance)?;
        let take = |position: &usize| {
            let document = &mut self.documents[*position];
            Ok(Object { metadata: document.metadata()?, spec: document.json["spec"].take() })
        };
        let objects = sections.iter().map(take).collect::<Result<_, Error>>()?;
        self.assemble(instance, &sections, objects)
    }

    /// The Instance, and the positions of the other resources in its namespace.
    fn sections(&self, instance: Option<&str>) -> Result<(Object, Vec<usize>), Error> {
        let instance = self.instance(instance)?;
        let mut sections = Vec::new();
        for positions in self.objects() {
            let identity = self.documents[positions[0]].identity();
            let (Some(kind), namespace, name) = identity else { continue };
            let is_section = Kind::SECTIONS.contains(&kind) && namespace == instance.namespace();
            if positions.len() > 1 && (is_section || identity == instance.identity()) {
                read_once(self.definitions(kind, namespace, name), Document::object)?;
            }
            sections.extend(is_section.then_some(positions[0]));
        }
        Ok((instance.object()?, sections))
    }

    fn assemble(
        &self,
        instance: Object,
        positions: &[usize],
        objects: Vec<Object>,
    ) -> Result<Inputs, Error> {
        let mut inputs = Inputs::new(instance);
        for (position, object) in positions.iter().zip(objects) {
            if let Some(list) =
                self.documents[*position].kind().and_then(|kind| inputs.list_mut(kind))
            {
                list.push(object);
            }
        }
        let references = render::references(&inputs).into_iter();
        let sources: BTreeSet<_> = references.map(|it| (it.kind, it.namespace, it.name)).collect();
        for (kind, namespace, name) in sources {
            if let Some(data) =
                read_once(self.definitions(kind, &namespace, &name), Document::data)?
            {
                inputs.add_data(kind, (namespace, name), data);
            }
        }
        Ok(inputs)
    }

    fn instance(&self, wanted: Option<&str>) -> Result<&Document, Error> {
        let list =
            |all: &[&Document]| all.iter().map(|it| it.full_name()).collect::<Vec<_>>().join(", ");
        let all = self.instances();
        let mut chosen = all.clone();
        chosen.retain(|it| wanted.is_none_or(|name| name == it.name() || name == it.full_name()));
        match (chosen.as_slice(), wanted) {
            ([only], _) => Ok(only),
            ([], Some(wanted)) if !all.is_empty() => {
                Err(Error::UnknownInstance { wanted: wanted.to_owned(), found: list(&all) })
            }
            ([], _) => Err(Error::NoInstance),
            (several, _) => Err(Error::SeveralInstances { found: list(several) }),
        }
    }
}

/// Reads an object that may be defined several times. All its definitions must agree.
pub(super) fn read_once<'a, T: PartialEq>(
    mut definitions: impl Iterator<Item = &'a Document>,
    read: impl Fn(&'a Document) -> Result<T, Error>,
) -> Result<Option<T>, Error> {
    let Some(first) = definitions.next() else { return Ok(None) };
    let content = read(first)?;
    for second in definitions {
        if read(second)? != content {
            let object = format!("{} {}", first.kind_name(), first.name());
            return Err(Error::DefinedTwice {
                object,
                first: first.location(),
                second: second.location(),
            });
        }
    }
    Ok(Some(content))
}

impl Document {
    /// One of the operator's resources, with its namespace filled in.
    pub fn object(&self) -> Result<Object, Error> {
        Ok(Object { metadata: self.metadata()?, spec: self.json["spec"].clone() })
    }

    fn metadata(&self) -> Result<ObjectMeta, Error> {
        let metadata: ObjectMeta = decode_at(&self.json["metadata"], "metadata")
            .map_err(|error| self.malformed(&error.path, &error.problem))?;
        Ok(ObjectMeta { namespace: Some(self.namespace().to_owned()), ..metadata })
    }

    /// The keys of a Secret, or the `data` of a ConfigMap, as the API server would store them.
    pub fn data(&self) -> Result<BTreeMap<String, Content>, Error> {
        let is_secret = self.kind() == Some(Kind::Secret);
        let fields: &[_] = if is_secret { &["data", "stringData"] } else { &["data"] };
        let mut data = BTreeMap::new();
        for &field in fields.iter().filter(|field| !self.json[field].is_null()) {
            let entries = self.json[field].as_object();
            for (key, value) in entries.ok_or_else(|| self.malformed(field, "must be a map"))? {
                // Don't quote the key: with wrong indentation, it may be part of a secret value.
                let malformed = |problem: &str| Error::Malformed {
                    at: self.location_of(&format!("{field}.{key}")),
                    problem: format!("a value in {field} {problem}"),
                };
                let content = match value {
                    Value::Null => Content::default(),
                    Value::String(text) if is_secret && field == "data" => decode_base64(text)
                        .ok_or_else(|| malformed("is not base64; plain text goes into stringData"))?
                        .into(),
                    Value::String(text) => text.as_str().into(),
                    _ => return Err(malformed("is not a string; put it in quotes")),
                };
                data.insert(key.clone(), content);
            }
        }
        Ok(data)
    }
}
