//! The script of the GitHub Action, on a repository with a base and a change.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::check_support::{folder, haproxies};
use crate::platform_support::{output_of, path, read};

/// The exit code, and all that the step has printed and written.
fn run_action(
    haproxy: &Path,
    before: &str,
    after: &str,
    fails_on_difference: bool,
    check_args: &str,
) -> (Option<i32>, String) {
    let (folder, results) = (tempfile::tempdir().unwrap(), tempfile::NamedTempFile::new().unwrap());
    let git =
        |words: &str| output_of(Command::new("git").current_dir(&folder).args(words.split(' ')));
    fs::create_dir(folder.path().join("proxy")).unwrap();
    let write = |config| fs::write(folder.path().join("proxy/haproxy.cfg"), read(config)).unwrap();
    write(before);
    for words in
        ["init", "add .", "-c user.name=test -c user.email=test@example.com commit -m base"]
    {
        git(words);
    }
    write(after);
    let ours = Path::new(env!("CARGO_BIN_EXE_haproxy-preflight")).parent().unwrap().display();
    let output = Command::new(path("action/run"))
        .current_dir(&folder)
        .env("PATH", format!("{ours}:{}", env::var("PATH").unwrap()))
        .env("INPUT_ARGS", format!("--stub-names\n--haproxy {}", haproxy.display()))
        .env("INPUT_FAIL_ON_DIFFERENCE", fails_on_difference.to_string())
        .envs([("INPUT_PATH", "proxy"), ("INPUT_BASE", "HEAD"), ("INPUT_CHECK_ARGS", check_args)])
        .envs(["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"].map(|name| (name, results.path())))
        .output()
        .unwrap();
    let all = [output.stdout, output.stderr, fs::read(results.path()).unwrap()].concat();
    (output.status.code(), String::from_utf8_lossy(&all).into_owned())
}

#[test]
fn the_action_checks_the_change_and_compares_it_with_its_base() {
    let Some(haproxy) = haproxies().pop() else { return };
    let [good, other, typo] = ["compare/before.cfg", "compare/after.cfg", "typo/haproxy.cfg"]
        .map(|it| format!("examples/{it}"));
    for (before, after, fails_on_difference, code, text) in [
        (&good, &good, true, 0, "differs=false"),
        (&good, &other, false, 0, "now allowed"),
        (&good, &other, true, 1, "differs=true"),
        (&good, &typo, false, 1, "::error file=proxy/haproxy.cfg,line=10"),
        (&typo, &good, true, 0, "Nothing was compared"),
    ] {
        let (ended, said) = run_action(&haproxy.program, before, after, fails_on_difference, "");
        assert!(
            ended == Some(code) && said.contains(text),
            "{before} to {after}: {ended:?} {said}"
        );
    }
}

#[test]
fn request_tests_go_to_check_and_not_to_compare() {
    let Some(haproxy) = haproxies().pop() else { return };
    let config = "examples/compare/before.cfg";
    for (status, code, text) in [(403, 0, "differs=false"), (200, 1, "::error")] {
        let tests = format!(
            "- {{name: admin, url: 'http://shop.example.com/admin', expect: {{status: {status}}}}}"
        );
        let folder = folder(&[("tests.yaml", tests)]);
        let flags = format!("--requests {}/tests.yaml", folder.path().display());
        let (ended, said) = run_action(&haproxy.program, config, config, true, &flags);
        assert!(ended == Some(code) && said.contains(text), "{status}: {ended:?} {said}");
    }
}
