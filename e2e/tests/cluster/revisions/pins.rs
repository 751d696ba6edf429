//! `history`, `rollback` and `resume`.

use crate::operator::support::*;

#[test]
fn a_rollback_pins_the_config_and_takes_only_renewals() {
    side_by_side(async |ns| {
        let edit = async |answer: &str| {
            let users = format!("userlist {answer}\n  user ann insecure-password pw-{answer}\n");
            let tls = "  bind :8443 ssl crt /usr/local/etc/haproxy/site.pem\n";
            ns.apply(config_map("main", json!({"haproxy.cfg": users + &config(answer) + tls})))
                .await;
        };
        edit("one").await;
        ns.apply(Certificate::generate().secret()).await;
        ns.apply(gate_of_files(json!([
            {"name": "haproxy.cfg", "configMap": {"name": "main"}},
            {"name": "site.pem", "secret": {"name": "site-tls", "keys": ["tls.crt", "tls.key"]}},
        ])))
        .await;
        ns.promoted("edge", "one").await;
        ns.preflight("rollback edge").await.failed_for("has no revision before the one in service");
        edit("two").await;
        ns.has_revision(2).await;
        ns.preflight("history edge").await.gave(0, &["ConfigMap main edited by e2e", " now "]);
        let diff =
            ns.preflight("history edge 2").await.gave(0, &["-userlist one", "+userlist two"]);
        assert!(!diff.out.contains("pw-"), "{}", diff.out);
        ns.preflight("rollback edge --to 7").await.failed_for("has no revision 7");

        ns.preflight("rollback edge").await.gave(0, &["pinned to revision 1"]);
        assert!(ns.get(SECRET, RUNTIME_SECRET).await.file("haproxy.cfg").contains("one"));
        ns.stalled("edge", "Pinned").await;
        ns.preflight("status edge").await.gave(3, &["PINNED"]);

        edit("three").await;
        let renewed = Certificate::generate();
        ns.apply(renewed.secret()).await;
        let pinned = ns.in_service("site.pem", &renewed.chain).await;
        assert!(pinned.file("haproxy.cfg").contains("one"));
        ns.apply(Certificate { key: renewed.key, ..Certificate::generate() }.secret()).await;
        ns.wait(GATE, "edge", "hold the renewal", |it| it.message().contains("site-tls is held"))
            .await;
        ns.assert_untouched(&pinned).await;

        ns.apply(Certificate::generate().secret()).await;
        ns.preflight("resume edge").await.gave(0, &["follows its inputs again"]);
        ns.promoted("edge", "three").await;
    });
}
