//! Reads from a container's `command` and `args` how it starts HAProxy.

use std::path::Path;

use k8s_openapi::api::core::v1::Container;
use regex::{Captures, Regex};

use crate::candidate::{absolute, default_config};
use crate::diagnose::config::{Environment, VARIABLES_LIMIT, Value, kubelet_reference};

/// Stands for a value that only the running pod knows, or that is secret.
const UNKNOWN: &str = "\0";
/// HAProxy, and the entrypoints that pass their arguments on to it.
const PROGRAMS: [&str; 4] =
    ["haproxy", "haproxy-reload-wrapper", "docker-entrypoint.sh", "entrypoint.sh"];
const SHELLS: [&str; 4] = ["sh", "bash", "ash", "dash"];
/// The other flags of HAProxy that take a value.
const FLAGS_WITH_VALUE: [&str; 7] = ["-p", "-m", "-n", "-N", "-S", "-x", "-cc"];
/// A script with one of these words may set variables, or reach HAProxy, in ways that we can't
/// follow.
const BEYOND_PLAIN: [&str; 9] =
    ["if", "case", "for", "while", "until", "export", "source", ".", "eval"];
const TOO_LONG: &str = "its command line expands to more than the limit of 2 MiB";
/// Linux's `PATH_MAX`.
const PATH_LIMIT: usize = 4096;
const BITNAMI_CONFIG: &str = "/bitnami/haproxy/conf/haproxy.cfg";

fn shell_reference() -> &'static Regex {
    regex!(r"\$\{(\w+)(?::?-([^}]*))?\}|\$(\w+)|\$\{[^}]*\}|\$\([^)]*\)|`[^`]*`")
}

fn shell_separator() -> &'static Regex {
    regex!(r"[;\n]|&&|\|\||\s&(\s|$)")
}

fn call_in_script() -> &'static Regex {
    regex!(r"(^|[\s;/])haproxy\s+-")
}

fn known_image() -> &'static Regex {
    regex!(r"^(docker\.io/)?haproxy([:@]|$)|(^|/)(library|haproxytech|bitnami\w*)/haproxy")
}

fn haproxy_image() -> &'static Regex {
    regex!(r"(^|/)haproxy(-(alpine|debian|ubuntu|wrapper)(-quic)?)?(:[^/]*)?(@[^/]*)?$")
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct CommandLine {
    /// Each `-f`, in order. A path is relative only if the image chooses the working directory.
    pub config_files: Vec<String>,
    /// The flags that change what HAProxy accepts.
    pub flags: Vec<String>,
    pub working_dir: Option<String>,
    /// Whether a script runs other commands, which may write files, before HAProxy.
    pub has_preamble: bool,
    /// Whether no `-f` is given, and the image is not one whose default we know.
    pub is_guessed: bool,
}

impl CommandLine {
    /// The error says what in the command line can't be known before the pod runs.
    pub fn of(container: &Container, env: &Environment) -> Result<Self, &'static str> {
        let sizes = words(container).map(|word| expanded_size(word, kubelet_reference(), env));
        if sizes.sum::<usize>() > VARIABLES_LIMIT {
            return Err(TOO_LONG);
        }
        let words: Vec<String> = words(container).map(|word| expand(word, env)).collect();
        let image = container.image.as_deref().unwrap_or_default();
        let has_entrypoint = container.command.as_ref().is_none_or(Vec::is_empty);
        let mut line = Self { working_dir: container.working_dir.clone(), ..Self::default() };
        let is_wrapper = image.contains("snorwin/haproxy") || image.contains("haproxy-wrapper");
        if has_entrypoint && is_wrapper {
            line.config_files.push(default_config());
        }
        let is_mounted = |program: &String| {
            let mut mounts = container.volume_mounts.iter().flatten();
            mounts.any(|mount| Path::new(program).starts_with(&mount.mount_path))
        };
        let arguments = match script_in(&words) {
            Some((script, positional)) => {
                let arguments: usize = positional.iter().map(|word| word.len() + 1).sum();
                let spliced = script.matches("$@").count() * arguments;
                if expanded_size(script, shell_reference(), env) + spliced > VARIABLES_LIMIT {
                    return Err(TOO_LONG);
                }
                line.in_script(script, positional, env)
            }
            None if has_entrypoint && words.first().is_none_or(|it| it.starts_with('-')) => {
                Some(words)
            }
            // A script from a volume is the user's own, whatever its name.
            None if words.iter().find(|word| is_program(word)).is_some_and(is_mounted) => None,
            None => after_program(&words),
        };
        line.read(
            arguments.ok_or("its command is not HAProxy, a usual entrypoint or a plain sh -c")?,
        );
        if line.config_files.is_empty() {
            line.is_guessed = !known_image().is_match(image);
            let is_bitnami = image.contains("bitnami");
            line.config_files.push(if is_bitnami {
                BITNAMI_CONFIG.into()
            } else {
                default_config()
            });
        }
        let mut paths = line.config_files.iter().chain(&line.working_dir);
        if paths.any(|path| path.contains(UNKNOWN) || path.contains(['*', '?'])) {
            return Err("the path of its config is known only once the pod runs");
        }
        Ok(line)
    }

    /// The arguments with which the script starts HAProxy, if there is only one way in which it can.
    fn in_script(
        &mut self,
        script: &str,
        positional: &[String],
        env: &Environment,
    ) -> Option<Vec<String>> {
        let value = |found: &Captures| {
            let Some(name) = found.get(1).or(found.get(3)) else { return UNKNOWN.to_owned() };
            let default = found.get(2).map_or(UNKNOWN, |default| default.as_str());
            env.get(name.as_str()).map_or(default, known).to_owned()
        };
        let script = script.replace("\\\n", " ");
        let script = shell_reference().replace_all(&script, value);
        let mut start = None;
        for command in shell_separator().split(&script) {
            let mut words = shlex::split(command).unwrap_or_default();
            if let Some(at) = words.iter().position(|word| word == "$@") {
                words.splice(at..=at, positional.iter().cloned());
            }
            let first = words.first().map_or("", String::as_str);
            let call = after_program(&words).filter(|_| first == "exec" || is_program(first));
            let sets_a_variable =
                first.contains('=') || (first == "set" && words.len() > 2 && words[1] == "--");
            match (first, call) {
                _ if sets_a_variable || BEYOND_PLAIN.contains(&first) => return None,
                ("cd", _) => self.change_dir(words.get(1)?),
                (_, Some(arguments))
                    if arguments.iter().any(|it| it == "-c" || it.starts_with("-v")) => {}
                (_, Some(_)) if start.is_some() => return None,
                (_, Some(arguments)) => start = Some(arguments),
                ("" | "set" | "echo" | "ulimit" | "sleep", _) if !command.contains('>') => {}
                _ => self.has_preamble |= start.is_none(),
            }
        }
        start
    }

    fn read(&mut self, arguments: Vec<String>) {
        let mut words = arguments.into_iter();
        while let Some(flag) = words.next() {
            match flag.as_str() {
                "-f" => self.config_files.extend(words.next()),
                "--" => self.config_files.extend(words.by_ref()),
                "-C" => self.change_dir(&words.next().unwrap_or_default()),
                "-dW" | "-dD" | "-dr" => self.flags.push(flag),
                "-L" => {
                    let peer = words.next().filter(|peer| !peer.contains(['$', '\0']));
                    self.flags.extend(peer.into_iter().flat_map(|peer| [flag.clone(), peer]));
                }
                other if FLAGS_WITH_VALUE.contains(&other) => drop(words.next()),
                // A variable that we can't see may stand for more `-f` flags.
                UNKNOWN => self.config_files.push(flag),
                _ => {}
            }
        }
        // HAProxy changes its directory before it reads any file, wherever `-C` stands.
        self.config_files = self.config_files.iter().map(|path| self.resolve(path)).collect();
    }

    fn change_dir(&mut self, path: &str) {
        self.working_dir = Some(self.resolve(path));
    }

    fn resolve(&self, path: &str) -> String {
        match self.working_dir.as_deref().or(path.starts_with('/').then_some("/")) {
            Some(folder) => absolute(folder, path),
            None => path.to_owned(),
        }
    }
}

/// Goes by the container's command, or else by the name of its image.
pub(super) fn runs_haproxy(container: &Container) -> bool {
    let words: Vec<_> = words(container).cloned().collect();
    words.first().is_some_and(|program| file_name(program) == "haproxy")
        || script_in(&words).is_some_and(|(script, _)| call_in_script().is_match(script))
        || container.image.as_ref().is_some_and(|image| haproxy_image().is_match(image))
}

/// Replaces each `$(NAME)` as the kubelet does.
fn expand(word: &str, env: &Environment) -> String {
    let value = |found: &Captures| match found.get(1).map(|name| env.get(name.as_str())) {
        None => "$".to_owned(),
        Some(None) => found[0].to_owned(),
        Some(Some(value)) => known(value).to_owned(),
    };
    kubelet_reference().replace_all(word, value).into_owned()
}

/// An upper bound on the text's size, once the variables that `references` finds are put in.
fn expanded_size(text: &str, references: &Regex, env: &Environment) -> usize {
    let size = |found: Captures| {
        let name = found.iter().skip(1).flatten().next()?;
        Some(known(env.get(name.as_str())?).len())
    };
    text.len() + references.captures_iter(text).filter_map(size).sum::<usize>()
}

/// The error says why the path can't be known.
pub(super) fn expand_path(expression: &str, env: &Environment) -> Result<String, &'static str> {
    if expanded_size(expression, kubelet_reference(), env) > expression.len() + PATH_LIMIT {
        return Err("expands to more than a path can hold");
    }
    let path = Some(expand(expression, env)).filter(|path| !path.contains(UNKNOWN));
    path.ok_or("is known only once the pod runs")
}

pub(super) fn words(container: &Container) -> impl Iterator<Item = &String> {
    container.command.iter().chain(&container.args).flatten()
}

fn known(value: &Value) -> &str {
    if let Value::Plain(text) = value { text } else { UNKNOWN }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_program(word: &str) -> bool {
    PROGRAMS.contains(&file_name(word))
}

/// Skips what comes before HAProxy, such as `tini --`.
fn after_program(words: &[String]) -> Option<Vec<String>> {
    let start = words.iter().position(|word| is_program(word))?;
    Some(words[start..].iter().skip_while(|word| is_program(word)).cloned().collect())
}

/// The script of `sh -c`, and its `$@`.
fn script_in(words: &[String]) -> Option<(&str, &[String])> {
    let shell = words.iter().position(|word| SHELLS.contains(&file_name(word)))?;
    let flags = words[shell + 1..].iter().take_while(|word| word.starts_with('-'));
    let script = shell + 1 + flags.clone().count();
    flags.into_iter().find(|flag| flag.contains('c'))?;
    Some((words.get(script)?, words.get(script + 2..).unwrap_or_default()))
}

#[cfg(test)]
mod tests;
