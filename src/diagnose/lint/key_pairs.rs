//! A `crt-store` takes a certificate with a foreign key. HAProxy starts, and every handshake fails.

use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{Error, InconsistentKeys};

use crate::diagnose::blame::{Place, Problem};
use crate::diagnose::config::Line;
use crate::diagnose::parsed::{File, ParsedCandidate};

pub fn foreign_keys(parsed: &ParsedCandidate) -> Vec<Problem> {
    let mut problems = Vec::new();
    for store in parsed.config.sections.iter().filter(|section| section.kind == "crt-store") {
        let lines = parsed.config.lines_of(store);
        let file = |line: &Line, option: &str| {
            let keyword = format!("{option}-base");
            let base =
                lines.iter().find(|it| it.keyword() == keyword).or(parsed.config.global(&keyword));
            let base = base.and_then(|line| parsed.env.expand(line.words.get(1)?));
            let path = parsed.env.expand(line.values(option).next()?)?;
            parsed.file(
                &base
                    .filter(|_| !path.starts_with('/'))
                    .map_or(path.clone(), |it| format!("{it}/{path}")),
            )
        };
        for line in lines.iter().filter(|line| line.keyword() == "load") {
            let Some((certificate, key)) = file(line, "crt").zip(file(line, "key")) else {
                continue;
            };
            if is_foreign(&certificate, &key) == Some(true) {
                let message = format!(
                    "the private key in {} does not belong to the certificate in {}: every handshake will fail",
                    key.name, certificate.name
                );
                problems.push(Problem { message, place: Place::of(line) });
            }
        }
    }
    problems
}

/// `None` if either can't be read. HAProxy then has the last word.
fn is_foreign(certificate: &File, key: &File) -> Option<bool> {
    let leaf = CertificateDer::from_pem_slice(certificate.content.bytes()).ok()?;
    let key = any_supported_type(&PrivateKeyDer::from_pem_slice(key.content.bytes()).ok()?).ok()?;
    let compared = CertifiedKey::new(vec![leaf], key).keys_match();
    Some(compared == Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)))
}
