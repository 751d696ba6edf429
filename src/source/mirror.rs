//! Gives a check the command line and the mounts of a workload's pod.

use k8s_openapi::api::core::v1::Volume;

use super::command_line::{CommandLine, expand_path};
use super::serving::Template;
use super::snapshot::{BuildResult, View};
use super::unknowable::Unknowable;
use super::{Error, mounts};
use crate::api::{Culprit, PodSettings, Reason};
use crate::candidate::{
    Bundle, CANDIDATE_SECRET, CONFIG_DIR, CONFIG_FILE, Setting, files_of_mount, files_of_source,
    pod_files, volume_sources,
};
use crate::diagnose::Files;
use crate::diagnose::config::{Config, Environment};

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

/// Gives `exact` the pod's files and flags. The inner error says why the pod's config can't be
/// checked. Checking only some of its files would not do, because each may use what another
/// declares.
fn lay_out(
    view: View,
    template: &Template,
    line: CommandLine,
    bundle: &Bundle,
    mut exact: Setting,
) -> BuildResult<Result<Setting, String>> {
    exact.mounted = mounts::contents(view, &exact.pod.volumes)?;
    if mounts::add_cluster_ca(&mut exact.pod, bundle.files().values().chain(exact.mounted.values()))
    {
        exact.mounted = mounts::contents(view, &exact.pod.volumes)?;
    }
    exact.config_files = line.config_files;
    exact.args.extend(line.flags);
    if line.working_dir != template.container.working_dir {
        exact.pod.working_dir = line.working_dir;
    }
    if let Err(cause) = expand_sub_paths(&mut exact) {
        return Ok(Err(cause));
    }
    let unknowable = Unknowable { template, setting: &exact, has_preamble: line.has_preamble };
    if let Some(cause) = exact.config_files.iter().find_map(|path| unknowable.at(path)) {
        return Ok(Err(cause));
    }
    let in_image: Vec<_> =
        exact.config_files.iter().filter(|it| exact.leaves_to_the_image(it)).collect();
    if line.is_guessed && !in_image.is_empty() {
        return Ok(Err(
            "only its image knows which config it reads: name that with -f in args".into()
        ));
    }
    let files = Files::new(bundle, &exact);
    let mut caveats = Vec::from_iter(unknowable.loaded_by(&Config::of_files(&files)));
    // A check without a bundle promotes nothing, so a refusal for lack of a file that we can't know
    // would only be a false alarm.
    if let Some(cause) = caveats.first().filter(|_| bundle.files().is_empty()) {
        return Ok(Err(cause.clone()));
    }
    caveats.extend(
        line.has_preamble.then(|| "what its script does before HAProxy is not checked".into()),
    );
    caveats.extend(
        in_image
            .iter()
            .map(|path| format!("{path} is in no volume, so HAProxy reads the image's own")),
    );
    if bundle.get(CONFIG_FILE).is_some() && !files.is_config(CONFIG_FILE) {
        caveats.push(format!(
            "HAProxy does not read the runtime Secret's {CONFIG_FILE}, so that is not checked"
        ));
    }
    exact.caveats.extend(caveats.iter().map(|caveat| format!("{}: {caveat}", template.name)));
    Ok(Ok(exact))
}

/// The error names a mount whose files we can't know.
fn expand_sub_paths(setting: &mut Setting) -> Result<(), String> {
    let env = Environment::given(&setting.env);
    for index in 0..setting.pod.volume_mounts.len() {
        let path = setting.pod.volume_mounts[index].mount_path.clone();
        let is_supplied = setting.supplies(&path);
        let mount = &mut setting.pod.volume_mounts[index];
        if let Some(expression) = mount.sub_path_expr.take_if(|_| is_supplied) {
            let expanded = expand_path(&expression, &env);
            mount.sub_path =
                Some(expanded.map_err(|cause| format!("the subPathExpr of {path} {cause}"))?);
        }
    }
    Ok(())
}

fn has_candidate(volume: &Volume) -> bool {
    volume_sources(volume).iter().any(|source| source.name == CANDIDATE_SECRET)
}

/// Whether the pod's own layout gives HAProxy the same files as the standard layout does.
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

/// For a `subPath` that doesn't exist, the kubelet mounts an empty folder. If that is HAProxy's
/// only config, this returns the `subPath`.
fn missing_config<'a>(bundle: &Bundle, setting: &'a Setting) -> Option<&'a String> {
    let [config] = setting.config_files.as_slice() else { return None };
    let mounts = setting.pod.volume_mounts.iter().filter(|it| it.mount_path == *config);
    mounts
        .filter(|it| {
            setting.supplies(config) && files_of_mount(Some(bundle), setting, it).is_empty()
        })
        .find_map(|it| it.sub_path.as_ref())
}

/// The kubelet starts no container while a volume lists a key that its object lacks.
fn refuse_missing_keys(workload: &str, bundle: &Bundle, setting: &Setting) -> BuildResult<()> {
    if let Some(key) = missing_config(bundle, setting) {
        let message =
            format!("{workload} mounts its config from the subPath {key}, which its volume lacks");
        return Err(Error::new(Reason::InvalidConfig, message).into());
    }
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
