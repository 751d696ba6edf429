//! The templates, embedded in the binary.

use std::sync::LazyLock;

use serde::Serialize;
use tera::{Context, Tera};

use super::Error;

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../templates/", $name)))),*]
    };
}

static TEMPLATES: LazyLock<Result<Tera, Error>> = LazyLock::new(|| {
    let mut tera = Tera::new();
    let templates = embed![
        "acls.cfg",
        "backend.cfg",
        "binds.cfg",
        "cookie.cfg",
        "defaults.cfg",
        "errorfiles.cfg",
        "forwardfor.cfg",
        "frontend.cfg",
        "global.cfg",
        "http-request.cfg",
        "http-response.cfg",
        "metrics.cfg",
        "resolvers.cfg",
        "rsyslog.conf",
        "server-options.cfg",
        "tcp-request.cfg",
        "timeouts.cfg",
    ];
    tera.add_raw_templates(templates).map_err(Error::internal)?;
    Ok(tera)
});

pub fn file(template: &str, view: &impl Serialize) -> Result<String, Error> {
    let context = Context::from_serialize(view).map_err(Error::internal)?;
    TEMPLATES.as_ref().map_err(Error::clone)?.render(template, &context).map_err(Error::internal)
}

/// A section of haproxy.cfg, with the blank line before it.
///
/// The layout is done here, so a template's blank lines and indentation are free. Spaces at the
/// end of a line stay: they are part of the operator's output.
pub fn section(template: &str, view: &impl Serialize) -> Result<String, Error> {
    let raw = file(template, view)?;
    let lines = raw.split('\n').map(str::trim_ascii_start).filter(|line| !line.is_empty());
    Ok(format!("\n{}\n", lines.collect::<Vec<_>>().join("\n  ")))
}
