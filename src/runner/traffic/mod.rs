//! Starts HAProxy with stand-in servers, and sends it requests. All goes through Unix sockets.

mod client;
mod confinement;
mod servers;
mod tls;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{fs, io};

use futures::{StreamExt, stream};
use regex::Captures;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::process::Command;

use crate::candidate::{Bundle, EnvValue, Setting, SourceMap, absolute};
use crate::diagnose::ParsedCandidate;
use crate::routing::stand_in::{self, READY_SOCKET, StandIn};
use crate::routing::{Observation, Plan, Report};
use servers::Servers;

const AT_ONCE: usize = 16;
const START_POLL: Duration = Duration::from_millis(5);

pub struct Session<'a> {
    /// HAProxy, with its variables and working directory, and no arguments.
    pub haproxy: Command,
    pub variables: BTreeMap<String, String>,
    /// The files and folders that HAProxy gets with `-f`.
    pub configs: Vec<PathBuf>,
    /// An empty folder with a short path.
    pub folder: &'a Path,
}

pub async fn send(session: Session<'_>, plan: &Plan) -> Report {
    try_to_send(session, plan).await.unwrap_or_else(|error| Report::NotRun(error.to_string()))
}

async fn try_to_send(session: Session<'_>, plan: &Plan) -> io::Result<Report> {
    let stand_in = rewritten(&session)?;
    let Session { mut haproxy, folder, .. } = session;
    for (index, file) in stand_in.files.iter().enumerate() {
        let path = folder.join(format!("{index}.cfg"));
        fs::write(&path, &file.text)?;
        haproxy.arg("-f").arg(path);
    }
    let servers = Servers::listen(&stand_in.servers)?;
    let log = folder.join("output");
    let output = fs::File::create(&log)?;
    haproxy.arg("-db").stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    let mut process = confinement::spawn(haproxy.kill_on_drop(true))?;

    let observe_all = async {
        await_start(&folder.join(READY_SOCKET)).await;
        let client = client::Client::new(&stand_in.listeners, &servers)?;
        let each = stream::iter(plan.requests.iter().enumerate()).map(|it| client.observe(it));
        let observed = each.buffered(AT_ONCE).map(|seen| finished(seen, plan, &stand_in, folder));
        Ok(Report::Observed(observed.collect().await))
    };
    let report = tokio::select! {
        report = observe_all => report,
        _ = process.wait() => Ok(Report::HaproxyEnded(String::new())),
    };
    // A crash closes connections before its exit shows, and those requests must not count.
    if matches!(report, Ok(Report::HaproxyEnded(_))) || !answers(&folder.join(READY_SOCKET)).await {
        let said = String::from_utf8_lossy(&fs::read(log)?).into_owned();
        return Ok(Report::HaproxyEnded(with_original_places(&said, &stand_in, folder)));
    }
    process.kill().await?;
    report
}

fn rewritten(Session { configs, variables, folder, .. }: &Session<'_>) -> io::Result<StandIn> {
    let (mut files, mut config_files) = (BTreeMap::new(), Vec::new());
    for given in configs {
        let path = std::path::absolute(given)?;
        let inside = fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path());
        let inside =
            inside.filter(|it| it.extension().is_some_and(|it| it == "cfg") && it.is_file());
        for file in inside.chain(path.is_file().then(|| path.clone())) {
            files.insert(absolute("/", &file.to_string_lossy()), fs::read(&file)?.into());
        }
        config_files.push(path.to_string_lossy().into_owned());
    }
    let env =
        variables.iter().map(|(name, value)| (name.clone(), EnvValue::literal(value))).collect();
    let setting =
        Setting { env, mount_path: Some("/".to_owned()), config_files, ..Setting::new("") };
    let parsed = ParsedCandidate::new(&Bundle::from_secret(files, SourceMap::default()), &setting);
    stand_in::rewrite(&parsed, &folder.to_string_lossy()).map_err(io::Error::other)
}

async fn await_start(socket: &Path) {
    while !answers(socket).await {
        tokio::time::sleep(START_POLL).await;
    }
}

async fn answers(socket: &Path) -> bool {
    let Ok(mut stream) = UnixStream::connect(socket).await else { return false };
    stream.write_all(b"help\n").await.is_ok() && stream.read_u8().await.is_ok()
}

fn finished(mut seen: Observation, plan: &Plan, stand_in: &StandIn, folder: &Path) -> Observation {
    seen.rule = seen.rule.and_then(|(path, line)| original_place(&path, line, stand_in, folder));
    if let Some(watched) = &plan.watched {
        let forwarded = seen.forwarded.iter_mut().map(|it| &mut it.headers);
        forwarded
            .chain([&mut seen.response_headers])
            .for_each(|it| it.retain(|name, _| watched.contains(name)));
        seen.body = None;
    }
    seen
}

fn original_place(
    path: &str,
    line: u32,
    stand_in: &StandIn,
    folder: &Path,
) -> Option<(String, u32)> {
    let index: usize =
        Path::new(path).strip_prefix(folder).ok()?.file_stem()?.to_str()?.parse().ok()?;
    let file = stand_in.files.get(index)?;
    Some((file.path.clone(), *file.lines.get(line.checked_sub(1)? as usize)?))
}

fn with_original_places(text: &str, stand_in: &StandIn, folder: &Path) -> String {
    let original = |found: &Captures| {
        let place = found[2]
            .parse()
            .ok()
            .and_then(|line| original_place(&found[1], line, stand_in, folder));
        place.map_or(found[0].to_owned(), |(path, line)| format!("{path}:{line}"))
    };
    regex!(r"(/[\w./-]+\.cfg):([0-9]+)").replace_all(text, original).into_owned()
}
