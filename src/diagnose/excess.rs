//! Finds variables that would fill HAProxy's memory, before HAProxy reads them.

use super::config::{Config, Environment};
use super::{Files, redact};
use crate::candidate::{Bundle, Candidate, Setting};

pub fn excess_of_variables(bundle: &Bundle, setting: &Setting) -> Option<String> {
    let files = Files::new(bundle, setting);
    // This runs in every admission, and most configs need not be parsed for it.
    let mut configs = files.configs.iter().filter_map(|name| files.bundle.get(name));
    configs.find(|config| config.text().contains('$'))?;
    let cause = Environment::given(&setting.env).excess_in(&Config::of_files(&files))?;
    // The variable's name may come from a Secret.
    Some(redact(&cause, &Candidate::new(bundle.clone(), setting.clone())))
}
