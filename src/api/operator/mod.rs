//! The specs of six-group/haproxy-operator's five resources, as far as they shape the Secret.
//!
//! Decoding does what the API server does with the operator's CRDs: it drops nulls, applies
//! defaults and enforces enums and ranges. Unlike the API server, it refuses an unknown field.
//! The renderer refuses what the operator itself refuses.

mod certificate;
mod decode;
mod duration;
mod global;
mod instance;
mod proxy;
mod resolver;
mod rules;
mod scalar;
mod selector;
mod server;

pub use certificate::*;
pub(super) use decode::without_nulls;
pub use decode::{FieldError, Spec, UNKNOWN, decode_at};
pub use duration::Duration;
pub use global::*;
pub use instance::*;
pub use proxy::*;
pub use resolver::*;
pub use rules::*;
pub use scalar::{Line, Opaque, Port, Ranged, Word, has_space};
pub use selector::Selector;
pub use server::*;

/// The key of the operator's Secret that contains the variables.
pub const ENV_FILE: &str = "env";
/// A slash, not a backslash: the reload wrapper splits that file at these two characters.
pub const ENV_SEPARATOR: &str = "/n";
