//! Every shared case: against its recorded output, and through the binary on real HAProxy.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use haproxy_preflight::api::{Finding, Kind, Reason, Verdict};
use haproxy_preflight::candidate::EnvValue;
use haproxy_preflight::check::{Run, Stage, commands, judge_runs};
use haproxy_preflight::diagnose::redact_config;
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;

use crate::check_support::{Haproxy, can_start, candidate, entries, folder, haproxies, shared};

type ByBranch<T> = BTreeMap<String, T>;

#[derive(Deserialize)]
struct Case {
    #[serde(skip)]
    name: String,
    #[serde(skip)]
    files: Vec<(String, Vec<u8>)>,
    kind: String,
    env: BTreeMap<String, String>,
    exit: ByBranch<i32>,
    output: ByBranch<String>,
    starts: ByBranch<bool>,
    pod: Option<Pod>,
    culprit: Option<Place>,
    says: Option<String>,
    hides: Vec<String>,
}

#[derive(Deserialize)]
struct Pod {
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    args: Vec<String>,
    names: Option<Vec<String>>,
    volume: Option<serde_json::Value>,
    exit: ByBranch<i32>,
}

#[derive(Deserialize)]
struct Place {
    file: Option<String>,
    line: Option<u32>,
    section: Option<String>,
}

fn cases() -> Vec<Case> {
    shared("cases").iter().filter(|it| it.is_dir()).map(|folder| read(folder)).collect()
}

fn read(case: &Path) -> Case {
    let name_of = |path: &Path| path.file_name().unwrap().to_string_lossy().into_owned();
    let made = tempfile::tempdir().unwrap();
    let script = case.join("make-certs.sh");
    if script.exists() {
        assert!(Command::new("sh").arg(script).arg(made.path()).status().unwrap().success());
    }
    let paths = entries(&case.join("files")).into_iter().chain(entries(made.path()));
    let files = paths.map(|path| (name_of(&path), fs::read(path).unwrap())).collect();
    let labels = serde_json::from_slice(&fs::read(case.join("case.json")).unwrap()).unwrap();
    Case { name: name_of(case), files, ..labels }
}

impl Case {
    fn files(&self) -> Vec<(&str, &[u8])> {
        self.files.iter().map(|(name, bytes)| (name.as_str(), bytes.as_slice())).collect()
    }

    fn verdict(&self, exit: i32, branch: &str) -> Verdict {
        let output = &self.output[branch];
        let is_unresolved = self.pod.as_ref().is_some_and(|pod| pod.names.is_some())
            || output
                .lines()
                .any(|it| it.starts_with("[ALERT]") && it.contains("could not resolve"));
        match exit {
            0 => Verdict::Valid,
            _ if is_unresolved => Verdict::Unchecked,
            _ => Verdict::Invalid,
        }
    }

    /// Where the findings and all that was shown depart from the labels.
    fn faults(&self, findings: &[Finding], shown: &str) -> Vec<String> {
        let leaks = self.hides.iter().filter(|secret| shown.contains(*secret));
        let mut faults: Vec<_> = leaks.map(|secret| format!("shows {secret}")).collect();
        let Some(first) = findings.first() else { return faults };
        let text = serde_json::to_string(findings).unwrap();
        faults.extend(
            self.says.iter().filter(|it| !text.contains(*it)).map(|it| format!("lacks {it:?}")),
        );
        if let Some(Place { file, line, section }) = &self.culprit {
            let agrees = (file.is_none() || *file == first.file)
                && (line.is_none() || *line == first.line)
                && (section.is_none() || *section == first.section);
            faults.extend(
                (!agrees).then(|| format!("should point at {file:?} {line:?} {section:?}")),
            );
        } else if self.kind == "valid" {
            faults.push("should have no findings".into());
        }
        faults
    }
}

#[test]
fn recorded_output_gives_the_labelled_findings_wherever_the_text_came_from() {
    let mut failures = Vec::new();
    for case in cases() {
        for (branch, output) in &case.output {
            for kind in [Kind::ConfigGate, Kind::ConfigMap, Kind::Secret]
                .map(Some)
                .into_iter()
                .chain([None])
            {
                let candidate = candidate(&case.files(), kind, |setting| {
                    let value = |text: &String| match kind {
                        Some(Kind::Secret) => EnvValue::Secret(text.as_str().into()),
                        _ => EnvValue::literal(text),
                    };
                    setting.env =
                        case.env.iter().map(|(name, it)| (name.clone(), value(it))).collect();
                });
                // The record is of a bare `-c`. Our command adds these lines to a pass.
                let mut run = Run { exit_code: case.exit[branch], output: output.clone() };
                if run.exit_code == 0 {
                    let notices = commands(&candidate).remove(0).support.into_iter();
                    run.output
                        .extend(notices.map(|(_, text)| format!("[NOTICE] (1) : config : {text}")));
                    run.output.push_str("Configuration file is valid\n");
                }
                let outcome = judge_runs(
                    &candidate,
                    &[(Stage::ConfigCheck, run.clone())],
                    true,
                    Timestamp::now(),
                );
                let files =
                    case.files.iter().map(|(name, _)| redact_config(candidate.bundle(), name));
                let shown = format!("{outcome:?}{}", files.collect::<String>());
                let mut faults = case.faults(&outcome.findings, &shown);
                let is_silenced = run.exit_code == 1 && output.is_empty();
                let expected = if is_silenced {
                    Verdict::Unchecked
                } else {
                    case.verdict(run.exit_code, branch)
                };
                faults.extend(
                    (outcome.verdict != expected).then(|| format!("should be {expected:?}")),
                );
                let blamed =
                    outcome.findings.first().filter(|_| outcome.reason == Reason::InvalidConfig);
                let blamed = blamed.map(|first| first.culprit.as_ref().map(|culprit| culprit.kind));
                faults.extend(blamed.filter(|it| *it != kind).map(|it| format!("blames {it:?}")));
                if !faults.is_empty() {
                    failures.push(format!(
                        "{} on {branch} from {kind:?}: {faults:?}: {outcome:?}",
                        case.name
                    ));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn the_binary_gives_the_labelled_verdict_and_findings() {
    let (cases, can_start) = (cases(), can_start());
    let mut failures = Vec::new();
    for haproxy in haproxies() {
        for case in cases.iter().filter(|case| case.exit.contains_key(&haproxy.branch)) {
            let faults = through_the_binary(case, &haproxy, can_start);
            failures.extend(
                faults.iter().map(|it| format!("{} on {}: {it}", case.name, haproxy.branch)),
            );
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn through_the_binary(case: &Case, haproxy: &Haproxy, can_start: bool) -> Vec<String> {
    let (branch, folder) = (&haproxy.branch, folder(&case.files()));
    // A folder has no volumes, and this machine has none of the pod's names.
    let pod = case.pod.as_ref().filter(|pod| pod.names.is_none() && pod.volume.is_none());
    let env = case.env.iter().chain(pod.iter().flat_map(|pod| &pod.env));
    let mut args: Vec<_> = env.map(|(name, value)| format!("--env={name}={value}")).collect();
    let mut expected = case.verdict(pod.map_or(&case.exit, |pod| &pod.exit)[branch], branch);
    // The first peer and `-W` must be found with no help.
    let peer = pod.and_then(|pod| pod.args.iter().skip_while(|arg| *arg != "-L").nth(1));
    let is_first =
        |peer: &&String| commands(&candidate(&case.files(), None, |_| ()))[0].argv.contains(peer);
    args.extend(peer.filter(|peer| !is_first(peer)).map(|peer| format!("--peer={peer}")));
    let fails_to_start = pod.is_none() && !case.starts[branch];
    if expected == Verdict::Valid && can_start {
        args.push("--trial-start".into());
        expected = if fails_to_start { Verdict::Invalid } else { expected };
    }
    let mut args: Vec<_> = args.iter().map(String::as_str).collect();
    let text = (!case.hides.is_empty()).then(|| haproxy.check(folder.path(), &args));
    args.extend(["-o", "json"]);
    let ran = haproxy.check(folder.path(), &args);

    let findings: Vec<Finding> = serde_json::from_value(ran.json()["findings"].clone()).unwrap();
    let mut faults = case.faults(&findings, &format!("{ran:?}{text:?}"));
    let code = [(Verdict::Valid, 0), (Verdict::Invalid, 1), (Verdict::Unchecked, 3)];
    if !code.contains(&(expected, ran.code)) {
        faults.push(format!("should be {expected:?}"));
    }
    if case.kind == "false-pass" && findings.is_empty() && (can_start || !fails_to_start) {
        faults.push("is not caught".into());
    }
    faults.into_iter().map(|fault| format!("{fault}: {}", ran.stdout)).collect()
}
