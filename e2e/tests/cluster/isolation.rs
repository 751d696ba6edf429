//! `onRefusal: Isolate` in mode `Direct`.

use crate::operator::support::*;

async fn teams(ns: &Namespace, edits: &[(&str, &str)]) {
    for (name, text) in edits {
        ns.apply(fragment(name, json!({"cfg": text}))).await;
    }
}

async fn shared_gate(ns: &Namespace, edits: &[(&str, &str)]) {
    teams(ns, &[("0-base", &config("base"))]).await;
    teams(ns, edits).await;
    ns.apply(merged(gate_of_fragments(), isolating())).await;
    ns.has_revision(1).await;
}

async fn shipped(ns: &Namespace) -> String {
    ns.get(SECRET, RUNTIME_SECRET).await.file("haproxy.cfg").replace(&config("base"), "")
}

#[test]
fn one_teams_fault_holds_only_its_backend_and_a_bad_renewal_only_its_secret() {
    side_by_side(async |ns| {
        ns.apply(Certificate::generate().secret()).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.patch(FRONTEND, "web", serving_tls()).await;
        ns.apply(selected(BACKEND, "shop", json!({}))).await;
        ns.apply(format!("{GATE_EXAMPLE}  onRefusal: Isolate\n")).await;
        ns.has_revision(1).await;

        ns.patch(BACKEND, "shop", json!({"spec": broken_balance()})).await;
        ns.holds(&["shop"]).await;
        ns.stalled("edge", "PartlyPromoted").await;
        ns.event_about("Backend", "shop", "PartlyPromoted").await;
        shows(ns, BACKEND, "shop", "held: ").await;
        ns.preflight("status edge").await.gave(1, &["PartlyPromoted", "Backend shop: "]);

        let renewed = Certificate::generate();
        ns.apply(renewed.secret()).await;
        ns.patch(BACKEND, "site", answering("changed")).await;
        ns.in_service("haproxy.cfg", "changed").await;
        ns.in_service("site.crt", &renewed.chain).await;
        active(ns, BACKEND, "site").await;

        ns.apply(Certificate { chain: "junk".to_owned(), ..Certificate::generate() }.secret())
            .await;
        ns.holds(&["shop", "site-tls"]).await;
        ns.patch(BACKEND, "shop", json!({"spec": {"balance": {"algorithm": "first"}}})).await;
        ns.holds(&["site-tls"]).await;
        let secret = ns.in_service("haproxy.cfg", "balance first").await;
        assert!(secret.file("site.crt").contains(renewed.chain.trim()));

        ns.apply(renewed.secret()).await;
        ns.promoted("edge", "changed").await;
        active(ns, BACKEND, "shop").await;
    });
}

#[test]
fn a_deleted_backend_is_the_culprit_and_not_the_frontend_that_uses_it() {
    side_by_side(async |ns| {
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.apply(GATE_EXAMPLE).await;
        ns.has_revision(1).await;
        ns.delete(BACKEND, "site").await;
        let finding = &ns.stalled("edge", "InvalidConfig").await["status"]["findings"][0];
        assert_eq!(finding["culprit"], json!({"kind": "Backend", "name": "site"}));
        assert!(finding["message"].to_string().contains("Frontend web"), "{finding}");

        // The operator's renderer refuses this value.
        ns.apply(selected(BACKEND, "unrendered", json!({"forwardFor": {"enabled": false}}))).await;
        ns.apply(selected(BACKEND, "fine", json!({}))).await;
        ns.patch(GATE, "edge", isolating()).await;
        ns.holds(&["unrendered", "site"]).await;
        let config = ns.in_service("haproxy.cfg", "backend fine").await.file("haproxy.cfg");
        assert!(config.contains("hello") && !config.contains("unrendered"), "{config}");
    });
}

#[test]
fn of_two_changes_that_clash_the_later_is_held_and_a_lost_label_is_a_change() {
    side_by_side(async |ns| {
        let user = "frontend user\n  bind :81\n  default_backend used\n";
        shared_gate(ns, &[("1-used", "backend used\n"), ("2-user", user)]).await;
        ns.patch(GATE, "edge", suspended(true)).await;
        ns.gate_is("edge", "Ready", false, "Suspended").await;
        teams(ns, &[("9-early", "backend twin # early\n"), ("3-late", "backend twin # late\n")])
            .await;
        ns.patch(CONFIG_MAP, "1-used", json!({"metadata": {"labels": null}})).await;
        ns.patch(GATE, "edge", suspended(false)).await;

        ns.holds(&["3-late", "1-used"]).await;
        assert_eq!(shipped(ns).await, format!("backend used\n{user}backend twin # early\n"));
    });
}

#[test]
fn a_group_ships_whole_or_not_at_all() {
    side_by_side(async |ns| {
        shared_gate(ns, &[]).await;
        let of_group = |name, text| {
            let group = json!({"annotations": {"haproxy-preflight.dev/ship-with": "launch"}});
            merged(fragment(name, json!({"cfg": text})), json!({"metadata": group}))
        };
        ns.apply(of_group("1-broken", "backend broken\n  typo\n")).await;
        ns.apply(of_group("2-sound", "backend sound\n")).await;
        teams(ns, &[("3-other", "backend other\n")]).await;
        ns.in_service("haproxy.cfg", "backend other").await;
        let gate = ns.holds(&["1-broken", "2-sound"]).await;
        assert!(gate.text("/status/held/1/message").contains("ships with launch"), "{gate:?}");
        assert_eq!(shipped(ns).await, "backend other\n");

        ns.apply(of_group("1-broken", "backend mended\n")).await;
        ns.promoted("edge", "backend mended\nbackend sound").await;
    });
}

#[test]
fn a_name_that_does_not_resolve_is_held_without_blame_and_tried_again() {
    side_by_side(async |ns| {
        shared_gate(ns, &[]).await;
        let early = "backend early\n  server one release:1\n";
        teams(ns, &[("1-early", early), ("2-other", "backend other\n")]).await;
        let gate = ns.holds(&["1-early"]).await;
        assert!(gate.is("Ready", false, "NameNotResolved") && gate.condition("Stalled").is_none());
        ns.in_service("haproxy.cfg", "backend other").await;

        // This creates the Service `release`, so the server's name now resolves.
        ns.release_checks().await;
        ns.promoted("edge", "backend early").await;
    });
}
