//! The codes of our own findings, and their levels. docs/lints.md has an entry for each.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum LintLevel {
    Error,
    Warning,
    Off,
}

/// The level of each lint that a user has named, by its code.
pub type LintLevels = BTreeMap<String, LintLevel>;

/// What a finding does to the verdict, unless a user has set its level.
#[derive(Clone, Copy, PartialEq)]
enum Weight {
    Fails,
    /// A warning that fails a `strict` check.
    FailsIfStrict,
    /// A warning that is newer than `strict`. If it failed such a check, an upgrade could freeze a gate.
    Warns,
    /// It is no lint, and its level can't be set.
    Fixed,
}

macro_rules! codes {
    ($($variant:ident $name:literal $weight:ident $summary:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $summary] $variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub const fn summary(self) -> &'static str {
                match self { $(Self::$variant => $summary,)* }
            }

            const fn weight(self) -> Weight {
                match self { $(Self::$variant => Weight::$weight,)* }
            }
        }
    };
}

codes! {
    KeyMismatch "key-mismatch" Fails "A private key does not belong to its certificate";
    InvalidRenewal "invalid-renewal" Fails "An expired or not yet valid certificate replaces a valid one";
    RenewalDropsName "renewal-drops-name" Warns "A renewal no longer covers a name";
    CertificateExpired "certificate-expired" FailsIfStrict "A certificate has expired";
    CertificateNotYetValid "certificate-not-yet-valid" FailsIfStrict "A certificate is not yet valid";
    CertificateExpiring "certificate-expiring" FailsIfStrict "A certificate is near its end";
    OlderCertificateWins "older-certificate-wins" Warns "An older certificate is served in place of a newer one";
    MissingIntermediate "missing-intermediate" FailsIfStrict "A certificate lacks that of its issuer";
    BadChainSignature "bad-chain-signature" Warns "A certificate is not signed by the issuer in its chain";
    RevocationListExpired "revocation-list-expired" FailsIfStrict "A revocation list has expired";

    DuplicateBind "duplicate-bind" FailsIfStrict "Two binds share one address";
    UnknownBackend "unknown-backend" FailsIfStrict "A map or rule names a backend that does not exist";
    ShadowedRule "shadowed-rule" Warns "An earlier rule takes all that a rule would match";
    AclNeverMatches "acl-never-matches" Warns "A pattern or condition can never match";
    DeadListEntry "dead-list-entry" Warns "An entry of a map or pattern file can never match";
    PathRewritten "path-rewritten" Warns "A path is rewritten before use_backend tests it";
    SniWithoutWait "sni-without-wait" Warns "Routing by SNI does not wait for the ClientHello";
    SpoeNeverSent "spoe-never-sent" Warns "No rule sends an SPOE group";

    ShortServiceName "short-service-name" Warns "A server under resolvers has a name that needs a search domain";
    InitAddrWithoutResolvers "init-addr-without-resolvers" Warns "A server may start with no address, and never gets one";
    UnknownService "unknown-service" Warns "A host name matches no Service in the manifests";

    EmptyVariable "empty-variable" FailsIfStrict "A variable is unset or empty";
    UnquotedVariable "unquoted-variable" Warns "A variable outside double quotes is read as text";
    CommentCutsValue "comment-cuts-value" FailsIfStrict "A # cuts a value short";
    TimeoutWithoutUnit "timeout-without-unit" Warns "A time with no unit is only a few milliseconds";
    SizeSuffixIgnored "size-suffix-ignored" Warns "This HAProxy ignores the suffix of a size";
    UnknownDirective "unknown-directive" Warns "A misspelt directive in a skipped block is ignored";
    RenderWarning "render-warning" FailsIfStrict "The operator drops or changes what a field says";

    UnusableInput "unusable-input" Fixed "The inputs give no config to check";
    HaproxyFailed "haproxy-failed" Fixed "HAProxy crashed, or refused the config without naming the cause";
    RequestFailed "request-failed" Fixed "A request did not fare as its test expects";
    InvalidRequestTest "invalid-request-test" Fixed "A request test can't be read";
    UnresolvedName "unresolved-name" Fixed "A host name does not resolve";
    StubbedNames "stubbed-names" Fixed "Host names were not looked up";
    CheckDiffers "check-differs" Fixed "The check could not do all as the serving pod does";
    IdleBypass "idle-bypass" Fixed "A bypass names another digest";
    FindingsCut "findings-cut" Fixed "There are more findings than a list holds";
}

impl Code {
    /// The codes whose level can be set.
    pub fn lints() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().filter(|code| code.weight() != Weight::Fixed)
    }

    /// The error names the likeliest code that was meant.
    pub fn of_lint(name: &str) -> Result<Self, String> {
        Self::lints().find(|code| code.name() == name).ok_or_else(|| {
            let names = Self::lints().map(Self::name);
            let nearest = names.min_by_key(|known| strsim::osa_distance(known, name));
            format!(
                "{name:?} is not the code of a lint; the nearest is {}",
                nearest.unwrap_or_default()
            )
        })
    }

    pub(crate) fn level(self, levels: &LintLevels) -> LintLevel {
        let default =
            if self.weight() == Weight::Fails { LintLevel::Error } else { LintLevel::Warning };
        levels.get(self.name()).copied().unwrap_or(default)
    }

    pub(crate) fn fails_if_strict(self, levels: &LintLevels) -> bool {
        self.weight() == Weight::FailsIfStrict || levels.contains_key(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_lint_fails_strict_only_where_it_is_named() {
        let (error, warning) = (LintLevel::Error, LintLevel::Warning);
        for (code, level, expected, fails_if_strict) in [
            (Code::DuplicateBind, None, warning, true),
            (Code::DuplicateBind, Some(LintLevel::Error), error, true),
            (Code::ShadowedRule, None, warning, false),
            (Code::ShadowedRule, Some(LintLevel::Warning), warning, true),
            (Code::KeyMismatch, None, error, false),
            (Code::KeyMismatch, Some(LintLevel::Off), LintLevel::Off, true),
        ] {
            let levels = LintLevels::from_iter(level.map(|level| (code.name().to_owned(), level)));
            let found = (code.level(&levels), code.fails_if_strict(&levels));
            assert_eq!(found, (expected, fails_if_strict), "{code:?} at {level:?}");
        }
    }

    #[test]
    fn a_misspelt_code_names_the_nearest() {
        assert_eq!(Code::of_lint("duplicate-bind"), Ok(Code::DuplicateBind));
        assert!(Code::of_lint("duplicate-binds").unwrap_err().ends_with("is duplicate-bind"));
        assert!(Code::of_lint("unusable-input").is_err());
    }
}
