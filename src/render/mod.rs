//! The operator's resources to the files of its Secret, byte for byte.
//!
//! [`render`] is pure: the same [`Inputs`], in any order, give the same bytes or the same error.
//! docs/rendering.md lists the operator's quirks that it reproduces.

mod config;
mod error;
mod file_name;
mod files;
mod global;
mod inputs;
mod references;
mod resources;
mod scope;
mod sections;
mod sprintf;
mod strings;
mod templates;
mod text;

pub use error::{Error, field_of};
pub use inputs::{Inputs, Object, selected};
pub use references::{Reference, references};

use crate::api::Finding;
use crate::candidate::Bundle;
use resources::Resources;
use scope::Warnings;
use strings::{join, md5_hex};

#[derive(Debug)]
pub struct Rendered {
    /// It may be larger than a Secret: see [`Bundle::check_size`].
    pub bundle: Bundle,
    /// Fields that are set but don't do what they say. Each message starts with the field's path.
    pub warnings: Vec<Finding>,
}

/// Renders the Instance with the resources that it selects, and refuses what the operator refuses.
pub fn render(inputs: &Inputs) -> Result<Rendered, Error> {
    let warnings = Warnings::default();
    let mut resources = Resources::decode(inputs, &warnings)?;
    let config = config::assemble(&mut resources)?;
    let bundle = files::collect(config, &resources, inputs)?;
    Ok(Rendered { bundle, warnings: warnings.into_findings() })
}
