//! The manual and the code say the same.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use haproxy_preflight::api::{Reason, crds};
use regex::Regex;
use serde_json::Value;

use crate::platform_support::{path, read};

fn files_under(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

#[test]
fn every_reason_has_its_row_on_the_incident_page() {
    let page = read("docs/reasons.md");
    let first_cells = captures(r"(?m)^\|([^|]*)\|", page.split_once("## All is well").unwrap().1);
    let listed = BTreeSet::from_iter(captures(r"`(\w+)`", &first_cells.concat()));
    assert_eq!(listed, Reason::ALL.iter().map(Reason::to_string).collect());
}

#[test]
fn every_link_leads_to_a_file_and_the_readme_lists_every_page() {
    let (pages, readme) = (files_under(&path("docs")), read("README.md"));
    for page in pages.iter().chain([&path("README.md")]) {
        for link in captures(r"\]\(([^):#]+)(?:#[^)]*)?\)", &fs::read_to_string(page).unwrap()) {
            assert!(page.with_file_name(&link).exists(), "{} links to {link}", page.display());
        }
    }
    for page in pages {
        let link = format!("(docs/{})", page.file_name().unwrap().display());
        assert!(readme.contains(&link), "the README lacks {link}");
    }
}

/// Stops at Kubernetes' own types, whose fields have no description here.
fn describe(page: &mut String, prefix: &str, schema: &Value) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let Some(description) = field["description"].as_str() else { continue };
        let (inner, list) = field.get("items").map_or((field, ""), |items| (items, "[]"));
        let choices = inner["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let choices = choices.map(|choice| format!("`{choice}`")).collect::<Vec<_>>().join(", ");
        let kind =
            if choices.is_empty() { inner["type"].as_str().unwrap_or("any") } else { &choices };
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into()));
        let default = match field.get("default") {
            Some(default) => format!("`{}`", default.to_string().trim_matches('"')),
            None if is_required => "required".to_owned(),
            None => String::new(),
        };
        let path = format!("{prefix}{name}{list}");
        writeln!(page, "| `{path}` | {kind} | {default} | {} |", description.replace('\n', " "))
            .unwrap();
        describe(page, &format!("{path}."), inner);
    }
}

#[test]
fn the_reference_is_that_of_the_crds() {
    let mut page = "# Resource reference\n\nGenerated from the Rust types by `just crds`. \
        Both resources are in `haproxy-preflight.dev/v1alpha1`, and `kubectl get preflight` lists both.\n"
        .to_owned();
    for crd in crds() {
        let schema =
            serde_json::to_value(&crd.spec.versions[0].schema).unwrap()["openAPIV3Schema"].take();
        let (kind, short) = (crd.spec.names.kind, crd.spec.names.short_names.unwrap().join("`, `"));
        let description = schema["description"].as_str().unwrap();
        write!(page, "\n## {kind}\n\n{description} Short names: `{short}`.\n").unwrap();
        for part in ["spec", "status"] {
            write!(
                page,
                "\n### {kind} {part}\n\n| field | type | default | meaning |\n|---|---|---|---|\n"
            )
            .unwrap();
            describe(&mut page, "", &schema["properties"][part]);
        }
    }
    if env::var_os("WRITE_REFERENCE").is_some() {
        fs::write(path("docs/reference.md"), &page).unwrap();
    }
    assert!(read("docs/reference.md") == page, "docs/reference.md has drifted: run `just crds`");
}
