//! The operator's resources that a gate reports to.

use crate::source::OperatorResource;

/// An Instance, and the Frontends, Backends, Listens and Resolvers that it selects.
#[derive(Clone)]
pub struct Resources {
    pub instance: OperatorResource,
    pub selected: Vec<OperatorResource>,
}

impl Resources {
    pub fn all(&self) -> impl Iterator<Item = &OperatorResource> {
        self.selected.iter().chain([&self.instance])
    }
}
