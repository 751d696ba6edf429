//! The recorded cases in `SHARED_DIR` that need a Pod, through a real Job on both versions of
//! HAProxy. The offline tests cover the others; with `E2E_ALL_CASES` set, these tests do too.
//! What they expect beyond exit codes is model-labelled.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, stream};
use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::{Namespace, Object, shared_dir, side_by_side};
use serde_json::{Map, Value, json};

struct Case {
    name: String,
    facts: Value,
    /// In base64.
    files: Map<String, Value>,
}

impl Case {
    fn read(folder: &Path) -> Option<Self> {
        let facts = serde_json::from_slice(&fs::read(folder.join("case.json")).ok()?).unwrap();
        let copy = tempfile::tempdir().unwrap();
        for file in entries(&folder.join("files")) {
            fs::write(copy.path().join(file.file_name()?), fs::read(&file).unwrap()).unwrap();
        }
        let script = folder.join("make-certs.sh");
        if script.exists() {
            assert!(
                Command::new("bash")
                    .arg(script)
                    .arg(copy.path())
                    .output()
                    .unwrap()
                    .status
                    .success()
            );
        }
        let encoded = |file: &PathBuf| {
            (name_of(file), BASE64_STANDARD.encode(fs::read(file).unwrap()).into())
        };
        Some(Self {
            name: name_of(folder),
            facts,
            files: entries(copy.path()).iter().map(encoded).collect(),
        })
    }

    /// Whether the verdict depends on the Pod's settings, or on a trial start within its limits.
    fn needs_a_pod(&self, version: &str) -> bool {
        let facts = &self.facts;
        facts["pod"].is_object()
            || (facts["kind"] == "false-pass" && facts["starts"][version] == false)
    }

    /// Stores the files, and gives the spec that checks them as the case's pod would run them.
    async fn arrange(&self, ns: &Namespace, version: &str) -> Value {
        let Self { name, facts, files } = self;
        ns.apply(merged(config_map(name, json!({})), json!({"binaryData": files}))).await;
        let (pod, volume) = (&facts["pod"], &facts["pod"]["volume"]);
        let in_bundle = files.keys().filter(|file| !list(&volume["files"]).any(|own| own == *file));
        let sources: Vec<_> =
            in_bundle.map(|file| json!({"name": file, "configMap": {"name": name}})).collect();
        let variables =
            [&facts["env"], &pod["env"]].into_iter().filter_map(Value::as_object).flatten();
        let mut check = json!({
            "image": format!("haproxy:{version}"),
            "env": variables.map(|(name, value)| json!({"name": name, "value": value})).collect::<Vec<_>>(),
            "args": list(&pod["args"]).collect::<Vec<_>>(),
            "trialStart": facts["kind"] == "false-pass",
            "pod": {"hostAliases": list(&pod["names"]).map(|host| json!({"ip": "127.0.0.1", "hostnames": [host]})).collect::<Vec<_>>()},
        });
        if volume.is_object() {
            check["pod"]["volumes"] = json!([{"name": "own", "configMap": {"name": name}}]);
            check["pod"]["volumeMounts"] = json!([{"name": "own", "mountPath": volume["path"]}]);
        }
        json!({"source": {"files": sources}, "check": check})
    }

    fn complaint(&self, version: &str, validation: &Object) -> Option<String> {
        let facts = &self.facts;
        let findings = validation.items("/status/findings");
        let exit = facts["pod"]["exit"].get(version).unwrap_or(&facts["exit"][version]);
        let is_false_pass = facts["kind"] == "false-pass";
        let runs = exit == 0 && !(is_false_pass && facts["starts"][version] == false);
        let must_tell = !runs || is_false_pass;
        let says = facts["says"].as_str().unwrap_or_default();
        let tells = |finding: &Object| {
            ["/message", "/section"].iter().any(|at| finding.text(at).contains(says))
        };
        let points_there = |finding: &Object| {
            let wanted = facts["culprit"].as_object().into_iter().flatten();
            wanted
                .filter(|(_, value)| !value.is_null())
                .all(|(field, value)| finding[field] == *value)
        };
        let complaint = if validation.outcome().0 != if runs { "Valid" } else { "Invalid" } {
            "has the wrong verdict"
        } else if must_tell && !findings.iter().any(tells) {
            "does not say what is wrong"
        } else if must_tell && !findings.iter().any(points_there) {
            "points elsewhere"
        } else {
            return None;
        };
        Some(format!("{} {complaint}: {}", self.name, validation["status"]))
    }
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap().to_string_lossy().into_owned()
}

fn run_all(version: &str) {
    let Some(shared) = shared_dir() else { return };
    let mut cases: Vec<_> =
        entries(&shared.join("cases")).iter().filter_map(|c| Case::read(c)).collect();
    cases.retain(|case| case.needs_a_pod(version) || env::var_os("E2E_ALL_CASES").is_some());
    assert!(!cases.is_empty());
    side_by_side(async |ns| {
        let run = async |case: &Case| {
            let validation = ns.validate(&case.name, case.arrange(ns, version).await).await;
            case.complaint(version, &validation)
        };
        let complaints: Vec<_> = stream::iter(&cases).map(run).buffer_unordered(3).collect().await;
        assert_eq!(complaints.into_iter().flatten().collect::<Vec<_>>().join("\n"), "");
        let said = ns.statuses_and_events().await + &ns.home().logs().await;
        for hidden in
            cases.iter().flat_map(|case| list(&case.facts["hides"])).filter_map(Value::as_str)
        {
            assert_eq!(said.lines().find(|line| line.contains(hidden)), None, "{hidden}");
        }
    });
}

#[test]
fn the_cases_on_2_6() {
    run_all("2.6");
}

#[test]
fn the_cases_on_3_0() {
    run_all("3.0");
}
