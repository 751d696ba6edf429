//! Keeps secrets out of what we show.
//!
//! HAProxy echoes words of its input, whole or in pieces. So we index the input, not the shapes of
//! its messages. A word is hidden for where it came from (a Secret, a variable), for its role in
//! its line (a password), or for its shape (a token).

mod file;
mod roles;
mod scrub;
mod secrets;
mod shape;

pub use file::redact_config;
pub(crate) use file::redact_file;
pub use scrub::replace_whole;
pub use secrets::Secrets;
pub use shape::{REDACTED, contains_token, is_made_of_keywords};
