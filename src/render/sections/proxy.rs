//! What frontends and backends have in common.

use serde::Serialize;

use super::common::{self, ErrorPage};
use super::{http, tcp};
use crate::api::operator::{ForwardFor, Mode, Proxy};
use crate::render::Error;
use crate::render::file_name::AclValues;
use crate::render::scope::Scope;

pub const FRONTEND_TIMEOUTS: [&str; 3] = ["http-request", "client", "http-keep-alive"];
pub const BACKEND_TIMEOUTS: [&str; 7] =
    ["http-request", "queue", "http-keep-alive", "check", "tunnel", "server", "connect"];

#[derive(Serialize)]
pub struct View<'a> {
    name: &'a str,
    mode: Option<Mode>,
    acls: Vec<Acl<'a>>,
    forward_for: Option<&'a ForwardFor>,
    tcp_request: Vec<tcp::Rule>,
    http_request: http::Requests<'a>,
    http_response: Vec<http::Rule<'a>>,
    error_files: Vec<ErrorPage>,
}

#[derive(Serialize)]
struct Acl<'a> {
    name: &'a str,
    criterion: &'a str,
    values: String,
}

pub fn view<'a>(name: &'a str, proxy: &'a Proxy, at: &Scope) -> Result<View<'a>, Error> {
    if let Some(forward_for) = &proxy.forward_for {
        let at = at.field("forwardFor");
        at.require(
            forward_for.enabled,
            "enabled",
            "must be true; to switch it off, remove forwardFor",
        )?;
        at.word("except", &forward_for.except)?;
        at.word("header", &forward_for.header)?;
    }
    let acls = at.each("acl", &proxy.acl, |acl, at| {
        let values = match AclValues::of(acl, at)? {
            AclValues::Inline(values) => values,
            AclValues::File { name, .. } => format!("-f {}", name.path()),
        };
        Ok(Acl { name: &acl.name, criterion: &acl.criterion, values })
    })?;
    Ok(View {
        name,
        mode: proxy.mode,
        acls,
        forward_for: proxy.forward_for.as_ref(),
        tcp_request: at.each("tcpRequest", &proxy.tcp_request, tcp::rule)?,
        http_request: http::requests(&proxy.http_request, &at.field("httpRequest"))?,
        http_response: http::responses(&proxy.http_response, &at.field("httpResponse"))?,
        error_files: common::error_pages(&proxy.error_files, at)?,
    })
}
