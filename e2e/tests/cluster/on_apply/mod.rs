//! The verdict at `kubectl apply`.

mod faults;
mod orders;
mod standbys;
pub mod support;
mod writes;
