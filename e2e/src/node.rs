//! The node of the cluster of e2e/up. On any other cluster it is out of reach.

use std::env;

use tokio::process::Command;

/// Whether e2e/cluster runs this cluster, so that [`script`] works.
pub fn is_ours() -> bool {
    script_path().is_some()
}

/// As [`is_ours`], for a test that is skipped otherwise.
pub fn is_ours_or_skip() -> bool {
    if !is_ours() {
        crate::skipped("it needs the cluster of e2e/up");
    }
    is_ours()
}

/// Calls e2e/cluster, for example with `stop-api` or `start-api`, and returns what it prints.
pub async fn script(arguments: &[&str]) -> String {
    let path = script_path().expect("this works only on the cluster of e2e/up");
    let output = Command::new(path).args(arguments).output().await.expect("e2e/cluster");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "e2e/cluster {arguments:?}: {errors}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Calls containerd's client on the node.
pub async fn ctr(arguments: &[&str]) -> String {
    script(&[&["inside", "ctr", "-n", "k8s.io"], arguments].concat()).await
}

fn script_path() -> Option<String> {
    env::var("E2E_CLUSTER").ok().filter(|path| path != "external")
}
