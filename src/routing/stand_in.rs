//! The same rules, with sockets in one folder in place of every bind and server.
//!
//! A client names its address in a PROXY header. So does HAProxy to a stand-in server, which tells
//! the requests apart by their source port.

use std::collections::HashMap;
use std::net::IpAddr;

use crate::candidate::absolute;
use crate::diagnose::ParsedCandidate;
use crate::diagnose::config::{Line, Word, is_in};
use crate::diagnose::model::{Address, Bind, Proxy, proxies};

/// Each proxy adds it to a response: `backend`, `frontend`, `line` and `file`, with `|` between.
pub const TRACE_HEADER: &str = "preflight-trace";
pub const READY_SOCKET: &str = "ready";
/// For a name server over UDP, HAProxy 2.6 needs a socket even to start.
const NOWHERE: &str = "tcp@127.0.0.1:9";

/// A build with QUIC would open UDP sockets at its start, to learn what the kernel supports.
const NO_QUIC_PROBES: &str = ".if feature(QUIC) && version_atleast(3.3)
 tune.quic.fe.sock-per-conn force-off
 tune.quic.fe.tx.udp-gso off
 tune.quic.be.tx.udp-gso off
.elif feature(QUIC) && version_atleast(3.1)
 tune.quic.socket-owner listener
 tune.quic.disable-udp-gso
.elif feature(QUIC) && version_atleast(2.8)
 tune.quic.socket-owner listener
.endif
";

/// Lines that would reach outside, need a right that a check lacks, or make time matter.
const DROPPED: &str = "chroot user group uid gid setcap daemon master-worker pidfile nbthread \
    thread-group thread-groups cpu-map cpu-set cpu-policy numa-cpu-mapping maxconn maxconnrate maxsessrate maxsslconn \
    maxsslrate ulimit-n fd-hard-limit zero-warning quiet unix-bind localpeer server-state-base \
    server-state-file load-server-state-from-file stats-file shm-stats-file log source default-server \
    default-bind email-alert external-check use-fcgi-app rate-limit backing-file mworker-max-reloads";
const DROPPED_OPTIONS: &str =
    "transparent v4v6 v6only tfo defer-accept accept-proxy force-reuseport";
const DROPPED_PAIRS: &str = "interface namespace mss tcp-ut tcp-md5sig cc thread shards process user group \
    uid gid mode maxconn proto accept-netscaler-cip";

#[derive(Default)]
pub struct StandIn {
    pub files: Vec<Rewritten>,
    pub listeners: Vec<Listener>,
    /// Each socket that a stand-in server must listen on. A TCP backend has one of its own.
    pub servers: Vec<(String, Option<String>)>,
}

pub struct Rewritten {
    /// Where the original is.
    pub path: String,
    pub text: Vec<u8>,
    /// For each line, its number in the original.
    pub lines: Vec<u32>,
}

pub struct Listener {
    pub bind: Bind,
    pub frontend: String,
    pub socket: String,
}

struct Rewriter<'a> {
    parsed: &'a ParsedCandidate<'a>,
    folder: &'a str,
    stand_in: StandIn,
    /// By a file's name and a line's number, the text that takes that line's place.
    edits: HashMap<(&'a str, u32), String>,
}

/// `folder` is where the sockets will be. The error says what can't be simulated.
pub fn rewrite(parsed: &ParsedCandidate, folder: &str) -> Result<StandIn, String> {
    let mut rewriter =
        Rewriter { parsed, folder, stand_in: StandIn::default(), edits: HashMap::new() };
    let proxies = proxies(parsed);
    parsed.config.lines.iter().for_each(|line| rewriter.common(line));
    rewriter.stand_in.servers.push((format!("{folder}/http"), None));
    proxies.iter().filter(|it| it.takes_connections()).for_each(|it| rewriter.binds(it));
    for proxy in proxies.iter().filter(|it| it.takes_connections() || it.section.kind == "backend")
    {
        refuse_mixed_rules(proxy)?;
        rewriter.servers(proxy);
        rewriter.heading(proxy);
    }
    Ok(rewriter.finish())
}

/// A connection rule sees no PROXY header, so we turn it into a session rule. This refuses a proxy
/// in which that would change which rules run.
fn refuse_mixed_rules(proxy: &Proxy) -> Result<(), String> {
    let has = |set: &str, verb: Option<&str>| {
        proxy.rules.iter().any(|it| it.set == set && verb.is_none_or(|verb| it.verb() == verb))
    };
    let first = |set: &str| proxy.rules.iter().position(|it| it.set == set);
    let is_misordered = first("tcp-request session")
        < proxy.rules.iter().rposition(|it| it.set == "tcp-request connection");
    if has("tcp-request session", None)
        && (has("tcp-request connection", Some("accept")) || is_misordered)
    {
        let cause =
            "has tcp-request session rules, and connection rules that accept or come after them";
        return Err(format!("{} {cause}", proxy.section.label()));
    }
    Ok(())
}

fn written<'l>(line: &'l Line, word: &Word) -> &'l str {
    &line.raw[word.span.clone()]
}

impl<'a> Rewriter<'a> {
    fn edit(&mut self, line: &'a Line, text: String) {
        self.edits.insert((&line.file, line.number), text);
    }

    fn common(&mut self, line: &'a Line) {
        let section = self.parsed.config.section_of(line).map_or("", |section| &section.kind);
        let mut words =
            Vec::from_iter(line.words.iter().map(|word| written(line, word).to_owned()));
        match (section, line.keyword(), line.word(1)) {
            (_, keyword, _) if keyword.starts_with('.') => return,
            ("program" | "log-forward" | "mailers", ..) => words.clear(),
            ("peers", "peer" | "server" | "bind", _) | ("ring", "server", _) => words.clear(),
            ("resolvers", "nameserver", _) => {
                words = vec![format!("nameserver {} {NOWHERE}", line.word(1))]
            }
            ("resolvers", "parse-resolv-conf", _) => {
                words = vec![format!("nameserver preflight {NOWHERE}")]
            }
            ("resolvers", "timeout", name) => words = vec![format!("timeout {name} 10ms")],
            ("userlist", ..) => return,
            (_, keyword, _) if is_in(DROPPED, keyword) => words.clear(),
            ("global", keyword, _)
                if ["ocsp-update", "tune.quic."].iter().any(|it| keyword.starts_with(it)) =>
            {
                words.clear()
            }
            (_, "stats", "socket") | (_, "option", "transparent" | "external-check") => {
                words.clear()
            }
            (_, "filter", "spoe" | "fcgi-app" | "opentracing" | "cache") => words.clear(),
            (_, "http-request", "cache-use") | (_, "http-response", "cache-store") => words.clear(),
            _ if line.has("send-spoe-group")
                || line.has("expect-proxy")
                || line.has("expect-netscaler-cip") =>
            {
                words.clear()
            }
            ("global", "default-path", base @ ("config" | "parent")) => {
                let up = if base == "config" { ".." } else { "../.." };
                words = vec![format!(
                    "default-path origin {}",
                    absolute(&self.path_of(&line.file), up)
                )];
            }
            (_, "timeout", "tarpit") => words = vec!["timeout tarpit 1ms".to_owned()],
            (_, "timeout", name @ ("client" | "server" | "connect" | "http-request" | "queue")) => {
                words = vec![format!("timeout {name} 1m")];
            }
            (_, "stick-table", _) if line.has("peers") => {
                let at = words.iter().position(|word| word == "peers").unwrap_or_default();
                words.drain(at..words.len().min(at + 2));
            }
            (_, "tcp-request" | "http-request" | "http-response", set) => {
                if set == "connection" {
                    words[1] = "session".to_owned();
                }
                // Each request counts as its client's first, or a rate limit would refuse the later ones.
                let tracked = words.iter().position(|word| word.starts_with("track-sc"));
                if let Some(key) = tracked.and_then(|at| words.get_mut(at + 1)) {
                    *key = "rand(4294967295)".to_owned();
                }
            }
            _ => return,
        }
        self.edit(line, words.join(" "));
    }

    fn path_of(&self, name: &str) -> String {
        self.parsed.files.paths().find(|it| it.1 == name).map_or(name, |it| it.0).to_owned()
    }

    fn binds(&mut self, proxy: &Proxy<'a>) {
        for line in proxy.binds() {
            let socket = format!("{}/b{}", self.folder, self.stand_in.listeners.len());
            let binds = Bind::all_in(line, &self.parsed.env);
            let mut text = format!("bind unix@{socket} accept-proxy");
            let mut options = line.words.iter().skip(2);
            while let Some(word) = options.next() {
                if is_in(DROPPED_PAIRS, &word.text) || word.text.starts_with("quic-") {
                    options.next();
                } else if !is_in(DROPPED_OPTIONS, &word.text) {
                    text += &format!(" {}", written(line, word));
                }
            }
            let is_quic = line.word(1).starts_with("quic");
            self.edit(line, if is_quic { String::new() } else { text });
            let listener = |bind| Listener {
                bind,
                frontend: proxy.section.name.clone(),
                socket: socket.clone(),
            };
            self.stand_in.listeners.extend(binds.into_iter().filter(|_| !is_quic).map(listener));
        }
    }

    fn servers(&mut self, proxy: &Proxy<'a>) {
        let servers = proxy.servers();
        if proxy.setting(&["mode"]).is_some_and(|line| line.word(1) == "log") {
            return servers
                .iter()
                .filter_map(|it| it.line)
                .for_each(|it| self.edit(it, String::new()));
        }
        let dispatch = proxy.lines.iter().find(|line| line.keyword() == "dispatch");
        let mut socket = self.stand_in.servers[0].0.clone();
        if !proxy.is_http() && (dispatch.is_some() || !servers.is_empty()) {
            socket = format!("{}/t{}", self.folder, self.stand_in.servers.len());
            self.stand_in.servers.push((socket.clone(), Some(proxy.section.name.clone())));
        }
        if let Some(line) = dispatch {
            self.edit(line, format!("server dispatch unix@{socket} send-proxy"));
        }
        for (server, line) in servers.iter().filter_map(|it| Some((it, it.line?))) {
            let Some(address) = Address::own_word(line) else { continue };
            let start = &line.raw[..address.span.start];
            // With the PROXY protocol, a second frontend of this config sees the same client.
            let inner = self.listener_at(address).filter(|_| server.sends_proxy_header);
            let mut text =
                format!("{start}unix@{} send-proxy", inner.map_or(&socket, |it| &it.socket));
            if inner.is_some() && server.uses_tls {
                text += " ssl verify none";
            }
            for option in ["cookie", "id", "redir"] {
                text.extend(
                    line.values(option).map(|value| format!(" {option} {}", written(line, value))),
                );
            }
            text.extend(line.has("backup").then_some(" backup"));
            self.edit(line, text);
        }
    }

    fn listener_at(&self, address: &Word) -> Option<&Listener> {
        let wanted = Bind::parse(&self.parsed.env.expand_address(address)?, false)?;
        let is_local = wanted.host == "localhost"
            || wanted.host.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        self.stand_in.listeners.iter().find(|Listener { bind, .. }| {
            bind.ports.contains(wanted.ports.start())
                && (if wanted.is_path() {
                    bind.host == wanted.host
                } else {
                    is_local && !bind.is_path()
                })
        })
    }

    /// Adds the trace header right after the heading, because an earlier `allow` would skip that
    /// rule.
    fn heading(&mut self, proxy: &Proxy<'a>) {
        let heading = self.parsed.config.heading(proxy.section);
        let backend = if proxy.section.kind == "frontend" { "" } else { "%[be_name]" };
        let trace = format!("\"{backend}|%[fe_name]|%[last_rule_line]|%[last_rule_file]\"");
        if proxy.is_http() {
            let ours = format!(
                "http-after-response add-header {TRACE_HEADER} {trace}\ntimeout tarpit 1ms"
            );
            self.edit(heading, format!("{}\n{ours}", heading.raw));
        }
    }

    fn finish(mut self) -> StandIn {
        for file in self.parsed.files.configs.iter().filter_map(|name| self.parsed.named(name)) {
            let (mut text, mut lines) = (Vec::new(), Vec::new());
            for (number, own) in
                (1..).zip(file.content.bytes().split_inclusive(|byte| *byte == b'\n'))
            {
                let edit =
                    self.edits.get(&(file.name.as_str(), number)).map(|text| format!("{text}\n"));
                text.extend(edit.as_ref().map_or(own, String::as_bytes));
                lines.extend(std::iter::repeat_n(
                    number,
                    edit.map_or(1, |it| it.matches('\n').count()),
                ));
            }
            self.stand_in.files.push(Rewritten { path: self.path_of(&file.name), text, lines });
        }
        let own =
            |text: String| Rewritten { path: String::new(), text: text.into(), lines: Vec::new() };
        let socket = format!("{}/{READY_SOCKET}", self.folder);
        self.stand_in.files.insert(
            0,
            own(format!(
                "global\n nbthread 1\n maxconn 200\n stats socket {socket}\n{NO_QUIC_PROBES}"
            )),
        );
        // Without such a section, HAProxy makes one from /etc/resolv.conf.
        if !self.parsed.config.sections.iter().any(|it| it.label() == "resolvers default") {
            self.stand_in
                .files
                .push(own(format!("resolvers default\n nameserver preflight {NOWHERE}\n")));
        }
        self.stand_in
    }
}
