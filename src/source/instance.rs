//! Selects an Instance's resources from a snapshot, and renders them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;

use super::object::{Key, Object};
use super::snapshot::{BuildResult, View};
use super::{Error, OperatorResource};
use crate::api::{Code, Culprit, Finding, Kind, Reason};
use crate::candidate::Bundle;
use crate::render::{self, Inputs, Reference, Rendered};

const WARNING_LIMIT: usize = 20;

/// An Instance, and the Frontends, Backends, Listens and Resolvers that can reach its config.
#[derive(Clone, Debug)]
pub struct InstanceResources {
    pub instance: OperatorResource,
    pub(super) sections: Vec<OperatorResource>,
    selector: Selector,
    /// The resources that come from overrides, and not from the cluster.
    overridden: BTreeSet<Culprit>,
}

impl InstanceResources {
    pub(super) fn select(view: View, name: &str) -> BuildResult<Self> {
        let instance = view.instance(name)?;
        let selector = selector(instance)?;
        let list = |kinds: &[Kind], selector: &Selector| -> BuildResult<Vec<_>> {
            Ok(view.list(kinds, selector)?.into_iter().filter_map(Object::resource).collect())
        };
        let mut sections = list(&Kind::SECTIONS, &selector)?;
        if sections.iter().any(|section| reaches_all_backends(section)) {
            sections.retain(|section| section.kind != Kind::Backend);
            sections.extend(list(&[Kind::Backend], &Selector::default())?);
        }
        view.check_removals()?;
        let all = sections.iter().chain([&instance]);
        let overridden = all.filter(|it| view.is_hypothetical(it.kind, it.name()));
        Ok(Self {
            overridden: overridden.map(|it| it.culprit()).collect(),
            instance: instance.clone(),
            sections: sections.into_iter().cloned().collect(),
            selector,
        })
    }

    pub fn selected(&self) -> impl Iterator<Item = &OperatorResource> {
        self.sections.iter().filter(|section| self.selects(section))
    }

    fn selects(&self, section: &OperatorResource) -> bool {
        self.selector.matches(section.metadata.labels.as_ref().unwrap_or(&BTreeMap::new()))
    }

    /// The renderer's inputs, without Secrets and ConfigMaps.
    pub(super) fn inputs(&self) -> Inputs {
        let mut inputs = Inputs::new(self.instance.object());
        for section in &self.sections {
            inputs.list_mut(section.kind).into_iter().for_each(|list| list.push(section.object()));
        }
        inputs
    }

    /// The names of the Secrets, or the ConfigMaps, in `namespace` that the resources refer to.
    pub(crate) fn referenced(&self, kind: Kind, namespace: &str) -> BTreeSet<String> {
        let references = render::references(&self.inputs()).into_iter();
        let own = references.filter(|it| it.kind == kind && it.namespace == namespace);
        own.map(|it| it.name).collect()
    }

    /// The Secrets and ConfigMaps that the resources refer to, and that we may read for them.
    pub(super) fn permitted_references(&self, view: View) -> Vec<Key> {
        let references = render::references(&self.inputs()).into_iter();
        let permitted = references.filter(|reference| self.permit(view, reference).is_ok());
        let unique = BTreeSet::from_iter(permitted.map(|it| (it.kind, it.namespace, it.name)));
        unique.iter().map(|(kind, namespace, name)| Key::new(*kind, namespace, name)).collect()
    }

    /// Adds the Secrets and ConfigMaps that the resources refer to. The renderer reports those
    /// that don't exist, because it can name the field.
    pub(super) fn prepare_render(&self, view: View) -> BuildResult<PreparedRender> {
        let mut inputs = self.inputs();
        let references = render::references(&inputs);
        references.iter().try_for_each(|reference| self.permit(view, reference))?;
        let wanted: BTreeSet<_> =
            references.into_iter().map(|it| (it.kind, it.namespace, it.name)).collect();
        view.require(
            wanted.iter().map(|(kind, namespace, name)| Key::new(*kind, namespace, name)),
        )?;
        for (kind, namespace, name) in wanted {
            let found = view.get(Key::new(kind, &namespace, &name))?.and_then(Object::stored);
            if let Some(stored) = found {
                inputs.add_data(kind, (namespace, name), stored.without_binary_data());
            }
        }
        let unselected = self.sections.iter().filter(|section| !self.selects(section));
        let unselected = unselected.map(OperatorResource::culprit);
        let unselected = unselected.filter(|it| self.overridden.contains(it)).collect();
        Ok(PreparedRender { inputs, unselected })
    }

    /// The controller can read every Secret, and must not read one for a user who can't.
    fn permit(&self, view: View, reference: &Reference) -> Result<(), Error> {
        let Reference { kind, namespace, name, by } = reference;
        let obstacle = if namespace == view.namespace() {
            return Ok(());
        } else if self.overridden.contains(&Culprit::new(by.kind, &by.name)) {
            "an object in `with` may not refer to another namespace"
        } else if !view.allows_cross_namespace() {
            "the controller runs without --cross-namespace-secrets"
        } else {
            return Ok(());
        };
        let message = format!("{by} refers to {kind} {namespace}/{name}, and {obstacle}");
        Err(Error::new(Reason::SourceForbidden, message).blaming(by.clone()))
    }
}

/// All that a render needs. It borrows nothing, so a slow render can move to another thread.
pub(super) struct PreparedRender {
    inputs: Inputs,
    /// Overrides that the Instance does not select, which their author won't expect.
    unselected: Vec<Culprit>,
}

impl PreparedRender {
    /// Returns the files and the renderer's warnings.
    pub fn run(self) -> Result<(Bundle, Vec<Finding>), Error> {
        let Rendered { bundle, mut warnings } = render::render(&self.inputs)?;
        let message = "the Instance's selector does not match its labels, so it was not checked";
        let warning = Finding::warning(message).coded(Code::RenderWarning);
        warnings.extend(self.unselected.into_iter().map(|it| warning.clone().blaming(it)));
        if warnings.len() > WARNING_LIMIT {
            let cut = warnings.drain(WARNING_LIMIT..).count();
            let message = format!("{cut} more warnings of the renderer are not shown");
            warnings.push(Finding::warning(message).coded(Code::FindingsCut));
        }
        Ok((bundle, warnings))
    }
}

fn selector(instance: &OperatorResource) -> Result<Selector, Error> {
    let invalid = |cause: String| {
        let message = format!("{}: spec.configuration.selector: {cause}", instance.culprit());
        Error::new(Reason::RenderFailed, message).blaming(instance.culprit())
    };
    let labels = Option::<LabelSelector>::deserialize(&instance.spec["configuration"]["selector"])
        .map_err(|error| invalid(error.to_string()))?;
    Selector::try_from(labels.unwrap_or_default()).map_err(|error| invalid(error.0))
}

/// The selectors of a regex map and of a crt-list see every Backend of the namespace.
fn reaches_all_backends(section: &OperatorResource) -> bool {
    let any = |list: &str, field: &str| {
        let mut items = section.spec[list].as_array().into_iter().flatten();
        items.any(|item| item.pointer(field).is_some())
    };
    any("backendSwitching", "/backend/regexMapping") || any("binds", "/sslCertificateList")
}
