//! A script that calls a release works with today's binary too.

use std::process::Command;

use regex::Regex;
use serde_json::Value;

use super::api_server::ApiServer;
use super::{Lines, assert_none_lost};
use crate::check_support::{haproxies, run};
use crate::platform_support::output_of;

/// Adds what `-h` says of a command, and of the commands below it.
fn add_flags(words: &[&str], lines: &mut Lines) {
    let mut binary = Command::new(env!("CARGO_BIN_EXE_haproxy-preflight"));
    let help = output_of(binary.args(words).arg("-h").env_clear());
    let command = [&["haproxy-preflight"], words].concat().join(" ");
    lines.insert(command.clone());

    // An argument, and its description, which may continue on lines that are indented further.
    let argument = r"(?m)^ {2,6}(?:(-\w), )?(--[\w-]+|[<\[]\w+[>\]])( \[?<\S+)?(.*(?:\n {7,}.*)*)";
    let detail = Regex::new(r"\[(default|env|possible values): ((?:[^\s\]]|, )+)\]").unwrap();
    for found in Regex::new(argument).unwrap().captures_iter(&help) {
        let value = found.get(3).map_or("", |value| value.as_str());
        let flag = format!("{command} {}", &found[2]);
        lines.insert(format!("{flag}{}", if value.is_empty() { "" } else { " VALUE" }));
        lines.extend(value.ends_with("...").then(|| format!("{flag} takes several values")));
        lines.extend(value.starts_with(" [").then(|| format!("{flag} needs no value")));
        lines.extend(found.get(1).map(|short| format!("{flag} is also {}", short.as_str())));
        for (_, [what, values]) in detail.captures_iter(&found[4]).map(|it| it.extract()) {
            lines.extend(values.split(", ").map(|value| format!("{flag} {what}: {value}")));
        }
    }
    let section = help.split("\n\n").find(|section| section.starts_with("Commands:"));
    let below = section.into_iter().flat_map(|section| section.lines().skip(1));
    for name in below.filter_map(|row| row.split_whitespace().next()).filter(|it| *it != "help") {
        add_flags(&[words, &[name]].concat(), lines);
    }
}

#[test]
fn commands_and_flags_stay() {
    let mut today = Lines::new();
    add_flags(&[], &mut today);
    assert_none_lost("flags.txt", &today);
}

/// Adds the path and type of each value. Fixed words, such as a verdict, are added as they are.
fn add_keys(path: &str, value: &Value, lines: &mut Lines) {
    let is_fixed = [".verdict", ".state", ".severity", ".reason", ".ruleId", ".level"]
        .iter()
        .any(|key| path.ends_with(key));
    let kind = match value {
        Value::Object(fields) => {
            return fields
                .iter()
                .for_each(|(key, it)| add_keys(&format!("{path}.{key}"), it, lines));
        }
        Value::Array(items) => {
            return items.iter().for_each(|item| add_keys(&format!("{path}[]"), item, lines));
        }
        Value::String(word) if is_fixed => word,
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        Value::Null => "null",
    };
    lines.insert(format!("{path} {kind}"));
}

/// The exit code of each call, and the keys of what it prints under `-o`.
fn results(calls: &[&str], prepare: impl Fn(&mut Command)) -> Lines {
    let (server, mut lines) = (ApiServer::start(), Lines::new());
    for call in calls {
        let mut command = server.command(call);
        prepare(&mut command);
        let ran = run(&mut command);
        lines.insert(format!("exit {}: {call}", ran.code));
        if let Some((_, format)) = call.split_once(" -o ") {
            add_keys(
                &format!("{} -o {format} ", &call[..call.find(' ').unwrap()]),
                &ran.json(),
                &mut lines,
            );
        }
    }
    lines
}

#[test]
fn check_keeps_its_exit_codes_and_keys() {
    let Some(haproxy) = haproxies().pop() else { return };
    let calls = [
        "check -f ../../examples/files.yaml -o json",
        "check -f ../../examples/typo -o json",
        "check -f ../../examples/typo -o sarif",
        "check -f objects.yaml --instance refused -o json",
        "check -f objects.yaml --instance refused -o sarif",
        "check -f absent.yaml",
    ];
    let today = results(&calls, |command| {
        command
            .arg("--haproxy")
            .arg(&haproxy.program)
            .envs(std::env::vars().filter(|it| it.0 == "PATH"));
    });
    assert_none_lost("check.txt", &today);
}

#[test]
fn the_other_commands_keep_their_exit_codes_and_keys() {
    let out = tempfile::tempdir().unwrap();
    let calls = [
        "status -o json",
        "status live -o json",
        "status refused -o json",
        "status suspended -o json",
        "status absent",
        "audit -o json",
        "audit -A",
        "validate --instance edge -o json",
        "validate --instance edge -f objects.yaml -o json",
        "validate --instance absent",
        "render -f ../../examples/instance.yaml",
        "render -f objects.yaml",
        "render -f absent.yaml",
        "check -f ../../examples/typo --haproxy ./absent",
        "crds",
        "completions bash",
        "--version",
        "--absent",
    ];
    let today = results(&calls, |command| {
        if command.get_args().next().is_some_and(|name| name == "render") {
            command.arg("--out").arg(out.path());
        }
    });
    assert_none_lost("commands.txt", &today);
}
