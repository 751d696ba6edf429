//! A TLS client that takes any certificate, so that we can say which one was served.

use std::io;
use std::sync::Arc;

use rustls::client::Resumption;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, SignatureScheme};
use tokio_rustls::TlsConnector;
use x509_parser::extensions::GeneralName;

#[derive(Debug)]
struct AnyCertificate(Vec<SignatureScheme>);

pub fn connector() -> io::Result<TlsConnector> {
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is kube's provider too"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let verifier = AnyCertificate(provider.signature_verification_algorithms.supported_schemes());
    let builder =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let builder = builder.map_err(io::Error::other)?.dangerous();
    let mut config =
        builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth();
    (config.alpn_protocols, config.resumption) = (vec![b"http/1.1".into()], Resumption::disabled());
    Ok(Arc::new(config).into())
}

/// The certificate's names, if none covers the host. As for curl, its common name counts only if
/// it has no other.
pub fn foreign_names(certificate: &CertificateDer, host: &str) -> Option<String> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let alternatives = parsed.subject_alternative_name().ok().flatten();
    let text = |name: &GeneralName| match name {
        GeneralName::DNSName(name) => Some(name.to_lowercase()),
        GeneralName::IPAddress(bytes) => {
            Some(std::net::Ipv4Addr::from(<[u8; 4]>::try_from(*bytes).ok()?).to_string())
        }
        _ => None,
    };
    let mut names =
        Vec::from_iter(alternatives.iter().flat_map(|it| &it.value.general_names).filter_map(text));
    if names.is_empty() {
        names.extend(
            parsed
                .subject()
                .iter_common_name()
                .filter_map(|it| Some(it.as_str().ok()?.to_lowercase())),
        );
    }
    let host = host.trim_end_matches('.').to_lowercase();
    let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
    let covers = names.iter().any(|name| *name == host || Some(name) == wildcard.as_ref());
    (!covers).then(|| names[..names.len().min(3)].join(", "))
}

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.clone()
    }
}
