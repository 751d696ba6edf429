//! What is checked: files, their source map, the setting that they run in, and the digest.
//!
//! Nothing here uses a client, a clock or a file system.

mod bundle;
mod comparison;
mod content;
mod coverage;
mod digest;
mod layout;
mod setting;
mod source_map;
mod variants;
mod volume;

pub(crate) use bundle::SIZE_CEILING;
pub use bundle::{Bundle, BundleError, CONFIG_DIR, CONFIG_FILE, SIZE_LIMIT};
pub use comparison::{Comparison, WarningIds};
pub use content::Content;
pub(crate) use content::in_base64;
pub use digest::Digest;
pub(crate) use layout::{absolute, files_of_mount, files_of_source, pod_files};
pub(crate) use setting::default_config;
pub use setting::{DEFAULT_IMAGE, EnvValue, Setting};
pub use source_map::{Origin, SourceMap};
pub use volume::{CANDIDATE_SECRET, VolumeSource, secret_names, volume_sources};

use crate::api::{Code, Finding, RequestList};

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

    pub(crate) fn with_requests(self, requests: &[RequestList]) -> Self {
        match self.setting.requests == requests {
            true => self,
            false => {
                Self::new(self.bundle, Setting { requests: requests.to_vec(), ..self.setting })
            }
        }
    }

    pub(crate) fn compared(mut self, comparison: Comparison) -> Self {
        self.setting.comparison = comparison;
        self
    }

    /// The digest that version 0.1.0 gave the same inputs. A `bypass` may still name it.
    pub(crate) fn released_digest(&self) -> Digest {
        let setting = self.setting.unmirrored.as_deref().unwrap_or(&self.setting);
        Digest::as_released(self.bundle.files(), setting)
    }

    /// Warnings about the check itself. They don't fail a `strict` one.
    pub(crate) fn caveats(&self) -> impl Iterator<Item = Finding> {
        self.setting.caveats.iter().map(|it| Finding::warning(it).coded(Code::CheckDiffers))
    }
}
