//! What differs between HAProxy's versions.

use haproxy_preflight::api::{Kind, Verdict};

use crate::certificate_support::{LONG_LIVED, site};
use crate::check_support::{can_start, candidate, config, haproxies};

const LUA: &str = " lua-load @/own.lua";
const CONVERSION: &str = " tune.lua.bool-sample-conversion normal";

#[test]
fn each_version_gets_its_own_verdict_and_its_real_cause() {
    use Verdict::{Invalid, Valid};
    let ((certificate, _), (_, foreign_key)) = (site(LONG_LIVED, None), site(LONG_LIVED, None));
    let store = "crt-store s\n crt-base @/\n key-base @/\n load crt a.crt key b.key";
    let can_start = can_start();
    for (branches, global, rest, expected, text) in [
        (
            "2.6 3.0 3.2 3.4",
            "",
            "backend a\n server s a.invalid:1 init-addr libc,none",
            Valid,
            "a.invalid",
        ),
        ("2.6 3.0 3.2 3.4", "", " http-request set-header X-Node \"${HOSTNAME}\"", Valid, ""),
        ("3.2", "", "program p\n command /bin/true", Invalid, "expose-deprecated-directives"),
        ("3.4", "", "program p\n command /bin/true", Invalid, "HAProxy 3.3 removed"),
        ("3.2 3.4", "", " http-request set-header X \"\" otter4711", Invalid, ""),
        ("2.6 3.0", " tune.bufsize 32k", "", Invalid, "tune.bufsize 32k"),
        ("3.4", "", "backend web", Invalid, "same name"),
        ("3.4", "", "healthcheck probe\n typo", Invalid, "healthcheck probe"),
        (
            "3.2 3.4",
            " expose-experimental-directives",
            "acme a\n directory https://127.0.0.1:1/",
            Valid,
            "",
        ),
        ("3.0 3.2 3.4", "", store, Invalid, "does not belong to the certificate"),
        // Our own Lua file, with which a trial start ends.
        ("2.6 3.0 3.2 3.4", " zero-warning\n pidfile /tmp/preflight-trial.pid", "", Valid, ""),
        ("3.2 3.4", &format!(" zero-warning\n{CONVERSION}\n{LUA}"), "", Valid, ""),
        ("3.4", &format!(" tune.lua.openlibs string\n{CONVERSION}\n{LUA}"), "", Valid, ""),
        (
            "3.4",
            " master-worker\n tune.lua.openlibs none",
            "",
            Valid,
            "the trial start was left out",
        ),
    ] {
        let text_of_config =
            format!("global\n{}\n", global.replace("@/", "/usr/local/etc/haproxy/"))
                + &config(rest);
        let files = [
            ("haproxy.cfg", &*text_of_config),
            ("own.lua", ""),
            ("a.crt", &certificate),
            ("b.key", &foreign_key),
        ];
        let candidate = candidate(&files, Some(Kind::ConfigMap), |it| it.trial_start = can_start);
        for haproxy in haproxies().iter().filter(|it| branches.contains(&it.branch)) {
            let outcome = haproxy.judge(&candidate);
            let shown = format!("{outcome:?}");
            let is_right = outcome.verdict == expected && (shown.contains(text) || !can_start);
            assert!(
                is_right && !shown.contains("otter"),
                "{global}{rest} on {}: {shown}",
                haproxy.branch
            );
        }
    }
}
