//! A request that is ready to be sent.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::header::{HeaderName, HeaderValue};
use hyper::{Method, Uri};
use serde::{Deserialize, Serialize};

use super::Headers;
use crate::api::{Expect, RequestTest};

/// Linux takes no longer argument than 128 KiB.
const ARGUMENT_LIMIT: usize = 100_000;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Request {
    pub is_tls: bool,
    pub host: String,
    pub port: u16,
    pub method: String,
    /// The path and the query.
    pub target: String,
    /// The names are in lower case.
    pub headers: Headers,
    pub from: IpAddr,
    pub to: Option<IpAddr>,
}

/// What a runner sends.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub requests: Vec<Request>,
    /// The headers to report, if not all. Others may be secret, and a Pod's log is not redacted.
    pub watched: Option<BTreeSet<String>>,
}

impl Request {
    /// For a drawn request whose host doesn't matter.
    pub const ANY_HOST: &str = "other.example";
    pub const USUAL_SOURCE: IpAddr = IpAddr::V4(Ipv4Addr::new(203, 0, 113, 1));

    /// An error quotes nothing, since a URL or a header may have a password.
    pub fn of(test: &RequestTest) -> Result<Self, &'static str> {
        let url: Uri =
            test.url.parse().map_err(|_| "its url can't be read: escape spaces and the like")?;
        let is_tls = match url.scheme_str() {
            Some("http") => false,
            Some("https") => true,
            _ => return Err("its url must start with http:// or https://"),
        };
        let authority = url.authority().map_or("", |it| it.as_str());
        let host = url.host().unwrap_or_default();
        if host.is_empty()
            || test.url.contains('#')
            || (authority != host && url.port().is_none())
            || authority.contains('@')
        {
            return Err(
                "its url must have a host, perhaps a port up to 65535, and no user or fragment",
            );
        }
        let method = test.method.clone().unwrap_or("GET".to_owned());
        Method::try_from(method.as_str()).map_err(|_| "its method is not one word")?;
        let is_header = |(name, value): (&String, &String)| {
            HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok()
        };
        if !test.headers.iter().all(is_header) {
            return Err("one of its headers has a character that HTTP forbids");
        }
        let from = test.from.as_deref().map_or(Ok(Self::USUAL_SOURCE), str::parse);
        let to = test.to.as_deref().map(str::parse).transpose();
        let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
        Ok(Self {
            is_tls,
            host: host.to_owned(),
            port: url.port_u16().unwrap_or(if is_tls { 443 } else { 80 }),
            method,
            target: format!("{}{query}", url.path()),
            headers: test
                .headers
                .iter()
                .map(|(name, value)| (name.to_lowercase(), value.clone()))
                .collect(),
            to: to
                .map_err(|_| "its to is not an IP address")?
                .or(host.trim_matches(['[', ']']).parse().ok()),
            from: from.map_err(|_| "its from is not an IP address")?,
        })
    }

    pub fn as_test(&self, expect: Expect) -> RequestTest {
        RequestTest {
            name: None,
            url: self.url(),
            method: Some(self.method.clone()).filter(|it| it != "GET"),
            headers: self.headers.clone(),
            from: (self.from != Self::USUAL_SOURCE).then(|| self.from.to_string()),
            to: self.to.map(|it| it.to_string()),
            expect,
        }
    }

    pub fn url(&self) -> String {
        let Self { is_tls, host, port, target, .. } = self;
        let (scheme, usual) = if *is_tls { ("https", 443) } else { ("http", 80) };
        let port = if *port == usual { String::new() } else { format!(":{port}") };
        format!("{scheme}://{host}{port}{target}")
    }

    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    pub fn host_header(&self) -> &str {
        self.headers.get("host").unwrap_or(&self.host)
    }

    /// Describes the request for people. `show` redacts each part on its own, so that one secret
    /// does not hide the rest.
    pub fn describe(&self, show: impl Fn(&str) -> String) -> String {
        let host = if self.host == Self::ANY_HOST { self.host.clone() } else { show(&self.host) };
        let url = Self { host, target: show(&self.target), ..self.clone() }.url();
        let mut text = format!("{} {url}", show(&self.method));
        text.extend(
            self.headers.iter().map(|(name, value)| format!(" with {name}: {}", show(value))),
        );
        text.extend((self.from != Self::USUAL_SOURCE).then(|| format!(" from {}", self.from)));
        text.extend(self.to.map(|to| format!(" to {to}")));
        text
    }
}

impl Plan {
    /// Packs the plan into arguments of a command line, which nobody can change once the check's
    /// Pod exists.
    pub fn encode(&self) -> Vec<String> {
        let json = serde_json::to_vec(self).unwrap_or_default();
        let text = BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec(&json, 3));
        text.as_bytes()
            .chunks(ARGUMENT_LIMIT)
            .map(|it| String::from_utf8_lossy(it).into_owned())
            .collect()
    }

    pub fn decode(words: &[String]) -> Option<Self> {
        let packed = BASE64_STANDARD.decode(words.concat()).ok()?;
        serde_json::from_slice(&miniz_oxide::inflate::decompress_to_vec(&packed).ok()?).ok()
    }
}
