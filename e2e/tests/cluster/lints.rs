//! Lints and their levels on a gate, and what it compares with the config in service.

use crate::operator::support::*;

const DAY: i64 = 86_400;
const SITE: &[&str] = &["site.example.com"];

fn codes(gate: &Object) -> Vec<String> {
    gate.items("/status/findings").iter().map(|it| it.text("/code").to_owned()).collect()
}

#[test]
fn an_invalid_renewal_is_refused_and_an_early_one_goes_on_at_its_date() {
    side_by_side(async |ns| {
        ns.apply(Certificate::valid(SITE, -2 * DAY, -DAY).secret()).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.patch(FRONTEND, "web", serving_tls()).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.in_service("site.crt", "CERTIFICATE").await;
        assert_eq!(
            codes(&ns.gate_is("edge", "Ready", true, "Promoted").await),
            ["certificate-expired"]
        );

        let good = Certificate::valid(&["site.example.com", "old.example.com"], -DAY, 90 * DAY);
        ns.apply(good.secret()).await;
        let served = ns.in_service("site.crt", &good.chain).await;
        ns.apply(Certificate::valid(SITE, -2 * DAY, -DAY).secret()).await;
        let gate = ns.stalled("edge", "InvalidConfig").await;
        assert_eq!(gate["status"]["findings"][0]["code"], "invalid-renewal");
        assert_eq!(gate["status"]["findings"][0]["culprit"]["name"], "site-tls");
        ns.preflight("validate --gate edge").await.gave(1, &["would replace a valid one"]);

        // Five minutes are allowed for the issuer's clock.
        let early = Certificate::valid(SITE, 300 + 40, 90 * DAY);
        ns.apply(early.secret()).await;
        ns.wait(GATE, "edge", "refuse it", |it| it.message().contains("not yet valid")).await;
        ns.assert_untouched(&served).await;
        ns.in_service("site.crt", &early.chain).await;
        let gate = ns.gate_is("edge", "Ready", true, "Promoted").await;
        assert_eq!(codes(&gate), ["renewal-drops-name"]);
        let is_told = |it: &Object| {
            it["involvedObject"]["name"] == "site-tls"
                && it.text("/message").contains("old.example.com")
        };
        ns.wait_any(EVENT, "tell the Secret", is_told).await;
    });
}

#[test]
fn beside_the_operator_an_expired_renewal_is_refused_too() {
    side_by_side(async |ns| {
        ns.apply(Certificate::generate().secret()).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.patch(FRONTEND, "web", serving_tls()).await;
        enforce(ns).await;
        let served = admitted(ns, "hello").await;
        ns.apply(Certificate::valid(SITE, -2 * DAY, -DAY).secret()).await;
        refused(ns, "would replace a valid one").await;
        ns.assert_untouched(&served).await;

        let early = Certificate::valid(SITE, 300 + 40, 90 * DAY);
        ns.apply(early.secret()).await;
        refused(ns, "not yet valid").await;
        ns.in_service("site.crt", &early.chain).await;
    });
}

#[test]
fn a_lint_at_the_level_error_holds_the_team_that_takes_anothers_port() {
    side_by_side(async |ns| {
        ns.apply(fragment("z-first", json!({"cfg": config("first")}))).await;
        let check = json!({"spec": {"check": {"lints": {"duplicate-bind": "Error"}}}});
        ns.apply(merged(merged(gate_of_fragments(), isolating()), check)).await;
        ns.has_revision(1).await;
        ns.apply(fragment("a-second", json!({"cfg": config("second").replace("web", "other")})))
            .await;
        assert_eq!(codes(&ns.holds(&["a-second"]).await), ["duplicate-bind"]);

        let misspelt =
            merged(gate("a"), json!({"spec": {"check": {"lints": {"duplicate-binds": "Off"}}}}));
        let refusal = ns.try_apply(renamed("other", misspelt)).await.unwrap_err().to_string();
        assert!(refusal.contains("must be the code of a lint"), "{refusal}");
    });
}

#[test]
fn only_a_new_warning_is_refused_however_many_old_ones_there_are() {
    side_by_side(async |ns| {
        let warned = |name: &str| format!("backend {name}\n  option httplog\n");
        let old =
            String::from_iter((0..30).map(|n| warned(&format!("b{n}")))) + "  timeout server 30\n";
        let edit = async |text: String| ns.apply(fragment("all", json!({"cfg": text}))).await;
        edit(config("first") + &old).await;
        ns.apply(merged(
            gate_of_fragments(),
            json!({"spec": {"check": {"refuseNewWarnings": true}}}),
        ))
        .await;
        ns.promoted("edge", "first").await;
        ns.event_about("ConfigMap", "all", "ConfigWarning").await;

        edit(format!("# The lines move.\n{}{old}", config("second"))).await;
        let served = ns.promoted("edge", "second").await;
        edit(config("third") + &old + &warned("added")).await;
        let message = ns.stalled("edge", "InvalidConfig").await.message();
        assert!(message.contains("a new warning") && message.contains("'added'"), "{message}");
        ns.assert_untouched(&served).await;

        edit(config("clean")).await;
        ns.promoted("edge", "clean").await;
        edit(config("first") + &old).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.preflight("rollback edge").await.gave(0, &[]);
        ns.in_service("haproxy.cfg", "second").await;
    });
}

#[test]
fn an_unresolved_name_hides_no_fault_and_no_lint() {
    side_by_side(async |ns| {
        let with = |line: &str| gate(&(config("a") + "  log absent:514 local0\n" + line));
        ns.apply(with("  default_backend shpo\n")).await;
        assert!(ns.stalled("edge", "InvalidConfig").await.message().contains("shpo"));
        ns.apply(with("  timeout client 30\n")).await;
        let gate = ns.gate_is("edge", "Ready", false, "NameNotResolved").await;
        assert_eq!(codes(&gate), ["unresolved-name", "timeout-without-unit"]);
        assert!(ns.find(SECRET, RUNTIME_SECRET).await.is_none());
    });
}
