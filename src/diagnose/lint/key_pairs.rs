//! A certificate with a foreign key. Where HAProxy doesn't notice, it starts, and every handshake fails.

use std::collections::HashSet;

use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{Error, InconsistentKeys};

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::pem::{self, Certificate};
use crate::diagnose::served::Loaded;

pub fn foreign_keys(loaded: &[Loaded]) -> Vec<Hit> {
    let mut compared = HashSet::new();
    let lint = |it: &Loaded| {
        let file = it
            .key
            .as_ref()
            .filter(|key| compared.insert((it.file.name.clone(), key.name.clone())))?;
        let text = file.content.text();
        let block = pem::blocks(&text).into_iter().find(|it| it.is_key() && !it.is_encrypted())?;
        if !is_foreign(it.leaf(), block.decode("PRIVATE KEY")?)? {
            return None;
        }
        let message = format!(
            "the private key in {} does not belong to the certificate in {}: every handshake will fail",
            file.name, it.file.name
        );
        Some(
            Hit::new(Code::KeyMismatch, Place::part_of(file, block.line), message)
                .loaded_at(it.user),
        )
    };
    loaded.iter().filter_map(lint).collect()
}

/// Whether the key belongs to another certificate. `None` if we can't tell.
fn is_foreign(leaf: &Certificate, key: Vec<u8>) -> Option<bool> {
    // An RSA key contains its modulus, and OpenSSL writes an EC key with its public point. If we
    // find those bytes, the key fits.
    let has_core = memchr::memmem::find(&key, &leaf.key_core).is_some();
    if has_core && !leaf.key_core.is_empty() {
        return Some(false);
    }
    let has_room_for_it = key.len() > 2 * leaf.key_core.len() + 40;
    let Ok(signer) = any_supported_type(&PrivateKeyDer::try_from(key).ok()?) else {
        return (!has_core && (leaf.rsa_bits.is_some() || has_room_for_it)).then_some(true);
    };
    let compared =
        CertifiedKey::new(vec![CertificateDer::from(leaf.der.clone())], signer).keys_match();
    Some(
        leaf.rsa_bits.is_some()
            || compared == Err(Error::InconsistentKeys(InconsistentKeys::KeyMismatch)),
    )
}
