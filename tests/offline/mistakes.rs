//! The cases of `$SHARED_DIR/mistakes`, each with the exit code and the texts that it expects.

use std::fs;
use std::process::Command;

use serde::Deserialize;

use crate::check_support::{haproxies, run, shared, skip};

#[derive(Deserialize)]
struct Expected {
    args: Vec<String>,
    haproxy: String,
    exit: i32,
    shows: Vec<String>,
    hides: Vec<String>,
}

#[test]
fn each_case_gives_its_expected_output() {
    let haproxies = haproxies();
    for case in shared("mistakes").iter().filter(|case| case.is_dir()) {
        let expected: Expected =
            serde_json::from_slice(&fs::read(case.join("expect.json")).unwrap()).unwrap();
        let Some(haproxy) = haproxies.iter().find(|it| it.branch == expected.haproxy) else {
            skip(&format!("HAProxy {}", expected.haproxy));
            continue;
        };
        let copy = tempfile::tempdir().unwrap();
        let script = r#"cp -r "$0/files/." "$1" && if [ -e "$0/make-certs.sh" ]; then sh "$0/make-certs.sh" "$1"; fi"#;
        assert_eq!(run(Command::new("sh").args(["-c", script]).arg(case).arg(copy.path())).code, 0);

        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net", env!("CARGO_BIN_EXE_haproxy-preflight")]);
        let ran = run(command
            .args(&expected.args)
            .arg("--haproxy")
            .arg(&haproxy.program)
            .current_dir(copy.path()));
        let shows = |text: &String| ran.says(text);
        let is_right = expected.shows.iter().all(shows) && !expected.hides.iter().any(shows);
        assert!(ran.code == expected.exit && is_right, "{case:?}: {ran:#?}");
    }
}
