//! The released names of items that were renamed or moved.

#[deprecated(note = "renamed to `CheckHistory`")]
pub type Ledger<'a> = super::CheckHistory<'a>;

#[deprecated(note = "renamed to `CheckState`")]
pub type Standing<'a> = super::CheckState<'a>;

#[deprecated(note = "renamed to `GateCaches`")]
pub type Records = super::GateCaches;
