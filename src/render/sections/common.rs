//! Pieces that several kinds of section print.

use serde::Serialize;

use crate::api::operator::{Certificate, Conditional, ErrorFile, Ssl, Timeouts};
use crate::render::Error;
use crate::render::file_name::{self, FileName};
use crate::render::scope::Scope;

const ERROR_CODES: [i64; 17] =
    [200, 400, 401, 403, 404, 405, 407, 408, 410, 413, 425, 429, 500, 501, 502, 503, 504];

#[derive(Serialize)]
pub struct Timeout {
    pub name: &'static str,
    pub milliseconds: i64,
}

/// The timeouts that a section knows, in its order. It skips those of `other_section`.
pub fn timeouts(
    given: &Timeouts,
    known: &[&'static str],
    other_section: &[&str],
    at: &Scope,
) -> Result<Vec<Timeout>, Error> {
    let at = at.field("timeouts");
    for (name, duration) in given {
        if !known.contains(&&**name) && !other_section.contains(&&**name) {
            let mut names = [known, other_section].concat();
            names.sort_unstable();
            names.dedup();
            return Err(at.refuse(name, &format!("is not one of {}", names.join(", "))));
        }
        // The operator's library has no lower bound for this one.
        if name != "check" {
            at.not_negative(name, duration.milliseconds())?;
        }
    }
    let timeout = |&name| Some(Timeout { name, milliseconds: given.get(name)?.milliseconds() });
    Ok(known.iter().filter_map(timeout).collect())
}

#[derive(Serialize)]
pub struct ErrorPage {
    code: i64,
    path: String,
}

pub fn error_pages(files: &[ErrorFile], at: &Scope) -> Result<Vec<ErrorPage>, Error> {
    at.each("errorFiles", files, |ErrorFile { code, file }, at| {
        one_of(*code, &ERROR_CODES, "code", at)?;
        let path = FileName::new(&at.field("file"), &file.name, file_name::ERROR_FILE)?.path();
        Ok(ErrorPage { code: *code, path })
    })
}

pub fn one_of(code: i64, allowed: &[i64], field: &str, at: &Scope) -> Result<(), Error> {
    if allowed.contains(&code) {
        return Ok(());
    }
    Err(at.refuse(field, &format!("must be one of {allowed:?}, not {code}")))
}

/// The end of a rule's line, with its leading space.
pub fn condition(rule: &impl Conditional, at: &Scope) -> String {
    match rule.condition() {
        (Some(keyword), test) => format!(" {} {test}", keyword.as_str()),
        (None, test) => {
            let when = "without conditionType, so the rule always applies";
            at.ignored(when, &[("condition", !test.is_empty())]);
            String::new()
        }
    }
}

/// The one choice that is switched on, if any.
pub fn at_most_one(
    choices: &[(&'static str, bool)],
    field: &str,
    at: &Scope,
) -> Result<Option<&'static str>, Error> {
    let mut chosen = switched_on(choices);
    let first = chosen.next();
    at.require(chosen.next().is_none(), field, "only one of its fields may be true")?;
    Ok(first)
}

pub fn switched_on(choices: &[(&'static str, bool)]) -> impl Iterator<Item = &'static str> {
    choices.iter().filter(|(_, on)| *on).map(|(word, _)| *word)
}

/// The paths of the certificate and of the CA.
pub fn tls_files(ssl: &Ssl, at: &Scope) -> Result<[Option<String>; 2], Error> {
    let path = |field, certificate: Option<&Certificate>| {
        let Some(certificate) = certificate else { return Ok(None) };
        let at = at.field(field);
        let name = at.word("name", &certificate.name)?;
        Ok(Some(FileName::new(&at, name, file_name::CERTIFICATE)?.path()))
    };
    Ok([
        path("ssl.certificate", ssl.certificate.as_ref())?,
        path("ssl.caCertificate", ssl.ca_certificate.as_ref())?,
    ])
}

pub const TLS_IS_OFF: &str = "unless ssl.enabled is true";

/// Returns `ssl` if it is enabled. Otherwise it warns of the fields that then have no effect.
pub fn enabled_tls<'a>(ssl: Option<&'a Ssl>, at: &Scope) -> Option<&'a Ssl> {
    let ssl = ssl?;
    if !ssl.enabled {
        let fields = [
            ("ssl.certificate", ssl.certificate.is_some()),
            ("ssl.caCertificate", ssl.ca_certificate.is_some()),
            ("ssl.minVersion", ssl.min_version.is_some()),
        ];
        at.ignored(TLS_IS_OFF, &fields);
    }
    ssl.enabled.then_some(ssl)
}

/// `address:port`, with brackets round an IPv6 address.
pub fn endpoint(address: &str, port: impl std::fmt::Display) -> String {
    match address.split_once('@') {
        Some((family @ ("ipv6" | "udp6" | "quic6"), host)) if !host.starts_with('[') => {
            format!("{family}@[{host}]:{port}")
        }
        Some(("ipv6" | "udp6" | "quic6", _)) => format!("{address}:{port}"),
        _ if address.matches(':').count() > 1 && !address.starts_with('[') => {
            format!("[{address}]:{port}")
        }
        _ => format!("{address}:{port}"),
    }
}
