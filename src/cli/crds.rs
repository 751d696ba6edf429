//! `crds`: print the CustomResourceDefinitions.

use super::{Exit, Failure, output};
use crate::api;

pub fn run() -> Result<Exit, Failure> {
    for crd in api::crds() {
        let yaml = serde_saphyr::to_string(&crd).map_err(Failure::usage)?;
        output::print(&format!("---\n{yaml}"))?;
    }
    Ok(Exit::Valid)
}
