//! What the controller and a standby say to each other, each as one line of JSON.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::candidate::{Candidate, Content, EnvValue, in_base64};
use crate::check::{Run, SUPPORT_DIR, Stage, commands};
use crate::diagnose::Mask;

/// The longest run. It must end well before the API server's timeout for the webhook.
const LONGEST: Duration = Duration::from_secs(8);
/// The most bytes of files in a question. The standby keeps them in memory.
const FILES_LIMIT: usize = 8 * 1024 * 1024;

#[derive(Serialize, Deserialize)]
pub struct Question {
    /// By their paths.
    #[serde(with = "in_base64")]
    pub(super) files: BTreeMap<String, Content>,
    /// The variables whose `$(NAME)` is still to be expanded.
    pub(super) texts: BTreeMap<String, String>,
    #[serde(with = "in_base64")]
    pub(super) secrets: BTreeMap<String, Content>,
    pub(super) commands: Vec<Vec<String>>,
    pub(super) timeout: Duration,
    #[serde(skip)]
    stages: Vec<Stage>,
}

/// The exit code and the output of each command that ran, or why one did not end.
pub(super) type Answer = Result<Vec<(i32, String)>, String>;

impl Question {
    /// The candidate must have no trial start, since only pid 1 can run one.
    pub fn of(candidate: &Candidate, mask: &Mask) -> Result<Self, String> {
        let (setting, mut files) = (candidate.setting(), mask.files_of(candidate));
        if files.values().map(|it| it.bytes().len()).sum::<usize>() > FILES_LIMIT {
            return Err(format!("the pod's files total over {FILES_LIMIT} bytes"));
        }
        let (mut texts, mut secrets) = (BTreeMap::new(), BTreeMap::new());
        for (name, value) in setting.env.clone() {
            match value {
                EnvValue::Text(text) => drop(texts.insert(name, text)),
                EnvValue::Secret(content) => drop(secrets.insert(name, content)),
                EnvValue::FromPod(_) => {}
            }
        }
        let (mut stages, mut lines) = (Vec::new(), Vec::new());
        for mut command in commands(candidate) {
            files.extend(
                command
                    .support
                    .iter()
                    .map(|(name, text)| (format!("{SUPPORT_DIR}/{name}"), (*text).into())),
            );
            if command.stage == Stage::Requests {
                // The helper's own folder is read-only here, since it outlives the question.
                command.argv.push(format!("--scratch={SUPPORT_DIR}"));
            }
            stages.push(command.stage);
            lines.push(command.argv);
        }
        Ok(Self {
            files,
            texts,
            secrets,
            commands: lines,
            timeout: setting.timeout.min(LONGEST),
            stages,
        })
    }

    pub(super) fn runs(&self, answer: Answer) -> Result<Vec<(Stage, Run)>, String> {
        let runs = answer?.into_iter().map(|(exit_code, output)| Run { exit_code, output });
        Ok(self.stages.iter().copied().zip(runs).collect())
    }
}
