//! Request tests on a gate.

use crate::operator::support::*;

fn tests(name: &str, text: &str) -> Value {
    merged(
        config_map(name, json!({"tests.yaml": text})),
        json!({"metadata": {"labels": {"tests": "edge"}}}),
    )
}

fn expects(host: &str, backend: &str) -> String {
    format!("- {{url: 'http://{host}.example:8080/', expect: {{backend: {backend}}}}}\n")
}

fn selecting_tests() -> Value {
    json!({"requestsFrom": {"matchLabels": {"tests": "edge"}}})
}

fn team(name: &str, regex: &str) -> Value {
    let servers = json!([{"name": "one", "address": "192.0.2.1", "port": 80}]);
    selected(BACKEND, name, json!({"hostRegex": regex, "servers": servers}))
}

async fn two_teams(ns: &Namespace) {
    ns.apply(INSTANCE_EXAMPLE).await;
    for name in ["find", "pay"] {
        let labels = json!({"metadata": {"labels": {"routed": "yes"}}});
        ns.apply(merged(team(name, &format!(r"^{name}\.example$")), labels)).await;
    }
    let mapping = json!({"name": "hosts", "parameter": "req.hdr(host)", "selector": {"matchLabels": {"routed": "yes"}}});
    ns.patch(
        FRONTEND,
        "web",
        json!({"spec": {"backendSwitching": [{"backend": {"regexMapping": mapping}}]}}),
    )
    .await;
    ns.apply(tests("pay-tests", &(expects("pay", "pay") + &expects("find", "find")))).await;
}

/// The operator sorts the map so that the longer expression comes first.
fn takeover() -> Value {
    json!({"spec": {"hostRegex": r"^zzz$|^(find|pay)\.example$"}})
}

#[test]
fn a_team_that_takes_anothers_traffic_is_held_and_so_is_a_wrong_test() {
    side_by_side(async |ns| {
        ns.label("pod-security.kubernetes.io/enforce", Some("restricted")).await;
        two_teams(ns).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.patch(
            GATE,
            "edge",
            json!({"spec": {"onRefusal": "Isolate", "check": selecting_tests()}}),
        )
        .await;
        ns.promoted("edge", "hello").await;

        ns.patch(BACKEND, "find", takeover()).await;
        let message = ns.holds(&["find"]).await.message();
        assert!(message.contains("expects backend pay, and got backend find"), "{message}");
        ns.apply(tests("wrong", &expects("pay", "site"))).await;
        ns.apply(tests("misspelt", "- {url: 'http://a/', expct: {}}")).await;
        ns.holds(&["find", "wrong", "misspelt"]).await;
        ns.patch(BACKEND, "site", answering("changed")).await;
        ns.in_service("haproxy.cfg", "changed").await;
    });
}

#[test]
fn beside_the_operator_a_failed_test_refuses_the_write_and_a_wrong_one_freezes_nobody() {
    side_by_side(async |ns| {
        two_teams(ns).await;
        enforce(ns).await;
        ns.patch(GATE, "edge", json!({"spec": {"check": selecting_tests()}})).await;
        let served = admitted(ns, "hello").await;
        ns.patch(BACKEND, "find", takeover()).await;
        refused(ns, "got backend find").await;
        ns.assert_untouched(&served).await;

        ns.patch(GATE, "edge", isolating()).await;
        ns.holds(&["find"]).await;
        ns.apply(tests("wrong", &expects("pay", "site"))).await;
        ns.patch(BACKEND, "site", answering("changed")).await;
        ns.in_service("haproxy.cfg", "changed").await;
        ns.holds(&["find", "wrong"]).await;
    });
}

#[test]
fn inline_tests_need_only_haproxy_in_the_image_and_keep_a_misspelt_field() {
    side_by_side(async |ns| {
        let pods = ns.record(POD).await;
        let with = |expect| {
            let check = json!({"image": BARE_IMAGE, "trialStart": true, "requests": [{"url": "http://a:8080/", "expect": expect}]});
            merged(gate(&config("a")), json!({"spec": {"check": check}}))
        };
        ns.apply(gate(&config("plain"))).await;
        ns.promoted("edge", "plain").await;
        assert!(pods.created().iter().all(|pod| pod["spec"]["initContainers"].is_null()));
        ns.apply(with(json!({"status": 200}))).await;
        ns.promoted("edge", "string a").await;
        ns.apply(with(json!({"status": 200, "bakend": "a"}))).await;
        assert!(ns.stalled("edge", "InvalidConfig").await.message().contains("bakend"));
    });
}
