//! The stages of a check, and the command that each one runs.

use crate::candidate::Candidate;
use crate::diagnose::config::{Config, Environment, Line};
use crate::diagnose::has_suffixed_size;
use crate::routing::{Plan, expectation};

/// The directory in which a runner puts [`Command::support`].
pub const SUPPORT_DIR: &str = "/haproxy-preflight";

/// A writable directory, in which a runner puts our own program for [`Stage::Requests`].
pub(crate) const HELPER_DIR: &str = "/haproxy-preflight-helper";
pub(crate) const PROGRAM: &str = "haproxy-preflight";
pub(crate) const LOADER: &str = "loader";

/// HAProxy prints this after the whole config. It shows that no Lua script exited before that.
pub(super) const END_MARK: &str = "haproxy-preflight: end of the config";
/// The exit code of a good trial start in master-worker mode. If the worker exited with 0, a
/// `program` section would keep the master running.
pub(super) const STOPPED_BY_LUA: i32 = 42;

/// HAProxy prints this if it reads `64k` as 64. It names its version only beside a warning.
pub(super) const OLD_SIZES_MARK: &str = "haproxy-preflight: sizes have no suffix";

/// The name and the content of a file.
pub(crate) type SupportFile = (&'static str, &'static str);

const END: SupportFile = ("end.cfg", ".notice \"haproxy-preflight: end of the config\"\n");
const OLD_SIZES: SupportFile = (
    "sizes.cfg",
    ".if version_before(3.1)\n.notice \"haproxy-preflight: sizes have no suffix\"\n.endif\n",
);
const STOP_SOON: SupportFile = ("stop-soon.cfg", "global\n  grace 0\n  hard-stop-after 1s\n");
const STOP: SupportFile = ("stop.cfg", "global\n  lua-load /haproxy-preflight/stop.lua\n");
/// From 3.1.1 on, the first `lua-load` warns unless this is set before it. 3.1.0 refuses the keyword.
const STOP_AS_FIRST_LUA: SupportFile = (
    "stop.cfg",
    "global\n.if version_atleast(3.1.1)\n  tune.lua.bool-sample-conversion normal\n.endif\n  \
     lua-load /haproxy-preflight/stop.lua\n",
);
const STOP_LUA: SupportFile = ("stop.lua", "core.register_task(function() os.exit(42) end)\n");

/// One program run of a check. A runner starts a stage only if all before it exited with 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// `haproxy -c`.
    ConfigCheck,
    /// Our helper starts HAProxy with stand-in servers, and sends it the request tests.
    Requests,
    /// HAProxy really starts, and stops itself. It must be pid 1, because it may signal pid 1.
    TrialStart,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub stage: Stage,
    pub argv: Vec<String>,
    /// The files that the command expects in [`SUPPORT_DIR`].
    pub support: Vec<SupportFile>,
}

impl Stage {
    /// In the order in which they run. The trial start is last, because it can pass with exit 42.
    pub(crate) const ALL: [Self; 3] = [Self::ConfigCheck, Self::Requests, Self::TrialStart];

    pub(super) fn of(candidate: &Candidate) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|stage| match stage {
            Self::ConfigCheck => true,
            Self::Requests => !candidate.setting().requests.is_empty(),
            Self::TrialStart => candidate.setting().trial_start && !is_unstoppable(candidate),
        })
    }

    /// The name of the stage's container. A check in flight during an upgrade depends on it.
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::ConfigCheck => "check",
            Self::Requests => "requests",
            Self::TrialStart => "trial-start",
        }
    }
}

/// What a runner runs for this candidate, in order.
pub fn commands(candidate: &Candidate) -> Vec<Command> {
    let config = Config::of_candidate(candidate);
    let command = |stage| match stage {
        Stage::ConfigCheck => config_check(&config, candidate),
        Stage::Requests => {
            // If the tests can't be read, the plan is empty, and the verdict reports why.
            requests(
                &expectation::plan(&expectation::read(candidate).unwrap_or_default()),
                candidate,
            )
        }
        Stage::TrialStart => trial_start(&config, candidate),
    };
    Stage::of(candidate).map(command).collect()
}

fn config_check(config: &Config, candidate: &Candidate) -> Command {
    let mut command = Command::haproxy(Stage::ConfigCheck, "-c", candidate);
    // HAProxy counts the master's socket as a listener, so `-c -W` would pass an empty file.
    if config.has_section("program") && config.binds().next().is_some() {
        command.args(&["-W"]);
    }
    if let Some((peer, _)) = first_peer(config, candidate) {
        command.args(&["-L", &peer]);
    }
    if has_suffixed_size(candidate) {
        command.load(OLD_SIZES);
    }
    if runs_lua(config) {
        command.load(END);
    }
    command
}

/// The command line that gives our own program this task inside the target image.
pub(crate) fn helper(task: &str) -> Vec<String> {
    let loader =
        [&format!("{HELPER_DIR}/{LOADER}"), "--library-path", HELPER_DIR].map(String::from);
    let loader = loader.into_iter().filter(|_| !cfg!(target_feature = "crt-static"));
    loader.chain([&format!("{HELPER_DIR}/{PROGRAM}"), "helper", task].map(String::from)).collect()
}

pub(crate) fn requests(plan: &Plan, candidate: &Candidate) -> Command {
    let mut command =
        Command { stage: Stage::Requests, argv: helper("requests"), support: Vec::new() };
    candidate.setting().config_files.iter().for_each(|file| command.args(&["-f", file]));
    command.argv.extend(plan.encode());
    command
}

fn trial_start(config: &Config, candidate: &Candidate) -> Command {
    let mut command = Command::haproxy(Stage::TrialStart, "-db", candidate);
    let warnings_fail = candidate.setting().args.iter().any(|arg| arg == "-dW")
        || config.global("zero-warning").is_some();
    // The local peer binds its address, which belongs to the serving pod and not to this one.
    if let Some((peer, line)) = first_peer(config, candidate)
        && (warnings_fail || line.word(2).is_empty())
    {
        command.args(&["-L", &peer]);
    }
    if starts_a_master(config, candidate) {
        command.args(&["-W"]);
        command.load(if runs_lua(config) { STOP } else { STOP_AS_FIRST_LUA });
        command.support.push(STOP_LUA);
    } else {
        // Once it has started, HAProxy tells the process named by `-sf` to stop. That is itself.
        command.load(STOP_SOON);
        command.args(&["-sf", "1"]);
    }
    command
}

impl Command {
    fn haproxy(stage: Stage, mode: &str, candidate: &Candidate) -> Self {
        let mut command = Self { stage, argv: Vec::new(), support: Vec::new() };
        command.args(&["haproxy", mode]);
        candidate.setting().config_files.iter().for_each(|file| command.args(&["-f", file]));
        command.args(&["-V"]);
        command.argv.extend(candidate.setting().args.iter().filter(|&arg| arg != "-W").cloned());
        command
    }

    fn args(&mut self, args: &[&str]) {
        self.argv.extend(args.iter().map(|&arg| arg.to_owned()));
    }

    fn load(&mut self, file: SupportFile) {
        self.args(&["-f", &format!("{SUPPORT_DIR}/{}", file.0)]);
        self.support.push(file);
    }
}

pub(super) fn runs_lua(config: &Config) -> bool {
    config.lines.iter().any(|line| line.keyword().starts_with("lua-load"))
}

/// Whether the trial start runs in master-worker mode, which only Lua can end safely.
pub(super) fn starts_a_master(config: &Config, candidate: &Candidate) -> bool {
    let setting = candidate.setting();
    // The official image has Lua, and its entrypoint adds `-W`.
    let image = setting.image.trim_start_matches("docker.io/").trim_start_matches("library/");
    let serves_with_master = image.split([':', '@']).next() == Some("haproxy")
        || setting.args.iter().any(|arg| arg == "-W");
    let needs_one = config.has_section("program")
        || config.global("master-worker").is_some()
        // Only a master writes the pid file.
        || (serves_with_master && config.global("pidfile").is_some())
        // A script that exits with 0 would look like a good start.
        || runs_lua(config);
    needs_one && lua_can_exit(config)
}

fn lua_can_exit(config: &Config) -> bool {
    let libraries = config.global("tune.lua.openlibs");
    libraries.is_none_or(|line| line.word(1).split(',').any(|it| it == "os" || it == "all"))
}

/// Whether the config starts a master itself, and takes away the Lua library that would end it.
pub(super) fn is_unstoppable(candidate: &Candidate) -> bool {
    let config = Config::of_candidate(candidate);
    config.global("master-worker").is_some() && !lua_can_exit(&config)
}

/// With an `acme` section, even `haproxy -c` writes an account key to the working directory.
pub(crate) fn writes_files(candidate: &Candidate) -> bool {
    Config::of_candidate(candidate).has_section("acme")
}

/// A peer name for `-L`. HAProxy skips a `peers` section in which it finds no local peer.
fn first_peer<'a>(config: &'a Config, candidate: &Candidate) -> Option<(String, &'a Line)> {
    let setting = candidate.setting();
    let is_named = setting.args.iter().any(|arg| arg == "-L") || setting.pod.hostname.is_some();
    if is_named || config.global("localpeer").is_some() {
        return None;
    }
    let env = Environment::given(&setting.env).with_config(config);
    let peers = || config.lines_in(&["peers"]).filter(|l| matches!(l.keyword(), "peer" | "server"));
    // In a section with a `bind` line, the local peer is the one that has no address.
    let line = peers().find(|line| line.word(2).is_empty()).or_else(|| peers().next())?;
    let word = line.words.get(1).filter(|word| !env.is_secret(word))?;
    let name = env.expand(word)?;
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    is_plain.then_some((name, line))
}
