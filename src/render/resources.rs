//! The selected resources, decoded.

use std::collections::HashMap;

use super::scope::{Scope, Warnings};
use super::{Error, Inputs, Object, selected};
use crate::api::operator::{
    BackendSpec, FrontendSpec, InstanceSpec, ListenSpec, ResolverSpec, Spec, UNKNOWN,
    unknown_workload_fields,
};
use crate::api::{Culprit, Kind, Reason};

pub struct Resource<'a, S> {
    pub owner: Culprit,
    pub spec: S,
    warnings: &'a Warnings,
}

impl<'a, S: Spec> Resource<'a, S> {
    fn decode(kind: Kind, object: &Object, warnings: &'a Warnings) -> Result<Self, Error> {
        let owner = object.culprit(kind);
        let spec = S::decode(&object.spec).map_err(|error| Error::undecodable(&owner, &error))?;
        Ok(Self { owner, spec, warnings })
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope::spec(&self.owner, self.warnings)
    }
}

/// Each list is sorted by name.
pub struct Resources<'a> {
    pub instance: Resource<'a, InstanceSpec>,
    pub frontends: Vec<Resource<'a, FrontendSpec>>,
    /// Only those with files, once [`Self::render_backends`] has run.
    pub backends: Vec<Resource<'a, BackendSpec>>,
    pub listens: Vec<Resource<'a, ListenSpec>>,
    pub resolvers: Vec<Resource<'a, ResolverSpec>>,
    selected_backends: Vec<&'a Object>,
}

impl<'a> Resources<'a> {
    pub fn decode(inputs: &'a Inputs, warnings: &'a Warnings) -> Result<Self, Error> {
        let instance = Resource::decode(Kind::Instance, &inputs.instance, warnings)?;
        for path in unknown_workload_fields(&inputs.instance.spec) {
            instance.scope().warn(&path, UNKNOWN);
        }
        let selected = selected(inputs);
        if !selected.iter().any(|(kind, _)| matches!(kind, Kind::Frontend | Kind::Listen)) {
            let problem = "selects no Frontend and no Listen";
            let error = instance.scope().refuse("configuration.selector", problem);
            return Err(error.because(Reason::NothingSelected));
        }
        check_names(&selected)?;
        Ok(Self {
            instance,
            listens: decode_all(Kind::Listen, &selected, warnings)?,
            frontends: decode_all(Kind::Frontend, &selected, warnings)?,
            backends: Vec::new(),
            resolvers: decode_all(Kind::Resolver, &selected, warnings)?,
            selected_backends: of_kind(Kind::Backend, &selected).collect(),
        })
    }

    /// Decodes and renders each Backend. To save memory, it keeps only those that have files.
    pub fn render_backends(
        &mut self,
        render: impl Fn(&BackendSpec, &Scope) -> Result<String, Error>,
        has_files: fn(&BackendSpec) -> bool,
    ) -> Result<Vec<(Culprit, String)>, Error> {
        let mut sections = Vec::new();
        for object in &self.selected_backends {
            let backend = Resource::decode(Kind::Backend, object, self.instance.warnings)?;
            sections.push((backend.owner.clone(), render(&backend.spec, &backend.scope())?));
            self.backends.extend(has_files(&backend.spec).then_some(backend));
        }
        Ok(sections)
    }
}

fn decode_all<'a, S: Spec>(
    kind: Kind,
    selected: &[(Kind, &Object)],
    warnings: &'a Warnings,
) -> Result<Vec<Resource<'a, S>>, Error> {
    of_kind(kind, selected).map(|object| Resource::decode(kind, object, warnings)).collect()
}

fn of_kind<'a>(kind: Kind, selected: &[(Kind, &'a Object)]) -> impl Iterator<Item = &'a Object> {
    selected.iter().filter(move |(other, _)| *other == kind).map(|(_, object)| *object)
}

/// The operator wants a name to be unique across all four kinds.
fn check_names(selected: &[(Kind, &Object)]) -> Result<(), Error> {
    let mut taken = HashMap::with_capacity(selected.len());
    for &(kind, object) in selected {
        let name = object.name();
        if !is_section_name(name) {
            return Err(bad_name(&object.culprit(kind)));
        }
        if let Some(other) = taken.insert(name, kind) {
            let problem = format!("is also the name of {other} {name}");
            return Err(name_error(&object.culprit(kind), &problem));
        }
    }
    Ok(())
}

pub const SECTION_NAME_RULE: &str = "must be made of letters, digits, '-', '_', '.' and ':'";

pub fn is_section_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
}

pub fn bad_name(owner: &Culprit) -> Error {
    name_error(owner, SECTION_NAME_RULE)
}

pub fn name_error(owner: &Culprit, problem: &str) -> Error {
    Error::new(Reason::RenderFailed, owner, "metadata.name", problem)
}
