//! The commands of the manual give the output that it shows.

use std::{env, fs};

use haproxy_preflight_e2e::{shell, side_by_side};

/// Each command of the `console` blocks, with the lines under it.
fn transcript(page: &str) -> Vec<(&str, &str)> {
    let blocks = page.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
    let entries = blocks.flat_map(|block| block.split("\n$ ").skip(1));
    entries.map(|entry| entry.split_once('\n').unwrap_or((entry, ""))).collect()
}

#[test]
fn without_the_operator() {
    follow(include_str!("../../../docs/direct.md"));
}

#[test]
fn from_install_to_rollback() {
    follow(include_str!("../../../docs/walk-through.md"));
}

fn follow(page: &str) {
    side_by_side(async |ns| {
        let folder = tempfile::tempdir().unwrap();
        let kubeconfig = folder.path().join("kubeconfig");
        fs::copy(env::var_os("KUBECONFIG").unwrap(), &kubeconfig).unwrap();
        let enter = format!("kubectl config set-context --current --namespace {}", ns.name);
        let commands = transcript(page);
        assert!(commands.len() > 5);
        for (command, shown) in [(enter.as_str(), "")].into_iter().chain(commands) {
            let printed = shell(command, &[("KUBECONFIG", kubeconfig.to_str().unwrap())]).await;
            assert!(printed.contains(shown.trim()), "{command} printed {printed}");
        }
    });
}
