//! `compare`, on real HAProxy.

use std::fs;

use crate::check_support::{both, config, folder, haproxies};

const BACKENDS: &str = "\nbackend a\n server s 192.0.2.1:80\nbackend b\n server s 192.0.2.2:80";

fn sides(text: &str) -> tempfile::TempDir {
    let [before, after] = both(text).map(|rules| config(&(rules + BACKENDS)));
    folder(&[("before/haproxy.cfg", before), ("after/haproxy.cfg", after)])
}

#[test]
fn each_change_is_told_with_an_example_and_the_gravest_first() {
    let Some(haproxy) = haproxies().pop() else { return };
    let padding = regex::Regex::new(r" +(\(and \d+ more\) +)?").unwrap();
    for (text, first_line) in [
        (
            "default_backend a\n«http-request del-header X-User|»",
            "other header GET other.example:8080/ with x-user: ",
        ),
        ("stats enable\n«stats auth a:b|»", "now allowed GET other.example:8080/haproxy?"),
        (
            "http-request deny if { path«,url_dec|» -m beg /admin }\ndefault_backend a",
            "now allowed GET other.example:8080/%61dmin",
        ),
        (
            "frontend one\nbind 192.0.2.1:81\nfrontend two\nbind 192.0.2.2:81\n«http-request deny|»\ndefault_backend a",
            "now allowed GET other.example:81/ to 192.0.2.2",
        ),
        (
            "http-request deny if { path_beg /admin } !{ src 10.0.0.0/«16|8» }\ndefault_backend «b|a»",
            "now allowed GET other.example:8080/admin from 10.",
        ),
        (
            "use_backend «a|b» if { hdr(host) pay.example }",
            "rerouted GET pay.example:8080/ backend a -> backend b",
        ),
        (
            "default_backend c\nbackend c\n«|http-request deny if METH_POST»\nserver s 192.0.2.3:80",
            "now denied POST other.example:8080/ backend c -> 403",
        ),
        (
            "http-request redirect location /«old|new» if { path /x }",
            "redirected GET other.example:8080/x 302 to /old -> 302 to /new",
        ),
        (
            "default_backend a\nhttp-request set-path /v«1|2» if { path /x }",
            "rewritten GET other.example:8080/x /v1 -> /v2",
        ),
        (
            "default_backend a\n«option forwardfor|»",
            "other header GET other.example:8080/ request header x-forwarded-for: 203.0.113.1 -> none",
        ),
    ] {
        let ran = haproxy.compare(sides(text).path(), &[]);
        let words = padding.replace_all(&ran.stdout, " ");
        assert!(
            ran.code == 1 && words.starts_with(first_line),
            "{text}: {}{}",
            ran.stdout,
            ran.stderr
        );
    }
}

#[test]
fn a_refactoring_or_a_random_value_is_no_difference() {
    for haproxy in haproxies() {
        for text in [
            "default_backend «old|new»\nbackend «old|new»\nhttp-request return status 200",
            "«use_backend a if { path_beg /a /b }|acl x path_beg /b\nacl x path -m beg /a\nuse_backend a if x»",
            "«use_backend a if { path /a }|»\nuse_backend b if { path /b }\n«|use_backend a if { path /a }»",
            "default_backend «old|new»\nbackend «old|new»\nserver s 192.0.2.3:80",
            "«http-request deny if { path /x }|»\ndefault_backend c\nbackend c\n«|http-request deny if { path /x }»\nserver s 192.0.2.3:80",
            "http-request set-header X-Id %[uuid()]\nhttp-response set-header X-Time %[date_us]\nuse_backend a if { rand(2) eq 0 } «|TRUE» { path_beg /a /b /c }\ndefault_backend b",
        ] {
            let ran = haproxy.compare(sides(text).path(), &[]);
            assert!(
                ran.code == 0 && ran.stdout.contains("no difference in"),
                "{} {text}: {ran:#?}",
                haproxy.branch
            );
        }
    }
}

#[test]
fn it_names_what_it_could_not_exercise_and_refuses_an_invalid_side() {
    let Some(haproxy) = haproxies().pop() else { return };
    let folder = sides(
        "http-request deny if { ssl_c_used }\nhttp-request redirect location / if { path /r }\nuse_backend «a|b» if { path /x }",
    );
    let ran = haproxy.compare(folder.path(), &["-o", "markdown"]);
    for text in [
        "| rerouted | `GET other.example:8080/x",
        "- `haproxy.cfg:8: http-request deny`",
        "may still differ",
    ] {
        assert!(
            ran.stdout.contains(text)
                && !ran.stdout.contains("use_backend")
                && !ran.stdout.contains("redirect"),
            "{text}: {ran:#?}"
        );
    }
    let report = haproxy.compare(folder.path(), &["-o", "json"]).json();
    assert_eq!(report["comparisons"][0]["differences"][0]["kind"], "rerouted");
    let ran = haproxy.compare(sides("«|typo»").path(), &[]);
    assert!(
        ran.code == 2 && ran.stderr.contains("after the change") && ran.stderr.contains("typo"),
        "{ran:#?}"
    );
}

#[test]
fn what_it_writes_pins_the_later_side() {
    let Some(haproxy) = haproxies().pop() else { return };
    let folder = sides(
        "tcp-request connection reject if { src 192.0.2.66 }\nhttp-request redirect location /new if { path /old }\n\
         «|http-request deny if { path_beg /admin }»\nuse_backend a if { rand(2) eq 0 } { path /coin }\ndefault_backend b",
    );
    assert_eq!(haproxy.compare(folder.path(), &["--write-requests", "pinned.yaml"]).code, 1);
    let pinned = fs::read_to_string(folder.path().join("pinned.yaml")).unwrap();
    assert!(
        ["closed: true", "location: /new", "backend: b"].iter().all(|it| pinned.contains(it)),
        "{pinned}"
    );
    let check =
        |side| haproxy.check(&folder.path().join(side), &["--requests", "../pinned.yaml"]).code;
    assert_eq!([check("before"), check("after")], [1, 0]);
    let again = haproxy.compare(folder.path(), &["--write-requests", "pinned.yaml"]);
    assert!(again.code == 2 && again.says("can't write pinned.yaml"), "{again:#?}");
}
