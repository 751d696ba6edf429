//! Names that version 0.1.0 exported.

#[deprecated(note = "renamed to `Overrides`")]
pub type Edits = super::Overrides;

#[deprecated(note = "renamed to `InstanceResources`")]
pub type Family = super::InstanceResources;

#[deprecated(note = "renamed to `OperatorResource`")]
pub type Member = super::OperatorResource;

#[deprecated(note = "renamed to `InstancePods`")]
pub type Operated = super::InstancePods;
