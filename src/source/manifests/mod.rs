//! Kubernetes manifests from files, folders and standard input, read as kubectl reads them.

mod document;
mod error;
mod files;
mod index;
mod inputs;
pub mod limits;
mod repository;
mod scalar;
mod stream;
mod tree;
mod yaml;

pub use document::Document;
pub use error::{Error, Location};
pub(crate) use files::{EXTENSIONS, list as list_files, read_text};
pub(crate) use index::read_with_built;
pub use index::{Manifests, read};
pub(crate) use repository::Repository;
