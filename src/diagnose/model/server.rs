//! A server with the options that `default-server` gives it, and the addresses in a config.

use crate::diagnose::config::{Environment, Line, Word};

#[derive(Clone, Copy, Default)]
pub struct Server<'a> {
    pub line: Option<&'a Line>,
    pub init_addr: Option<&'a Word>,
    pub resolvers: Option<&'a Word>,
    pub is_disabled: bool,
    pub uses_tls: bool,
    pub sends_proxy_header: bool,
}

impl<'a> Server<'a> {
    pub(super) fn with_options_of(self, line: &'a Line) -> Self {
        let has = |start: &str| line.words.iter().skip(1).any(|word| word.text.starts_with(start));
        Self {
            uses_tls: line.has("ssl") || (self.uses_tls && !line.has("no-ssl")),
            sends_proxy_header: has("send-proxy")
                || (self.sends_proxy_header && !has("no-send-proxy")),
            line: Some(line),
            init_addr: line.values("init-addr").last().or(self.init_addr),
            resolvers: line.values("resolvers").last().or(self.resolvers),
            is_disabled: line.has("disabled") || (self.is_disabled && !line.has("enabled")),
        }
    }

    /// Its own address, if that has a host name.
    pub fn address(&self, env: &Environment) -> Option<Address<'a>> {
        let line = self.line?;
        Address::parse(line, Address::own_word(line)?, env)
    }

    /// The ways in which HAProxy looks for its first address, in order.
    pub fn init_methods(&self, env: &Environment) -> Vec<String> {
        let methods = self.init_addr.and_then(|word| env.expand(word));
        methods.as_deref().unwrap_or("last,libc").split(',').map(String::from).collect()
    }
}

/// An address that has a host name.
pub struct Address<'a> {
    pub line: &'a Line,
    pub word: &'a Word,
    /// Such as `tcp4@`.
    pub prefix: String,
    /// In lower case, and without a final dot.
    pub host: String,
    /// Such as `:80`.
    pub port: String,
}

impl<'a> Address<'a> {
    /// The addresses whose host names HAProxy looks up for this line.
    pub fn all_in(line: &'a Line, env: &Environment) -> Vec<Self> {
        let has_options = line.keyword().contains("server") || line.keyword().ends_with("-check");
        let options = ["addr", "agent-addr", "socks4"].into_iter().filter(|_| has_options);
        let words = Self::own_word(line).into_iter().chain(options.flat_map(|it| line.values(it)));
        words.filter_map(|word| Self::parse(line, word, env)).collect()
    }

    /// The word that says where a server, log target or the like is.
    pub fn own_word(line: &Line) -> Option<&Word> {
        line.words.get(match line.keyword() {
            "log" | "dispatch" => 1,
            "server" | "peer" | "nameserver" | "mailer" => 2,
            "server-template" => 3,
            _ => return None,
        })
    }

    fn parse(line: &'a Line, word: &'a Word, env: &Environment) -> Option<Self> {
        let text = env.expand_address(word)?;
        let address = regex!(
            r"^((?:ipv|tcp|udp|quic)[46]?@)?((?:[\w-]+\.)*[\w-]*[A-Za-z][\w-]*)\.?(:[-+]?\d*)?$"
        );
        let found = address.captures(&text)?;
        let part = |index| found.get(index).map_or("", |it| it.as_str()).to_owned();
        let host = part(2).to_lowercase();
        let is_name = !["localhost", "global", "stdout", "stderr"].contains(&host.as_str());
        is_name.then(|| Self { line, word, prefix: part(1), host, port: part(3) })
    }
}
