//! What to do about a message, where HAProxy doesn't say.

use crate::diagnose::config::{BYTE_ORDER_MARK, Line};
use crate::diagnose::model::Address;
use crate::diagnose::parsed::ParsedCandidate;
use crate::diagnose::{lint, locate};

/// A phrase of HAProxy's, and our advice.
const FIXED: &[(&str, &str)] = &[
    ("Missing LF on last line", "End the file with a newline: in YAML, write | rather than |-."),
    ("unmatched quote", "Close the quote, or put a backslash before one that is part of a value."),
    ("expects either 'if' or 'unless'", "Put a value that holds a space in quotes."),
    (
        "unable to parse headers",
        "An error file is a whole HTTP response: a status line, headers, an empty line, then the body.",
    ),
    (
        "unknown keyword 'program'",
        "HAProxy 3.3 removed that section: run the program in a sidecar.",
    ),
    ("(no listener)", "Add a frontend or listen section with a bind line."),
    ("required use_backend", "No backend has that name."),
    ("required default_backend", "No backend has that name."),
    ("no peer named", "Faults in that section go unseen: name a peer with -L in check.args."),
    (
        "Cannot chroot",
        "A pod may chroot only with the capability SYS_CHROOT, and seldom needs to: remove the line.",
    ),
    ("FD limit", "maxconn needs more open files than the container may have: lower it."),
    ("Cannot set gid", "Only root can change its group: remove the line, and set the pod's group."),
    ("Cannot set uid", "Only root can change its user: remove the line, and set the pod's user."),
    ("Cannot create pidfile", "Remove the line, or mount a writable volume there."),
    (
        "Cannot assign requested address",
        "The check doesn't have that address. If only the serving pod does, turn trialStart off.",
    ),
    ("cannot find user id", "The image has no such user."),
    ("cannot find group id", "The image has no such group."),
];

/// `text` is redacted already, so pieces of it are safe to repeat.
pub fn about(
    text: &str,
    line: Option<&Line>,
    version: Option<&str>,
    parsed: &ParsedCandidate,
) -> Option<String> {
    let fixed = FIXED.iter().find(|(phrase, _)| text.contains(phrase));
    line.and_then(|line| about_line(line, parsed))
        .or_else(|| fixed.map(|(_, advice)| (*advice).to_owned()))
        .or_else(|| about_socket(text))
        .or_else(|| about_relative_path(text, parsed))
        .or_else(|| about_file(text, parsed))
        .or_else(|| about_name(text, line, parsed))
        .or_else(|| about_program(text, parsed))
        .or_else(|| about_version(text, version?))
}

/// Looks for faults that are hard to see in the line. HAProxy's message about such a line misleads.
fn about_line(line: &Line, parsed: &ParsedCandidate) -> Option<String> {
    let code = &line.raw[..line.comment.unwrap_or(line.raw.len())];
    let advice = if code.starts_with(BYTE_ORDER_MARK) {
        "The file starts with a byte order mark: save it as UTF-8 without one."
    } else if code.trim_end().contains('\r') {
        "The lines end in a carriage return alone: save the file with LF line endings."
    } else if code.contains("-----BEGIN ") {
        "A PEM block belongs in a file of its own, not in the config."
    } else if code.contains(['\u{a0}', '\u{200b}', '\u{202f}', BYTE_ORDER_MARK]) {
        "The line holds a no-break or zero-width space: type it again."
    } else if code.contains(['“', '”', '‘', '’', '–', '—']) {
        "The line holds a typographic quote or dash: type it again."
    } else {
        return lint::empty_variables(line, parsed).next();
    };
    Some(advice.to_owned())
}

fn about_socket(text: &str) -> Option<String> {
    let found = regex!(r"cannot bind (?:UNIX )?socket \(([^)]+)\).* \[(.+)\]").captures(text)?;
    let (cause, address) = (&found[1], &found[2]);
    if let Some((folder, _)) = address.rsplit_once('/') {
        let fault = if cause.starts_with("No such") { "has no" } else { "can't write to the" };
        return Some(format!("The pod {fault} directory {folder}: mount a writable volume there."));
    }
    let port: u16 = address.rsplit(':').next()?.parse().ok()?;
    (cause == "Permission denied" && port < 1024).then(|| {
        format!("Port {port} needs a privilege, or a lower net.ipv4.ip_unprivileged_port_start.")
    })
}

fn about_relative_path(text: &str, parsed: &ParsedCandidate) -> Option<String> {
    let failed = regex!(r"(?i)(?:open|stat|load)[^'<]*['<]([\w.-]+)['>]").captures(text)?;
    let (name, is_missing) = (&failed[1], text.contains("No such file") || text.contains("open"));
    (is_missing && parsed.file(name).is_some()).then(|| {
        format!(
            "A relative path starts in the working directory: write {}/{name}.",
            parsed.files.home
        )
    })
}

fn about_file(text: &str, parsed: &ParsedCandidate) -> Option<String> {
    let is_about_opening =
        regex!(r"(?i)no such file|\bopen(ing)?\b|unable to (load|stat)|can't (read|load)");
    let paths = regex!(r"[ '<](/[\w./-]*\w)").captures_iter(text).filter_map(|found| found.get(1));
    let is_missing = |path: &&str| parsed.files_at(path).is_empty();
    let path = paths.map(|path| path.as_str()).find(is_missing);
    let path = path.filter(|_| is_about_opening.is_match(text))?;
    let (files, name) = (&parsed.files, path.rsplit('/').next()?);
    let elsewhere = files.paths().find(|(_, known)| *known == name).map(|it| it.0);
    Some(match (elsewhere, path.strip_prefix(&format!("{}/", files.home))) {
        (Some(right), _) => format!("The pod has {name} at {right}."),
        _ if files.bundle.get(name).is_some() => {
            format!("{name} is among the files, but the pod doesn't mount it.")
        }
        (_, Some(name)) => format!("{name} is not among the files."),
        _ => format!(
            "The path lies outside the supplied files in {}: the image must contain it, or \
             a volume of check.workload or check.pod.",
            files.home
        ),
    })
}

fn about_name(text: &str, line: Option<&Line>, parsed: &ParsedCandidate) -> Option<String> {
    let advice = match line?.keyword() {
        _ if text.contains("disabling server") => {
            "The server stays down until HAProxy restarts, unless it has 'resolvers'."
        }
        "server" | "server-template" if text.contains("could not resolve") => {
            "HAProxy can't start without it. To start anyway and find the server later, give it a \
             full name, 'resolvers' and 'init-addr last,libc,none'."
        }
        _ => "HAProxy can't start until the name resolves.",
    };
    is_unresolved(text, parsed).then(|| advice.to_owned())
}

/// HAProxy passes a config with no listener under `-W`, so the check leaves that flag out.
fn about_program(text: &str, parsed: &ParsedCandidate) -> Option<String> {
    (text.contains("without master worker mode") && parsed.config.binds().next().is_none())
        .then(|| "The real fault is that the config has no listener: add a bind line.".to_owned())
}

fn about_version(text: &str, version: &str) -> Option<String> {
    let depends =
        regex!("unknown (keyword|option|fetch|converter)|unsupported|not supported|deprecated");
    depends.is_match(text).then(|| format!("This is HAProxy {version}."))
}

/// Whether a message says only that a well-formed host name doesn't resolve.
pub fn is_unresolved(text: &str, parsed: &ParsedCandidate) -> bool {
    let complaint = regex!(r"(could not resolve address|invalid address:) '([^']*)'");
    let Some(found) = complaint.captures(text) else { return false };
    // No resolver will ever know `10.0.0.256` or `http://api`.
    let is_name = regex!(r"^([\w-]+\.)*[\w-]*[A-Za-z][\w-]*\.?$").is_match(&found[2]);
    let takes_a_name = || {
        let line = locate::first_named(text, parsed).config_line(parsed);
        line.is_some_and(|line| !Address::all_in(line, &parsed.env).is_empty())
    };
    is_name && (found[1].starts_with("could") || takes_a_name())
}
