//! `check --requests`, on real HAProxy.

use std::net::{TcpListener, UdpSocket};

use crate::certificate_support::{LONG_LIVED, site};
use crate::check_support::{Haproxy, Ran, config, folder, haproxies};

const SITE: &str = r#"
 bind 198.51.100.7:8443 transparent ssl crt @/site.pem alpn h2,http/1.1
 tcp-request connection reject if { src 192.0.2.66 }
 stick-table type ip size 100 expire 1m store http_req_rate(1m)
 http-request track-sc0 src
 http-request deny deny_status 429 if { sc_http_req_rate(0) gt 2 }
 http-request deny if { path_beg /admin } !{ src 10.0.0.0/8 2001:db8::/32 }
 http-request tarpit if { path /trap }
 http-request redirect location https://site.example/new code 301 if { path /old }
 http-response set-header X-Frame-Options DENY
 use_backend %[req.hdr(host),map(@/hosts.map,shop)]
listen passage
 mode tcp
 bind :9443 accept-proxy
 tcp-request inspect-delay 5s
 tcp-request content accept if { req.ssl_hello_type 1 }
 use_backend vault if { req.ssl_sni vault.example }
 server inner 127.0.0.1:8443 send-proxy-v2
backend vault
 mode tcp
 server one vault.invalid:443 check
"#;
const BACKENDS: &str = "resolvers dns
 nameserver one 127.0.0.1:53
backend shop
 option forwardfor
 http-request replace-path ^/shop(/.*) \\1
 http-request deny if METH_DELETE
 default-server ssl verify none send-proxy-v2 check
 server-template pod 3 shop.team.svc.cluster.invalid:443 resolvers dns init-addr none
backend pay
 server one 192.0.2.9:80 check disabled proto h2
";

fn check(haproxy: &Haproxy, tests: &str) -> Ran {
    let (certificate, key) = site(LONG_LIVED, None);
    let folder = folder(&[
        ("haproxy.cfg", config(SITE)),
        ("more.cfg", BACKENDS.to_owned()),
        ("hosts.map", "pay.example pay\n".to_owned()),
        ("site.pem", certificate + &key),
        ("tests", tests.to_owned()),
    ]);
    let flags = "--config haproxy.cfg --config more.cfg --stub-names --requests tests";
    haproxy.check(folder.path(), &Vec::from_iter(flags.split(' ')))
}

#[test]
fn every_kind_of_expectation_holds_where_it_is_true() {
    let tests = r#"
- {url: "http://site.example:8080/admin", from: 203.0.113.9, expect: {status: 403}}
- {url: "http://site.example:8080/admin", from: 10.1.2.3, expect: {backend: shop, status: 200}}
- {url: "http://site.example:8080/admin", from: "2001:db8::7", expect: {backend: shop}}
- {url: "http://site.example:8080/", method: DELETE, expect: {status: 403}}
- {url: "http://site.example:8080/", from: 192.0.2.66, expect: {closed: true}}
- {url: "http://site.example:8080/trap", expect: {status: 500}}
- {url: "http://pay.example:8080/", expect: {backend: pay}}
- {url: "http://a.example:8080/", headers: {Host: pay.example}, expect: {backend: pay}}
- {url: "http://site.example:8080/old", expect: {status: 301, responseHeaders: {Location: "https://site.example/new"}}}
- url: https://site.example:8443/shop/cart?id=1
  headers: {X-Debug: 1}
  from: 192.0.2.1
  expect:
    path: /cart
    requestHeaders: {X-Forwarded-For: 192.0.2.1, x-debug: "1", Cookie: ""}
    responseHeaders: {X-Frame-Options: DENY}
- {url: "https://vault.example:9443/", expect: {backend: vault}}
- {url: "https://site.example:9443/admin", expect: {status: 403}}
"#;
    for haproxy in haproxies() {
        let ran = check(&haproxy, tests);
        assert_eq!(ran.code, 0, "{}: {}{}", haproxy.branch, ran.stdout, ran.stderr);
    }
}

#[test]
fn a_failed_or_faulty_test_says_what_is_wrong_and_where() {
    let Some(haproxy) = haproxies().pop() else { return };
    for (test, shows) in [
        (r#"url: "http://a:81/", expect: {closed: true}"#, "got no bind for that port"),
        (r#"url: "https://a:8080/", expect: {closed: true}"#, "got no bind for that port"),
        (r#"url: "http://a:8080/", expect: {closed: true, path: /}"#, "needs an open one"),
        (r#"url: "http://a:8080/old", expect: {status: 200}"#, "got 301\n  --> ./haproxy.cfg:16:"),
        (
            r#"url: "http://a:8080/admin", expect: {backend: shop}"#,
            "expects backend shop, and got 403\n  --> ./haproxy.cfg:14:",
        ),
        (
            r#"url: "http://pay.example:8080/", expect: {backend: shop}"#,
            "got backend pay\n --> ./hosts.map:1:",
        ),
        (
            r#"url: "http://a:8080/", method: DELETE, expect: {backend: shop}"#,
            "got 403\n --> ./more.cfg:6:",
        ),
        (
            r#"name: cart, url: "http://a:8080/shop/x", expect: {path: /y}"#,
            "'cart' expects the path /y, and got /x",
        ),
        (
            r#"url: "http://a:8080/", expect: {requestHeaders: {A: b}}"#,
            "'b' as the request header A, and got none",
        ),
        (
            r#"url: "https://pay.example:8443/", expect: {status: 200}"#,
            "a certificate for its host, and got one for site.example",
        ),
        (r#"url: "http://a/", expect: {status: 200}"#, "got no bind for that port"),
        (r#"url: "http://a:8080/", expect: {closed: true}"#, "expects a closed connection"),
        (r#"url: "http://a:8080/", expect: {staus: 200}"#, "unknown field `staus`"),
        (r#"url: "http://a:8080/", header: {}, expect: {status: 200}"#, "unknown field `header`"),
        (r#"url: "http://a:8080/", expect: {}"#, "request test 1: it expects nothing"),
        (r#"url: "a:8080/", expect: {status: 200}"#, "its url"),
        (r#"url: "http://a:80800/", expect: {status: 200}"#, "its url"),
        (r#"url: "http://a:8080/", from: 10.0.0.0/8, expect: {status: 200}"#, "not an IP address"),
    ] {
        let ran = check(&haproxy, &format!("- {{{test}}}"));
        assert!(
            ran.code == 1 && ran.stdout.contains(shows),
            "{test}: {}{}",
            ran.stdout,
            ran.stderr
        );
    }
    assert_eq!(check(&haproxy, "# none yet\n").code, 1);
}

#[test]
fn a_secret_in_a_header_stays_hidden_and_what_cannot_run_is_unchecked() {
    let Some(haproxy) = haproxies().pop() else { return };
    let tests = r#"[{url: "http://a:8080/", expect: {requestHeaders: {Authorization: other}}}]"#;
    for (rules, code, shows) in [
        ("http-request set-header Authorization \"Bearer wetfinch\"", 1, "<redacted>"),
        (
            "tcp-request connection accept\n tcp-request session reject",
            3,
            "could not run: frontend web has",
        ),
    ] {
        let text =
            config(&format!("{rules}\n default_backend a\nbackend a\n server s 192.0.2.1:80"));
        let ran = haproxy
            .check(folder(&[("haproxy.cfg", &*text), ("t", tests)]).path(), &["--requests", "t"]);
        assert!(
            ran.code == code && ran.stdout.contains(shows) && !ran.stdout.contains("wetfinch"),
            "{ran:#?}"
        );
    }
}

#[test]
fn no_server_peer_log_resolver_agent_or_script_reaches_a_listener() {
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (stream, datagram, port) =
        (tcp.local_addr().unwrap(), udp.local_addr().unwrap(), tcp.local_addr().unwrap().port());
    let global = format!(
        "global\n log {datagram} local0\n lua-load /usr/local/etc/haproxy/out.lua\n\
         peers mesh\n peer here 127.0.0.1:1\n peer there {stream}\n table seen type ip size 10\n\
         resolvers dns\n nameserver one {datagram}\nring logs\n server one {stream}\n\
         mailers post\n mailer one {stream}\n"
    );
    let rules = config(&format!(
        "log global\n log ring@logs local0\n filter spoe engine waf config @/waf.conf\n\
         http-request track-sc0 src table mesh/seen\n http-request do-resolve(txn.ip,dns) str(a.example)\n\
         http-request lua.out\n default_backend a\nbackend a\n stick-table type ip size 10 peers mesh\n\
         option httpchk\n server one {stream} check inter 100ms agent-check agent-port {port}\n\
         server two a.invalid:80 resolvers dns init-addr none\nbackend agents\n mode tcp\n server one {stream}"
    ));
    let script = format!(
        r#"core.register_action("out", {{"http-req"}}, function() core.tcp():connect("127.0.0.1", {port}) end)"#
    );
    let agent = "[waf]\nspoe-agent one\n messages m\n timeout processing 1s\n use-backend agents\n\
        spoe-message m\n args path=path\n event on-frontend-http-request\n";
    let tests = "- {url: 'http://a:8080/', expect: {backend: a}}\n".repeat(50);
    let folder = folder(&[
        ("haproxy.cfg", global + &rules),
        ("out.lua", script),
        ("waf.conf", agent.into()),
        ("t", tests),
    ]);
    for haproxy in haproxies() {
        let ran = haproxy.check(folder.path(), &["--stub-names", "--requests", "t"]);
        assert_eq!(ran.code, 0, "{}: {}", haproxy.branch, ran.stdout);
    }
    tcp.set_nonblocking(true).and(udp.set_nonblocking(true)).unwrap();
    assert_eq!((tcp.accept().is_ok(), udp.recv(&mut [0; 512]).is_ok()), (false, false));
}
