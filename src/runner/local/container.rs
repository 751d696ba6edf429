//! Runs a stage in the target image, through docker or podman. Both take the same arguments.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use k8s_openapi::api::core::v1::HostAlias;
use tokio::process::Command;
use uuid::Uuid;

use super::mounts::{Mounts, variables};
use crate::api::Reason;
use crate::candidate::Candidate;
use crate::check::{HELPER_DIR, Run, writes_files};
use crate::runner::error::Fault;
use crate::runner::helper;
use crate::runner::process;

/// The same restrictions as in a check Pod's security context.
const RESTRICTIONS: [&str; 3] =
    ["--cap-drop=ALL", "--cap-add=NET_BIND_SERVICE", "--security-opt=no-new-privileges"];

/// Prefixes of the environment variables that decide which code the engine's client runs.
const STEERING: &str = "LD_ DYLD_ GCONV_ BASH_ PATH HOME XDG_ SSH_ DOCKER_ PODMAN_ CONTAINER";

pub async fn answers(engine: &Path) -> bool {
    let run = process::run(Command::new(engine).arg("info"), Duration::from_secs(10)).await;
    run.is_ok_and(|run| run.exit_code == 0)
}

pub async fn run(
    engine: &Path,
    options: &[String],
    argv: &[String],
    mounts: &Mounts,
    candidate: &Candidate,
) -> Result<Run, Fault> {
    let setting = candidate.setting();
    pull(engine, setting.image_to_pull(), setting.timeout).await?;
    let name = format!("haproxy-preflight-{}", Uuid::new_v4());
    let mut command = Command::new(engine);
    command
        .args(["run", "--rm", "--name", &name, "--entrypoint", &argv[0]])
        .args(RESTRICTIONS)
        .args(options);
    command.args((!writes_files(candidate)).then_some("--read-only"));
    command.args(setting.pod.hostname.iter().map(|name| format!("--hostname={name}")));
    for HostAlias { ip, hostnames } in setting.pod.host_aliases.iter().flatten() {
        command.args(hostnames.iter().flatten().map(|name| format!("--add-host={name}:{ip}")));
    }
    command.args(setting.pod.working_dir.iter().map(|folder| format!("--workdir={folder}")));
    for mount in &mounts.list {
        let mode = if mount.is_writable { "rw" } else { "ro" };
        // `z` lets a container read it under SELinux.
        command.arg(format!("--volume={}:{}:{mode},z", mount.on_host, mount.in_pod));
    }
    add_variables(&mut command, mounts, candidate)?;
    command.arg(setting.image_to_pull()).args(&argv[1..]);

    let mut leftover = Leftover { engine, name: Some(&name) };
    let run = process::run(&mut command, setting.timeout).await?;
    leftover.name = None;
    match run.exit_code {
        126 | 127 if run.output.contains("haproxy") => {
            Err((Reason::HAProxyNotFound, failure("run haproxy in", &run)))
        }
        125..=127 => Err((Reason::ContainerConfigError, failure("start", &run))),
        _ => Ok(run),
    }
}

/// Sends the request tests. Our own program does that inside the container, which has no network.
pub async fn send(
    engine: &Path,
    argv: &[String],
    mounts: &Mounts,
    candidate: &Candidate,
) -> Result<Run, Fault> {
    let folder = mounts.own_file("helper");
    let failed = |error| {
        (
            Reason::NoVerdict,
            format!("can't put our helper into the container, which takes Linux: {error}"),
        )
    };
    fs::create_dir(&folder).and_then(|()| helper::install(&folder)).map_err(failed)?;
    // The image's user writes there. The mode of the folder above keeps others out.
    fs::set_permissions(&folder, Permissions::from_mode(0o777)).map_err(failed)?;
    let options =
        ["--network=none".to_owned(), format!("--volume={}:{HELPER_DIR}:rw,z", folder.display())];
    let argv = [argv, &[format!("--report={HELPER_DIR}/report")]].concat();
    let ran = run(engine, &options, &argv, mounts, candidate).await?;
    Ok(Run { output: fs::read_to_string(folder.join("report")).unwrap_or(ran.output), ..ran })
}

/// The pull is a separate command, so that its progress isn't taken for HAProxy's output.
async fn pull(engine: &Path, image: &str, timeout: Duration) -> Result<(), Fault> {
    // The name may come from a pull request, and `--privileged` must not become an option.
    if !image.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Err((Reason::InvalidImageName, format!("{image:?} is not the name of an image")));
    }
    let known =
        process::run(Command::new(engine).args(["image", "inspect", image]), timeout).await?;
    if known.exit_code == 0 {
        return Ok(());
    }
    let pulled =
        process::run(Command::new(engine).args(["pull", "--quiet", image]), timeout).await?;
    match pulled.exit_code {
        0 => Ok(()),
        _ => Err((Reason::ImagePullFailed, failure("pull", &pulled))),
    }
}

/// Values stay off the command line, which every user of the machine can read.
fn add_variables(
    command: &mut Command,
    mounts: &Mounts,
    candidate: &Candidate,
) -> Result<(), Fault> {
    let mut lines = String::new();
    for (name, value) in variables(candidate) {
        let refused = |why| (Reason::ContainerConfigError, format!("the variable {name:?} {why}"));
        // Given a name without a value, or a `*`, the client would copy this machine's variables.
        if name.contains(|c: char| !c.is_ascii_graphic() || "=*".contains(c)) {
            return Err(refused("has a name that an engine can't take"));
        } else if !value.contains(['\n', '\r']) {
            lines.push_str(&format!("{name}={value}\n"));
        } else if STEERING.split(' ').any(|start| name.starts_with(start)) {
            return Err(refused("has several lines, and would steer the engine itself"));
        } else {
            // An env file can't contain a line break, so the client's environment carries it.
            command.arg(format!("--env={name}")).env(name, value);
        }
    }
    let file = mounts.own_file("variables");
    fs::write(&file, lines).map_err(|error| {
        (Reason::MountFailed, format!("can't write {}: {error}", file.display()))
    })?;
    command.arg("--env-file").arg(file);
    Ok(())
}

fn failure(action: &str, run: &Run) -> String {
    let is_cause = |line: &&str| !line.trim().is_empty() && !line.contains("--help");
    format!(
        "can't {action} the image: {}",
        run.output.lines().rfind(is_cause).unwrap_or("no cause given")
    )
}

/// Killing the client leaves its container running, after a timeout or Ctrl-C.
struct Leftover<'a> {
    engine: &'a Path,
    name: Option<&'a str>,
}

impl Drop for Leftover<'_> {
    fn drop(&mut self) {
        let Some(name) = self.name else { return };
        // `rm --force` alone gives a stuck HAProxy ten seconds under podman.
        for action in [&["kill"][..], &["rm", "--force"]] {
            let mut command = std::process::Command::new(self.engine);
            command.args(action).arg(name).stdout(Stdio::null()).stderr(Stdio::null());
            // A failure is expected if the container was never created.
            let _ = command.status();
        }
    }
}
