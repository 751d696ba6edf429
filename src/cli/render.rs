//! `render`: write the files of an Instance's Secret, with no cluster.

use std::io::{self, Write, stdin};
use std::path::{Path, PathBuf};
use std::{fs, iter, mem};

use tempfile::NamedTempFile;

use super::{Exit, Failure};
use crate::api::Finding;
use crate::candidate::Bundle;
use crate::cli::output;
use crate::render::render;
use crate::source::manifests;

#[derive(clap::Args)]
pub struct Args {
    /// Manifests: files, folders, or - for standard input
    #[arg(short, long = "filename", value_name = "PATH", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// The Instance, as NAME or NAMESPACE/NAME, if the manifests hold several
    #[arg(long, value_name = "NAME")]
    instance: Option<String>,
    /// The folder that gets one file for each key of the Secret
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(args: &Args) -> Result<Exit, Failure> {
    let mut manifests = manifests::read(&args.files, stdin().lock()).map_err(Failure::usage)?;
    let inputs = manifests.take_inputs(args.instance.as_deref()).map_err(Failure::usage)?;
    let located = |finding: &Finding| match manifests.locate(inputs.namespace(), finding) {
        Some(location) => format!("{location}: {finding}"),
        None => finding.to_string(),
    };
    let rendered =
        render(&inputs).map_err(|error| Failure::new(Exit::Invalid, located(error.finding())))?;

    let bundle = &rendered.bundle;
    let strays = write(bundle, &args.out).map_err(|cause| {
        Failure::usage(format!("can't write to {}: {cause}", args.out.display()))
    })?;

    let too_large = bundle.check_size(0).err().map(|error| error.to_string());
    let strays = (!strays.is_empty()).then(|| {
        format!(
            "{} also holds what is not in the Secret: {}",
            args.out.display(),
            strays.join(", ")
        )
    });
    for warning in iter::chain(rendered.warnings.iter().map(located), too_large).chain(strays) {
        output::report("warning", warning);
    }
    // The process ends here, which frees a million small values far faster than `drop`.
    mem::forget((manifests, inputs));
    Ok(Exit::Valid)
}

/// Returns the names of the other files in the folder, which are not ours to delete.
fn write(bundle: &Bundle, folder: &Path) -> io::Result<Vec<String>> {
    fs::create_dir_all(folder)?;
    for (name, content) in bundle.files() {
        // Write a private temporary file and rename it. That is atomic, and follows no symlink.
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(content.bytes())?;
        file.persist(folder.join(name))?;
    }
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into()));
    let mut strays = names.collect::<io::Result<Vec<String>>>()?;
    strays.retain(|name| bundle.get(name).is_none());
    strays.sort();
    Ok(strays)
}
