//! The files of the checkout, and the programs that tests run on them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use haproxy_preflight::runner::local::find_program;
use serde_json::Value;

use crate::check_support::skip;

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

pub fn read(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

pub fn objects(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

/// A command that runs in the checkout. Nothing, and a loud skip, if the program is missing.
pub fn program(name: &str) -> Option<Command> {
    let Some(found) = find_program(name) else {
        skip(&format!("{name} on PATH"));
        return None;
    };
    let mut command = Command::new(found);
    command.current_dir(path(""));
    Some(command)
}

pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{command:?}:\n{out}{errors}");
    out.into_owned()
}
