//! Running the programs that a user would: kubectl, its plugin and helm.

use std::process::Stdio;

use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub errors: String,
}

/// Starts a command line whose words hold no space.
pub async fn start(line: &str, input: &str) -> Child {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().expect("a program"));
    command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child =
        command.kill_on_drop(true).spawn().unwrap_or_else(|error| panic!("{line}: {error}"));
    let mut stdin = child.stdin.take().expect("a pipe");
    stdin.write_all(input.as_bytes()).await.expect("an open pipe");
    child
}

pub async fn run(line: &str) -> Ran {
    run_with_input(line, "").await
}

pub async fn run_with_input(line: &str, input: &str) -> Ran {
    Ran::of(start(line, input).await).await
}

impl Ran {
    pub async fn of(child: Child) -> Self {
        let output = child.wait_with_output().await.expect("an exit status");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), errors: text(&output.stderr) }
    }

    /// Asserts the exit code, and that standard output has each of these texts.
    #[track_caller]
    pub fn gave(self, code: i32, texts: &[&str]) -> Self {
        let missing: Vec<_> = texts.iter().filter(|text| !self.out.contains(**text)).collect();
        let Self { out, errors, .. } = &self;
        assert!(
            self.code == Some(code) && missing.is_empty(),
            "exit {:?}, lacks {missing:?}:\n{out}{errors}",
            self.code
        );
        self
    }

    /// Asserts the exit code of a usage error, and that standard error names this cause.
    #[track_caller]
    pub fn failed_for(self, cause: &str) {
        assert!(self.code == Some(2) && self.errors.contains(cause), "lacks {cause:?}: {self:?}");
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
