//! Gives a check the command line and the mounts of a workload's pod.

use k8s_openapi::api::core::v1::{PodSpec, Volume};

use super::command_line::CommandLine;
use super::serving::Template;
use super::snapshot::{BuildResult, View};
use super::{Error, mounts};
use crate::api::{Culprit, PodSettings, Reason};
use crate::candidate::{
    Bundle, CANDIDATE_SECRET, CONFIG_DIR, Setting, files_of_source, pod_files, volume_sources,
};
use crate::diagnose::config::Environment;

/// What the API server gives a volume that names no mode: 0644.
const DEFAULT_MODE: i32 = 420;

/// `standard` has the bundle at the default path, and `pod` has the mounts of the workload. The
/// standard layout stays wherever it checks the same thing, so that such a gate keeps its digest.
pub(super) fn mirror(
    view: View,
    template: &Template,
    runtime_secret: Option<&str>,
    bundle: &Bundle,
    (standard, pod): (&Setting, PodSettings),
) -> BuildResult<Setting> {
    let (name, mut setting) = (&template.name, standard.clone());
    let has_bundle = runtime_secret.is_some() || !bundle.files().is_empty();
    let mut exact = Setting { pod, mount_path: None, ..standard.clone() };
    mounts::point_at_candidate(&mut exact.pod, &Vec::from_iter(runtime_secret));
    let line = CommandLine::of(&template.container, &Environment::given(&standard.env));
    let layout = match line {
        _ if has_bundle && !exact.pod.volumes.iter().any(has_candidate) => {
            let caveat = |secret| {
                format!("{name} does not mount Secret {secret}, so its pods don't read this config")
            };
            setting.caveats.extend(runtime_secret.map(caveat));
            return Ok(setting);
        }
        Ok(line) => lay_out(view, template, line, bundle, exact)?,
        Err(cause) => Err(cause.to_owned()),
    };
    match layout {
        Ok(exact) if has_bundle && is_standard(bundle, &exact, standard) => {
            let pod = PodSettings { working_dir: exact.pod.working_dir, ..setting.pod };
            Ok(Setting { args: exact.args, caveats: exact.caveats, pod, ..setting })
        }
        Ok(exact) => refuse_missing_keys(name, bundle, &exact).map(|()| exact),
        Err(cause) if has_bundle => {
            let caveat = format!(
                "the files are checked at {CONFIG_DIR}, and not as {name} has them: {cause}"
            );
            setting.caveats.push(caveat);
            Ok(setting)
        }
        Err(cause) => {
            Err(Error::new(Reason::NotMirrored, format!("{name} can't be checked, since {cause}"))
                .into())
        }
    }
}

/// The inner error says why none of the pod's config can be checked.
fn lay_out(
    view: View,
    Template { name, container, pod }: &Template,
    line: CommandLine,
    bundle: &Bundle,
    mut exact: Setting,
) -> BuildResult<Result<Setting, String>> {
    exact.mounted = mounts::contents(view, &exact.pod.volumes)?;
    if mounts::add_cluster_ca(&mut exact.pod, bundle.files().values().chain(exact.mounted.values()))
    {
        exact.mounted = mounts::contents(view, &exact.pod.volumes)?;
    }
    let writer = |path: &String| {
        let volume = exact.mount_at(path).filter(|_| !exact.supplies(path)).map(|it| &it.name);
        let by_container = volume.and_then(|volume| other_writer(pod, &container.name, volume));
        let by_script =
            (line.has_preamble && !exact.supplies(path)).then(|| "its script".to_owned());
        by_container
            .or(by_script)
            .map(|writer| format!("{writer} may write {path} when the pod starts"))
    };
    let unknown: Vec<_> = line.config_files.iter().filter_map(writer).collect();
    let known: Vec<_> =
        line.config_files.iter().filter(|it| writer(it).is_none()).cloned().collect();
    if known.is_empty() {
        return Ok(Err(unknown.join(", and ")));
    }
    let mut caveats: Vec<_> =
        unknown.iter().map(|it| format!("{it}, so it is not checked")).collect();
    caveats.extend(
        line.has_preamble.then(|| "what its script does before HAProxy is not checked".into()),
    );
    let outside = known.iter().filter(|path| exact.leaves_to_the_image(path));
    caveats.extend(
        outside.map(|path| format!("{path} is in no volume, so HAProxy reads the image's own")),
    );
    exact.caveats.extend(caveats.iter().map(|caveat| format!("{name}: {caveat}")));
    exact.config_files = known;
    exact.args.extend(line.flags);
    if line.working_dir != container.working_dir {
        exact.pod.working_dir = line.working_dir;
    }
    Ok(Ok(exact))
}

/// Another container of the pod that can write to this volume.
fn other_writer(pod: &PodSpec, haproxy: &str, volume: &str) -> Option<String> {
    let init = pod.init_containers.iter().flatten().map(|it| ("init container", it));
    let mut others = init.chain(pod.containers.iter().map(|it| ("container", it)));
    let (kind, writer) = others.find(|(_, container)| {
        let mut mounts = container.volume_mounts.iter().flatten();
        container.name != haproxy
            && mounts.any(|it| it.name == volume && it.read_only != Some(true))
    })?;
    Some(format!("the {kind} {}", writer.name))
}

fn has_candidate(volume: &Volume) -> bool {
    volume_sources(volume).iter().any(|source| source.name == CANDIDATE_SECRET)
}

fn is_standard(bundle: &Bundle, exact: &Setting, standard: &Setting) -> bool {
    // A mount of single files leaves the image's own files in that folder visible.
    let covers_the_folder =
        exact.mount_at(CONFIG_DIR).is_some_and(|it| it.mount_path == CONFIG_DIR);
    let has_default_modes = |volume: &Volume| {
        let of_volume = volume.secret.as_ref().and_then(|it| it.default_mode);
        let of_volume = of_volume.or(volume.projected.as_ref().and_then(|it| it.default_mode));
        let of_items = volume_sources(volume).into_iter().flat_map(|it| it.items).map(|it| it.mode);
        of_items.chain([of_volume]).flatten().all(|mode| mode & DEFAULT_MODE == DEFAULT_MODE)
    };
    covers_the_folder
        && exact.config_files == standard.config_files
        && exact.pod.volumes.iter().filter(|it| has_candidate(it)).all(has_default_modes)
        && pod_files(bundle, exact) == pod_files(bundle, standard)
        && refuse_missing_keys("", bundle, exact).is_ok()
}

/// The kubelet starts no container while a volume lists a key that its object lacks.
fn refuse_missing_keys(workload: &str, bundle: &Bundle, setting: &Setting) -> BuildResult<()> {
    let sources = setting.pod.volumes.iter().flat_map(volume_sources);
    for source in sources.filter(|source| source.optional != Some(true)) {
        let files = files_of_source(Some(bundle), setting, &source);
        if let Some(item) =
            source.items.iter().find(|it| files.iter().all(|file| file.key != it.key))
        {
            let culprit =
                (source.name != CANDIDATE_SECRET).then(|| Culprit::new(source.kind, source.name));
            let object =
                culprit.as_ref().map_or("the runtime Secret".to_owned(), Culprit::to_string);
            let message = format!(
                "{workload} mounts the key {}, which {object} lacks: its pods can't start",
                item.key
            );
            return Err(Error::new(Reason::InvalidConfig, message).blaming(culprit).into());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
