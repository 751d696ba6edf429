//! Repositories as they are: kustomizations, pipes, and a team's Backends alone.

use std::fs::File;

use haproxy_preflight::runner::local::find_program;

use crate::check_support::{config, folder, haproxies, preflight, run, skip};
use crate::platform_support::read;

const GATE: &str = "apiVersion: haproxy-preflight.dev/v1alpha1
kind: ConfigGate
metadata: {name: edge}
spec:
  mode: Direct
  source:
    files:
      - {name: haproxy.cfg, configMap: {name: edge}}
      - {name: hosts.map, configMap: {name: hosts}}
";
const HOSTS: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: hosts}
data:
  hosts.map: |
    a.example a
    b.example gone
";

#[test]
fn a_kustomization_is_built_and_findings_point_at_its_sources() {
    let Some(haproxy) = haproxies().pop() else { return };
    if find_program("kubectl").or(find_program("kustomize")).is_none() {
        return skip("kubectl or kustomize");
    }
    let base = "resources: [gate.yaml, hosts.yaml]\ncomponents: [../preflight]\nconfigMapGenerator:\n- {name: edge, files: [haproxy.cfg]}";
    let repository = folder(&[
        ("base/kustomization.yaml", base),
        ("base/gate.yaml", GATE),
        ("base/hosts.yaml", HOSTS),
        (
            "base/haproxy.cfg",
            &config(" use_backend %[req.hdr(host),map(@/hosts.map)]\nbackend a\n typo"),
        ),
        ("preflight/kustomization.yaml", &read("gitops/kustomize/kustomization.yaml")),
        ("preflight/name-references.yaml", &read("gitops/kustomize/name-references.yaml")),
        ("prod/kustomization.yaml", "resources: [../base]\nnamePrefix: prod-\nnamespace: prod"),
        ("broken/kustomization.yaml", "resources: [absent.yaml]"),
        ("broken/haproxy.cfg", &config("")),
    ]);
    let check = |path| {
        run(preflight(repository.path())
            .args(["-f", path, "-o", "github", "--haproxy"])
            .arg(&haproxy.program))
    };
    for path in ["prod", "base", "prod/kustomization.yaml"] {
        let ran = check(path);
        let places =
            ["::error file=base/haproxy.cfg,line=10,", "::warning file=base/hosts.yaml,line=7,"];
        assert!(ran.code == 1 && places.iter().all(|it| ran.stdout.contains(it)), "{ran:#?}");
    }
    let ran = check("broken");
    assert!(ran.code == 2 && ran.stderr.contains("absent.yaml"), "{ran:#?}");
}

#[test]
fn a_pipe_is_no_file_to_annotate() {
    let Some(haproxy) = haproxies().pop() else { return };
    let folder = folder(&[("gate.yaml", GATE)]);
    for format in ["github", "sarif"] {
        let mut command = preflight(folder.path());
        command.args(["-f", "-", "-o", format, "--haproxy"]).arg(&haproxy.program);
        let ran = run(command.stdin(File::open(folder.path().join("gate.yaml")).unwrap()));
        assert!(
            ran.code == 1 && ran.stdout.contains("ConfigMap edge") && !ran.stdout.contains("stdin"),
            "{ran:#?}"
        );
    }
}

#[test]
fn backends_alone_are_pointed_to_validate() {
    let folder = folder(&[("shop.yaml", read("examples/shop-backend.yaml"))]);
    let ran = run(preflight(folder.path()).args(["-f", "."]));
    assert!(ran.code == 2 && ran.stderr.contains("preflight validate -f"), "{ran:#?}");
}
