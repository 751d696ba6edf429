//! The blocks of a PEM file, and the facts of a certificate.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use k8s_openapi::jiff::Timestamp;
use x509_parser::error::X509Error;
use x509_parser::extensions::GeneralName;
use x509_parser::oid_registry::OID_PKCS1_RSASSAPSS;
use x509_parser::public_key::PublicKey;
use x509_parser::time::ASN1Time;
use x509_parser::{parse_x509_certificate, parse_x509_crl};

use super::text::one_line;

pub struct Block<'a> {
    pub label: &'a str,
    /// Where it begins, from 1.
    pub line: u32,
    body: String,
}

pub struct Certificate {
    pub line: u32,
    pub subject: String,
    pub issuer: String,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
    pub rsa_bits: Option<usize>,
    /// Those by which HAProxy picks it, in lower case: its DNS names and its common name.
    pub names: BTreeSet<String>,
    /// What a private key must have to be its own: the modulus, or the point's first coordinate.
    pub key_core: Vec<u8>,
    pub der: Vec<u8>,
}

pub fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut open: Option<Block> = None;
    for (line, content) in (1..).zip(text.lines().map(str::trim)) {
        let begun = content.split_once("-----BEGIN ").and_then(|at| at.1.strip_suffix("-----"));
        if begun.is_some() || content.starts_with("-----END ") {
            blocks.extend(open.take());
            open = begun.map(|label| Block { label, line, body: String::new() });
        } else if let Some(block) = &mut open {
            block.body.push_str(content);
        }
    }
    blocks.extend(open);
    blocks
}

/// The lines that belong to a PEM block, in a file of any kind.
pub fn lines_of_blocks(text: &str) -> BTreeSet<u32> {
    let mut inside = false;
    let belongs = |(number, line): (u32, &str)| {
        let is_body = inside && regex!(r"^[\s#]*([\w+/=]*|[\w-]+: \S+)\s*$").is_match(line);
        let belongs = is_body || line.contains("-----BEGIN ") || line.contains("-----END ");
        inside = is_body || (belongs && line.rfind("-----BEGIN ") > line.rfind("-----END "));
        belongs.then_some(number)
    };
    (1..).zip(text.lines()).filter_map(belongs).collect()
}

pub fn certificates(text: &str) -> Vec<Certificate> {
    blocks(text).iter().filter_map(Block::certificate).collect()
}

impl Block<'_> {
    pub fn is_key(&self) -> bool {
        self.label.ends_with("PRIVATE KEY")
    }

    pub fn is_encrypted(&self) -> bool {
        self.label.starts_with("ENCRYPTED") || self.body.starts_with("Proc-Type: 4,ENCRYPTED")
    }

    pub fn certificate(&self) -> Option<Certificate> {
        let der = self.decode("CERTIFICATE")?;
        let (_, parsed) = parse_x509_certificate(&der).ok()?;
        let (is_rsa, key_core) = match parsed.public_key().parsed() {
            Ok(PublicKey::RSA(key)) => {
                (true, key.modulus.iter().copied().skip_while(|&byte| byte == 0).collect())
            }
            Ok(PublicKey::EC(point)) => {
                (false, point.data().iter().copied().skip(1).take(point.data().len() / 2).collect())
            }
            _ => (false, Vec::new()),
        };
        let alternatives = parsed.subject_alternative_name().ok().flatten();
        let dns_names =
            alternatives.iter().flat_map(|it| &it.value.general_names).filter_map(|name| {
                if let GeneralName::DNSName(name) = name { Some(*name) } else { None }
            });
        let common_names = parsed.subject().iter_common_name().filter_map(|it| it.as_str().ok());
        let names =
            dns_names.chain(common_names).filter(|it| regex!(r"^[\w*-]+(\.[\w-]+)+$").is_match(it));
        Some(Certificate {
            line: self.line,
            subject: one_line(&parsed.subject().to_string()),
            issuer: one_line(&parsed.issuer().to_string()),
            not_before: timestamp(parsed.validity().not_before),
            not_after: timestamp(parsed.validity().not_after),
            rsa_bits: is_rsa.then_some(key_core.len() * 8),
            names: names.map(str::to_lowercase).collect(),
            key_core,
            der: der.clone(),
        })
    }

    /// When a revocation list runs out.
    pub fn next_update(&self) -> Option<Timestamp> {
        parse_x509_crl(&self.decode("X509 CRL")?).ok()?.1.next_update().map(timestamp)
    }

    pub fn decode(&self, label: &str) -> Option<Vec<u8>> {
        self.label.ends_with(label).then(|| BASE64_STANDARD.decode(&self.body).ok())?
    }
}

impl Certificate {
    pub fn is_self_signed(&self) -> bool {
        self.subject == self.issuer
    }

    pub fn signed(&self, other: &Self) -> bool {
        self.subject == other.issuer && !other.is_self_signed()
    }

    /// Whether its key has surely not made the other's signature.
    pub fn disowns(&self, other: &Self) -> bool {
        let both =
            parse_x509_certificate(&self.der).ok().zip(parse_x509_certificate(&other.der).ok());
        let Some(((_, issuer), (_, signed))) = both else { return false };
        // For keys and paddings that it doesn't support, the library gives the same error.
        let is_supported = self.rsa_bits.is_none_or(|bits| (2048..=8192).contains(&bits))
            && signed.signature_algorithm.algorithm != OID_PKCS1_RSASSAPSS;
        let verified = signed.verify_signature(Some(issuer.public_key()));
        is_supported && verified == Err(X509Error::SignatureVerificationError)
    }
}

/// The last day of 9999, which means "no end", is beyond a `Timestamp`.
fn timestamp(time: ASN1Time) -> Timestamp {
    let beyond = if time.timestamp() > 0 { Timestamp::MAX } else { Timestamp::MIN };
    Timestamp::from_second(time.timestamp()).unwrap_or(beyond)
}

pub fn date(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}
