//! What HAProxy printed, split into messages.
//!
//! Nothing here is redacted yet, so these types have no `Debug`.

use std::collections::HashSet;

use super::text::one_line;

const VALID: &str = "Configuration file is valid";
const NO_LISTENER: &str = "Configuration file has no error but will not start (no listener)";

/// Messages that only sum up others, or tell of a start and stop.
const NO_NEWS: &[&str] = &[
    "Error(s) found in configuration file",
    "Fatal errors found in configuration",
    "Fatal error(s) found, exiting",
    "Failed to initialize server(s) addr",
    "Some warnings were found and 'zero-warning' is set",
    "Some protocols failed to start their listeners",
    "Warnings were found",
    "Enter PEM pass phrase",
    "acme: generate account key",
    "Trying to load a passphrase-protected private key",
    "Current worker",
    "Current program",
    "exit-on-failure",
    "All workers exited",
    "A worker process unexpectedly died",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Level {
    Alert,
    /// This includes the hints of `-dD`, and notices about the config: 3.0 prints a notice where
    /// 2.6 warns.
    Warning,
    /// Not in HAProxy's format, such as what Lua prints.
    Printed,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Message {
    pub level: Level,
    /// One line, without the tag, the pid or an echo of the source line.
    pub text: String,
}

#[derive(Default)]
pub struct Output {
    pub messages: Vec<Message>,
    /// HAProxy prints its version only before its first alert or warning.
    pub version: Option<String>,
    pub says_valid: bool,
    pub shows_usage: bool,
    /// It stopped because of `zero-warning` or `-dW`.
    pub warnings_were_fatal: bool,
    /// Whether HAProxy stopped at a file that it could not parse. It has then not checked the
    /// references between sections.
    pub(super) parser_failed: bool,
    /// The lines that are in no message.
    printed: Vec<String>,
    /// The tagged message that an indented line would continue.
    open: Option<Message>,
}

impl Output {
    pub fn parse(text: &str) -> Self {
        let mut output = Self::default();
        let mut lines = text.lines().peekable();
        while let Some(line) = lines.next() {
            let is_echo = |next: &&str| next.trim() == "^" && !line.starts_with('[');
            if lines.next_if(is_echo).is_none() {
                output.read(line);
            }
        }
        output.close();
        // A message that contains a newline leaves its full stop, or a copy, on the next line.
        let said: HashSet<_> = output.messages.iter().map(|message| &message.text).collect();
        output.printed.retain(|line| line.contains(char::is_alphanumeric) && !said.contains(line));
        if !output.printed.is_empty() {
            let text = std::mem::take(&mut output.printed).join(" / ");
            output.messages.push(Message { level: Level::Printed, text });
        }
        output
    }

    pub fn alerts(&self) -> impl Iterator<Item = &str> {
        self.messages.iter().filter(|m| m.level == Level::Alert).map(|m| m.text.as_str())
    }

    fn read(&mut self, line: &str) {
        // A tag can follow a prompt or a message that lacks its newline. Lua's logs are in lower case.
        let tag = regex!(
            r"\[(ALERT|WARNING|NOTICE|DIAG|emerg|alert|crit|err|warning|notice|info|debug)\] +(?:[0-9]+/[0-9]+ )?\([0-9]+\) : "
        );
        let mut tags = tag.find_iter(line).peekable();
        self.read_untagged(&line[..tags.peek().map_or(line.len(), |first| first.start())]);
        while let Some(tag) = tags.next() {
            let end = tags.peek().map_or(line.len(), |next| next.start());
            let name = tag.as_str()[1..].split(']').next().unwrap_or_default();
            self.read_tagged(name, &line[tag.end()..end]);
        }
    }

    fn read_tagged(&mut self, tag: &str, text: &str) {
        self.close();
        let about_config = text.strip_prefix("config : ");
        let text = about_config.unwrap_or(text).trim_start_matches("config: ");
        let level = match tag {
            "ALERT" => Level::Alert,
            "WARNING" | "DIAG" => Level::Warning,
            "NOTICE" if about_config.is_some() || text.contains("could not resolve") => {
                Level::Warning
            }
            "NOTICE" => {
                let version =
                    regex!(r"^haproxy version is ([0-9]{1,2}\.[0-9]{1,2}(\.[0-9]{1,3})?)");
                let found = version.captures(text).map(|found| found[1].to_owned());
                self.version = self.version.take().or(found);
                return;
            }
            _ => return self.printed.push(one_line(text)),
        };
        let text = match text.split_once(".main()] ") {
            Some((program, rest)) if program.starts_with('[') => rest,
            _ => text,
        };
        self.warnings_were_fatal |= text.starts_with("Some warnings were found");
        self.parser_failed |= text.starts_with("Error(s) found in configuration file");
        self.open = Some(Message { level, text: text.to_owned() });
    }

    fn read_untagged(&mut self, line: &str) {
        let text = line.trim();
        // HAProxy may quote a word that has a line break.
        let is_in_quotes = |open: &Message| {
            line.contains('\'') && regex!(r"(^|\s)'[^'\s][^']*$").is_match(&open.text)
        };
        let continued = self
            .open
            .as_mut()
            .filter(|open| line.starts_with([' ', '\t', '|']) || is_in_quotes(open));
        if text.is_empty() || NO_NEWS.iter().any(|known| line.starts_with(known)) {
        } else if let Some(open) = continued {
            if text.starts_with("parsing [") {
                // Several faults under one heading, which says nothing itself.
                let level = open.level;
                if !open.text.starts_with("multiple ") {
                    self.close();
                }
                self.open = Some(Message { level, text: text.to_owned() });
            } else if is_about_a_key(text) && is_about_a_key(&open.text) {
                // HAProxy 3.0 goes on to the next certificates of a list, and mixes up their names.
            } else if !text.starts_with("no file '") && !text.starts_with("no field package.") {
                open.text.push(' ');
                open.text.push_str(text.trim_start_matches('|'));
            }
        } else if line == VALID {
            self.says_valid = true;
        } else if line.starts_with(NO_LISTENER) {
            self.close();
            self.messages.push(Message { level: Level::Alert, text: NO_LISTENER.to_owned() });
        } else {
            self.shows_usage |= line.starts_with("Usage : ");
            self.printed.push(one_line(text));
        }
    }

    fn close(&mut self) {
        let Some(Message { level, text }) = self.open.take() else { return };
        if !NO_NEWS.iter().any(|known| text.starts_with(known)) && !text.trim().is_empty() {
            self.messages.push(Message { level, text: one_line(&text) });
        }
    }
}

fn is_about_a_key(text: &str) -> bool {
    regex!(
        "inconsistencies between private key|No Private Key found|unable to load SSL private key"
    )
    .is_match(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(output: &str) -> Vec<String> {
        let messages = Output::parse(output).messages;
        messages.iter().map(|message| format!("{:?} {}", message.level, message.text)).collect()
    }

    #[test]
    fn continued_lines_join_and_an_echo_goes() {
        let output = "[WARNING]  (7) : config : one.\n   | two\n\
            [ALERT]    (7) : config : three:\n  user a password b'c\n        ^\n\n\
            [ALERT]    (7) : config : Fatal errors found in configuration.\n";
        assert_eq!(texts(output), ["Warning one. two", "Alert three:"]);
    }

    #[test]
    fn the_faults_of_two_certificates_are_not_mixed() {
        let output = "[ALERT] (1) : config : bind :\n  inconsistencies between private key and a.\n  \
            No Private Key found in b.\n  unable to load SSL private key into a.\n";
        assert_eq!(texts(output), ["Alert bind : inconsistencies between private key and a."]);
    }

    #[test]
    fn each_fault_under_a_heading_stands_alone() {
        let output = "[ALERT] (1) : config : multiple argument resolution errors:\n   \
            parsing [f:1]: a\n   parsing [f:2]: b\n";
        assert_eq!(texts(output), ["Alert parsing [f:1]: a", "Alert parsing [f:2]: b"]);
    }

    #[test]
    fn what_is_not_haproxys_is_kept_without_time_or_pid() {
        let output = "hello\x1b[0m[ALERT] 358/031500 (9) : a[WARNING] (9) : b\n\
            [info] 358/031500 (9) : loaded\n";
        assert_eq!(texts(output), ["Alert a", "Warning b", "Printed hello [0m / loaded"]);
    }

    #[test]
    fn only_the_whole_line_says_valid() {
        assert!(Output::parse("Configuration file is valid\r\n").says_valid);
        assert!(!Output::parse("[NOTICE] (1) : 'Configuration file is valid'\n").says_valid);
        assert!(!Output::parse("Configuration file is val").says_valid);
    }
}
