//! Dates and chains, which HAProxy never looks at.

use std::cell::LazyCell;
use std::collections::HashSet;

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use crate::diagnose::blame::{Place, Problem};
use crate::diagnose::parsed::{File, ParsedCandidate};
use crate::diagnose::pem::{self, Certificate, date};
use crate::diagnose::served::{NEAR_END, named_by};

/// How far the issuer's clock may be ahead of ours before a certificate is "not yet valid".
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);

pub fn served(parsed: &ParsedCandidate, now: Timestamp) -> Vec<Problem> {
    let roots = LazyCell::new(|| roots(parsed));
    let completes_chains = parsed.config.global("issuers-chain-path").is_some();
    let mut problems = Vec::new();
    for (file, user) in named_by("crt", parsed) {
        let chain = pem::certificates(&file.content.text());
        let Some(leaf) = chain.first() else { continue };
        problems.extend(chain.iter().filter_map(|certificate| dates(certificate, &file, now)));
        // A chain in the wrong order is HAProxy's to refuse.
        let has_issuer =
            leaf.is_self_signed() || chain.iter().any(|it| it.signed(leaf) || leaf.signed(it));
        // A backend server usually trusts the issuer of our client certificate, and needs no chain.
        let faces_clients = !user.keyword().contains("server");
        if faces_clients && !has_issuer && !completes_chains && !roots.contains(&leaf.issuer) {
            let message = format!(
                "{} lacks the certificate of its issuer ({}): clients that don't have that \
                 intermediate can't verify it. Add it after the site's own.",
                file.name, leaf.issuer
            );
            problems.push(Problem { message, place: Place::part_of(&file, leaf.line) });
        }
    }
    problems
}

/// The subjects of all self-signed certificates in the files. A chain may leave out its root.
fn roots(parsed: &ParsedCandidate) -> HashSet<String> {
    let contents = parsed.files.bundle.files().values().chain(parsed.setting.mounted.values());
    let all = contents.flat_map(|content| pem::certificates(&content.text()));
    all.filter(Certificate::is_self_signed).map(|root| root.subject).collect()
}

fn dates(certificate: &Certificate, file: &File, now: Timestamp) -> Option<Problem> {
    let Certificate { subject, not_before, not_after, line, .. } = certificate;
    let fault = if *not_after < now {
        format!("expired on {}", date(*not_after))
    } else if not_before.duration_since(now) > CLOCK_SKEW {
        format!("is not yet valid: it starts on {}", date(*not_before))
    } else if not_after.duration_since(now) < NEAR_END {
        format!("is near its end: it expires on {}", date(*not_after))
    } else {
        return None;
    };
    let subject = if subject.is_empty() { String::new() } else { format!(" {subject}") };
    let message = format!("the certificate{subject} in {} {fault}", file.name);
    Some(Problem { message, place: Place::part_of(file, *line) })
}

/// Old authorities often stay in a file, so only the one that lasts longest counts.
pub fn authorities(parsed: &ParsedCandidate, now: Timestamp) -> Vec<Problem> {
    let lint = |(file, _): (File, _)| {
        let all = pem::certificates(&file.content.text());
        dates(all.iter().max_by_key(|authority| authority.not_after)?, &file, now)
    };
    named_by("ca-file", parsed).into_iter().filter_map(lint).collect()
}

pub fn revocation_lists(parsed: &ParsedCandidate, now: Timestamp) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (file, user) in named_by("crl-file", parsed) {
        for block in pem::blocks(&file.content.text()) {
            let Some(end) = block.next_update().filter(|&end| end < now) else { continue };
            let message = format!(
                "the revocation list in {} expired on {}: {} will refuse all certificates of its \
                 issuer, good ones too",
                file.name,
                date(end),
                parsed.section_label(user).unwrap_or_default()
            );
            problems.push(Problem { message, place: Place::part_of(&file, block.line) });
        }
    }
    problems
}
