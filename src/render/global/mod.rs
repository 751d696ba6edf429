//! The `global` section: `additionalParameters` first, and the Instance's fields over them.

mod keywords;
mod lines;
mod parameters;
mod socket;
mod validation;
pub mod values;

use serde_json::json;

use super::scope::{ALWAYS, Scope};
use super::{Error, join, templates};
use crate::api::operator::{Facility, Global, GlobalLogging, GlobalSsl, Ocsp, Tune, TuneSsl};
use lines::Lines;

const RELOAD_SOCKET: &str =
    "/var/lib/haproxy/run/haproxy.sock expose-fd listeners level admin mode 600";

/// `None` if the section would be empty.
pub fn render(global: &Global, at: &Scope) -> Result<Option<String>, Error> {
    let at = at.field("configuration.global");
    let mut lines = Lines::default();
    parameters::parse(&global.additional_parameters, &mut lines, &at)?;
    lines.check_as_read(&at)?;
    at.ignored(
        "because the operator never writes it; put `maxconn` into additionalParameters",
        &[("maxconn", global.maxconn.is_some())],
    );
    if global.additional_parameters.is_empty() {
        lines.number("nbthread", global.nbthread);
    } else {
        at.ignored("beside additionalParameters", &[("nbthread", global.nbthread.is_some())]);
    }
    if global.reload {
        lines.set("stats socket", RELOAD_SOCKET);
    }
    if let Some(timeout) = global.stats_timeout {
        lines.number(
            "stats timeout",
            Some(at.not_negative("statsTimeout", timeout.milliseconds())?),
        );
    }
    if let Some(nanoseconds) = global.hard_stop_after {
        let milliseconds = at.not_negative("hardStopAfter", nanoseconds / 1_000_000)?;
        if milliseconds == 0 && nanoseconds > 0 {
            at.warn("hardStopAfter", "is in nanoseconds, and comes out as 0");
        }
        lines.number("hard-stop-after", Some(milliseconds));
    }
    if let Some(fields) = &global.tune {
        tune(fields, &mut lines, &at)?;
    }
    if let Some(fields) = &global.ssl {
        ssl(fields, &mut lines, &at);
    }
    if let Some(fields) = &global.ocsp {
        ocsp(fields, &mut lines, &at)?;
    }
    if let Some(fields) = &global.logging {
        logging(fields, &mut lines, &at)?;
    }
    lines.check_as_written(&at)?;
    let lines = lines.into_sorted();
    let section = || templates::section("global.cfg", &json!({ "lines": lines }));
    (!lines.is_empty()).then(section).transpose()
}

fn tune(tune: &Tune, lines: &mut Lines, at: &Scope) -> Result<(), Error> {
    let is_enough = matches!(tune.buffers_reserve, None | Some(0 | 2..));
    at.require(is_enough, "tune.buffers_reserve", "must be at least 2")?;
    lines.replace_group("tune", at);
    lines.number("tune.maxrewrite", tune.maxrewrite);
    lines.number("tune.bufsize", tune.bufsize);
    lines.number("tune.buffers.limit", tune.buffers_limit);
    lines.number("tune.buffers.reserve", tune.buffers_reserve);
    tune.ssl.as_ref().map_or(Ok(()), |ssl| tune_ssl(ssl, lines, at))
}

fn tune_ssl(ssl: &TuneSsl, lines: &mut Lines, at: &Scope) -> Result<(), Error> {
    at.ignored(ALWAYS, &[("tune.ssl.lifetime", ssl.lifetime.is_some())]);
    lines.replace_group("tune.ssl", at);
    lines.number("tune.ssl.cachesize", ssl.cache_size);
    lines.number("tune.ssl.maxrecord", ssl.max_record);
    lines.number("tune.ssl.default-dh-param", ssl.default_dh_param);
    lines.number("tune.ssl.ssl-ctx-cache-size", ssl.ctx_cache_size);
    lines.number("tune.ssl.capture-buffer-size", ssl.capture_buffer_size);
    if ssl.force_private_cache {
        lines.set("tune.ssl.force-private-cache", "");
    }
    match &*ssl.keylog {
        "" => {}
        "enabled" => lines.set("tune.ssl.keylog", "on"),
        "disabled" => lines.set("tune.ssl.keylog", "off"),
        _ => return Err(at.refuse("tune.ssl.keylog", "must be enabled or disabled")),
    }
    Ok(())
}

fn ssl(ssl: &GlobalSsl, lines: &mut Lines, at: &Scope) {
    lines.replace_group("ssl", at);
    lines.text("ssl-default-bind-ciphers", &join(&ssl.default_bind_ciphers, ":"));
    lines.text("ssl-default-bind-ciphersuites", &join(&ssl.default_bind_cipher_suites, ":"));
    if let Some(version) = ssl.default_bind_options.min_version {
        lines.set("ssl-default-bind-options", &format!("ssl-min-ver {} ", version.as_str()));
    }
}

fn ocsp(ocsp: &Ocsp, lines: &mut Lines, at: &Scope) -> Result<(), Error> {
    let is_ordered = ocsp.min_delay.zip(ocsp.max_delay).is_none_or(|(min, max)| min <= max);
    at.require(is_ordered, "ocsp.maxDelay", "must not be below minDelay")?;
    lines.replace_group("ocsp", at);
    lines.number("ocsp-update.mindelay", ocsp.min_delay);
    lines.number("ocsp-update.maxdelay", ocsp.max_delay);
    lines.set("ocsp-update.mode", if ocsp.mode { "on" } else { "off" });
    if let Some(proxy) = &ocsp.httpproxy {
        let address = proxy.address.as_deref().unwrap_or_default();
        let port = proxy.port.map(|port| format!(":{}", port.get())).unwrap_or_default();
        lines.text("ocsp-update.httpproxy", &format!("{address}{port}"));
    }
    Ok(())
}

fn logging(logging: &GlobalLogging, lines: &mut Lines, at: &Scope) -> Result<(), Error> {
    lines.replace_group("logging", at);
    if logging.send_hostname {
        lines.set("log-send-hostname", at.word("logging.hostname", &logging.hostname)?);
    } else {
        at.ignored("without sendHostname", &[("logging.hostname", !logging.hostname.is_empty())]);
    }
    if logging.enabled {
        let mut words = vec![&*logging.address];
        words.extend(logging.format.into_iter().flat_map(|format| ["format", format.as_str()]));
        words.push(logging.facility.unwrap_or(Facility::Local0).as_str());
        words.extend(logging.level.map(|level| level.as_str()));
        lines.set("log", &words.join(" "));
    } else {
        let fields = [
            ("logging.level", logging.level.is_some()),
            ("logging.format", logging.format.is_some()),
        ];
        at.ignored("unless logging.enabled is true", &fields);
    }
    Ok(())
}
