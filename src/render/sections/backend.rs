//! A `backend` section: a Backend, or the back half of a Listen.

use serde::Serialize;

use super::common::{self, Timeout};
use super::proxy::{self, BACKEND_TIMEOUTS, FRONTEND_TIMEOUTS};
use super::server;
use crate::api::operator::{
    Algorithm, BackendSpec, Cookie, HashType, HttpCheck, ListenSpec, Pool, Proxy,
};
use crate::render::scope::Scope;
use crate::render::{Error, md5_hex, templates};

#[derive(Serialize)]
struct View<'a> {
    #[serde(flatten)]
    proxy: proxy::View<'a>,
    hash_type: Option<&'a HashType>,
    balance: Option<Algorithm>,
    pretend_keepalive: bool,
    redispatch: bool,
    tcp_check: bool,
    http_check: Option<&'a HttpCheck>,
    timeouts: Vec<Timeout>,
    cookie: Option<&'a Cookie>,
    cookie_name: Option<String>,
    cookie_mode: Option<&'static str>,
    servers: Vec<server::View<'a>>,
    server_templates: Vec<server::View<'a>>,
}

pub fn render(spec: &BackendSpec, at: &Scope) -> Result<String, Error> {
    let BackendSpec { proxy, pool, httpchk, .. } = spec;
    at.ignored("in a Backend", &[("httpLog", proxy.http_log), ("tcpLog", proxy.tcp_log)]);
    section(&at.owner.name, proxy, pool, ("httpchk", httpchk.as_ref()), &[], at)
}

pub fn of_listen(name: &str, spec: &ListenSpec, at: &Scope) -> Result<String, Error> {
    let http_check = ("httpCheck", spec.http_check.as_ref());
    section(name, &spec.proxy, &spec.pool, http_check, &FRONTEND_TIMEOUTS, at)
}

fn section(
    name: &str,
    proxy: &Proxy,
    pool: &Pool,
    (http_check_field, http_check): (&str, Option<&HttpCheck>),
    other_timeouts: &[&str],
    at: &Scope,
) -> Result<String, Error> {
    if let Some(check) = http_check {
        let has_space = check.uri.contains(' ');
        at.field(http_check_field).require(!has_space, "uri", "must not hold a space")?;
        at.ignored("beside an HTTP check", &[("tcpCheck", pool.tcp_check)]);
    }
    let mut timeouts = proxy.timeouts.clone();
    if let Some(check) = pool.check_timeout {
        let overridden = *timeouts.entry("check".to_owned()).or_insert(check) != check;
        at.ignored("beside timeouts.check", &[("checkTimeout", overridden)]);
    }
    let cookie = pool.cookie.as_ref();
    let view = View {
        proxy: proxy::view(name, proxy, at)?,
        hash_type: pool.hash_type.as_ref(),
        balance: pool.balance.as_ref().map(|balance| balance.algorithm),
        pretend_keepalive: proxy.http_pretend_keepalive,
        redispatch: pool.redispatch,
        tcp_check: pool.tcp_check && http_check.is_none(),
        http_check,
        timeouts: common::timeouts(&timeouts, &BACKEND_TIMEOUTS, other_timeouts, at)?,
        cookie,
        cookie_name: cookie.map(|cookie| md5_hex(&cookie.name)),
        cookie_mode: cookie.map_or(Ok(None), |it| check_cookie(it, &at.field("cookie")))?,
        servers: at.each("servers", &pool.servers, server::host)?,
        server_templates: at.each("serverTemplates", &pool.server_templates, server::template)?,
    };
    templates::section("backend.cfg", &view)
}

/// Returns the cookie's mode.
fn check_cookie(cookie: &Cookie, at: &Scope) -> Result<Option<&'static str>, Error> {
    for (field, words) in [("domain", &cookie.domain), ("attribute", &cookie.attribute)] {
        words.iter().try_for_each(|word| at.word(field, word).map(drop))?;
    }
    at.ignored("below 0", &[("maxIdle", cookie.max_idle < 0), ("maxLife", cookie.max_life < 0)]);
    let mode = &cookie.mode;
    let modes = [("rewrite", mode.rewrite), ("insert", mode.insert), ("prefix", mode.prefix)];
    common::at_most_one(&modes, "mode", at)
}
