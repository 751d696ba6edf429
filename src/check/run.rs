//! The exit code and the output of one stage.

use std::fmt;

use super::stages::{END_MARK, OLD_SIZES_MARK};
use crate::diagnose::Output;

/// How many bytes of output a runner reads. The line that says "valid" comes last, after as many
/// as 11,000 warnings of the longest common kind. The kubelet rotates a much longer log.
pub const OUTPUT_LIMIT: usize = 4 * 1024 * 1024;

/// The result of one stage. `output` contains both stdout and stderr.
#[derive(Clone, PartialEq)]
pub struct Run {
    pub exit_code: i32,
    pub output: String,
}

impl Run {
    pub(super) fn is_cut(&self) -> bool {
        self.output.len() >= OUTPUT_LIMIT
    }

    /// HAProxy's messages, without the marks that our support files make it print.
    pub(super) fn read(&self) -> Output {
        // Drop a line that was cut off: redaction would not recognise part of a secret.
        let end = self.output.rfind('\n').filter(|_| self.is_cut()).unwrap_or(self.output.len());
        let mut output = Output::parse(&self.output[..end]);
        output
            .messages
            .retain(|it| ![END_MARK, OLD_SIZES_MARK].iter().any(|own| it.text.contains(own)));
        output
    }
}

/// The output is not redacted, so it stays out of logs.
impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "exit code {}, <{} bytes>", self.exit_code, self.output.len())
    }
}
