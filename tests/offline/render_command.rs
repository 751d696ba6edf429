//! `haproxy-preflight render`, as a pipeline calls it.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;

use crate::check_support::{binary, folder};
use crate::render_support::BASE;

const BACKEND: &str =
    "---\napiVersion: config.haproxy.com/v1alpha1\nkind: Backend\nmetadata: {name: app}\nspec:\n";

fn folder_with(manifests: &str) -> TempDir {
    folder(&[("in.yaml", manifests)])
}

/// The exit code and the messages. Standard input is in.yaml too.
fn render(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let mut command = binary();
    command.current_dir(folder).stdin(File::open(folder.join("in.yaml")).unwrap());
    let output = command.args(["render", "--out", "out"]).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn writes_just_the_keys_from_a_file_a_folder_or_a_pipe() {
    for path in ["in.yaml", ".", "-"] {
        let folder = folder_with(BASE);
        assert_eq!(render(folder.path(), &["-f", path]), (0, String::new()));
        let out = folder.path().join("out");
        assert_eq!(fs::read_dir(&out).unwrap().count(), 1);
        let config = fs::read_to_string(out.join("haproxy.cfg")).unwrap();
        assert!(config.ends_with("  bind :80 name http\n  default_backend app\n"), "{config}");
    }
}

#[test]
fn each_failure_has_its_exit_code_and_line_and_writes_nothing() {
    for (manifests, code, start) in [
        (
            format!("{BASE}{BACKEND}  mode: http\n  retries: 3\n"),
            1,
            "error: in.yaml:19: Backend app: spec.retries:",
        ),
        (format!("{BASE}{BACKEND}  mode: http\n   x: 3\n"), 2, "error: in.yaml:19: invalid YAML"),
        (String::new(), 2, "error: the manifests hold no Instance"),
    ] {
        let folder = folder_with(&manifests);
        let (exit, message) = render(folder.path(), &["-f", "in.yaml"]);
        assert!(exit == code && message.starts_with(start), "{exit}: {message}");
        assert!(!folder.path().join("out").exists());
    }
}

#[test]
fn a_warning_has_its_line_and_does_not_fail() {
    let folder = folder_with(&format!("{BASE}{BACKEND}  httpLog: yes\n"));
    let warning = "warning: in.yaml:18: Backend app: spec.httpLog: has no effect in a Backend\n";
    assert_eq!(render(folder.path(), &["-f", "in.yaml"]), (0, warning.to_owned()));
}

#[test]
fn what_is_in_the_folder_already_is_neither_deleted_nor_written_through() {
    let folder = folder_with(BASE);
    let path = |name| folder.path().join(name);
    fs::create_dir(path("out")).unwrap();
    fs::write(path("out/old.crt"), "old").unwrap();
    symlink("old.crt", path("out/haproxy.cfg")).unwrap();
    let warning = "warning: out also holds what is not in the Secret: old.crt\n";
    assert_eq!(render(folder.path(), &["-f", "in.yaml"]), (0, warning.to_owned()));
    assert_eq!(fs::read_to_string(path("out/old.crt")).unwrap(), "old");
}
