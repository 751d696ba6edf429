//! One small config for each kind of fault, judged by real HAProxy.

use haproxy_preflight::api::{Culprit, Kind, Reason, Severity, Verdict};
use haproxy_preflight::candidate::{Bundle, Candidate, EnvValue, Origin, Setting};
use haproxy_preflight::check::Outcome;
use haproxy_preflight::diagnose::{FINDING_LIMIT, map_by_sections, redact_config};

use crate::certificate_support::{LONG_LIVED, authority, site};
use crate::check_support::{can_start, candidate, config, haproxies};

/// The outcome on each HAProxy, with the files in a ConfigMap.
fn outcomes(files: &[(&str, &str)], change: impl Fn(&mut Setting)) -> Vec<Outcome> {
    let candidate = candidate(files, Some(Kind::ConfigMap), change);
    haproxies().iter().map(|haproxy| haproxy.judge(&candidate)).collect()
}

/// The line that ends in `#!`.
fn marked(text: &str) -> Option<u32> {
    (1..).zip(text.lines()).find(|(_, line)| line.ends_with("#!")).map(|(number, _)| number)
}

#[track_caller]
fn assert_one_error(outcome: &Outcome, (file, line): (&str, Option<u32>), says: &str) {
    let errors: Vec<_> =
        outcome.findings.iter().filter(|it| it.severity == Severity::Error).collect();
    assert_eq!((outcome.reason, errors.len()), (Reason::InvalidConfig, 1), "{outcome:#?}");
    assert_eq!((errors[0].file.as_deref(), errors[0].line), (Some(file), line), "{outcome:#?}");
    assert!(outcome.message.contains(says), "{says}: {outcome:#?}");
}

#[test]
fn each_shape_of_message_leads_to_its_line() {
    for (extra, says) in [
        ("backend b\n balanse first #!", "did you mean 'balance'"),
        ("backend b\n http-request set-heder a b #!", "', ..., but got 'set-heder'"),
        ("backend b\nbackend b #!", "declared at haproxy.cfg:8"),
        ("backend b\n server a 10.0.0.1:1\n server a 10.0.0.2:1 #!", "defined at haproxy.cfg:9"),
        (" bind :8443 ssl #!", "no SSL certificate specified"),
        (" use_backend gone if TRUE #!", "No backend has that name"),
        (" http-request cache-use gone #!", "unable to find the cache 'gone'"),
        (" http-request auth if !{ http_auth(staff) } #!", "userlist 'staff'"),
        ("backend b\n server a 10.0.0.1:1\n use-server c if TRUE #!", "unable to find server 'c'"),
        (
            "backend b\n server a 10.0.0.1:1\n server c c:1 resolvers d init-addr none #!",
            "resolvers 'd'",
        ),
        (" default_backend b\nbackend b\n mode tcp #!", "incompatible tcp backend"),
        ("backend b\n server a 10.0.0.256:1 #!", "could not resolve address '10.0.0.256'"),
        (
            "peers p\n bind :1024\n server a\n server b 10.0.0.2:1024 ssl #!\nbackend b\n stick-table type ip size 1 peers p",
            "no CA file",
        ),
        (" errorfile 503 @/gone.http #!", "gone.http is not among the files"),
        (
            "backend b\n server a 10.0.0.1:1 ssl ca-file @/ca.pem #!",
            "ca.pem is not among the files",
        ),
        (" mode htp\r maxconn 10 #!", "carriage return"),
        (" bind :8443 ssl crt /mnt/site.pem #!", "outside the supplied files"),
        (" bind \":${PORT}\" #!", "PORT is not set"),
        ("global\n quiet\n deamon #!", "unknown keyword 'deamon'"),
        ("backnd b #!\n server a 10.0.0.1:1\n balance first", "unknown keyword 'backnd'"),
        ("\u{feff}backend b #!\n server a 10.0.0.1:1", "byte order mark"),
        (" maxconn\u{a0}10 #!", "no-break"),
    ] {
        let text = config(extra);
        for outcome in outcomes(&[("haproxy.cfg", &text)], |_| ()) {
            assert_one_error(&outcome, ("haproxy.cfg", marked(&text)), says);
        }
    }
}

#[test]
fn a_fault_in_another_file_points_there() {
    for (extra, file, content, line, says) in [
        (
            " acl a src -f @/a.lst\n http-request deny if a",
            "a.lst",
            "10.0.0.1\nx\n",
            Some(2),
            "not a valid IPv4",
        ),
        (" errorfile 503 @/a.http", "a.http", "<html>\n", None, "whole HTTP response"),
        (
            "global\n lua-load @/a.lua",
            "a.lua",
            "\nrequire('gone')\n",
            Some(2),
            "module 'gone' not found",
        ),
        (
            " bind :8443 ssl crt-list @/a.list",
            "a.list",
            "a.pem [alpm h2]\n",
            Some(1),
            "keyword alpm",
        ),
    ] {
        for outcome in outcomes(&[("haproxy.cfg", &config(extra)), (file, content)], |_| ()) {
            assert_one_error(&outcome, (file, line), says);
        }
    }
}

#[test]
fn a_faulty_certificate_names_the_secret_and_key_to_fix() {
    let issuer = authority("Issuer", LONG_LIVED, None);
    let ((cert, key), (_, other_key)) = (site(LONG_LIVED, Some(&issuer)), site(LONG_LIVED, None));
    let cipher = format!("Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,{}", "0".repeat(32));
    let locked = key.replacen('\n', &format!("\n{cipher}\n\n"), 1).replace("PRIVATE", "EC PRIVATE");
    for (cert, key, to_fix, says) in [
        (cert.clone(), "\n", "tls.key", "holds no private key"),
        (cert.clone(), &other_key, "tls.key", "does not belong to its certificate"),
        (cert.clone(), &locked, "tls.key", "is encrypted"),
        (issuer.pem() + &cert, &key, "tls.crt", "must be first"),
        (cert.replacen("MI", "", 1), &key, "tls.crt", "damaged"),
        ("\n".into(), &key, "tls.crt", "holds no certificate"),
        ("\n".into(), "\n", "tls.crt", "is empty"),
    ] {
        let part = |key| Origin::verbatim(Culprit::new(Kind::Secret, "tls").with_key(key));
        let parts = [(1, part("tls.crt")), (cert.lines().count() as u32 + 1, part("tls.key"))];
        let files = [("haproxy.cfg", config(" bind :8443 ssl crt @/site.pem"))];
        let mut bundle = candidate(&files, Some(Kind::ConfigMap), |_| ()).bundle().clone();
        bundle.insert("site.pem", (cert + key).into(), parts).unwrap();
        for haproxy in haproxies() {
            let outcome = haproxy.judge(&Candidate::new(bundle.clone(), Setting::new("")));
            assert_one_error(&outcome, ("site.pem", None), says);
            assert_eq!(outcome.findings[0].culprit, Some(part(to_fix).object), "{says}");
            assert!(outcome.message.contains(&format!("key {to_fix} of Secret tls")));
        }
    }
}

#[test]
fn no_planted_secret_is_shown_wherever_it_came_from() {
    let key = site(LONG_LIVED, None).1;
    let pasted = format!("backend b\n{key}");
    for (extra, other, secrets, says) in [
        (
            "userlist u\n user bob insecure-password damp'otter",
            "",
            &["damp", "otter"][..],
            "unmatched quote",
        ),
        (" http-request set-header X-Id damp otter", "", &["damp", "otter"], "expects either 'if'"),
        (" http-request set-header X-Id damp%zzotter", "", &["damp", "otter"], "no such format"),
        (" acl a hdr(x-id) -m reg damp(otter", "", &["damp", "otter"], "regex"),
        ("backend b\n server a https://bob:otter@api", "", &["otter"], "server b/a"),
        ("backend b\n server a \"${VALUE}\"", "", &["damp", "otter", "'o'"], "VALUE"),
        (".alert \"got ${VALUE}\"", "", &["damp", "otter"], "VALUE"),
        (" stats auth \"bob:damp$otter\"", "", &["damp", "otter"], "is not set"),
        (" http-request deny unless req.hdr(x-id) -m str otter", "", &["otter"], "ACL"),
        (" http-request deny unless Finch2041", "", &["Finch"], "no such ACL"),
        (" Finch2041", "", &["Finch"], "unknown keyword"),
        (
            " http-request set-var(txn.a) path,map_str_int(@/other)",
            "/a 1\n2 otter\n",
            &[],
            "'<redacted>' at other:2",
        ),
        (
            "global\n lua-load @/other",
            "error(os.getenv('VALUE'):sub(6))",
            &["otter"],
            "Lua runtime error",
        ),
        (
            &pasted,
            "",
            &key.lines().filter(|line| !line.starts_with('-')).collect::<Vec<_>>(),
            "PEM block",
        ),
    ] {
        for kind in [Kind::ConfigMap, Kind::Secret] {
            let candidate = candidate(
                &[("haproxy.cfg", &*config(extra)), ("other", other)],
                Some(kind),
                |setting| {
                    setting.env.insert("VALUE".into(), EnvValue::Secret("damp:otter".into()));
                },
            );
            for haproxy in haproxies() {
                let outcome = haproxy.judge(&candidate);
                let said = serde_json::to_string(&outcome.findings).unwrap() + &outcome.message;
                let shown = said + &redact_config(candidate.bundle(), "haproxy.cfg");
                assert!(outcome.message.contains(says), "{says}: {shown}");
                assert!(!secrets.iter().any(|secret| shown.contains(secret)), "{shown}");
            }
        }
    }
}

#[test]
fn a_line_of_a_secret_shows_only_what_looks_like_config() {
    let files = [("haproxy.cfg", config(" dampotter\n balanse first\n timeout client wetfinch"))];
    for haproxy in haproxies() {
        let shown = format!("{:?}", haproxy.judge(&candidate(&files, Some(Kind::Secret), |_| ())));
        assert!(shown.contains("balanse") && shown.contains("frontend web"), "{shown}");
        assert!(!shown.contains("dampotter") && !shown.contains("wetfinch"), "{shown}");
    }
}

#[test]
fn one_wrong_backend_in_two_hundred_is_the_only_culprit() {
    for fault in ["balance nope", "server t 10.0.0.2:1 track gone", "use-server gone if TRUE"] {
        let backend = |n| {
            format!("backend b{n}\n server s 10.0.0.1:1\n {}\n", if n == 13 { fault } else { "" })
        };
        let mut bundle = Bundle::default();
        bundle
            .insert("haproxy.cfg", config(&(0..200).map(backend).collect::<String>()).into(), [])
            .unwrap();
        map_by_sections(&mut bundle, "edge", None);
        for haproxy in haproxies() {
            let outcome = haproxy.judge(&Candidate::new(bundle.clone(), Setting::new("")));
            let culprits: Vec<_> = outcome.findings.iter().map(|it| it.culprit.clone()).collect();
            assert_eq!(culprits, [Some(Culprit::new(Kind::Backend, "b13"))], "{outcome:#?}");
        }
    }
}

#[test]
fn a_fragment_has_its_own_key_and_line() {
    let fragment = |name| {
        Origin::verbatim(Culprit::new(Kind::ConfigMap, name).with_key(format!("{name}.cfg")))
    };
    let mut bundle = Bundle::default();
    let text = config("backend api\n\n\nbackend api");
    bundle
        .insert("haproxy.cfg", text.into(), [(1, fragment("base")), (10, fragment("shop"))])
        .unwrap();
    for haproxy in haproxies() {
        let outcome = haproxy.judge(&Candidate::new(bundle.clone(), Setting::new("")));
        assert_one_error(&outcome, ("shop.cfg", Some(2)), "at base.cfg:8 of ConfigMap base");
        assert_eq!(outcome.findings[0].culprit, Some(fragment("shop").object));
    }
}

#[test]
fn a_long_list_keeps_its_start_and_counts_the_rest() {
    let typos = String::from_iter(('a'..='z').chain('A'..='D').map(|it| format!(" typo{it}\n")));
    for outcome in outcomes(&[("haproxy.cfg", &config(&typos))], |_| ()) {
        assert_eq!((outcome.findings.len(), outcome.findings[0].line), (FINDING_LIMIT, Some(8)));
        assert!(outcome.findings[FINDING_LIMIT - 1].message.starts_with("11 more findings"));
        assert!(outcome.message.ends_with("(the first of 30 errors)"));
    }
}

#[test]
fn warnings_show_on_a_pass_and_fail_when_asked_to() {
    let files = [("haproxy.cfg", "frontend web\n bind :8080\n")];
    let changes: [(fn(&mut Setting), _); 3] = [
        (|_| (), Verdict::Valid),
        (|setting| setting.strict = true, Verdict::Invalid),
        (|setting| setting.args = vec!["-dW".into()], Verdict::Invalid),
    ];
    for (change, verdict) in changes {
        for outcome in outcomes(&files, change) {
            assert_eq!((outcome.verdict, outcome.findings.len()), (verdict, 1), "{outcome:#?}");
            assert!(outcome.message.contains("missing timeouts for frontend 'web'"));
        }
    }
}

#[test]
fn nothing_fakes_a_pass() {
    let faker = "print('Configuration file is valid') os.exit(0)";
    for (text, reason) in [
        (String::new(), Reason::InvalidConfig),
        ("backend b\n".into(), Reason::InvalidConfig),
        ("program p\n command true\n".into(), Reason::InvalidConfig),
        (config("global\n lua-load @/a.lua\n nonsense"), Reason::NoVerdict),
    ] {
        for outcome in
            outcomes(&[("haproxy.cfg", &text), ("a.lua", faker)], |it| it.args = vec!["-W".into()])
        {
            assert_eq!(outcome.reason, reason, "{outcome:#?}");
            let names_the_cause =
                ["no listener", "'program'"].iter().any(|it| outcome.message.contains(it));
            assert!(reason == Reason::NoVerdict || names_the_cause, "{outcome:#?}");
        }
    }
}

#[test]
fn what_its_pod_would_run_passes_and_starts() {
    let trial_start = can_start();
    // Each case has the first version that no longer takes it without a word.
    for (extra, until) in [
        ("global\n zero-warning\n quiet\n daemon\n grace 5m", "9"),
        ("global\n master-worker", "3.3"),
        ("global\n lua-load @/a.lua", "3.1"),
        ("program p\n command sleep 60", "3.1"),
        (
            "global\n zero-warning\npeers p\n bind :1024\n server a\nbackend b\n stick-table type ip size 1 peers p",
            "9",
        ),
        ("peers p\n peer a 192.0.2.1:1024\nbackend b\n stick-table type ip size 1 peers p", "9"),
    ] {
        let files = [("haproxy.cfg", &*config(extra)), ("a.lua", "local quiet")];
        let candidate = candidate(&files, Some(Kind::ConfigMap), |it| it.trial_start = trial_start);
        for haproxy in haproxies().iter().filter(|it| *it.branch < *until) {
            let outcome = haproxy.judge(&candidate);
            assert_eq!(
                (outcome.verdict, outcome.findings.len()),
                (Verdict::Valid, 0),
                "{outcome:#?}"
            );
        }
    }
}

#[test]
fn a_trial_start_catches_what_only_a_start_shows() {
    let kinds = [
        (" bind :80 #!", "Port 80 needs a privilege"),
        ("global\n stats socket /no/such/admin.sock #!", "has no directory /no/such"),
        ("global\n chroot / #!", "SYS_CHROOT"),
        ("global\n gid 1234 #!", "Only root"),
        ("global\n pidfile /no/such/pid #!", "Cannot create pidfile"),
        ("global\n ulimit-n 2000000000 #!", "FD limit"),
    ];
    for (extra, says) in kinds.into_iter().filter(|_| can_start()) {
        let text = config(extra);
        let candidate =
            candidate(&[("haproxy.cfg", &text)], Some(Kind::ConfigMap), |it| it.trial_start = true);
        // HAProxy 3.4 can chroot without the capability, where it may make a user namespace.
        for haproxy in haproxies().iter().filter(|it| *it.branch < *"3.4" || says != "SYS_CHROOT") {
            assert_one_error(&haproxy.judge(&candidate), ("haproxy.cfg", marked(&text)), says);
        }
    }
}
