//! Runs real HAProxy on every version of every runtime Secret. It uses no code of the product.

use std::path::PathBuf;
use std::{env, fs};

use haproxy_preflight_e2e::kind::SECRET;
use haproxy_preflight_e2e::{Namespace, Object, Recording, skipped};
use tokio::process::Command;

/// What the soak itself writes into a runtime Secret.
pub const GARBAGE: &str = "damaged by the soak\n";

pub struct Watcher<'a> {
    programs: &'a [PathBuf],
    namespace: &'a Namespace,
    secrets: Recording,
    pub checked: usize,
    /// Each version that HAProxy refused, with its output.
    pub bad: Vec<String>,
}

pub fn programs() -> Option<Vec<PathBuf>> {
    let list = env::var_os("HAPROXY_BINARIES").filter(|list| !list.is_empty());
    if list.is_none() {
        skipped("HAPROXY_BINARIES is not set");
    }
    Some(env::split_paths(&list?).collect())
}

impl<'a> Watcher<'a> {
    pub async fn start(programs: &'a [PathBuf], namespace: &'a Namespace) -> Self {
        let secrets = namespace.record(SECRET).await;
        Self { programs, namespace, secrets, checked: 0, bad: Vec::new() }
    }

    /// Checks the versions that have come since the last call.
    pub async fn look(&mut self) {
        for version in self.secrets.versions().into_iter().filter(is_runtime).skip(self.checked) {
            self.bad.extend(self.refusal(&version).await);
            self.checked += 1;
        }
    }

    /// Checks all, up to what the Secrets hold now.
    pub async fn catch_up(&mut self) {
        for latest in self.namespace.list(SECRET).await.into_iter().filter(is_runtime) {
            self.secrets.versions_up_to(&latest).await;
        }
        self.look().await;
    }

    async fn refusal(&self, secret: &Object) -> Option<String> {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let path = folder.path().to_string_lossy();
        for (name, _) in secret["data"].as_object().into_iter().flatten() {
            let content = secret.file(name).replace("/usr/local/etc/haproxy", &path);
            fs::write(folder.path().join(name), content).expect("a file");
        }
        for program in self.programs {
            let mut haproxy = Command::new(program);
            haproxy.args(["-c", "-V", "-f"]).arg(folder.path().join("haproxy.cfg"));
            let run = haproxy.output().await.expect("a run of HAProxy");
            let output = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
            if !run.status.success() || !output.contains("Configuration file is valid") {
                return Some(format!(
                    "{} at version {}: {output}",
                    secret.name(),
                    secret.version()
                ));
            }
        }
        None
    }
}

fn is_runtime(secret: &Object) -> bool {
    secret.name().ends_with("-haproxy-config") && secret.file("haproxy.cfg") != GARBAGE
}
