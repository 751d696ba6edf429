//! From a snapshot's objects to ingredients, and back.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;

use super::{Body, Ingredient, Ingredients};
use crate::api::names::annotation;
use crate::api::{Culprit, Kind};
use crate::cluster::{ApiError, last_edit};
use crate::source::object::{Key, Object, ObjectKind};
use crate::source::snapshot::{BuildResult, Fetch, Query, View};
use crate::source::{InstanceResources, OperatorResource, Request, Stored, files, request_lists};

impl Ingredient {
    fn new(metadata: &ObjectMeta, body: Body) -> Arc<Self> {
        let labels = metadata.labels.clone().filter(|_| !matches!(body, Body::Named(_)));
        let group = metadata.annotations.as_ref().and_then(|it| it.get(annotation::SHIP_WITH));
        let edit = last_edit(metadata).unwrap_or_default();
        Arc::new(Self {
            labels: labels.unwrap_or_default(),
            body,
            group: group.filter(|name| !name.is_empty()).cloned(),
            manager: edit.manager,
            edited: edit.time,
            resource_version: metadata.resource_version.clone().unwrap_or_default(),
        })
    }
}

impl Ingredients {
    pub(crate) fn gather(
        view: View,
        request: &Request<'_>,
        resources: Option<&InstanceResources>,
    ) -> BuildResult<Self> {
        let source = Ingredient::new(&ObjectMeta::default(), Body::Spec(json!(request.source)));
        let mut all = Self([(request.owner.clone(), source)].into());
        if let Some(resources) = resources {
            resources.sections.iter().chain([&resources.instance]).for_each(|it| all.add_spec(it));
            let references = resources.permitted_references(view);
            view.require(references.iter().cloned())?;
            for key in references {
                let found = view.get(key)?.and_then(Object::stored);
                if let Some(stored) = found {
                    all.add_data(view, stored, Body::Named(stored.without_binary_data()));
                }
            }
        }
        for stored in files::named(view, &request.source.files)? {
            all.add_data(view, stored, Body::Named(stored.data.clone()));
        }
        let fragments = files::selected(view, &request.source.files)?;
        for stored in fragments.into_iter().chain(request_lists::selected(view, request.check)?) {
            all.add_data(view, stored, Body::Fragment(stored.data.clone()));
        }
        Ok(all)
    }

    /// An object that today's inputs no longer reach may still exist. If the change that dropped
    /// it is held, it is needed again, and must not be taken for deleted.
    pub(in crate::source) fn completed(&self, view: View, base: &Self) -> BuildResult<Self> {
        let lacking = base.0.iter().filter(|(object, _)| {
            !self.0.contains_key(object)
                && object.kind != Kind::ConfigGate
                && (object.namespace.is_none() || view.allows_cross_namespace())
        });
        view.require(lacking.clone().map(|(object, _)| Key::of(object, view.namespace())))?;
        let (mut all, is_for_operator) = (self.clone(), base.instance().is_some());
        for (object, before) in lacking {
            let is_fragment = matches!(before.body, Body::Fragment(_));
            match view.get(Key::of(object, view.namespace()))? {
                Some(Object::Resource(resource)) => all.add_spec(resource),
                Some(Object::Stored(it)) => {
                    let keys =
                        if is_for_operator { it.without_binary_data() } else { it.data.clone() };
                    let body = if is_fragment { Body::Fragment(keys) } else { Body::Named(keys) };
                    all.add_data(view, it, body);
                }
                _ => {}
            }
        }
        Ok(all)
    }

    fn add_spec(&mut self, resource: &OperatorResource) {
        let body = Body::Spec(resource.spec.clone());
        self.0.insert(resource.culprit(), Ingredient::new(&resource.metadata, body));
    }

    fn add_data(&mut self, view: View, stored: &Stored, body: Body) {
        let namespace = stored.metadata.namespace.clone().filter(|it| it != view.namespace());
        let object = Culprit { namespace, ..stored.culprit() };
        self.0.insert(object, Ingredient::new(&stored.metadata, body));
    }

    pub(in crate::source) fn as_objects(&self, namespace: &str) -> AsObjects<'_> {
        AsObjects { ingredients: self, namespace: namespace.to_owned() }
    }
}

/// A namespace in which nothing but the ingredients exists.
pub(in crate::source) struct AsObjects<'a> {
    ingredients: &'a Ingredients,
    namespace: String,
}

impl Fetch for AsObjects<'_> {
    async fn fetch(&self, query: &Query) -> Result<Vec<Object>, ApiError> {
        let all = &self.ingredients.0;
        let found: Vec<_> = match query {
            Query::Get(Key { kind: ObjectKind::Config(kind), namespace, name }) => {
                let namespace = Some(namespace.clone()).filter(|it| *it != self.namespace);
                Vec::from_iter(
                    all.get_key_value(&Culprit { namespace, ..Culprit::new(*kind, name) }),
                )
            }
            Query::Get(_) => Vec::new(),
            Query::List(kind, _) => all.iter().filter(|it| it.0.kind == *kind).collect(),
        };
        Ok(found.into_iter().map(|(object, ingredient)| self.object(object, ingredient)).collect())
    }
}

impl AsObjects<'_> {
    fn object(&self, object: &Culprit, ingredient: &Ingredient) -> Object {
        let Culprit { kind, name, namespace, .. } = object.clone();
        let metadata = ObjectMeta {
            name: Some(name),
            namespace: namespace.or_else(|| Some(self.namespace.clone())),
            labels: Some(ingredient.labels.clone()),
            ..ObjectMeta::default()
        };
        match ingredient.body.clone() {
            Body::Spec(spec) => Object::Resource(OperatorResource {
                kind,
                metadata,
                spec,
                status: Default::default(),
            }),
            Body::Fragment(keys) | Body::Named(keys) => {
                Object::Stored(Stored::new(kind, metadata, keys))
            }
        }
    }
}
