//! "Would this pass?"

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{alone, side_by_side, validation};
use serde_json::{Value, json};

fn of_instance(more: Value) -> Value {
    merged(json!({"source": {"instance": {"name": "edge"}}}), more)
}

/// The Frontend `web`, serving the certificate `site-tls` of another namespace.
fn borrowing_from(namespace: &str) -> Value {
    let web = selected(FRONTEND, "web", json!({"defaultBackend": {"name": "site"}}));
    merged(web, serving_tls_from(namespace))
}

#[test]
fn an_instance_is_checked_as_stored_or_as_changed_and_nothing_else_changes() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE).await;
        let stored = async || {
            [
                ns.get(INSTANCE, "edge").await,
                ns.get(FRONTEND, "web").await,
                ns.get(BACKEND, "site").await,
            ]
        };
        let before = stored().await;

        let as_stored = ns.validate("as-stored", of_instance(json!({}))).await;
        assert_eq!(as_stored.outcome(), ("Valid", "Valid"));
        assert_eq!(as_stored["status"]["image"], IMAGE);
        assert_eq!(as_stored["status"]["exitCode"], 0);
        for field in ["digest", "checkId", "imageID", "duration"] {
            assert!(as_stored["status"][field].is_string(), "{field} of {as_stored:?}");
        }

        let wrong = selected(BACKEND, "site", broken_balance());
        let with = ns
            .validate("with", of_instance(json!({"with": [wrong], "check": {"image": OLD_IMAGE}})))
            .await;
        assert_eq!(with.outcome(), ("Invalid", "InvalidConfig"));
        assert_eq!(with["status"]["findings"][0]["culprit"]["name"], "site");
        assert_eq!(with["status"]["image"], OLD_IMAGE);

        let without = |name| of_instance(json!({"without": [{"kind": "Backend", "name": name}]}));
        assert!(
            ns.validate("without", without("site"))
                .await
                .message()
                .contains("default_backend: 'site'")
        );
        assert_eq!(
            ns.validate("typo", without("sight")).await.outcome(),
            ("Unchecked", "SourceNotFound")
        );

        let unselected = merged(
            selected(BACKEND, "new", json!({})),
            json!({"metadata": {"labels": {"proxy": "x"}}}),
        );
        let in_vain = ns.validate("in-vain", of_instance(json!({"with": [unselected]}))).await;
        assert!(
            in_vain.text("/status/findings/0/message").contains("was not checked"),
            "{in_vain:?}"
        );

        ns.nothing_left().await;
        assert_eq!(stored().await, before);
        assert_eq!(ns.list(SECRET).await, []);
    });
}

#[test]
fn its_spec_is_immutable_and_its_ttl_removes_it() {
    side_by_side(async |ns| {
        let mut spec = validation_spec(&gate(&config("a")));
        spec["ttlSecondsAfterFinished"] = 3.into();
        assert_eq!(ns.validate("brief", spec.clone()).await.outcome().0, "Valid");
        let edited = merged(spec, json!({"check": {"image": OLD_IMAGE}}));
        let error = ns.try_apply(validation("brief", edited)).await.unwrap_err();
        assert!(error.to_string().contains("spec is immutable"), "{error}");
        ns.gone(VALIDATION, "brief").await;
    });
}

#[test]
fn a_secret_that_it_does_not_own_is_neither_checked_nor_deleted() {
    side_by_side(async |ns| {
        ns.apply(opaque_secret("precious", json!({"haproxy.cfg": config("a")}))).await;
        let precious = ns.get(SECRET, "precious").await;
        let candidate = json!({"candidate": {"digest": "sha256:0", "secretName": "precious"}});
        assert_eq!(ns.validate("v", candidate).await.outcome(), ("Unchecked", "CandidateMissing"));
        ns.assert_untouched(&precious).await;
    });
}

#[test]
fn another_namespace_is_read_only_with_the_flag_and_never_for_with() {
    alone(async |ns, cluster| {
        let vault = ns.neighbour("vault").await;
        vault.apply(Certificate::generate().secret()).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(borrowing_from(&vault.name)).await;
        ns.apply(GATE_EXAMPLE).await;
        assert!(
            ns.stalled("edge", "SourceForbidden")
                .await
                .message()
                .contains("--cross-namespace-secrets")
        );

        cluster.run_controller_with(&["--cross-namespace-secrets"]).await;
        let secret = ns.promoted("edge", "site.crt").await;
        let renewed = Certificate::generate();
        vault.apply(renewed.secret()).await;
        ns.wait(SECRET, secret.name(), "be renewed", |it| {
            it.file("site.crt").contains(renewed.chain.trim())
        })
        .await;

        let given =
            ns.validate("given", of_instance(json!({"with": [borrowing_from(&vault.name)]}))).await;
        assert_eq!(given.outcome(), ("Unchecked", "SourceForbidden"));
    });
}
