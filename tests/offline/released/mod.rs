//! What a release has made public only grows. docs/upgrading.md has the promise.
//!
//! Each test describes what today's code produces as a set of lines, and compares it with the
//! lines that the releases produced, which are in `tests/released/`.

mod api_server;
mod commands;
mod crds;
#[rustfmt::skip]
#[allow(dead_code, deprecated, unused_imports, clippy::all, reason = "it only has to compile")]
mod library;
mod metrics;
mod names;

use std::collections::BTreeSet;
use std::{env, fs};

use crate::platform_support::{path, read};

type Lines = BTreeSet<String>;

/// The lines of a file in `tests/released/`. With `PIN_RELEASE` set, today's are added to it first.
fn released(file: &str, today: &Lines) -> Lines {
    let file = format!("tests/released/{file}");
    let mut lines: Lines = read(&file).lines().map(String::from).collect();
    if env::var_os("PIN_RELEASE").is_some() {
        lines.extend(today.iter().cloned());
        fs::write(path(&file), lines.iter().map(|line| line.clone() + "\n").collect::<String>())
            .unwrap();
    }
    assert!(!lines.is_empty(), "{file} is empty");
    lines
}

fn assert_none_lost(file: &str, today: &Lines) {
    let lost: Vec<_> = released(file, today).difference(today).cloned().collect();
    assert!(lost.is_empty(), "in tests/released/{file}, and no longer true:\n{}", lost.join("\n"));
}
