//! Verdicts and lints that need no HAProxy: from given output, at a given time.

use haproxy_preflight::api::{Culprit, Kind, Reason, Verdict};
use haproxy_preflight::candidate::{Bundle, Candidate, EnvValue, Origin, Setting};
use haproxy_preflight::check::{OUTPUT_LIMIT, Outcome, Run, Stage, judge_runs};
use haproxy_preflight::diagnose::{certificates, map_by_sections, redact, redact_config};
use rcgen::{CertificateRevocationListParams, KeyIdMethod, date_time_ymd};
use serde_json::{from_value, json};

use crate::certificate_support::{LONG_LIVED, authority, site};
use crate::check_support::{candidate, config};

const VALID: &str = "Configuration file is valid\n";
const AT: &str = "[ALERT] (1) : config : [/usr/local/etc/haproxy/haproxy.cfg";

fn judged(candidate: &Candidate, exit_code: i32, output: &str) -> Outcome {
    let runs = [(Stage::ConfigCheck, Run { exit_code, output: output.to_owned() })];
    judge_runs(candidate, &runs, false, "2029-12-25T00:00:00Z".parse().unwrap())
}

fn plain(extra: &str) -> Candidate {
    candidate(&[("haproxy.cfg", config(extra))], Some(Kind::ConfigMap), |_| ())
}

/// Each warning as `file:line message`.
fn lints(extra: &str, file: &str) -> Vec<String> {
    let candidate = candidate(
        &[("haproxy.cfg", &*config(extra)), ("a", file)],
        Some(Kind::ConfigMap),
        |setting| {
            setting.env = [
                ("EMPTY".into(), EnvValue::literal("")),
                ("PORT".into(), EnvValue::literal("8080")),
            ]
            .into();
        },
    );
    let outcome = judged(&candidate, 0, VALID);
    assert_eq!(outcome.verdict, Verdict::Valid);
    outcome.findings.into_iter().map(|finding| finding.blaming(None).to_string()).collect()
}

#[test]
fn the_first_stage_that_does_not_pass_decides() {
    let files = [("haproxy.cfg", config(""))];
    let candidate = candidate(&files, None, |setting| setting.trial_start = true);
    let (refused, passed) = ((1, "[ALERT] (1) : cannot bind socket\n"), (0, VALID));
    for (results, reason, exit_code, says) in [
        (&[passed, (0, "")][..], Reason::Valid, 0, "accepts"),
        (&[passed, refused], Reason::InvalidConfig, 1, "cannot bind"),
        (&[passed, (139, "")], Reason::Crashed, 139, "crashed"),
        (&[passed], Reason::NoVerdict, 0, "the trial start did not run"),
        (&[refused, passed], Reason::InvalidConfig, 1, "cannot bind"),
        (&[], Reason::NoVerdict, 0, "the check did not run"),
    ] {
        let runs = results.iter().map(|&(exit_code, text)| Run { exit_code, output: text.into() });
        let runs: Vec<_> = [Stage::ConfigCheck, Stage::TrialStart].into_iter().zip(runs).collect();
        let outcome = judge_runs(&candidate, &runs, false, Default::default());
        assert_eq!((outcome.reason, outcome.exit_code), (reason, Some(exit_code)), "{results:?}");
        assert!(outcome.message.contains(says), "{outcome:?}");
    }
}

#[test]
fn only_a_refusal_of_the_config_blames_anybody() {
    let unresolved = format!("{AT}:9] : 'server b/a' : could not resolve address 'api'.\n");
    let no_logger = format!("{AT}:10] : log : invalid address: 'logs' in 'logs:514'\n");
    let and_more = format!("{unresolved}{AT}:7] : wrong\n");
    for (exit_code, output, reason, says) in [
        (0, "", Reason::NoVerdict, "without saying"),
        (1, VALID, Reason::NoVerdict, "exit code 1"),
        (7, "odd words\n", Reason::NoVerdict, "odd words"),
        (137, &and_more, Reason::NoVerdict, "exit code 137"),
        (139, "", Reason::Crashed, "crashed"),
        (1, "Usage : haproxy [-f <cfgfile|cfgdir>]*\n", Reason::WrongArguments, "arguments"),
        (
            1,
            "[ALERT] (1) : Cannot open configuration file/directory x\n",
            Reason::ConfigUnreadable,
            "open",
        ),
        (1, &unresolved, Reason::NameNotResolved, "'api'"),
        (1, &no_logger, Reason::NameNotResolved, "'logs'"),
        (1, &and_more, Reason::InvalidConfig, "2 errors"),
    ] {
        let outcome =
            judged(&plain("backend b\n server a api:80\n log logs:514 local0"), exit_code, output);
        assert_eq!(outcome.reason, reason, "{outcome:#?}");
        assert!(outcome.message.contains(says), "{outcome:#?}");
        let blames = outcome.findings.iter().any(|finding| finding.culprit.is_some());
        assert_eq!(blames, reason == Reason::InvalidConfig);
    }
}

#[test]
fn cut_output_never_passes_and_much_output_does() {
    let warning = |n| format!("[WARNING] (1) : config : missing timeouts for backend 'b{n}'.\n");
    let outcome = judged(&plain(""), 0, &((0..30_000).map(warning).collect::<String>() + VALID));
    assert!(outcome.message.starts_with("HAProxy accepts the config, with 30000 warnings"));
    let cut = VALID.to_owned() + &"x".repeat(OUTPUT_LIMIT - VALID.len());
    assert_eq!(judged(&plain(""), 0, &cut).reason, Reason::NoVerdict);
    assert_eq!(judged(&plain(""), 1, &cut).reason, Reason::InvalidConfig);
}

#[test]
fn nothing_of_one_check_pod_shows() {
    let from_pod = |setting: &mut Setting| {
        drop(setting.env.insert("IP".into(), EnvValue::FromPod(Box::default())))
    };
    let candidate =
        candidate(&[("haproxy.cfg", config(" bind \"${IP}:x\""))], Some(Kind::ConfigMap), from_pod);
    let in_pod = |n| {
        let peers = format!(
            "[WARNING] ({n}) : config : Removing incomplete section 'peers p' (no peer named 'pod-{n}')."
        );
        judged(&candidate, 1, &format!("{peers}\n{AT}:8] : bad port in '10.0.0.{n}:x'\n"))
    };
    assert_eq!(in_pod(1), in_pod(2));
    assert!(in_pod(1).message.contains("'${IP}:x'"));
}

#[test]
fn lints_of_the_config() {
    let map = " use_backend %[path,map_beg(@/a)]\nbackend api";
    for (extra, file, expected) in [
        ("frontend b\n bind :8080,\x1b[2J", "", "haproxy.cfg:9: frontend b binds :8080, [2J,"),
        (
            "frontend b\n bind *:8080",
            "",
            "haproxy.cfg:9: frontend b binds *:8080, as frontend web does",
        ),
        ("listen b\n bind :1,0.0.0.0:8000-8090", "", "haproxy.cfg:9: listen b binds"),
        ("frontend b\n bind \":${PORT}\"", "", "haproxy.cfg:9: frontend b binds :${PORT}"),
        (map, "# note\n/a api\n\n/b shop\r\n", "a:4: an entry of a names the backend 'shop'"),
        (map, "/api Finch2041", "a:1: an entry of a names the backend '<redacted>'"),
        (
            " http-request set-var(txn.b) path,map(@/a)\n use_backend b_%[var(txn.b)]\nbackend b_x",
            "/a x\n/b y",
            "a:2: an entry of a names the backend 'b_y'",
        ),
        (
            " use_backend %[path,map(@/a,gone)]",
            "",
            "haproxy.cfg:8: the rule names the backend 'gone'",
        ),
        (
            " use_backend x_%[path]",
            "",
            "haproxy.cfg:8: the rule names a backend that starts with 'x_'",
        ),
        (" stats realm \"a ${NOPE}\"", "", "haproxy.cfg:8: The variable NOPE is not set"),
        (
            " bind :1 \"${EMPTY}\" ssl",
            "",
            "haproxy.cfg:8: The variable EMPTY is empty, so the rest of the line",
        ),
        (" stats auth bob:damp#otter", "", "haproxy.cfg:8: A # inside a value"),
    ] {
        let found = lints(extra, file);
        assert!(found.len() == 1 && found[0].starts_with(expected), "{expected}: {found:#?}");
    }
}

#[test]
fn sound_configs_draw_no_lint() {
    for extra in [
        " bind 127.0.0.1:8080\n bind quic4@:8080\n bind :8080 interface eth1\n bind :::8080 v6only",
        " bind :1 thread 1\n bind :1 thread 2",
        ".if defined(A)\n bind :1\n stats realm \"$A\"\n.else\n bind :1\n.endif",
        " stats realm \"${NOPE-x} ${HOSTNAME} ${API_SERVICE_HOST} ${.LINE} ${OWN}\" '$NOPE'\nglobal\n setenv OWN 1",
        " stats auth \"bob:a#b\" # note\n stats realm a\\#b\n maxconn 5# note",
        " use_backend %[path,map(@/a),lower]",
    ] {
        assert_eq!(lints(extra, "/a API"), [""; 0], "{extra}");
    }
}

#[test]
fn lints_of_certificates() {
    let root = authority("Root", LONG_LIVED, None);
    let (issuer, old) =
        (authority("Issuer", LONG_LIVED, Some(&root)), authority("Old", (2001, 2002), Some(&root)));
    let crl = CertificateRevocationListParams {
        this_update: date_time_ymd(2020, 1, 1),
        next_update: date_time_ymd(2021, 1, 1),
        crl_number: 1.into(),
        issuing_distribution_point: None,
        revoked_certs: Vec::new(),
        key_identifier_method: KeyIdMethod::Sha256,
    };
    let leaf = |years, issuer| site(years, issuer).0;
    for (option, file, expected) in [
        ("crt", leaf((2020, 2021), None), Some("CN=site.example in a expired on 2021-01-01")),
        ("crt", leaf((2031, 2032), None), Some("is not yet valid: it starts on 2031-01-01")),
        ("crt", leaf((2029, 2030), None), Some("is near its end: it expires on 2030-01-01")),
        (
            "crt",
            leaf(LONG_LIVED, Some(&issuer)),
            Some("lacks the certificate of its issuer (CN=Issuer)"),
        ),
        ("crt", leaf(LONG_LIVED, Some(&old)) + &old.pem(), Some("CN=Old in a expired")),
        ("crt", leaf(LONG_LIVED, Some(&issuer)) + &issuer.pem(), None),
        ("ca-file", old.pem(), Some("CN=Old in a expired")),
        ("ca-file", old.pem() + &root.pem(), None),
        (
            "crl-file",
            crl.signed_by(&root).unwrap().pem().unwrap(),
            Some("expired on 2021-01-01 00:00 UTC: frontend web"),
        ),
    ] {
        let found = lints(&format!(" bind :1 ssl {option} @/a"), &file);
        assert_eq!(found.len(), usize::from(expected.is_some()), "{expected:?}: {found:#?}");
        assert!(expected.is_none_or(|expected| found[0].contains(expected)), "{found:#?}");
    }
}

#[test]
fn a_certificate_in_a_volume_is_linted_too() {
    let candidate =
        candidate(&[("haproxy.cfg", config(" bind :1 ssl crt /tls/site.pem"))], None, |setting| {
            let secret =
                json!({"secretName": "tls", "items": [{"key": "tls.crt", "path": "site.pem"}]});
            let mount = json!({"name": "v", "mountPath": "/tls/"});
            setting.pod = from_value(
                json!({"volumes": [{"name": "v", "secret": secret}], "volumeMounts": [mount]}),
            )
            .unwrap();
            setting.mounted.insert("Secret/tls/tls.crt".into(), site((2020, 2021), None).0.into());
        });
    let expected = Culprit::new(Kind::Secret, "tls").with_key("tls.crt");
    assert_eq!(judged(&candidate, 0, VALID).findings[0].culprit, Some(expected));
}

#[test]
fn served_certificates_are_the_leaves_that_the_config_names() {
    let pem = site((2020, 2021), None).0;
    let text = config(" bind :1 ssl crt-list @/list ca-file @/ca.pem");
    let files = [
        ("haproxy.cfg", &*text),
        ("list", "a.pem [alpn h2] a\n"),
        ("a.pem", &pem),
        ("ca.pem", &pem),
    ];
    let found = certificates(candidate(&files, None, |_| ()).bundle());
    let found: Vec<_> =
        found.iter().map(|it| format!("{} {} {}", it.file, it.subject, it.not_after)).collect();
    assert_eq!(found, ["a.pem CN=site.example 2021-01-01T00:00:00Z"]);
}

#[test]
fn a_text_of_kubernetes_keeps_all_but_the_secrets() {
    let candidate = candidate(&[("haproxy.cfg", config(""))], None, |setting| {
        setting.env.insert("A".into(), EnvValue::Secret("damp otter\n".into()));
        setting.mounted.insert("Secret/s/k".into(), "user=wetfinch".into());
    });
    let text = "pod check-7f9c4b2d1a: bad \"A=damp otter\" and wetfinch";
    assert_eq!(redact(text, &candidate), "pod check-7f9c4b2d1a: bad \"A=${A}\" and <redacted>");
}

#[test]
fn a_file_for_a_diff_keeps_its_lines_and_shows_a_renewal() {
    let (cert, key) = site((2020, 2021), None);
    let text = "backend b # why\n  stats auth bob:a#b\n  # stats auth bob:old\n  server s 10.0.0.1:80\n  acl a hdr(x-token) -f @/ids\n";
    let text = text.replace('@', "/usr/local/etc/haproxy");
    let files = [("haproxy.cfg", text), ("ids", "otter\n".into()), ("a.pem", cert + &key)];
    let candidate = candidate(&files, Some(Kind::ConfigMap), |_| ());
    let shown = |file| redact_config(candidate.bundle(), file);
    let expected =
        files[0].1.replace("bob:a#b", "<redacted>#<redacted>").replace("bob:old", "<redacted>");
    assert_eq!((shown("haproxy.cfg"), shown("ids")), (expected, "<redacted>\n".into()));
    assert_eq!(
        shown("a.pem").replace("<redacted>\n", ""),
        "<certificate CN=site.example, until 2021-01-01 00:00 UTC>\n"
    );
}

#[test]
fn any_white_space_may_stand_before_a_comment() {
    let candidate =
        candidate(&[("haproxy.cfg", "global\r# a\n\x0c# b\n")], Some(Kind::ConfigMap), |_| ());
    assert_eq!(
        redact_config(candidate.bundle(), "haproxy.cfg"),
        "global\u{fffd}# a\n\u{fffd}# b\n"
    );
}

#[test]
fn the_operators_bytes_get_their_owners() {
    let text = "global\nresolvers dns\nfrontend fe-db\n default_backend be-db\nbackend be-db\nbackend be-x\n errorfile 503 /e/x.http\n";
    let files =
        [("haproxy.cfg", text), ("x.http", ""), ("env", "A=1"), ("a.crt", "new"), ("b.crt", "")];
    let mut bundle = candidate(&files, None, |_| ()).bundle().clone();
    let mut ours = Bundle::default();
    ours.insert("a.crt", "old".into(), [(1, Origin::verbatim(Culprit::new(Kind::Secret, "tls")))])
        .unwrap();
    map_by_sections(&mut bundle, "edge", Some(&ours));
    let owner = |(file, line)| {
        bundle.source_map.origin(file, line).map(|it| it.object.to_string()).unwrap_or_default()
    };
    let places = [1, 2, 4, 5, 7].map(|line| ("haproxy.cfg", line));
    assert_eq!(
        places.map(owner),
        ["Instance edge", "Resolver dns", "Listen db", "Listen db", "Backend be-x"]
    );
    let places = ["x.http", "a.crt", "b.crt", "env"].map(|file| (file, 1));
    assert_eq!(places.map(owner), ["Backend be-x", "Secret tls", "", ""]);
}
