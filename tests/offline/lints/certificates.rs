//! The lints about certificates, with real handshakes.

use std::process::Command;

use haproxy_preflight::api::Verdict;

use super::codes;
use crate::certificate_support::{LONG_LIVED, authority, site};
use crate::check_support::{candidate, config, haproxies, run};

fn pair(algorithm: &str) -> (String, String) {
    let words =
        format!("req -x509 -nodes -days 999 -subj /CN=site.example -keyout - -newkey {algorithm}");
    let both = run(Command::new("openssl").args(words.split(' '))).stdout;
    let (key, certificate) = both.split_at(both.find("-----BEGIN CERTIFICATE").unwrap());
    (certificate.to_owned(), key.to_owned())
}

#[test]
fn a_foreign_key_of_any_type_is_one_error_wherever_it_is_loaded() {
    let curve = |name| format!("ec -pkeyopt ec_paramgen_curve:{name}");
    let pairs =
        ["rsa:2048", "rsa:2048", &curve("P-521"), &curve("P-521"), &curve("P-256"), "ed25519"]
            .map(pair);
    let store =
        "bind :8443 ssl crt @s/site\ncrt-store s\n load crt @/site.crt key @/site.key alias site";
    let beside = "bind :8443 ssl crt @/site.crt\nglobal\n ssl-load-extra-del-ext";
    for haproxy in haproxies() {
        let places =
            [beside, "bind :8443 ssl crt-list @/list\nglobal\n ssl-load-extra-del-ext", store];
        for text in &places[..if haproxy.branch == "2.6" { 2 } else { 3 }] {
            for (certificate, key) in
                [(0, 0), (0, 1), (2, 2), (2, 3), (0, 4), (4, 2), (5, 5), (5, 4)]
            {
                // A store must come before its use.
                let (bind, section) = text.split_once('\n').unwrap();
                let files = [
                    (
                        "haproxy.cfg",
                        format!(
                            "{}\n{}",
                            section.replace("@/", "/usr/local/etc/haproxy/"),
                            config(bind)
                        ),
                    ),
                    ("list", "/usr/local/etc/haproxy/site.crt\n".to_owned()),
                    ("site.crt", pairs[certificate].0.clone()),
                    ("site.key", pairs[key].1.clone()),
                ];
                let outcome = haproxy.judge(&candidate(&files, None, |_| ()));
                let is_foreign = certificate != key;
                let found = (outcome.verdict == Verdict::Invalid, outcome.findings.len());
                assert_eq!(
                    found,
                    (is_foreign, usize::from(is_foreign)),
                    "{text} {certificate} {key}: {outcome:#?}"
                );
                if outcome.exit_code == Some(0) && certificate == 0 {
                    let said = haproxy.serve(&files, &[]).handshake(&[]);
                    assert_eq!(said.contains(":error:"), is_foreign, "{said}");
                }
            }
        }
    }
}

#[test]
fn the_first_certificate_for_a_name_is_served_even_if_it_is_the_older() {
    let (old, new) = (site((2020, 2990), None), site((2021, 2999), None));
    for haproxy in haproxies() {
        for (order, served, expected) in
            [("old new", &old, "older-certificate-wins"), ("new old", &new, "")]
        {
            let list = order.split(' ').map(|name| format!("/usr/local/etc/haproxy/{name}.pem\n"));
            let files = [
                ("haproxy.cfg", config("bind :8443 ssl crt-list @/list")),
                ("list", list.collect()),
                ("old.pem", old.0.clone() + &old.1),
                ("new.pem", new.0.clone() + &new.1),
            ];
            assert_eq!(codes(&haproxy, &files).join(" "), expected);
            assert!(haproxy.serve(&files, &[]).handshake(&[]).contains(served.0.trim()));
        }
    }
}

#[test]
fn an_intermediate_of_the_right_name_and_another_key_fails_a_client() {
    let root = authority("root", LONG_LIVED, None);
    let [real, twin] = [(); 2].map(|()| authority("intermediate", LONG_LIVED, Some(&root)));
    let (leaf, key) = site(LONG_LIVED, Some(&real));
    for haproxy in haproxies() {
        for (intermediate, expected) in [(&twin, "bad-chain-signature"), (&real, "")] {
            let files = [
                ("haproxy.cfg", config("bind :8443 ssl crt @/site.pem")),
                ("site.pem", format!("{leaf}{}{key}", intermediate.pem())),
                ("root.pem", root.pem()),
            ];
            assert_eq!(codes(&haproxy, &files).join(" "), expected);
            let said = haproxy.serve(&files, &[]).handshake(&["-CAfile", "root.pem"]);
            assert_eq!(said.contains("Verification: OK"), expected.is_empty(), "{said}");
        }
    }
}

#[test]
fn a_store_takes_the_key_that_it_names_and_a_future_authority_may_wait_beside_the_present_one() {
    let Some(haproxy) = haproxies().pop().filter(|it| it.branch != "2.6") else { return };
    let ((certificate, own), (_, other)) = (site(LONG_LIVED, None), site(LONG_LIVED, None));
    let authorities =
        authority("now", (2020, 2900), None).pem() + &authority("next", (2800, 2999), None).pem();
    let store = "crt-store s\n load crt /usr/local/etc/haproxy/a.pem key /usr/local/etc/haproxy/a.key alias a\n";
    for (inside, named, expected) in [(&own, &other, "key-mismatch"), (&other, &own, "")] {
        let files = [
            ("haproxy.cfg", store.to_owned() + &config("bind :8443 ssl crt @s/a ca-file @/ca.pem")),
            ("a.pem", certificate.clone() + inside),
            ("a.key", named.clone()),
            ("ca.pem", authorities.clone()),
        ];
        assert_eq!(codes(&haproxy, &files).join(" "), expected);
    }
}
