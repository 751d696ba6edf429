//! Inputs for the tests of the renderer and the reader.

use std::io;
use std::path::{Path, PathBuf};

use haproxy_preflight::render::{self, Inputs, Object, Rendered};
use haproxy_preflight::source::manifests::{self, Manifests};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::check_support::shared;

/// An Instance that selects everything, and a Frontend. It has 12 lines.
pub const BASE: &str = "\
apiVersion: proxy.haproxy.com/v1alpha1
kind: Instance
metadata: {name: edge}
spec:
  configuration: {global: {}, defaults: {}, selector: {}}
---
apiVersion: config.haproxy.com/v1alpha1
kind: Frontend
metadata: {name: web}
spec:
  binds: [{name: http, port: 80}]
  defaultBackend: {name: app}
";

/// A Backend that needs the Secret `ca`. After [`BASE`], it ends on line 24.
pub const BACKEND: &str = "\
---
apiVersion: config.haproxy.com/v1alpha1
kind: Backend
metadata: {name: app}
spec:
  servers:
  - name: a
    address: 192.0.2.1
    port: 443
    ssl:
      enabled: true
      caCertificate: {name: ca, valueFrom: [secretKeyRef: {name: ca, key: ca.crt}]}
";
/// Four more lines, to be followed by the data.
pub const SECRET: &str = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: ca}\n";

pub fn read(text: impl AsRef<[u8]>) -> Result<Manifests, manifests::Error> {
    manifests::read(&["-".into()], text.as_ref())
}

pub fn object(name: &str, spec: Value) -> Object {
    Object { metadata: serde_json::from_value(json!({ "name": name })).unwrap(), spec }
}

/// [`BASE`], with the Backend `app`.
pub fn with_backend(spec: Value) -> Inputs {
    let mut inputs = read(BASE).unwrap().inputs(None).unwrap();
    inputs.backends.push(object("app", spec));
    inputs
}

pub fn add_secret(inputs: &mut Inputs, namespace: &str, name: &str, key: &str, value: &str) {
    let data = inputs.secrets.entry((namespace.to_owned(), name.to_owned())).or_default();
    data.insert(key.to_owned(), value.into());
}

pub fn rendered(inputs: &Inputs) -> Rendered {
    render::render(inputs).unwrap_or_else(|error| panic!("{error}"))
}

pub fn file(inputs: &Inputs, name: &str) -> String {
    rendered(inputs).bundle.get(name).unwrap().text().into_owned()
}

pub fn refusal(inputs: &Inputs) -> render::Error {
    render::render(inputs).unwrap_err()
}

/// The inputs of one of the operator's golden cases.
pub fn inputs_of(case: &Path) -> Inputs {
    let manifests = manifests::read(&[case.join("input.yaml")], io::empty()).unwrap();
    manifests.inputs(None).unwrap()
}

/// The golden cases that the operator does not refuse.
pub fn rendered_cases() -> Vec<PathBuf> {
    shared("operator/golden").into_iter().filter(|case| case.join("expected").exists()).collect()
}

/// `FUZZ_ROUNDS` and `FUZZ_SEED` make a longer or another run.
pub fn seeded(rounds: u32) -> Config {
    let variable = |name| std::env::var(name).ok().map(|text| text.parse::<u32>().unwrap());
    Config {
        cases: variable("FUZZ_ROUNDS").unwrap_or(rounds),
        rng_seed: RngSeed::Fixed(variable("FUZZ_SEED").unwrap_or(1).into()),
        failure_persistence: None,
        ..Config::default()
    }
}
