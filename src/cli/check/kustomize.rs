//! Builds a kustomization with the user's own program, and traces its output back to the sources.

use std::fs;
use std::io::empty;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::candidate::absolute;
use crate::cli::Failure;
use crate::cli::output::one_line;
use crate::cli::report::Position;
use crate::runner::local::find_program;
use crate::source::manifests::{self, Document};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const ORIGIN: &str = "config.kubernetes.io/origin";

/// The kustomization in a folder, or the file itself if it is one.
pub fn file_at(path: &Path) -> Option<PathBuf> {
    let candidates = FILE_NAMES.iter().map(|name| path.join(name));
    let itself = FILE_NAMES.iter().any(|name| path.ends_with(name)).then(|| path.to_owned());
    candidates.chain(itself).find(|it| it.is_file())
}

/// The program on `PATH` that can build a kustomization, and its subcommand for that.
pub fn program() -> Option<(PathBuf, &'static str)> {
    let programs = [("kustomize", "build"), ("kubectl", "kustomize")];
    programs.into_iter().find_map(|(name, verb)| Some((find_program(name)?, verb)))
}

/// The manifests, each with an annotation that says where it is from.
pub fn build(file: &Path) -> Result<String, Failure> {
    let failed = |cause: &dyn std::fmt::Display| {
        Failure::usage(format!(
            "{} can't be built: {}",
            file.display(),
            one_line(&cause.to_string())
        ))
    };
    let (program, verb) =
        program().ok_or_else(|| failed(&"neither kustomize nor kubectl is on PATH"))?;

    // Only a kustomization can ask for origins, and it may name a folder only by a relative path.
    let wrap = || {
        let (wrapper, real) = (tempfile::tempdir()?, file.canonicalize()?);
        let up = "../".repeat(wrapper.path().canonicalize()?.components().count() - 1);
        let folder = real.parent().unwrap_or(&real).to_string_lossy();
        let text = json!({"resources": [format!("{up}{}", &folder[1..])], "buildMetadata": ["originAnnotations"]});
        fs::write(wrapper.path().join(FILE_NAMES[0]), text.to_string())?;
        Command::new(&program).arg(verb).arg(wrapper.path()).stdin(Stdio::null()).output()
    };
    let output = wrap().map_err(|cause| failed(&cause))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(failed(
            &said.rsplit_once("must resolve to a file': ").map_or(&*said, |it| it.1),
        ));
    }
    String::from_utf8(output.stdout).map_err(|cause| failed(&cause))
}

/// Where the user has written a field of a built object. `line` is a line in the field's text.
///
/// The flag says whether that place holds this very line. It is false if the line came from a
/// patch or a literal.
pub fn source_of(
    built: &Document,
    field: &str,
    line: Option<(u32, &str)>,
) -> Option<(Position, bool)> {
    let origin = built.json["metadata"]["annotations"][ORIGIN].as_str()?;
    let value = |key: &str| origin.lines().find_map(|line| line.strip_prefix(key));
    if value("repo: ").is_some() {
        return None;
    }
    let path = nearby(value("path: ").or(value("configuredIn: "))?.trim_matches(['"', '\'']));
    let at = |path: &Path, line| Position { path: path.display().to_string(), line };
    let has_line = |path: &Path, number: u32| {
        let text = fs::read_to_string(path).unwrap_or_default();
        line.is_some_and(|(_, wanted)| {
            text.lines().nth(number as usize - 1).is_some_and(|it| it.trim() == wanted)
        })
    };
    if value("configuredIn: ").is_some() {
        let key = field.split_once('.').map_or("", |it| it.1);
        let own = line.and_then(|(number, _)| {
            let file = generated_from(&path, key).into_iter().find(|it| has_line(it, number))?;
            Some((at(&file, Some(number)), true))
        });
        return own.or(Some((at(&path, None), false)));
    }
    let written = manifests::read(std::slice::from_ref(&path), empty()).ok()?;
    // A prefix or a suffix may have been added to its name.
    let alike = written
        .documents()
        .iter()
        .filter(|it| it.kind_name() == built.kind_name() && built.name().contains(it.name()));
    let key = alike.max_by_key(|it| it.name().len())?.location_of(field).line;
    let in_block = line.map(|(own, _)| key + own).filter(|number| has_line(&path, *number));
    Some((at(&path, Some(in_block.unwrap_or(key))), in_block.is_some()))
}

/// The files that a kustomization's generators put under this key.
fn generated_from(kustomization: &Path, key: &str) -> Vec<PathBuf> {
    let text = fs::read_to_string(kustomization).unwrap_or_default();
    let json: serde_json::Value = serde_saphyr::from_str(&text).unwrap_or_default();
    let generators = ["configMapGenerator", "secretGenerator"].into_iter();
    let generators = generators.flat_map(|field| json[field].as_array()).flatten();
    let entries =
        generators.flat_map(|it| it["files"].as_array()).flatten().filter_map(|it| it.as_str());
    let path_of = |entry: &str| {
        let (own_key, path) = entry.split_once('=').unwrap_or((entry.rsplit('/').next()?, entry));
        (own_key == key).then(|| kustomization.with_file_name(path))
    };
    entries.filter_map(path_of).collect()
}

/// kustomize gives an origin relative to the temporary kustomization of [`build`]. This makes it
/// relative to the working directory if it lies below that, and absolute otherwise.
fn nearby(origin: &str) -> PathBuf {
    let wrapper = std::env::temp_dir().canonicalize().unwrap_or_default().join("wrapper");
    let path = PathBuf::from(absolute(&wrapper.to_string_lossy(), origin));
    let here = std::env::current_dir().and_then(|it| it.canonicalize()).unwrap_or_default();
    path.strip_prefix(here).map_or(path.clone(), Path::to_owned)
}
