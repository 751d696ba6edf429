//! Tests that cannot run on this machine.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, thread};

/// For a test that cannot run here. In CI that is a failure.
pub fn skipped(why: &str) {
    assert!(env::var_os("CI").is_none(), "this test cannot run: {why}");
    announce(why);
}

/// The folder of the recorded cases. A CI that can't have it says so with `SHARED_DIR=none`.
pub fn shared_dir() -> Option<PathBuf> {
    let why = "it needs the recorded cases in SHARED_DIR";
    match env::var_os("SHARED_DIR") {
        None => skipped(why),
        Some(folder) if folder == "none" => announce(why),
        Some(folder) => return Some(folder.into()),
    }
    None
}

fn announce(why: &str) {
    // Write to the stream itself: the test runner hides what a passing test prints.
    let test = thread::current().name().unwrap_or("a test").to_owned();
    writeln!(io::stderr(), "SKIPPED {test}: {why}").expect("a standard error");
}
