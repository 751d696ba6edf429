//! The Secret's bytes, from `haproxy-preflight render`, or from the folder `RECORDED_RENDER`.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Stdio;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use haproxy_preflight_e2e::kind::{CONFIG_MAP, INSTANCE, Kind, SECRET};
use kube::api::{DynamicObject, ListParams, TypeMeta};
use kube::{Client, ResourceExt};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::error::Error;
use crate::objects::{Files, Resources, values_under};
use crate::quirks;

/// Maps and crt-lists see every Backend of the namespace, so `all` is rendered, not `selected`.
pub async fn files(
    client: &Client,
    instance: &DynamicObject,
    all: &Resources,
    selected: &Resources,
) -> Result<Files, Error> {
    if let Some(folder) = env::var_os("RECORDED_RENDER") {
        return files_in(folder.as_ref());
    }
    let mut inputs = all.clone();
    inputs.push((INSTANCE, instance.clone()));
    let mut namespaces = BTreeSet::from_iter(instance.namespace());
    for (_, object) in &inputs {
        let references = values_under("secretKeyExternalRef", &object.data);
        namespaces
            .extend(references.iter().filter_map(|it| it["namespace"].as_str().map(Into::into)));
    }
    for namespace in &namespaces {
        for kind in [SECRET, CONFIG_MAP] {
            let list = kind.api(client, namespace).list(&ListParams::default()).await?;
            inputs.extend(list.into_iter().map(|object| (kind, object)));
        }
    }
    let documents: Result<Vec<_>, _> = inputs.into_iter().map(document).collect();
    let mut files = call_render(&instance.name_any(), documents?.join("\n---\n")).await?;
    quirks::apply(&mut files, selected);
    Ok(files)
}

pub fn secret_data(files: &Files) -> Value {
    files.iter().map(|(name, bytes)| (name.clone(), BASE64_STANDARD.encode(bytes))).collect()
}

/// The items of a list come without their kind.
fn document((kind, mut object): (Kind, DynamicObject)) -> serde_json::Result<String> {
    object.types = Some(TypeMeta { api_version: kind.api_version.into(), kind: kind.name.into() });
    object.metadata.managed_fields = None;
    serde_json::to_string(&object)
}

async fn call_render(instance: &str, documents: String) -> Result<Files, Error> {
    let folder = TempDir::new()?;
    let mut child = Command::new("haproxy-preflight")
        .args(["render", "-f", "-", "--instance", instance, "--out"])
        .arg(folder.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()?;
    let sent = child.stdin.take().expect("a pipe").write_all(documents.as_bytes()).await;
    let output = child.wait_with_output().await?;
    if !output.status.success() {
        return Err(Error(String::from_utf8_lossy(&output.stderr).trim().to_owned()));
    }
    sent?;
    files_in(folder.path())
}

fn files_in(folder: &Path) -> Result<Files, Error> {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let entry = entry?;
        Ok((entry.file_name().to_string_lossy().into_owned(), fs::read(entry.path())?))
    };
    fs::read_dir(folder)?.map(read).collect()
}
