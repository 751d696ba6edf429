//! What is checked: files, their source map, the setting that they run in, and the digest.
//!
//! Nothing here uses a client, a clock or a file system.

mod bundle;
mod content;
mod digest;
mod setting;
mod source_map;
mod variants;
mod volume;

pub use bundle::{Bundle, BundleError, CONFIG_DIR, CONFIG_FILE, SIZE_LIMIT};
pub use content::Content;
pub use digest::Digest;
pub use setting::{DEFAULT_IMAGE, EnvValue, Setting};
pub use source_map::{Origin, SourceMap};
pub use volume::{CANDIDATE_SECRET, VolumeSource, secret_names, volume_sources};

/// Everything that can change a verdict, with its digest.
#[derive(Clone, Debug)]
pub struct Candidate {
    bundle: Bundle,
    setting: Setting,
    digest: Digest,
}

impl Candidate {
    pub fn new(bundle: Bundle, setting: Setting) -> Self {
        let digest = Digest::of_candidate(bundle.files(), &setting);
        Self { bundle, setting, digest }
    }

    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    pub fn setting(&self) -> &Setting {
        &self.setting
    }

    pub fn digest(&self) -> &Digest {
        &self.digest
    }
}
