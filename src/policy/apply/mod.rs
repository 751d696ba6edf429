//! The verdict at apply: what a write is told, and whether it is refused.
//!
//! Objects come one by one and in any order, so only what no other object could repair is refused.

mod answer;
mod examined;
mod opinion;
#[cfg(test)]
mod tests;

pub use answer::{Answer, answer};
pub use examined::Examined;
pub use opinion::{Opinion, Side, changes_nothing};
