//! Makes the webhook's own certificate, and tells when to renew it. It does no I/O.

use std::sync::Arc;
use std::time::SystemTime;

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use x509_parser::prelude::{FromDer, GeneralName, X509Certificate};

const LIFETIME: SignedDuration = SignedDuration::from_hours(365 * 24);
const RENEW_BEFORE: SignedDuration = SignedDuration::from_hours(90 * 24);
/// For an API server whose clock is behind ours.
const BACKDATE: SignedDuration = SignedDuration::from_hours(1);

const OWN_NAME: &str = "haproxy-preflight self-signed";
const PEM_END: &str = "-----END CERTIFICATE-----\n";
/// How many certificates that others have put in the trust bundle stay there.
const OTHERS_KEPT: usize = 2;

/// A certificate and its key, both in PEM.
#[derive(Clone, PartialEq)]
pub struct Pair {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

impl Pair {
    /// Self-signed: the API server is told to trust this very certificate, so no CA key exists.
    pub fn generate(host: &str, now: Timestamp) -> Result<Self, rcgen::Error> {
        let key = KeyPair::generate()?;
        let mut params = CertificateParams::new([host.to_owned()])?;
        params
            .distinguished_name
            .push(DnType::CommonName, format!("{OWN_NAME} {}", now.as_second()));
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.not_before = SystemTime::from(now - BACKDATE).into();
        params.not_after = SystemTime::from(now + LIFETIME).into();
        Ok(Self {
            certificate: params.self_signed(&key)?.pem().into(),
            key: key.serialize_pem().into(),
        })
    }

    /// False if it is broken, for another name, or near its end.
    pub fn lasts(&self, host: &str, now: Timestamp) -> bool {
        let Ok(der) = CertificateDer::from_pem_slice(&self.certificate) else { return false };
        let Ok((_, parsed)) = X509Certificate::from_der(&der) else { return false };
        let names = parsed.subject_alternative_name().ok().flatten();
        names.is_some_and(|names| names.value.general_names.contains(&GeneralName::DNSName(host)))
            && parsed.validity().not_after.timestamp() > (now + RENEW_BEFORE).as_second()
            && self.server_config().is_ok()
    }

    pub fn server_config(&self) -> Result<Arc<ServerConfig>, String> {
        let chain =
            CertificateDer::pem_slice_iter(&self.certificate).collect::<Result<Vec<_>, _>>();
        let chain = chain.map_err(|_| "tls.crt is not PEM")?;
        let key =
            PrivateKeyDer::from_pem_slice(&self.key).map_err(|_| "tls.key holds no private key")?;
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but is kube's provider too"
        )]
        let provider = ring::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        config.map(Arc::new).map_err(|error| error.to_string())
    }
}

/// What the API server is to trust: `needed`, and what replicas of another rollout may still show.
/// Without that, old and new replicas would overwrite each other's bundle for as long as both run.
pub fn trust_bundle(needed: &[u8], present: &[u8]) -> Vec<u8> {
    let (needed, present) = (certificates(needed), certificates(present));
    // All replicas that use our own certificates agree on them, so any other of ours is retired.
    let uses_own = needed.iter().any(|pem| is_own(pem));
    let mut kept = present.clone();
    kept.retain(|pem| needed.contains(pem) || !(uses_own && is_own(pem)));
    if needed.iter().all(|pem| kept.contains(pem)) {
        return kept.concat().into();
    }
    kept.retain(|pem| !needed.contains(pem));
    kept.truncate(OTHERS_KEPT);
    [needed, kept].concat().concat().into()
}

fn certificates(bundle: &[u8]) -> Vec<String> {
    let text = format!("{}\n", String::from_utf8_lossy(bundle).replace('\r', "").trim_end());
    let blocks = text.split_inclusive(PEM_END).filter(|block| block.ends_with(PEM_END));
    blocks.map(|block| block.trim_start().to_owned()).collect()
}

fn is_own(pem: &str) -> bool {
    CertificateDer::from_pem_slice(pem.as_bytes()).is_ok_and(|der| {
        X509Certificate::from_der(&der)
            .is_ok_and(|(_, parsed)| parsed.subject().to_string().contains(OWN_NAME))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_renewed_before_its_end_and_when_it_does_not_fit() {
        let now = Timestamp::now();
        let pair = Pair::generate("a.svc", now).unwrap();
        assert!(pair.lasts("a.svc", now));
        assert!(!pair.lasts("a.svc", now + (LIFETIME - RENEW_BEFORE)));
        assert!(!pair.lasts("b.svc", now));
        let other_key = Pair { key: Pair::generate("a.svc", now).unwrap().key, ..pair };
        assert!(!other_key.lasts("a.svc", now));
    }

    fn own() -> Vec<u8> {
        Pair::generate("a.svc", Timestamp::now()).unwrap().certificate
    }

    #[test]
    fn replicas_with_an_own_and_a_given_certificate_agree_on_one_bundle() {
        let given = rcgen::generate_simple_self_signed(["a.svc".to_owned()]).unwrap().cert.pem();
        let own = [own(), own()].concat();
        let both = trust_bundle(given.as_bytes(), &own);
        assert_eq!(certificates(&both).len(), 3);
        assert_eq!(trust_bundle(&own, &both), both);
        assert_eq!(trust_bundle(given.as_bytes(), &both), both);
    }

    #[test]
    fn a_replaced_certificate_of_ours_is_no_longer_trusted() {
        let new = own();
        assert_eq!(trust_bundle(&new, &own()), new);
    }
}
