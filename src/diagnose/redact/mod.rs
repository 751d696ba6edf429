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
pub use secrets::Secrets;

use super::blame::Place;
use super::scene::Scene;
use crate::candidate::Candidate;

pub const REDACTED: &str = "<redacted>";

/// For a text from Kubernetes or a runtime. Digests and generated names stay.
pub fn redact(text: &str, candidate: &Candidate) -> String {
    Scene::new(candidate.bundle(), candidate.setting()).secrets().scrub_known(text)
}

/// A value that should be a backend's name, but may be a token in the wrong column.
pub fn show_map_value(value: &str, scene: &Scene, place: &Place) -> String {
    let is_guarded = match place {
        Place::Line(file, line) => {
            scene.bundle.source_map.is_secret(file, *line)
                || scene.secrets().holds_credentials(file)
        }
        _ => true,
    };
    let is_short_word = regex!("^[a-z_-]{0,10}$").is_match(value);
    // The operator's maps name Backends that the Instance may not select.
    let is_its_owner = place.origin(scene).is_some_and(|origin| origin.object.name == value);
    let is_safe = is_its_owner
        || match is_guarded {
            true => is_short_word,
            false => !shape::holds_token(value) && scene.show(value) == value,
        };
    if is_safe { super::text::one_line(value) } else { REDACTED.to_owned() }
}
