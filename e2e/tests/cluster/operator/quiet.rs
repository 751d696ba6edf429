//! No writes loop while a change stays refused, or while the operator's output varies.

use std::time::Duration;

use super::support::*;

/// A loop writes many times a second, and our own retries start at one second.
const OBSERVATION: Duration = Duration::from_secs(4);

/// Every write to the objects that the operator or we could fight over.
struct Writes(Vec<Recording>);

impl Writes {
    async fn record(ns: &Namespace) -> Self {
        let mut recordings = Vec::new();
        for kind in [INSTANCE, GATE, VALIDATION, JOB, SECRET].into_iter().chain(SELECTED) {
            recordings.push(ns.record(kind).await);
        }
        Self(recordings)
    }

    fn seen(&self) -> Vec<String> {
        let versions = self.0.iter().flat_map(Recording::versions);
        versions.map(|it| format!("{} {}", it.text("/kind"), it.name())).collect()
    }
}

/// Waits for a whole observation in which nothing changes, and the operator reconciles at most once.
async fn settles(ns: &Namespace, operator: &Operator) {
    eventually("the system to settle", PATIENCE, async || {
        ns.nothing_left().await;
        let (writes, before) = (Writes::record(ns).await, operator.writes());
        tokio::time::sleep(OBSERVATION).await;
        let (seen, requests) = (writes.seen(), operator.writes() - before);
        if seen.is_empty() && requests <= 2 { Ok(()) } else { Err(format!("{requests} {seen:?}")) }
    })
    .await;
}

/// However often the operator retries, the only writes are those with which we make it retry.
async fn stays_quietly_refused(ns: &Namespace, operator: &Operator) {
    let secret = ns.get(SECRET, RUNTIME_SECRET).await;
    break_backend(ns).await;
    refused(ns, BROKEN).await;
    shows(ns, BACKEND, "site", BROKEN).await;
    settles(ns, operator).await;

    let writes = Writes::record(ns).await;
    exhaust_backoff(ns, operator).await;
    tokio::time::sleep(OBSERVATION).await;
    assert_eq!(writes.seen(), ["Instance edge"; RETRIES]);
    // Until it saw the edit, the operator was free to write another variant of the other files.
    assert_eq!(
        ns.get(SECRET, RUNTIME_SECRET).await.file("haproxy.cfg"),
        secret.file("haproxy.cfg")
    );
}

#[test]
fn twenty_listens_that_add_to_env_settle() {
    side_by_side(async |ns| {
        example(ns, json!({"env": {"ENV_FILE": "/usr/local/etc/haproxy/env"}})).await;
        for n in 0..20 {
            ns.apply(listen_with_variable(9000 + n, &format!("V{n}"), "value")).await;
        }
        let jobs = ns.record(JOB).await;
        let operator = enforce(ns).await;
        settles(ns, &operator).await;
        ns.gate_is("edge", "RenderMatches", true, "RenderMatches").await;
        assert_eq!(jobs.created().len(), 1);

        stays_quietly_refused(ns, &operator).await;
        assert_eq!(jobs.created().len(), 2);
    });
}

#[test]
fn crt_lists_that_vary_settle() {
    side_by_side(async |ns| {
        example(ns, json!({})).await;
        let Certificate { chain, key } = Certificate::generate();
        let certificate = json!({"name": "site", "value": chain + &key});
        for n in 0..6 {
            let entry =
                json!({"certificate": certificate, "sniFilter": format!("{n}.example.com")});
            let list = json!({"name": format!("list-{n}"), "elements": [entry]});
            let bind = json!({
                "name": "tls", "port": 9000 + n, "ssl": {"enabled": true}, "sslCertificateList": list,
            });
            let spec = json!({"binds": [bind], "defaultBackend": {"name": "site"}});
            ns.apply(selected(FRONTEND, &format!("tls-{n}"), spec)).await;
        }
        let operator = enforce(ns).await;
        settles(ns, &operator).await;
        let gate = ns.gate_is("edge", "Ready", true, "Admitted").await;
        assert!(gate.is("RenderMatches", true, "RenderMatches"), "{gate:?}");

        stays_quietly_refused(ns, &operator).await;
        mend_backend(ns).await;
        admitted(ns, "hello").await;
        settles(ns, &operator).await;
    });
}
