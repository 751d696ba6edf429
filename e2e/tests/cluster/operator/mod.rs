//! Beside the operator. Every test holds for the stand-in and for `OPERATOR_BIN`.

mod bypass;
mod changes;
mod danger;
mod environment;
mod gate_fields;
mod generations;
mod golden;
mod harness;
mod isolation;
mod labels;
mod quiet;
mod renewal;
mod revisions;
pub mod support;
mod upgrades;
mod webhook;
