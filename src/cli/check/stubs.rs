//! Stand-ins for the Secrets that a repository doesn't hold, or holds encrypted.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::candidate::Content;
use crate::cli::Failure;
use crate::source::manifests::Manifests;

const TEXT: &str = "stub";

/// What the manifests expect a key to hold.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Text,
    /// A map or a list, which may be empty.
    Table,
    Pem,
}

pub struct Stubs {
    /// One throw-away certificate and its key, which fits wherever either is expected.
    pem: Content,
    /// The keys that the manifests refer to, by the Secret's name.
    uses: BTreeMap<String, BTreeMap<String, Use>>,
}

impl Stubs {
    pub fn new(manifests: &Manifests) -> Result<Self, Failure> {
        let made = rcgen::generate_simple_self_signed(["stub.invalid".to_owned()]);
        let made = made.map_err(|error| Failure::usage(format!("can't make a stub: {error}")))?;
        let pem = (made.cert.pem() + &made.signing_key.serialize_pem()).into();
        let mut stubs = Self { pem, uses: BTreeMap::new() };
        manifests
            .documents()
            .iter()
            .for_each(|document| stubs.scan(&document.json["spec"], Use::Pem));
        Ok(stubs)
    }

    /// The keys of a Secret of that name.
    pub fn data(&self, name: &str) -> BTreeMap<String, Content> {
        let content = |(key, kind): (&String, &Use)| match kind {
            Use::Text => (key.clone(), TEXT.into()),
            Use::Table => (key.clone(), Content::default()),
            Use::Pem => (key.clone(), self.pem.clone()),
        };
        self.uses.get(name).into_iter().flatten().map(content).collect()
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
