//! Certificates, crt-lists and OCSP answers.

use super::store::check_ceiling;
use super::{Files, each_backend, sources};
use crate::api::Kind;
use crate::api::operator::{Bind, Certificate, CertificateEntry, CertificateList, Pool, Ssl};
use crate::candidate::Origin;
use crate::render::file_name::{self, FileName};
use crate::render::resources::Resources;
use crate::render::scope::Scope;
use crate::render::text::Text;
use crate::render::{Error, join};

type ListLine = (String, Origin);

impl Files<'_> {
    /// The operator stores the certificates of binds and servers even where TLS is off.
    pub(super) fn certificates(&mut self, resources: &Resources) -> Result<(), Error> {
        let additional = &resources.instance.spec.configuration.global.additional_certificates;
        let field = "configuration.global.additionalCertificates";
        resources.instance.scope().each(field, additional, |it, at| self.certificate(it, at))?;
        for listen in &resources.listens {
            self.of_binds(&listen.spec.binds, &listen.scope())?;
            self.of_servers(&listen.spec.pool, &listen.scope())?;
        }
        for frontend in &resources.frontends {
            self.of_binds(&frontend.spec.binds, &frontend.scope())?;
        }
        resources.backends.iter().try_for_each(|it| self.of_servers(&it.spec.pool, &it.scope()))
    }

    fn of_binds(&mut self, binds: &[Bind], at: &Scope) -> Result<(), Error> {
        at.each("binds", binds, |bind, at| self.of_tls(bind.ssl.as_ref(), at)).map(drop)
    }

    fn of_servers(&mut self, pool: &Pool, at: &Scope) -> Result<(), Error> {
        at.each("servers", &pool.servers, |it, at| self.of_tls(it.options.ssl.as_deref(), at))?;
        Ok(())
    }

    fn of_tls(&mut self, ssl: Option<&Ssl>, at: &Scope) -> Result<(), Error> {
        let Some(Ssl { certificate, ca_certificate, .. }) = ssl else { return Ok(()) };
        for (field, it) in [("ssl.certificate", certificate), ("ssl.caCertificate", ca_certificate)]
        {
            if let Some(certificate) = it {
                self.certificate(certificate, &at.field(field))?;
            }
        }
        Ok(())
    }

    /// Stores a certificate, and returns its path.
    fn certificate(&mut self, certificate: &Certificate, at: &Scope) -> Result<String, Error> {
        let name = FileName::new(at, &certificate.name, file_name::CERTIFICATE)?;
        let path = name.path();
        let text = if let Some(value) = &certificate.value {
            at.ignored("beside value", &[("valueFrom", !certificate.value_from.is_empty())]);
            Text::of(at.owner, value)
        } else {
            let inputs = self.inputs;
            let parts = at.each("valueFrom", &certificate.value_from, |part, at| {
                let local = |kind| move |reference| sources::local(inputs, kind, reference, at);
                let pieces = [
                    part.config_map_key_ref.as_ref().map(local(Kind::ConfigMap)),
                    part.secret_key_ref.as_ref().map(local(Kind::Secret)),
                    part.secret_key_external_ref
                        .as_ref()
                        .map(|it| sources::external(inputs, it, at)),
                ];
                pieces.into_iter().flatten().collect::<Result<Vec<_>, _>>()
            })?;
            let size = parts.iter().flatten().map(|(bytes, _)| bytes.len()).sum();
            check_ceiling(size, "valueFrom", at)?;
            Text::joined(parts.into_iter().flatten().map(sources::trimmed), "\n")
        };
        self.store.add(name, text, at)?;
        Ok(path)
    }

    /// Each list also gets the lines of all lists before it, as with the operator.
    pub(super) fn certificate_lists(&mut self, resources: &Resources) -> Result<(), Error> {
        let frontends = resources.frontends.iter().map(|it| (&it.spec.binds, None, it.scope()));
        let listens = resources.listens.iter().map(|listen| {
            (&listen.spec.binds, listen.spec.pool.host_certificate.as_ref(), listen.scope())
        });
        let mut all = Vec::<ListLine>::new();
        for (binds, host, resource) in frontends.chain(listens) {
            let is_unused =
                host.is_some() && binds.iter().all(|it| it.ssl_certificate_list.is_none());
            let when = "unless a bind has an sslCertificateList";
            resource.ignored(when, &[("hostCertificate", is_unused)]);
            resource.each("binds", binds, |bind, at| {
                let Some(list) = &bind.ssl_certificate_list else { return Ok(()) };
                let at = at.field("sslCertificateList");
                let mut lines = self.list_lines(list, &at)?;
                if let Some(host) = host {
                    lines.push(self.list_line(host, &resource.field("hostCertificate"))?);
                }
                if !all.is_empty() {
                    at.warn(
                        "name",
                        "the operator also puts the lines of earlier lists into this one",
                    );
                }
                lines.sort_by(|a, b| a.0.cmp(&b.0));
                let declared = lines.iter().map(|(line, _)| line.as_str()).collect();
                all.append(&mut lines);
                all.sort_by(|a, b| a.0.cmp(&b.0));
                let name = FileName::new(&at, &list.name, file_name::MAP)?;
                let text = Text::joined(all.iter().cloned(), "");
                self.store.add_declared(name, text, Some(declared), &at)
            })?;
        }
        Ok(())
    }

    fn list_lines(&mut self, list: &CertificateList, at: &Scope) -> Result<Vec<ListLine>, Error> {
        let mut lines =
            at.each("elements", &list.elements, |entry, at| self.list_line(entry, at))?;
        if at.owner.kind == Kind::Listen {
            at.ignored("in a Listen", &[("selector", list.selector.is_some())]);
        } else if let Some(selector) = &list.selector {
            each_backend(self.inputs, selector, "hostCertificate", at, |entry, backend| {
                if let Some(entry) = &entry {
                    lines.push(self.list_line(entry, &backend.field("hostCertificate"))?);
                }
                Ok(())
            })?;
        }
        Ok(lines)
    }

    fn list_line(&mut self, entry: &CertificateEntry, at: &Scope) -> Result<ListLine, Error> {
        let path = self.certificate(&entry.certificate, &at.field("certificate"))?;
        let has_file = entry.ocsp_file.is_some();
        let options = if entry.alpn.is_empty() {
            at.ignored("without alpn", &[("ocsp", entry.ocsp), ("ocsp_file", has_file)]);
            String::new()
        } else {
            at.ignored("unless ocsp is true", &[("ocsp_file", has_file && !entry.ocsp)]);
            format!("[alpn {}{}]", join(&entry.alpn, ","), self.ocsp_options(entry, at)?)
        };
        let line = format!("{path} {options} {} \n", &*entry.sni_filter);
        Ok((line, Origin::rendered(at.owner.clone())))
    }

    fn ocsp_options(&mut self, entry: &CertificateEntry, at: &Scope) -> Result<String, Error> {
        if !entry.ocsp {
            return Ok(String::new());
        }
        let Some(file) = &entry.ocsp_file else { return Ok(" ocsp-update on".to_owned()) };
        let at = at.field("ocsp_file");
        let missing = || at.refuse("value", "is required; the operator panics without it");
        let text = Text::of(at.owner, file.value.as_deref().ok_or_else(missing)?);
        let name = FileName::new(&at, &file.name, file_name::OCSP)?;
        let options = format!(" ocsp-update on ocsp {}", name.path());
        self.store.add(name, text, &at)?;
        Ok(options)
    }
}
