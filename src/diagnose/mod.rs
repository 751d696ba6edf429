//! HAProxy's output to findings; redaction; blame; our own lints.
//!
//! ```text
//! output ─▶ follow_on ─▶ locate ─▶ redact ─▶ explain ─┐
//!                                             lint ───┴─▶ blame ─▶ Finding
//! ```
//!
//! Nothing here uses a client, a clock or a file system.

mod blame;
mod comparison;
pub mod config;
mod excess;
mod explain;
mod files;
mod findings;
mod follow_on;
mod lint;
mod locate;
mod mask;
pub(crate) mod model;
mod names;
mod nature;
mod output;
mod parsed;
mod paths;
mod pem;
mod redact;
mod runtime_text;
mod section_map;
mod served;
mod silence;
mod text;
mod traced;
mod warning_ids;

pub(crate) use blame::{Place, blame};
pub(crate) use comparison::{compare, first_start};
pub(crate) use excess::excess_of_variables;
pub(crate) use files::Files;
pub use files::{MountedFile, mounted_files};
pub use findings::{Diagnosis, FINDING_LIMIT, MESSAGE_LIMIT};
pub(crate) use lint::has_suffixed_size;
#[cfg(test)]
pub(crate) use mask::LineId;
pub(crate) use mask::Mask;
pub(crate) use names::{
    resolved_at_start, unknown_services, with_aliases_applied, with_stubbed_names,
};
pub(crate) use nature::Nature;
pub use output::{Level, Message, Output};
pub(crate) use parsed::{ParsedCandidate, key_and_value};
pub(crate) use paths::files_read_by;
pub(crate) use redact::redact_file;
pub use redact::{REDACTED, redact_config};
pub use runtime_text::redact;
pub use section_map::map_by_sections;
pub(crate) use served::certificates_in;
pub use served::{NEAR_END, Served, certificates};
pub(crate) use text::shorten;
pub(crate) use traced::Traced;
