//! An operator for one test: the program that `OPERATOR_BIN` names, or else the stand-in.

mod proxy;

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::fixtures::IMAGE;
use crate::proxy::Proxy;

/// Ends when it is dropped.
pub struct Operator {
    _process: Child,
    _proxy: Proxy,
    writes: Arc<AtomicUsize>,
    folder: TempDir,
}

impl Operator {
    pub(crate) async fn start(namespace: &str) -> Self {
        let given = env::var_os("OPERATOR_BIN").filter(|path| !path.is_empty());
        Self::spawn(given.map_or_else(stand_in, PathBuf::from), namespace, None).await
    }

    /// The stand-in, which writes the files of this folder whatever the resources say.
    pub async fn replaying(namespace: &str, render: &Path) -> Self {
        Self::spawn(stand_in(), namespace, Some(render)).await
    }

    async fn spawn(program: PathBuf, namespace: &str, render: Option<&Path>) -> Self {
        let writes = Arc::default();
        let proxy = proxy::start(namespace, Arc::clone(&writes)).await;
        let folder = TempDir::new().expect("a temporary folder");
        let kubeconfig = proxy.write_kubeconfig(folder.path());
        let log = File::create(folder.path().join("log")).expect("a log file");

        let process = Command::new(&program)
            // The address 0 opens no port, so several operators can run at once.
            .args(["--metrics-bind-address=0", "--health-probe-bind-address=0"])
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("KUBECONFIG", kubeconfig)
            .envs([("HELPER_IMAGE", IMAGE), ("RSYSLOG_IMAGE", IMAGE)])
            .envs(render.map(|folder| ("RECORDED_RENDER", folder)))
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("a second handle"))
            .stderr(log)
            .kill_on_drop(true)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {}: {error}", program.display()));
        Self { _process: process, _proxy: proxy, writes, folder }
    }

    /// How many writes it has sent to the API server, refused ones included.
    pub fn writes(&self) -> usize {
        self.writes.load(Ordering::Relaxed)
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }
}

/// Cargo builds the stand-in with the tests, into the folder above theirs.
fn stand_in() -> PathBuf {
    let tests = env::current_exe().expect("the path of the tests");
    tests.ancestors().nth(2).expect("cargo's folder").join("stand-in-operator")
}
