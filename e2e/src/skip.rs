//! Tests that cannot run on this machine.

use std::io::{self, Write};
use std::{env, thread};

/// For a test that cannot run here. In CI that is a failure.
pub fn skipped(why: &str) {
    assert!(env::var_os("CI").is_none(), "this test cannot run: {why}");
    // Write to the stream itself: the test runner hides what a passing test prints.
    let test = thread::current().name().unwrap_or("a test").to_owned();
    writeln!(io::stderr(), "SKIPPED {test}: {why}").expect("a standard error");
}
