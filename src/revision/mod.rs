//! Stores, lists and loads what a gate has had in service.
//!
//! A revision is packed into one payload and cut into immutable Secrets. Each has the revision's
//! record in an annotation, so a list of metadata tells all but the bytes. Only `store` does I/O.

mod payload;
mod shelf;
mod store;

pub use payload::Revision;
pub use shelf::{Listed, Record, Shelf};
pub use store::{adopt, list, load, store};
