//! What a lint's level does to the verdict, and how its code is shown.

use haproxy_preflight::api::Code;

use super::files;
use crate::check_support::{folder, haproxies};
use crate::platform_support::read;

const OLD_LINT: &str = "frontend other\n bind :8080";
const NEW_LINT: &str = "use_backend a\nuse_backend b if { path /b }";

#[test]
fn a_lint_fails_the_check_only_at_the_level_that_asks_for_it() {
    let Some(haproxy) = haproxies().pop() else { return };
    let fatal = format!("{NEW_LINT}\n{OLD_LINT}\nglobal\n zero-warning");
    for (text, flags, code, shows) in [
        (OLD_LINT, "", 0, "warning[duplicate-bind]"),
        (OLD_LINT, "--strict", 1, "warning[duplicate-bind]"),
        (OLD_LINT, "--lint duplicate-bind=Error", 1, "error[duplicate-bind]"),
        (OLD_LINT, "--strict --lint duplicate-bind=off", 0, "Valid: ./haproxy.cfg, "),
        (NEW_LINT, "--strict", 0, "warning[shadowed-rule]"),
        (NEW_LINT, "--lint shadowed-rule=Warning", 0, "warning[shadowed-rule]"),
        (NEW_LINT, "--strict --lint shadowed-rule=Warning", 1, "warnings fail this check"),
        (NEW_LINT, "-o sarif", 0, r#""ruleId": "shadowed-rule""#),
        (NEW_LINT, "-o json", 0, r#""code": "shadowed-rule""#),
        (&fatal, "--lint shadowed-rule=Warning", 0, "2 warnings"),
        (NEW_LINT, "--lint shadow-rule=Off", 2, "the nearest is shadowed-rule"),
        (NEW_LINT, "--lint shadowed-rule", 2, "CODE=Error"),
    ] {
        let ran =
            haproxy.check(folder(&files(text)).path(), &Vec::from_iter(flags.split_whitespace()));
        assert!(ran.code == code && ran.says(shows), "{flags}: {ran:#?}");
    }
}

#[test]
fn every_code_has_its_entry_in_the_manual() {
    let page = read("docs/lints.md");
    for code in Code::ALL.iter().map(|code| code.name()) {
        let is_lint = Code::of_lint(code).is_ok();
        let entry = if is_lint { format!("\n### {code}\n") } else { format!("\n| `{code}` |") };
        assert!(page.contains(&entry), "docs/lints.md lacks {code}");
    }
}
