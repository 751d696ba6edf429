//! A gate from its creation to its deletion.

mod danger;
mod overrides;
mod rechecks;
mod reporting;
mod target;
