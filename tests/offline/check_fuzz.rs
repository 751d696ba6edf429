//! Seeded mutations of HAProxy's output and of the files. `FUZZ_ROUNDS` and `FUZZ_SEED` ask for more.

use haproxy_preflight::api::{Kind, Severity, Verdict};
use haproxy_preflight::candidate::EnvValue;
use haproxy_preflight::check::{Run, Stage, commands, judge_runs};
use haproxy_preflight::diagnose::{self, FINDING_LIMIT, MESSAGE_LIMIT};
use k8s_openapi::jiff::Timestamp;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::certificate_support::{LONG_LIVED, site};
use crate::check_support::{candidate, config};

/// Plain words, so that only their origin or role can give them away.
const SECRETS: [&str; 4] = ["wombatquilt", "lemurkettle", "gannetviola", "tapirlantern"];

const CONFIG: &str = r#" bind ":${PORT-80}",:1-9 ssl crt @/a.pem crt-list @/a.list crl-file @/a.pem
 use_backend b_%[path,map(@/a.map,x)] if { hdr(x) -f @/a.map } !a
.if defined(A)
peers p
 peer "$HOSTNAME" 10.0.0.1:1024 ssl
.endif
backend b_x # note
 server s "${A}" check \x41\ 'q'
global
 tune.bufsize 32k
 setenv B "$A"
"#;

const OUTPUT: &str = "[NOTICE]   (1) : haproxy version is 3.0.11
[ALERT]    (1) : config : parsing [@/haproxy.cfg:2] : unknown keyword 'wombatquilt' in 'x' section
[ALERT]    (1) : config : parsing [@/haproxy.cfg:2]: unmatched quote at position 9:
  user bob insecure-password wombatquilt'
        ^
[ALERT]    (1) : config : [@/haproxy.cfg:17] : 'server b_x/s' : could not resolve address 'lemurkettle'.
[WARNING]  (1) : config : missing timeouts for backend 'b_x'.
   | gannetviola
[ALERT]    (1) : config : multiple argument resolution errors:
        parsing [@/haproxy.cfg:11]: bad 'tapirlantern' at line 1 of file '@/a.map'.
[ALERT]    (1) : config : parsing [@/haproxy.cfg:10] : No Private Key found in '@/a.pem.key'.
[ALERT]    (1) : config : Proxy 'web': already defined at line 4 at [@/haproxy.cfg:9], no such ACL : 'a'
[ALERT]    (1) : Binding [@/haproxy.cfg:9] for frontend web: cannot bind socket (Permission denied) for [0.0.0.0:80]
[info] 358/031500 (1) : WOMBATQUILT:lemurkettle
Configuration file is valid
";

const SPLINTERS: [&str; 24] = [
    "'",
    "\"",
    "\n",
    "\r\n",
    " ",
    "\t",
    "#",
    "\\",
    "${",
    "[",
    "]",
    ":",
    "^",
    "\0",
    "\u{feff}",
    "é",
    "İ",
    "\u{1b}[2J",
    "4294967295",
    "0",
    "-----BEGIN ",
    "[ALERT] (1) : ",
    "/",
    "%[",
];

struct Mutator(TestRng);

impl Mutator {
    fn below(&mut self, end: usize) -> usize {
        self.0.next_u64() as usize % end
    }

    fn mutate(&mut self, text: &str) -> String {
        let mut text = text.replace('@', "/usr/local/etc/haproxy");
        for _ in 0..self.below(8) {
            let start = text.floor_char_boundary(self.below(text.len() + 1));
            let end = text.floor_char_boundary(start + self.below(120));
            match self.below(8) {
                0 => text.truncate(start),
                1 | 2 => text.replace_range(start..end, ""),
                3 => {
                    let copies = text[start..end].repeat(1 + self.below(60));
                    text.insert_str(text.floor_char_boundary(self.below(text.len() + 1)), &copies);
                }
                4 => text.insert_str(start, SECRETS[self.below(SECRETS.len())]),
                _ => text.insert_str(start, SPLINTERS[self.below(SPLINTERS.len())]),
            }
        }
        text
    }

    /// Adds no secret, because a word that stands openly in a file is not secret, and may be shown.
    fn mutate_file(&mut self, text: &str) -> String {
        SECRETS.iter().fold(self.mutate(text), |text, secret| text.replace(secret, "x"))
    }
}

#[test]
fn no_mutation_panics_leaks_or_passes_unearned() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, rounds): (u64, u64) = (number("FUZZ_SEED", 0), number("FUZZ_ROUNDS", 300));
    let (cert, key) = site(LONG_LIVED, None);
    let pem = cert + &key;
    for seed in first..first + rounds {
        let mut random =
            Mutator(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)));
        let users = "userlist u\n user bob insecure-password wombatquilt\n";
        let files = [
            ("haproxy.cfg", users.to_owned() + &random.mutate_file(&config(CONFIG))),
            ("a.pem", random.mutate_file(&pem)),
            ("a.map", random.mutate_file("/a x\n/b y\n")),
            ("a.list", random.mutate_file("@/a.pem [ca-file @/a.pem] a\n")),
            ("tokens.map", "tapirlantern 1\n".into()),
        ];
        let kind = [Some(Kind::ConfigMap), Some(Kind::Secret), None][random.below(3)];
        let candidate = candidate(&files, kind, |setting| {
            setting.env.insert("A".into(), EnvValue::Secret("x://lemurkettle".into()));
            setting.mounted.insert("Secret/s/k".into(), "one\ngannetviola\n".into());
            (setting.strict, setting.trial_start) = (seed % 5 == 0, seed % 3 == 0);
        });
        let mut run = || Run {
            exit_code: [0, 0, 1, 1, 2, 139][random.below(6)],
            output: random.mutate(OUTPUT),
        };
        let check = run();
        let runs = [(Stage::ConfigCheck, check.clone()), (Stage::TrialStart, run())];
        let judged = || judge_runs(&candidate, &runs, seed % 2 == 0, Timestamp::UNIX_EPOCH);
        let outcome = judged();
        let context = format!("FUZZ_SEED={seed}: {outcome:#?}");

        assert_eq!(outcome, judged(), "{context}");
        let is_earned =
            check.exit_code == 0 && check.output.contains("Configuration file is valid");
        assert!(outcome.verdict != Verdict::Valid || is_earned, "{context}");
        let findings = &outcome.findings;
        assert!(
            findings.len() <= FINDING_LIMIT && findings.is_sorted_by_key(|it| it.severity),
            "{context}"
        );
        for finding in findings {
            assert!(finding.message.chars().count() <= MESSAGE_LIMIT, "{context}");
            assert!(!finding.message.contains(char::is_control), "{context}");
            assert!(
                outcome.verdict != Verdict::Unchecked || finding.culprit.is_none(),
                "{context}"
            );
            assert!(
                outcome.verdict != Verdict::Valid || finding.severity == Severity::Warning,
                "{context}"
            );
        }
        let mut bundle = candidate.bundle().clone();
        let mut shown =
            format!("{context}{:?}{:?}", commands(&candidate), diagnose::certificates(&bundle));
        shown += &diagnose::redact(&check.output, &candidate);
        diagnose::map_by_sections(&mut bundle, "edge", None);
        shown.extend(files.iter().map(|(name, _)| diagnose::redact_config(&bundle, name)));
        for secret in SECRETS {
            let at =
                shown.to_lowercase().lines().find(|line| line.contains(secret)).map(String::from);
            assert_eq!(at, None, "FUZZ_SEED={seed} shows {secret}");
        }
    }
}
