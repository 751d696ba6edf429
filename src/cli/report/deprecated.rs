//! Names that version 0.1.0 exported.

#[deprecated(note = "renamed to `CheckReport`")]
pub type Report = super::CheckReport;
