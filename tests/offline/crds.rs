//! The command `crds`.

use crate::check_support::binary;

#[test]
fn the_committed_crds_are_those_of_the_rust_types() {
    let output = binary().arg("crds").output().unwrap();
    assert!(output.status.success());
    assert!(
        output.stdout == include_bytes!("../../manifests/crds.yaml"),
        "manifests/crds.yaml has drifted: run `cargo run -- crds > manifests/crds.yaml`"
    );
}

#[test]
fn a_reader_that_has_seen_enough_is_no_failure() {
    let (_, closed) = std::io::pipe().unwrap();
    assert!(binary().arg("crds").stdout(closed).status().unwrap().success());
}
