//! Validations made by hand, which check a config and change nothing.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{side_by_side, validation};
use serde_json::{Value, json};

fn of_instance(more: Value) -> Value {
    merged(json!({"source": {"instance": {"name": "edge"}}}), more)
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
