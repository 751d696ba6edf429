//! Stand-ins for the Secrets that a repository doesn't hold, or holds encrypted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use rcgen::{
    CertificateParams, CertificateRevocationListParams, CertifiedIssuer, KeyIdMethod, KeyPair,
    date_time_ymd,
};
use serde_json::Value;

use crate::api::Kind;
use crate::candidate::{Candidate, Content, volume_sources};
use crate::cli::Failure;
use crate::diagnose::files_read_by;
use crate::routing::expectation::STUB_NAME;
use crate::source::manifests::Manifests;

/// What a key is expected to hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Text,
    /// A map or a list, which may be empty.
    Table,
    /// A certificate and its key, which fit wherever either is expected.
    Pem,
    PublicKey,
    RevocationList,
    DhParameters,
    TicketKeys,
    ErrorPage,
}

pub struct Stubs {
    contents: BTreeMap<Use, Content>,
    /// The keys that the manifests and the configs refer to, by the Secret's name.
    uses: BTreeMap<String, BTreeMap<String, Use>>,
}

impl Use {
    /// Tells the use from the keyword or converter before the path. Returns `None` for code, a
    /// folder or a list of certificates, which no stub can stand in for.
    fn after(option: &str) -> Option<Self> {
        Some(match option {
            "lua-load" | "lua-load-per-thread" | "lua-prepend-path" | "config" | "crt-list" => {
                return None;
            }
            "crt-base" | "ca-base" | "key-base" => return None,
            "crt" | "default-crt" | "key" | "ca-file" | "ca-verify-file" | "ca-sign-file" => {
                Self::Pem
            }
            "jwt_verify" => Self::PublicKey,
            "crl-file" => Self::RevocationList,
            "ssl-dh-param-file" => Self::DhParameters,
            "tls-ticket-keys" => Self::TicketKeys,
            "errorfile" => Self::ErrorPage,
            "file" | "lf-file" => Self::Text,
            _ => Self::Table,
        })
    }
}

fn contents() -> Result<BTreeMap<Use, Content>, rcgen::Error> {
    let key = KeyPair::generate()?;
    let (private, public) = (key.serialize_pem(), key.public_key_pem());
    let issuer = CertifiedIssuer::self_signed(CertificateParams::new([STUB_NAME.into()])?, key)?;
    let revocations = CertificateRevocationListParams {
        this_update: date_time_ymd(2000, 1, 1),
        next_update: date_time_ymd(2999, 1, 1),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: Vec::new(),
        key_identifier_method: KeyIdMethod::Sha256,
    };
    // In DER: a number of 2,048 bits, and the generator 2. HAProxy doesn't test that it is prime.
    let parameters = [&[0x30, 0x82, 1, 8, 2, 0x82, 1, 1, 0][..], &[0xff; 256], &[2, 1, 2]].concat();
    let parameters = BASE64_STANDARD.encode(parameters);
    let texts = [
        (Use::Text, "stub".to_owned()),
        (Use::Table, String::new()),
        (Use::Pem, issuer.pem() + &private),
        (Use::PublicKey, public),
        (Use::RevocationList, revocations.signed_by(&issuer)?.pem()?),
        (
            Use::DhParameters,
            format!("-----BEGIN DH PARAMETERS-----\n{parameters}\n-----END DH PARAMETERS-----\n"),
        ),
        (Use::TicketKeys, (BASE64_STANDARD.encode([0; 48]) + "\n").repeat(3)),
        (Use::ErrorPage, "HTTP/1.1 503 Stub\r\nContent-Length: 0\r\n\r\n".to_owned()),
    ];
    Ok(texts.into_iter().map(|(kind, text)| (kind, text.into())).collect())
}

impl Stubs {
    pub fn new(manifests: &Manifests) -> Result<Self, Failure> {
        let contents =
            contents().map_err(|error| Failure::usage(format!("can't make a stub: {error}")))?;
        let mut stubs = Self { contents, uses: BTreeMap::new() };
        manifests
            .documents()
            .iter()
            .for_each(|document| stubs.scan(&document.json["spec"], Use::Pem));
        Ok(stubs)
    }

    /// The keys of a Secret of that name.
    pub fn data(&self, name: &str) -> BTreeMap<String, Content> {
        let content = |(key, kind): (&String, &Use)| (key.clone(), self.contents[kind].clone());
        self.uses.get(name).into_iter().flatten().map(content).collect()
    }

    /// Adds a key for each file that the config reads from one of the `missing` Secrets. Returns
    /// whether a stub has changed.
    pub fn add_files_of(&mut self, candidate: &Candidate, missing: &BTreeSet<String>) -> bool {
        let before = self.uses.clone();
        for (path, option, origin) in files_read_by(candidate) {
            let Some(kind) = Use::after(&option) else { continue };
            let source = match origin {
                Some(origin) if origin.kind == Kind::Secret => {
                    origin.key.map(|key| (origin.name, key))
                }
                Some(_) => None,
                None => key_at(&path, candidate, missing),
            };
            if let Some((secret, key)) = source.filter(|(secret, _)| missing.contains(secret)) {
                self.uses.entry(secret).or_default().insert(key, kind);
            }
        }
        self.uses != before
    }

    /// Finds the references of the operator's resources, of a gate's files, and of a pod.
    fn scan(&mut self, value: &Value, kind: Use) {
        for (name, key) in [
            (&value["secretKeyRef"]["name"], &value["secretKeyRef"]["key"]),
            (&value["secretKeyExternalRef"]["name"], &value["secretKeyExternalRef"]["key"]),
        ] {
            self.add(name, key.as_str(), kind);
        }
        let (secret, file) = (&value["secret"], value["name"].as_str().unwrap_or_default());
        let keys = secret["keys"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let items =
            secret["items"].as_array().into_iter().flatten().filter_map(|it| it["key"].as_str());
        let is_table =
            [".map", ".lst", ".acl", ".list", ".txt"].iter().any(|end| file.ends_with(end));
        // Never stub a config file: a verdict on a made-up config would mean nothing.
        if !file.ends_with(".cfg") {
            let kind = if is_table { Use::Table } else { Use::Pem };
            self.add(&secret["name"], keys.chain(items.clone()).chain([file]), kind);
        }
        self.add(&secret["secretName"], items.chain(["tls.crt", "tls.key", "ca.crt"]), Use::Pem);

        value.as_array().into_iter().flatten().for_each(|item| self.scan(item, kind));
        for (field, child) in value.as_object().into_iter().flatten() {
            self.scan(child, if field == "env" { Use::Text } else { kind });
        }
    }

    fn add<'a>(&mut self, name: &Value, keys: impl IntoIterator<Item = &'a str>, kind: Use) {
        if let Some(name) = name.as_str() {
            let keys =
                keys.into_iter().filter(|key| !key.is_empty()).map(|key| (key.to_owned(), kind));
            self.uses.entry(name.to_owned()).or_default().extend(keys);
        }
    }
}

/// The missing Secret that is mounted whole around a path, and the key that would be there.
fn key_at(
    path: &str,
    candidate: &Candidate,
    missing: &BTreeSet<String>,
) -> Option<(String, String)> {
    let mount = candidate.setting().mount_at(path)?;
    let below = Path::new(path).strip_prefix(&mount.mount_path).ok()?.to_str()?;
    let key =
        mount.sub_path.as_deref().unwrap_or(if below.is_empty() { "stub.pem" } else { below });
    let volumes = candidate.setting().pod.volumes.iter().filter(|it| it.name == mount.name);
    let mut sources = volumes.flat_map(volume_sources);
    let secret = sources
        .find(|it| it.kind == Kind::Secret && it.items.is_empty() && missing.contains(it.name))?;
    (!key.contains('/')).then(|| (secret.name.to_owned(), key.to_owned()))
}
