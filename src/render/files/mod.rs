//! The files beside haproxy.cfg.

mod certificates;
mod sources;
mod store;

use std::net::IpAddr;

use serde::de::DeserializeOwned;
use serde_json::json;

use super::file_name::{self, AclValues, FileName};
use super::inputs::matching;
use super::resources::{Resources, bad_name, is_section_name};
use super::scope::Scope;
use super::text::Text;
use super::{Error, Inputs, templates};
use crate::api::Kind;
use crate::api::operator::{
    Acl, BackendSpec, ENV_FILE, ENV_SEPARATOR, ErrorFile, GlobalLogging, HeaderRule, Line,
    RegexMapping, Selector, decode_at,
};
use crate::candidate::{Bundle, CONFIG_FILE, Origin};
use sources::Piece;
use store::{Store, check_ceiling};

struct Files<'a> {
    inputs: &'a Inputs,
    store: Store,
}

/// The order is the operator's, since within one resource the later content of a file wins.
pub fn collect(config: Text, resources: &Resources, inputs: &Inputs) -> Result<Bundle, Error> {
    let mut files = Files { inputs, store: Store::default() };
    let instance = resources.instance.scope();
    files.store.add(FileName(CONFIG_FILE.to_owned()), config, &instance)?;
    if let Some(logging) = &resources.instance.spec.configuration.global.logging {
        files.rsyslog(logging, &instance)?;
    }
    files.certificates(resources)?;
    files.env(resources)?;
    for frontend in &resources.frontends {
        let rules = &frontend.spec.backend_switching;
        frontend.scope().each("backendSwitching", rules, |rule, at| {
            let mapping = rule.backend.regex_mapping.as_ref();
            mapping.map_or(Ok(()), |it| files.regex_map(it, &at.field("backend.regexMapping")))
        })?;
    }
    let frontends = resources.frontends.iter().map(|it| (&it.spec.proxy, it.scope()));
    let backends = resources.backends.iter().map(|it| (&it.spec.proxy, it.scope()));
    let listens = resources.listens.iter().map(|it| (&it.spec.proxy, it.scope()));
    for (proxy, at) in frontends.chain(backends).chain(listens) {
        at.each("errorFiles", &proxy.error_files, |file, at| files.error_file(file, at))?;
        at.each("acl", &proxy.acl, |acl, at| files.acl_values(acl, at))?;
    }
    files.certificate_lists(resources)?;
    Ok(files.store.into_bundle())
}

/// Whether [`collect`] may find anything in a Backend, other than through a selector.
pub fn has_files(BackendSpec { proxy, pool, .. }: &BackendSpec) -> bool {
    !proxy.error_files.is_empty()
        || proxy.acl.iter().any(AclValues::need_a_file)
        || pool.servers.iter().any(|server| server.options.ssl.is_some())
}

impl Files<'_> {
    fn rsyslog(&mut self, logging: &GlobalLogging, at: &Scope) -> Result<(), Error> {
        if !logging.enabled || logging.address.parse::<IpAddr>().is_ok() {
            return Ok(());
        }
        let text = templates::file("rsyslog.conf", &json!({ "socket": logging.address }))?;
        self.store.add(FileName("rsyslog.conf".to_owned()), Text::of(at.owner, text.trim_end()), at)
    }

    fn env(&mut self, resources: &Resources) -> Result<(), Error> {
        let (mut entries, mut bytes) = (Vec::new(), 0);
        for listen in &resources.listens {
            let (rules, at) = (&listen.spec.proxy.http_request, listen.scope());
            let mut entry = |rule: &HeaderRule, at: &Scope| {
                let entry = self.env_entry(rule, at)?;
                bytes += entry.as_ref().map_or(0, |(text, _)| text.len());
                check_ceiling(bytes, "value.env", at).map(|()| entry)
            };
            entries.extend(at.each("httpRequest.setHeader", &rules.set_header, &mut entry)?);
            entries.extend(at.each("httpRequest.addHeader", &rules.add_header, entry)?);
        }
        if entries.iter().all(Option::is_none) {
            return Ok(());
        }
        let text = Text::joined(entries.into_iter().flatten(), ENV_SEPARATOR);
        self.store.add(FileName(ENV_FILE.to_owned()), text, &resources.instance.scope())
    }

    fn env_entry(&self, rule: &HeaderRule, at: &Scope) -> Result<Option<(Vec<u8>, Origin)>, Error> {
        let Some(env) = &rule.value.env else { return Ok(None) };
        let at = at.field("value.env");
        let reference = env.value_from.as_ref().and_then(|source| source.secret_key_ref.as_ref());
        let (value, origin): Piece = if let Some(reference) = reference {
            at.ignored("beside secretKeyRef", &[("value", !env.value.is_empty())]);
            sources::local(self.inputs, Kind::Secret, reference, &at.field("valueFrom"))?
        } else {
            at.ignored("without secretKeyRef", &[("valueFrom", env.value_from.is_some())]);
            (env.value.as_bytes(), Origin::rendered(at.owner.clone()))
        };
        let entry = [env.name.as_bytes(), b"=", value].concat();
        if entry.windows(2).any(|pair| pair == ENV_SEPARATOR.as_bytes()) {
            let field = if reference.is_some() { "valueFrom" } else { "value" };
            at.warn(field, "the variable holds `/n`, at which the reload wrapper cuts it");
        }
        Ok(Some((entry, origin)))
    }

    fn regex_map(&mut self, mapping: &RegexMapping, at: &Scope) -> Result<(), Error> {
        let mut lines = Vec::new();
        let add_line = |regex: Option<Line>, backend: &Scope| {
            let Some(regex) = regex.filter(|regex| !regex.is_empty()) else {
                let problem = format!("is required, because {} selects it in {at}", at.owner);
                return Err(backend.refuse("hostRegex", &problem));
            };
            if !is_section_name(&backend.owner.name) {
                return Err(bad_name(backend.owner));
            }
            let regex = regex.strip_suffix('$').unwrap_or(&regex);
            let regex = regex.strip_prefix('^').unwrap_or(regex);
            let line = format!("^{regex}$ {}", backend.owner.name);
            lines.push((line, Origin::rendered(backend.owner.clone())));
            Ok(())
        };
        each_backend(self.inputs, &mapping.selector, "hostRegex", at, add_line)?;
        lines.sort_by(|a, b| b.0.cmp(&a.0));
        let name = FileName::new(at, &mapping.name, file_name::MAP)?;
        self.store.add(name, Text::joined(lines, "\n"), at)
    }

    fn error_file(&mut self, ErrorFile { file, .. }: &ErrorFile, at: &Scope) -> Result<(), Error> {
        if at.owner.kind == Kind::Listen {
            at.warn("file", "the operator names a Listen's error file, but does not store it");
            return Ok(());
        }
        let reference = file.value_from.config_map_key_ref.as_ref();
        let text = match (&file.value, reference) {
            (Some(value), _) => {
                at.ignored("beside value", &[("file.valueFrom", reference.is_some())]);
                Text::of(at.owner, value)
            }
            (None, Some(reference)) => {
                let at = at.field("file.valueFrom");
                let piece = sources::local(self.inputs, Kind::ConfigMap, reference, &at)?;
                Text::joined([sources::trimmed(piece)], "")
            }
            (None, None) => {
                at.warn("file", "has no value and no valueFrom, so it is named but not stored");
                return Ok(());
            }
        };
        let at = at.field("file");
        self.store.add(FileName::new(&at, &file.name, file_name::ERROR_FILE)?, text, &at)
    }

    fn acl_values(&mut self, acl: &Acl, at: &Scope) -> Result<(), Error> {
        match AclValues::of(acl, at)? {
            AclValues::Inline(_) => Ok(()),
            AclValues::File { name, content } => {
                self.store.add(name, Text::of(at.owner, &content), at)
            }
        }
    }
}

/// Visits one field of each Backend that `selector` matches, selected by the Instance or not.
fn each_backend<T: DeserializeOwned>(
    inputs: &Inputs,
    selector: &Selector,
    field: &str,
    at: &Scope,
    mut visit: impl FnMut(Option<T>, &Scope) -> Result<(), Error>,
) -> Result<(), Error> {
    let path = format!("spec.{field}");
    matching(&inputs.backends, selector).into_iter().try_for_each(|backend| {
        let owner = backend.culprit(Kind::Backend);
        let value = decode_at(&backend.spec[field], &path);
        visit(value.map_err(|error| Error::undecodable(&owner, &error))?, &at.of(&owner))
    })
}
