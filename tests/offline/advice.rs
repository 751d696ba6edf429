//! Whoever follows a piece of our advice gets a config that passes.

use haproxy_preflight::api::{Kind, Verdict};

use crate::certificate_support::{LONG_LIVED, authority, site};
use crate::check_support::{both, can_start, candidate, config, haproxies};

/// Our words, and a config with `«fault|fix»` in it.
const ADVICE: &[(&str, &str)] = &[
    ("put a backslash before", "http-request set-header A it«|\\»'s"),
    ("Put a value that holds a space in quotes", "http-request set-header A «a b|\"a b\"»"),
    ("An error file is a whole HTTP response", "errorfile 503 @/«body|page».http"),
    ("No backend has that name", "default_backend a\n«|backend a»"),
    ("write /usr/local/etc/haproxy/page.http", "errorfile 503 «|@/»page.http"),
    ("The pod has page.http at", "errorfile 503 «/etc/|@/»page.http"),
    ("type it again", "mode«\u{a0}| »http"),
    ("add it after the certificate", "bind :8443 ssl crt @/«leaf|site».pem"),
    (
        "add 'ssl-load-extra-del-ext'",
        "bind :8443 ssl crt @/tls.crt\nglobal\n«|ssl-load-extra-del-ext»",
    ),
    ("Add it after the site's own", "bind :8443 ssl crt @/«short|chain».pem"),
    ("write \\#", "http-request set-header A b«|\\»#c"),
    ("Give a plain number of bytes", "global\n tune.bufsize «64k|65537»"),
    ("Only root can change its user: remove the line", "«global\n uid 1234|»"),
    ("seldom needs to: remove the line", "«global\n chroot /tmp|»"),
];

#[test]
fn each_fix_that_we_advise_removes_the_finding() {
    let Some(haproxy) = haproxies().into_iter().find(|it| it.branch == "3.0") else { return };
    let issuer = authority("intermediate", LONG_LIVED, Some(&authority("root", LONG_LIVED, None)));
    let (own, signed) = (site(LONG_LIVED, None), site(LONG_LIVED, Some(&issuer)));
    let trial_start = can_start();
    for (advice, text) in ADVICE {
        let [faulty, mended] = both(text).map(|text| {
            // A section that changes how files are loaded must come first.
            let (rules, global) = text.split_at(text.find("global\n").unwrap_or(text.len()));
            let files = [
                ("haproxy.cfg", format!("{global}\n{}", config(rules))),
                ("body.http", "<p>Sorry</p>\n".to_owned()),
                ("page.http", "HTTP/1.1 503 Sorry\r\nContent-Length: 0\r\n\r\n".to_owned()),
                ("leaf.pem", own.0.clone()),
                ("site.pem", own.0.clone() + &own.1),
                ("tls.crt", own.0.clone()),
                ("tls.key", own.1.clone()),
                ("short.pem", signed.0.clone() + &signed.1),
                ("chain.pem", format!("{}{}{}", signed.0, issuer.pem(), signed.1)),
            ];
            haproxy
                .judge(&candidate(&files, Some(Kind::ConfigMap), |it| it.trial_start = trial_start))
        });
        assert!(faulty.message.contains(advice) || !trial_start, "{advice}: {faulty:#?}");
        assert!(
            mended.verdict == Verdict::Valid && mended.findings.is_empty(),
            "{advice}: {mended:#?}"
        );
    }
}

#[test]
fn an_error_that_repeats_is_told_once_and_a_missing_certificate_at_its_entry() {
    for haproxy in haproxies() {
        let judge = |rules: &str| {
            let files = [
                ("haproxy.cfg", config(rules)),
                ("list", "# sites\n/gone.pem [alpn h2] a.example\n".into()),
            ];
            haproxy.judge(&candidate(&files, Some(Kind::ConfigMap), |_| ())).findings
        };
        let found = judge(&" typo\n".repeat(30));
        assert!(
            found.len() == 1
                && found[0].message.contains("It repeats 29 more times, first at haproxy.cfg:9"),
            "{found:#?}"
        );
        let found = judge("bind :8443 ssl crt-list @/list");
        assert_eq!(
            (found[0].file.as_deref(), found[0].line),
            (Some("list"), Some(2)),
            "{found:#?}"
        );
    }
}
