//! A request of which only some parts are chosen yet.

use std::collections::BTreeMap;
use std::net::IpAddr;

use crate::api::RequestTest;
use crate::diagnose::model::{Bind, Method, Sample};
use crate::routing::Request;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    Host,
    Path,
    /// What a suffix or a substring asks for, so that it can follow any path.
    PathEnd,
    Query(String),
    Method,
    Header(String),
    Cookie(String),
    Source,
    Port,
    Tls,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Wish(BTreeMap<Part, String>);

impl Wish {
    pub fn of(part: Part, value: impl Into<String>) -> Self {
        Self([(part, value.into())].into())
    }

    /// The wish that a fetch gives this value. `None` for a fetch that a client can't steer.
    pub fn that(sample: &Sample, method: Method, value: &str) -> Option<Self> {
        let argument =
            sample.fetch.split(['(', ',', ')']).nth(1).unwrap_or_default().trim_matches('"');
        let path = |value: &str| match (method, value.strip_prefix('/')) {
            (Method::Suffix | Method::Substring | Method::Directory, rest) => {
                Self::of(Part::PathEnd, rest.unwrap_or(value))
            }
            (_, Some(_)) => Self::of(Part::Path, value),
            (_, None) => Self::of(Part::Path, format!("/{value}")),
        };
        Some(match sample.name() {
            "path" | "pathq" | "url" | "capture.req.uri" => path(value),
            "base" => match value.split_at(value.find('/').unwrap_or(value.len())) {
                ("", rest) => path(rest),
                (host, "") => Self::of(Part::Host, host),
                (host, rest) => Self::of(Part::Host, host).and(&Self::of(Part::Path, rest))?,
            },
            "ssl_fc_sni" | "req.ssl_sni" => {
                Self::of(Part::Host, value).and(&Self::of(Part::Tls, ""))?
            }
            "ssl_fc" | "req.ssl_hello_type" | "req_ssl_hello_type" => Self::of(Part::Tls, ""),
            "method" => Self::of(Part::Method, value),
            "src" => Self::of(Part::Source, value),
            "dst_port" => Self::of(Part::Port, value),
            "query" => Self::of(Part::Query(String::new()), value),
            "url_param" => Self::of(Part::Query(format!("{argument}=")), value),
            "req.cook" => Self::of(Part::Cookie(argument.to_owned()), value),
            name if !regex!(r"^(req\.)?f?hdr(_ip|_val|_cnt|_len)?$").is_match(name) => return None,
            _ if argument == "host" => Self::of(Part::Host, value),
            _ => Self::of(Part::Header(argument.to_owned()), value),
        })
    }

    /// Both wishes, if one request can meet them. Of two paths or hosts, one may extend the other.
    pub fn and(&self, other: &Self) -> Option<Self> {
        let mut both = self.clone();
        for (part, theirs) in &other.0 {
            let own = both.0.entry(part.clone()).or_insert_with(|| theirs.clone());
            let extends = |long: &str, short: &str| match part {
                Part::Path => long.starts_with(short),
                Part::Host => long.ends_with(short.trim_start_matches('x')),
                _ => long == short,
            };
            if extends(theirs, own) {
                own.clone_from(theirs);
            } else if !extends(own, theirs) {
                return None;
            }
        }
        Some(both)
    }

    /// Both wishes if one request can meet them. Otherwise the other's parts replace this one's.
    pub fn joined(&self, other: &Self) -> Self {
        self.and(other).unwrap_or_else(|| self.overruled_by(other))
    }

    /// The parts of both wishes. Where both have a part, the other's counts.
    pub fn overruled_by(&self, other: &Self) -> Self {
        Self(self.0.clone().into_iter().chain(other.0.clone()).collect())
    }

    /// The other's path below this one, for a backend that sees it after a prefix was cut off.
    pub fn above(&self, other: &Self) -> Option<Self> {
        let path = format!(
            "{}{}",
            self.0.get(&Part::Path)?.trim_end_matches('/'),
            other.0.get(&Part::Path)?
        );
        Some(self.overruled_by(other).overruled_by(&Self::of(Part::Path, path)))
    }

    /// The request that meets this wish at a bind. `None` if it can't come in there, or is not
    /// valid.
    pub fn at(&self, bind: &Bind, is_http: bool) -> Option<Request> {
        let get = |part: Part| self.0.get(&part).map(String::as_str);
        let port = get(Part::Port).map_or(Some(*bind.ports.start()), |it| it.parse().ok())?;
        let is_tls = bind.ends_tls || (!is_http && get(Part::Tls).is_some());
        let (mut headers, mut query, mut cookies) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (part, value) in &self.0 {
            match part {
                Part::Header(name) => headers.extend([(name.clone(), value.clone())]),
                Part::Query(start) => query.push(format!("{start}{value}")),
                Part::Cookie(name) => cookies.push(format!("{name}={value}")),
                _ => {}
            }
        }
        headers.extend((!cookies.is_empty()).then(|| ("cookie".to_owned(), cookies.join("; "))));
        // HAProxy refuses a WebSocket handshake that has no key.
        if headers.contains_key("upgrade") {
            headers.insert("sec-websocket-key".to_owned(), "a".to_owned());
        }
        let written = get(Part::Host).unwrap_or(Request::ANY_HOST);
        let host =
            written.split(':').next().filter(|it| regex!(r"^[\w-]+(\.[\w-]+)*$").is_match(it));
        headers.extend((host != Some(written)).then(|| ("host".to_owned(), written.to_owned())));
        let mut path = get(Part::Path).unwrap_or("/").to_owned();
        if let Some(end) = get(Part::PathEnd) {
            path = format!("{}/{end}", path.trim_end_matches('/'));
        }
        let mark = if query.is_empty() { "" } else { "?" };
        let scheme = if is_tls { "https" } else { "http" };
        let url = format!(
            "{scheme}://{}:{port}{path}{mark}{}",
            host.unwrap_or(Request::ANY_HOST),
            query.join("&")
        );
        let (method, from) =
            (get(Part::Method).map(String::from), get(Part::Source).map(String::from));
        let to = Some(bind.host.clone())
            .filter(|it| it.parse().is_ok_and(|it: IpAddr| !it.is_unspecified()));
        let request =
            Request::of(&RequestTest { url, method, headers, from, to, ..RequestTest::default() });
        // A stand-in server opens no tunnel, and our client sends no body.
        let has_body = ["content-length", "transfer-encoding"]
            .iter()
            .any(|it| get(Part::Header(it.to_string())).is_some());
        request.ok().filter(|it| bind.ports.contains(&port) && it.method != "CONNECT" && !has_body)
    }
}
