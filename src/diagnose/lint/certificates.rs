//! Dates and chains, which HAProxy never looks at.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use k8s_openapi::jiff::{SignedDuration, Timestamp};

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::parsed::{File, ParsedCandidate};
use crate::diagnose::pem::{self, Certificate, date};
use crate::diagnose::served::{Loaded, NEAR_END, each_file, named_by};

/// How far the issuer's clock may be ahead of ours before a certificate is "not yet valid".
pub(super) const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);
pub(super) const EXPIRED: &str = "expired on";

pub fn served(loaded: &[Loaded], parsed: &ParsedCandidate, now: Timestamp) -> Vec<Hit> {
    let roots = LazyCell::new(|| roots(parsed));
    let completes_chains = parsed.config.global("issuers-chain-path").is_some();
    let mut hits = Vec::new();
    for it @ Loaded { file, chain, .. } in each_file(loaded) {
        let mut own: Vec<_> = chain.iter().filter_map(|it| dates(it, file, now)).collect();
        own.extend(chain.iter().take(8).filter_map(|it| bad_signature(it, chain, file)));
        // HAProxy refuses a chain in the wrong order itself, so any order counts here.
        let leaf = it.leaf();
        let has_issuer =
            leaf.is_self_signed() || chain.iter().any(|it| it.signed(leaf) || leaf.signed(it));
        // A backend server usually trusts the issuer of our client certificate, and needs no chain.
        if it.faces_clients() && !has_issuer && !completes_chains && !roots.contains(&leaf.issuer) {
            let message = format!(
                "{} lacks the certificate of its issuer ({}): clients that don't have that \
                 intermediate can't verify it. Add it after the site's own.",
                file.name, leaf.issuer
            );
            own.push(Hit::new(Code::MissingIntermediate, Place::part_of(file, leaf.line), message));
        }
        hits.extend(own.into_iter().map(|hit| hit.loaded_at(it.user)));
    }
    hits
}

/// The subjects of all self-signed certificates in the files. A chain may leave out its root.
fn roots(parsed: &ParsedCandidate) -> HashSet<String> {
    let contents = parsed.files.bundle.files().values().chain(parsed.setting.mounted.values());
    let all = contents.flat_map(|content| pem::certificates(&content.text()));
    all.filter(Certificate::is_self_signed).map(|root| root.subject).collect()
}

fn bad_signature(signed: &Certificate, chain: &[Certificate], file: &File) -> Option<Hit> {
    let mut issuers = chain.iter().filter(|it| it.signed(signed)).take(8).peekable();
    let line = issuers.peek()?.line;
    let message = format!(
        "the certificate {} in {} has the name of the issuer of {}, but did not sign it: clients \
         can't verify the chain. Use the intermediate that came with the certificate.",
        signed.issuer, file.name, signed.subject
    );
    let is_bad = issuers.all(|issuer| issuer.disowns(signed));
    is_bad.then(|| Hit::new(Code::BadChainSignature, Place::part_of(file, line), message))
}

/// What is wrong with its dates, if it is not valid now.
pub(super) fn invalidity(certificate: &Certificate, now: Timestamp) -> Option<(Code, String)> {
    let Certificate { not_before, not_after, .. } = *certificate;
    if not_after < now {
        Some((Code::CertificateExpired, format!("{EXPIRED} {}", date(not_after))))
    } else if not_before.duration_since(now) > CLOCK_SKEW {
        let fault = format!("is not yet valid: it starts on {}", date(not_before));
        Some((Code::CertificateNotYetValid, fault))
    } else {
        None
    }
}

pub(super) fn describe(certificate: &Certificate, file: &File) -> String {
    let gap = if certificate.subject.is_empty() { "" } else { " " };
    format!("the certificate{gap}{} in {}", certificate.subject, file.name)
}

fn dates(certificate: &Certificate, file: &File, now: Timestamp) -> Option<Hit> {
    let end = certificate.not_after;
    let near_end =
        || (Code::CertificateExpiring, format!("is near its end: it expires on {}", date(end)));
    let (code, fault) = invalidity(certificate, now)
        .or_else(|| (end.duration_since(now) < NEAR_END).then(near_end))?;
    let message = format!("{} {fault}", describe(certificate, file));
    Some(Hit::new(code, Place::part_of(file, certificate.line), message))
}

pub fn older_winners(loaded: &[Loaded], parsed: &ParsedCandidate, now: Timestamp) -> Vec<Hit> {
    let (mut winners, mut reported, mut hits) = (HashMap::new(), HashSet::new(), Vec::new());
    for later in loaded.iter().filter(|it| it.is_offered()) {
        let section = parsed.config.section_of(later.user).map(std::ptr::from_ref);
        let bind = (later.user.keyword() == "bind").then_some(later.user.number);
        for name in later.names() {
            // A client picks between an RSA and an ECDSA certificate, so both are served.
            let rivals = (section, bind, name, later.leaf().rsa_bits.is_some());
            let first = *winners.entry(rivals).or_insert(later);
            let (old, new) = (first.leaf(), later.leaf());
            let is_older = old.not_after < new.not_after && old.not_before <= new.not_before;
            if is_older
                && invalidity(new, now).is_none()
                && reported.insert((&first.file.name, &later.file.name))
            {
                let message = format!(
                    "for {name}, HAProxy serves {}, which ends on {}, and not the newer {}: it \
                     takes the first that it loads. Remove the older one.",
                    first.file.name,
                    date(old.not_after),
                    later.file.name
                );
                let place = Place::part_of(&first.file, old.line);
                hits.push(
                    Hit::new(Code::OlderCertificateWins, place, message).loaded_at(first.user),
                );
            }
        }
    }
    hits
}

/// Old and future authorities often share a file, so only the valid one that lasts longest counts.
pub(super) fn lasting_authority(file: &File, now: Timestamp) -> Option<Certificate> {
    let all = pem::certificates(&file.content.text()).into_iter();
    all.max_by_key(|it| (invalidity(it, now).is_none(), it.not_after))
}

pub fn authorities(parsed: &ParsedCandidate, now: Timestamp) -> Vec<Hit> {
    let lint = |(file, user): (File, _)| {
        Some(dates(&lasting_authority(&file, now)?, &file, now)?.loaded_at(user))
    };
    named_by("ca-file", parsed).into_iter().filter_map(lint).collect()
}

pub fn revocation_lists(parsed: &ParsedCandidate, now: Timestamp) -> Vec<Hit> {
    let mut hits = Vec::new();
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
            let place = Place::part_of(&file, block.line);
            hits.push(Hit::new(Code::RevocationListExpired, place, message).loaded_at(user));
        }
    }
    hits
}
