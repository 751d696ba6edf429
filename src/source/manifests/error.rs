//! Why manifests can't be read. No message quotes a value, since it might be a Secret's.

use std::fmt;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The path as given, or `<stdin>`.
    pub file: Arc<str>,
    /// From 1.
    pub line: u32,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{file}: {cause}")]
    Unreadable { file: Arc<str>, cause: String },
    #[error("{at}: {problem}")]
    Malformed { at: Location, problem: String },
    #[error("{second}: {object} is also defined, with other content, at {first}")]
    DefinedTwice { object: String, first: Location, second: Location },
    #[error("the manifests hold no Instance (apiVersion proxy.haproxy.com/v1alpha1)")]
    NoInstance,
    #[error("the manifests hold no Instance {wanted}, only {found}")]
    UnknownInstance { wanted: String, found: String },
    #[error("the manifests hold several Instances; choose one with --instance: {found}")]
    SeveralInstances { found: String },
}

/// A problem on a line. The caller adds the file's name, which the parser doesn't know.
#[derive(Clone, Debug)]
pub struct Fault {
    pub line: u32,
    pub problem: String,
}

impl Fault {
    pub fn new(line: u32, problem: impl Into<String>) -> Self {
        Self { line, problem: problem.into() }
    }

    pub fn in_file(self, file: &Arc<str>) -> Error {
        let at = Location { file: file.clone(), line: self.line };
        Error::Malformed { at, problem: self.problem }
    }
}
