//! The lints about rules, patterns and values.

use std::io::{Read, Write};
use std::sync::Arc;
use std::time::Duration;

use haproxy_preflight::api::Severity;

use super::{codes, files};
use crate::check_support::{both, candidate, haproxies};
use crate::serving_support::web_server;

const SHOP: &str = "/\nHost: shop.example";

/// The code, the config with `«fault|fix»` in it, a request, and the answer that the author wants.
const FAULTS: &[(&str, &str, &str, &str)] = &[
    (
        "path-rewritten",
        "«http-request set-path /v1%[path]|»\nuse_backend b if { url_beg /api }",
        "/api",
        "b",
    ),
    ("acl-never-matches", "use_backend b if { path_beg /api/«*|» }", "/api/x", "b"),
    (
        "shadowed-rule",
        "use_backend a if { hdr«_dom|»(host) example }\nuse_backend b if { hdr_dom(host) shop.example }",
        SHOP,
        "b",
    ),
    (
        "shadowed-rule",
        "http-request allow if { path«_beg|» /a }\nhttp-request set-header A b\nhttp-request deny if { path /a/b }\ndefault_backend a",
        "/a/b",
        "403",
    ),
    (
        "shadowed-rule",
        "use_backend a if { path_beg /shop«|/» }\nuse_backend b if { path_beg /shop-admin }",
        "/shop-admin",
        "b",
    ),
    ("shadowed-rule", "«use_backend|default_backend» a\nuse_backend b if { path /b }", "/b", "b"),
    (
        "shadowed-rule",
        "acl shop hdr(host) -i shop.example\nuse_backend a if shop«| { path /a }»\nuse_backend b if shop { path / }",
        SHOP,
        "b",
    ),
    (
        "shadowed-rule",
        "use_backend a if { hdr_end(Host) -i «|www».example }\nuse_backend b if { req.hdr(host) shop.example }",
        SHOP,
        "b",
    ),
    (
        "shadowed-rule",
        "http-request allow if { path«_beg|» /api }\nhttp-request deny if { path_beg /api/admin }\ndefault_backend a",
        "/api/admin",
        "403",
    ),
    (
        "shadowed-rule",
        "http-request set-src str(10.1.2.3)\nuse_backend a if { src 10.0.0.0/«8|16» }\nuse_backend b if { src 10.1.0.0/16 }",
        "/",
        "b",
    ),
    (
        "shadowed-rule",
        "use_backend a «unless|if» { path_beg /x/y }\nuse_backend b if !{ path_beg /x }",
        "/",
        "b",
    ),
    (
        "acl-never-matches",
        "acl x path_beg /admin« || |\nacl x »hdr(host) -i shop.example\nuse_backend b if x",
        SHOP,
        "b",
    ),
    ("acl-never-matches", "use_backend b if { path_beg «|/»api }", "/api", "b"),
    ("acl-never-matches", "use_backend b if { path«|q» -m str /find?q=1 }", "/find?q=1", "b"),
    (
        "acl-never-matches",
        "use_backend b if { hdr(host),lower -m str «S|s»hop.example }",
        "/\nHost: Shop.example",
        "b",
    ),
    ("acl-never-matches", "use_backend b if { hdr(host) «*|-m end ».example }", SHOP, "b"),
    ("acl-never-matches", "use_backend b if { hdr(host) «https://|»shop.example }", SHOP, "b"),
    (
        "acl-never-matches",
        "use_backend b if { hdr(host) «SHOP.example -i|-i SHOP.example» }",
        SHOP,
        "b",
    ),
    (
        "acl-never-matches",
        "use_backend b if { hdr(host),field(1,:) -m str shop.example«:80|» }",
        "/\nHost: shop.example:80",
        "b",
    ),
    ("acl-never-matches", "use_backend b if { path /a } «|or» { path_beg /b }", "/b", "b"),
    (
        "dead-list-entry",
        "use_backend %[req.hdr(host),lower,map(@/list)]\n---\n«S|s»hop.example b",
        SHOP,
        "b",
    ),
    ("dead-list-entry", "use_backend %[path,map_beg(@/list)]\n---\n«|/»api b", "/api", "b"),
    ("dead-list-entry", "use_backend %[path,map(@/list)]\n---\n/«b|a» a\n/b b", "/b", "b"),
    (
        "dead-list-entry",
        "use_backend b if { hdr(host) -f @/list }\n---\nshop.example« |»",
        SHOP,
        "b",
    ),
    (
        "dead-list-entry",
        "use_backend b if { path_beg -f @/list }\n---\n/b« |\n»# the team b",
        "/b",
        "b",
    ),
    ("dead-list-entry", "use_backend b if { path -f @/list }\n---\n«\u{feff}|»/b", "/b", "b"),
    (
        "path-rewritten",
        "acl api path_beg /api\nhttp-request replace-path /api(/.*) \\1 if api\nuse_backend b if «api|{ path /x }»",
        "/api/x",
        "b",
    ),
    (
        "path-rewritten",
        "«http-request set-path %[path,regsub(^/api/,/)]|»\nuse_backend b if { path_beg /api/ }",
        "/api/x",
        "b",
    ),
    (
        "path-rewritten",
        "acl old path /old\nacl get method GET\n«http-request set-path /new if old get|»\nuse_backend b if old get",
        "/old",
        "b",
    ),
    (
        "unquoted-variable",
        "http-request return status 200 content-type text/plain string «${SET}|\"${SET}\"»",
        "/",
        "b",
    ),
    (
        "unquoted-variable",
        "http-request return status 200 content-type text/plain string «'$SET'|\"$SET\"»",
        "/",
        "b",
    ),
    (
        "unknown-directive",
        ".if defined(UNSET)\ndefault_backend a\n.«elseif|elif» defined(SET)\ndefault_backend b\n.endif",
        "/",
        "b",
    ),
    (
        "unknown-directive",
        ".if defined(UNSET)\ndefault_backend a\n«|.»else\ndefault_backend b\n.endif",
        "/",
        "b",
    ),
    (
        "timeout-without-unit",
        "default_backend slow\nbackend slow\ntimeout server 30«|s»\nserver s 127.0.0.1:PORT",
        "/",
        "served",
    ),
];

#[test]
fn each_fault_misleads_a_real_request_until_it_is_mended() {
    let port = web_server(Duration::from_millis(300)).0.to_string();
    for haproxy in haproxies() {
        for (code, text, request, wanted) in FAULTS {
            let [faulty, mended] = both(&text.replace("PORT", &port)).map(|text| files(&text));
            assert_eq!(codes(&haproxy, &faulty), [*code], "{faulty:?}");
            assert_eq!(codes(&haproxy, &mended), [""; 0], "{mended:?}");
            let answer = |files| haproxy.serve(files, &[("SET", "b")]).get(request);
            assert_ne!(answer(&faulty), *wanted, "{} {faulty:?}", haproxy.branch);
            assert_eq!(answer(&mended), *wanted, "{} {mended:?}", haproxy.branch);
        }
    }
}

#[test]
fn what_only_resembles_a_fault_draws_no_lint() {
    let Some(haproxy) = haproxies().pop() else { return };
    for text in [
        "use_backend b if { path_beg /shop-admin }\nuse_backend a if { path_beg /shop }",
        "use_backend a if { path_beg /a }\nuse_backend a if { path_beg /a/b }",
        "use_backend a if { path_beg /a }\nuse_backend b if { path_beg -i /a }",
        "use_backend a if { rand(2) eq 0 }\nuse_backend b if { rand(2) eq 0 }",
        "use_backend a if { path_beg /a }\nuse_backend b if { path -f @/list }",
        ".if defined(X)\nuse_backend a\n.else\nuse_backend b\n.endif",
        "http-request deny if { path /a }\nhttp-request set-path /a\nhttp-request allow if { path /a }",
        "use_backend b if { hdr(lang) en or de }",
        "use_backend b if { path /a || path /b }",
        "use_backend a\nuse_backend b",
        "use_backend b if { path_end .png } { path_beg /img }",
        "use_backend b if { hdr(host),lower -i -m str Shop.example }",
        "use_backend b if { hdr_reg(host) ^a.*$ } { path_reg ^api }",
        "use_backend b if { path_dir en de or }",
        "http-request set-path /index if { path_beg /app/ } !{ path_end .js }\nuse_backend a if { path_beg /app/ }",
        "http-request set-path /new if { path /old }\nuse_backend a if { path /old }\ndefault_backend a",
        "use_backend %[req.hdr(host),map(@/list)]\nuse_backend %[req.hdr(host),regsub(^[^.]+,*),map(@/list)]\n---\n*.example a",
        "http-request replace-path ^/old/(.*) /new/\\1\nuse_backend b if { path_beg /new }",
        "http-request replace-path ^/v1/(.*) /v2/\\1\nuse_backend b if { path_beg /v1 /v2 }",
        "http-request deny if { url_sub ${jndi: } || { path_sub \\${SET} }",
        "timeout client 30000\ntimeout http-keep-alive 10\ntimeout http-request 5ms",
        "backend c\nserver s /run/${SET}",
        "userlist u\nuser a password $5$SET$RRMnbGrYtNzOMyStMQdgkIeGkEuBGAeY3pBE6l3Ri5B",
        "use_backend a # haproxy-preflight: ignore unknown-backend\n# haproxy-preflight: ignore shadowed-rule\nuse_backend b if { path /b }",
        "use_backend b if { path -f @/list } # haproxy-preflight: ignore dead-list-entry\n---\nb",
        "use_backend b if { path -f @/list }\n---\n# haproxy-preflight: ignore dead-list-entry\nb",
    ] {
        assert_eq!(codes(&haproxy, &files(text)), [""; 0], "{text}");
    }
}

#[test]
fn without_a_wait_the_connection_is_routed_before_its_client_hello() {
    #[expect(deprecated, reason = "the product has no other provider")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let settings =
        rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let settings = settings
        .unwrap()
        .with_root_certificates(rustls::RootCertStore::empty())
        .with_no_client_auth();
    let mut hello = Vec::new();
    let client = rustls::ClientConnection::new(settings.into(), "site.example".try_into().unwrap());
    client.unwrap().write_tls(&mut hello).unwrap();

    let port = web_server(Duration::ZERO).0;
    let accept = "tcp-request content accept if { req.ssl_hello_type 1 }";
    let route = format!(
        "use_backend t if {{ req.ssl_sni site.example }}\nbackend t\nmode tcp\nserver s 127.0.0.1:{port}"
    );
    for haproxy in haproxies() {
        for wait in [
            format!("«|tcp-request inspect-delay 5s»\n{accept}"),
            format!("tcp-request inspect-delay 5s\n«|{accept}»"),
        ] {
            for (text, is_mended) in
                both(&format!("mode tcp\n{wait}\n{route}")).iter().zip([false, true])
            {
                assert_eq!(
                    codes(&haproxy, &files(text)) == ["sni-without-wait"],
                    !is_mended,
                    "{text}"
                );
                let serving = haproxy.serve(&files(text), &[]);
                let mut stream = serving.connect("web");
                // Like a distant client's, the ClientHello comes a little after the connection.
                stream
                    .set_read_timeout(Some(Duration::from_millis(if is_mended {
                        100
                    } else {
                        10_000
                    })))
                    .unwrap();
                let is_closed = stream.read(&mut [0]).is_ok();
                assert_eq!(is_closed, !is_mended, "{} {text}", haproxy.branch);
                stream.set_read_timeout(None).unwrap();
                let mut answer = String::new();
                let _ = stream.write_all(&hello).and_then(|()| stream.read_to_string(&mut answer));
                assert_eq!(answer.ends_with("served"), is_mended, "{} {text}", haproxy.branch);
            }
        }
    }
}

#[test]
fn an_agent_hears_nothing_of_a_group_that_no_rule_sends() {
    let agent = "[waf]\nspoe-agent one\n groups inspect\n timeout processing 500ms\n use-backend agents\n\
        spoe-message request\n args path=path\nspoe-group inspect\n messages request";
    for haproxy in haproxies() {
        for (at, is_mended) in [(0, false), (1, true)] {
            let (port, connections) = web_server(Duration::ZERO);
            let text = format!(
                "filter spoe engine waf config @/list\n«|http-request send-spoe-group waf inspect»\n\
                 default_backend a\nbackend agents\nmode tcp\nserver s 127.0.0.1:{port}\n---\n{agent}"
            );
            let files = files(&both(&text)[at]);
            assert_eq!(codes(&haproxy, &files) == ["spoe-never-sent"], !is_mended);
            assert_eq!(haproxy.serve(&files, &[]).get("/"), "a");
            assert_eq!(connections.try_recv().is_ok(), is_mended, "{}", haproxy.branch);
        }
    }
}

#[test]
fn an_ignored_suffix_is_named_whatever_the_size() {
    for haproxy in haproxies() {
        for size in ["16k", "64k", "256k", "1024k", "1m"] {
            let files = files(&format!("default_backend a\nglobal\n tune.bufsize {size}"));
            let outcome = haproxy.judge(&candidate(&files, None, |_| ()));
            let said = Vec::from_iter(
                outcome
                    .findings
                    .iter()
                    .filter(|it| it.code.is_some() || it.severity == Severity::Error)
                    .map(|it| (it.line, it.message.contains("ignores the suffix"))),
            );
            let is_old = ["2.6", "3.0"].contains(&haproxy.branch.as_str());
            assert_eq!(
                said,
                Vec::from_iter(is_old.then_some((Some(10), true))),
                "{size}: {outcome:#?}"
            );
        }
        let files = files("default_backend a\nglobal\n tune.bufsize 1024k");
        let answer = haproxy.serve(&files, &[]).get(&format!("/\nCookie: {}", "a".repeat(2000)));
        assert_eq!(answer == "a", codes(&haproxy, &files).is_empty(), "{}", haproxy.branch);
    }
}
