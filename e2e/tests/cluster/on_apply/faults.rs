//! Which faults refuse a write, and which only warn.

use super::support::*;

/// Fragments that no other object could repair, each with a word that its refusal must hold.
const FINAL: &[(&str, &str)] = &[
    ("backend a\n  balanse roundrobin\n", "unknown keyword 'balanse'"),
    ("  http-requst deny\n", "http-requst"),
    ("backend a from shared\nbackend b\n  balanse x\n", "balanse"),
    ("bakend a\n  balance roundrobin\n", "bakend"),
    ("backend a\n  timeout server 5x\n", "timeout"),
    ("backend a\n  balance sideways\n", "balance"),
    ("backend a\n  option no-such-option\n", "unknown option"),
    ("backend a\n  server s 192.0.2.1:80 chekc\n", "chekc"),
    ("backend a\n  server s 192.0.2.1:99999\n", "invalid port"),
    ("backend a\n  server s 192.0.2.256:80\n", "192.0.2.256"),
    ("backend a\n  mode htp\n", "htp"),
    ("backend a\n  timeout srever 5s\n", "timeout"),
    ("backend a\n  http-request deny if { pth /a }\n", "pth"),
    ("backend a\n  http-request set-header X \"open\n", "unmatched quote"),
    ("backend a\n  acl inside src 10.0.0.256\n", "10.0.0.256"),
    ("backend a\n  http-request set-header X %[src,no_such]\n", "no_such"),
];

/// Fragments that another object could repair, each with a word that its warning must hold.
const REPAIRABLE: &[(&str, &str)] = &[
    ("frontend a\n  bind :81\n  default_backend elsewhere\n", "elsewhere"),
    ("frontend a\n  bind :81 ssl crt /usr/local/etc/haproxy/a.pem\n", "a.pem"),
    ("backend a\n  acl bad src -f /usr/local/etc/haproxy/bad.lst\n", "bad.lst"),
    ("backend a\n  errorfile 503 /usr/local/etc/haproxy/503.http\n", "503.http"),
    ("backend a\n  http-request set-header X %[src,map(/usr/local/etc/haproxy/x.map)]\n", "x.map"),
    ("backend a\n  server s no-such-service:80\n", "no-such-service"),
    ("backend a\n  log no-such-service:514 local0\n", "no-such-service"),
    ("backend a\n  server s 192.0.2.1:80 resolvers dns\n", "dns"),
    ("backend a\n  http-request auth unless { http_auth(staff) }\n", "staff"),
    ("backend a\n  http-request track-sc0 src table rates\n", "rates"),
    ("backend a\n  http-request cache-use pages\n", "pages"),
    ("backend a\n  errorfiles pages\n", "pages"),
    ("backend a from shared\n", "shared"),
    ("backend a\n  http-request lua.hello\n", "lua.hello"),
    ("backend a\n  timeout server \"${TIMEOUT}\"\n", "TIMEOUT"),
    ("  http-request deny if named_elsewhere\n", "named_elsewhere"),
    ("  nameserver one 192.0.2.1:53\n", "nameserver"),
    ("  timeout resolve 1s\n", "timeout"),
    ("  stats socket /tmp/s level admin\n", "stats"),
    ("  total-max-size 4\n", "total-max-size"),
    ("  parse-resolv-conf\n", "parse-resolv-conf"),
    (".if defined(X)\n", ".if"),
    ("frontend web\n  bind :81\n", "m-base"),
    ("frontend a\n  bind :8080\n", "m-base"),
];

async fn sort_faults(ns: &Namespace, image: &str) {
    with_fragments(ns, image).await;
    for (text, word) in FINAL {
        dry_run(ns, &cfg("team", text)).await.refuses(&["ConfigMap team: cfg:", word]);
    }
    for (text, word) in REPAIRABLE {
        dry_run(ns, &cfg("team", text)).await.warns(&[word]);
    }
}

#[test]
fn the_oldest_haproxy_refuses_only_what_no_other_object_could_repair() {
    side_by_side(async |ns| sort_faults(ns, OLD_IMAGE).await);
}

#[test]
fn the_newest_haproxy_refuses_only_what_no_other_object_could_repair() {
    side_by_side(async |ns| sort_faults(ns, NEW_IMAGE).await);
}

#[test]
fn a_fault_that_is_there_refuses_nothing_and_hides_nothing() {
    side_by_side(async |ns| {
        // HAProxy reads no further file after one with an error.
        let (first, second) = (config("a") + "  old-typo\n", "backend b\n  older-typo\n");
        ns.apply(haproxy_cfg("first", &first)).await;
        ns.apply(haproxy_cfg("second", second)).await;
        ns.apply(workload(IMAGE, &["first", "second"])).await;
        ns.apply(GUARD).await;
        standing_by(ns, IMAGE).await;

        let edited = async |name, text: String| dry_run(ns, &haproxy_cfg(name, &text)).await;
        edited("first", format!("# moved\n{first}")).await.warns(&["an earlier fault", "old-typo"]);
        edited("first", first.replace("old-typo", "old-typo 1")).await.warns(&["an earlier fault"]);
        edited("first", config("mended")).await.warns(&["an earlier fault", "older-typo"]);
        edited("first", first.clone() + "  old-typo\n")
            .await
            .refuses(&["haproxy.cfg:10", "old-typo"]);
        edited("second", format!("{second}  retries 1\n")).await.admits();
        edited("second", format!("{second}  new-typo\n"))
            .await
            .refuses(&["ConfigMap second", "new-typo"]);
        let lacking = format!("{second}frontend c\n  bind :81\n  default_backend gone\n");
        edited("second", lacking).await.warns(&["'gone'"]);
        ns.delete(GATE, "edge").await;
    });
}

#[test]
fn a_resource_that_does_not_render_hides_nothing() {
    side_by_side(async |ns| {
        with_instance(ns).await;
        let unrenderable =
            json!({"errorFiles": [{"code": 503, "file": {"name": "a/b", "value": "x"}}]});
        let other = selected(BACKEND, "other", unrenderable);
        apply(ns, &other).await.refuses(&["Backend other", "spec.errorFiles"]);
        apply(ns, &forced("1", other.clone())).await.admits();
        apply(
            ns,
            &merged(forced("1", other.clone()), json!({"spec": {"timeouts": {"server": "1s"}}})),
        )
        .await
        .admits();
        let acl =
            json!({"spec": {"acl": [{"name": "a", "criterion": "no_such", "values": ["1"]}]}});
        dry_run(ns, &forced("1", merged(other, acl.clone())))
            .await
            .refuses(&["Backend other", "no_such"]);
        apply(ns, &frontend(serving_tls())).await.warns(&["Secret site-tls is not found"]);

        let broken = selected(BACKEND, "shop", broken_balance());
        dry_run(ns, &broken).await.refuses(&["Backend shop", "balance"]);

        dry_run(ns, &frontend(merged(serving_tls(), acl)))
            .await
            .refuses(&["Frontend web", "no_such"]);
        kubectl(ns, "delete frontend web", &Value::Null).await.warns(&["selects no Frontend"]);
        dry_run(ns, &broken).await.refuses(&["Backend shop", "balance"]);
    });
}

#[test]
fn a_broken_certificate_is_refused_also_behind_another() {
    side_by_side(async |ns| {
        let named =
            |name: &str, it: &Certificate| merged(it.secret(), json!({"metadata": {"name": name}}));
        let (good, other) = (Certificate::generate(), Certificate::generate());
        let foreign = Certificate { chain: good.chain.clone(), key: other.key.clone() };
        ns.apply(named("a", &foreign)).await;
        ns.apply(named("b", &good)).await;
        let pem = |name: &str| json!({"name": format!("{name}.pem"), "secret": {"name": name, "keys": ["tls.crt", "tls.key"]}});
        ns.apply(gate_of_files(json!([
            {"name": "haproxy.cfg", "inline": config("a") + &format!("  bind :8443 ssl crt-list {CONFIG_DIR}/sites\n")},
            {"name": "sites", "inline": format!("{CONFIG_DIR}/a.pem\n{CONFIG_DIR}/b.pem\n")},
            pem("a"), pem("b"),
        ]))).await;
        standing_by(ns, IMAGE).await;

        let cut = Certificate { chain: good.chain[..200].to_owned(), key: good.key.clone() };
        let keyless = Certificate { chain: good.chain.clone(), key: "to do".to_owned() };
        let expired = Certificate::valid(&["site.example.com"], -200_000, -100_000);
        for (broken, word) in [
            (foreign, "does not belong"),
            (cut, "damaged"),
            (keyless, "no private key"),
            (expired, "expired on"),
        ] {
            let told = dry_run(ns, &named("b", &broken)).await;
            assert!(!told.0.errors.contains(good.key.lines().nth(1).unwrap()));
            told.refuses(&["Secret b", word]);
        }
        dry_run(ns, &named("b", &other)).await.admits();
        dry_run(ns, &named("a", &other)).await.says_nothing();
    });
}

#[test]
fn a_failed_request_test_and_a_deletion_only_warn() {
    side_by_side(async |ns| {
        with_instance(ns).await;
        let tests = json!([{"url": "http://site.example:8080/", "expect": {"status": 200}}]);
        ns.patch(GATE, "edge", json!({"spec": {"check": {"requests": tests}}})).await;
        ns.gate_is("edge", "Ready", true, "Promoted").await;
        dry_run(ns, &selected(BACKEND, "site", json!({}))).await.warns(&["200", "503"]);
        kubectl(ns, "delete backend site --dry-run=server", &Value::Null)
            .await
            .warns(&["Frontend web", "'site'"]);
        let twin = selected(LISTEN, "site", json!({"binds": [{"name": "a", "port": 81}]}));
        dry_run(ns, &twin).await.warns(&["Backend site", "Listen site"]);
    });
}

#[test]
fn what_lay_behind_an_earlier_fault_is_not_new() {
    side_by_side(async |ns| {
        let server = "backend a\n  server one 192.0.2.1:80 chek wieght 1\n";
        let inheriting = "backend b from named\n  balanse roundrobin\n";
        ns.apply(cfg("n", server)).await;
        ns.apply(cfg("o", inheriting)).await;
        with_fragments(ns, IMAGE).await;
        let edited = async |name, text: String| dry_run(ns, &cfg(name, &text)).await;
        edited("n", server.replace("chek", "check")).await.warns(&["wieght"]);
        edited("n", server.replace("wieght 1", "wieght 1 more")).await.warns(&[NOT_CHECKED]);
        edited("o", inheriting.replace(" from named", "")).await.admits();
        edited("o", format!("{inheriting}  retreis 1\n")).await.refuses(&["retreis"]);
    });
}

#[test]
fn a_file_that_the_config_may_read_another_way_only_warns() {
    side_by_side(async |ns| {
        let files = |page: &str, patterns: &str, addresses: &str| {
            config_map("files", json!({"page": page, "patterns": patterns, "addresses": addresses}))
        };
        let page = "HTTP/1.0 503 Down\r\n\r\n";
        ns.apply(files(page, "a\n", "192.0.2.1\n")).await;
        let rules = format!(
            "  errorfile 503 {CONFIG_DIR}/page\n  acl a path -m reg -f {CONFIG_DIR}/patterns\n  acl b src -f {CONFIG_DIR}/addresses\n"
        );
        let file = |name| json!({"name": name, "configMap": {"name": "files"}});
        let main = json!({"name": "haproxy.cfg", "inline": config("a") + &rules});
        ns.apply(gate_of_files(json!([main, file("page"), file("patterns"), file("addresses")])))
            .await;
        standing_by(ns, IMAGE).await;
        dry_run(ns, &files("<p>down</p>\n", "a\n", "192.0.2.1\n"))
            .await
            .warns(&["ConfigMap files: page"]);
        dry_run(ns, &files(page, "eval(\n", "192.0.2.1\n"))
            .await
            .warns(&["ConfigMap files: patterns"]);
        dry_run(ns, &files(page, "a\n", "192.0.2.256\n"))
            .await
            .refuses(&["ConfigMap files: addresses"]);
    });
}
