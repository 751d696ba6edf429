//! Compares a certificate with the one in service that it replaces.

use std::collections::{BTreeSet, HashMap};

use k8s_openapi::jiff::Timestamp;

use super::Hit;
use super::certificates::{CLOCK_SKEW, EXPIRED, describe, invalidity, lasting_authority};
use crate::api::{Code, Finding};
use crate::diagnose::blame::Place;
use crate::diagnose::parsed::{File, ParsedCandidate};
use crate::diagnose::pem::Certificate;
use crate::diagnose::served::{Loaded, each_file, loaded, named_by};

pub fn renewals(
    parsed: &ParsedCandidate,
    in_service: &ParsedCandidate,
    now: Timestamp,
) -> Vec<Hit> {
    let (new, old) = (loaded(parsed), loaded(in_service));
    let (new_winners, old_winners) = (winners(&new), winners(&old));
    let old_files: HashMap<_, _> = each_file(&old).map(|it| (&it.file.name, it)).collect();
    let mut hits = Vec::new();
    for it in each_file(&new) {
        let before = old_files.get(&it.file.name).copied();
        let won = new_winners.iter().filter(|(_, winner)| winner.file.name == it.file.name);
        let rivals = won.filter_map(|(name, _)| covering(&old_winners, name));
        let mut replaced = Vec::from_iter(before.into_iter().chain(rivals));
        replaced[usize::from(before.is_some())..].sort_by_key(|old| &old.file.name);
        let hit = match invalidity(it.leaf(), now) {
            // A certificate that has expired in service is compared with itself. The old one is
            // then invalid too, so nothing is reported.
            Some(_) => replaced
                .iter()
                .find_map(|old| invalid_renewal(it.leaf(), old.leaf(), &it.file, now)),
            None => replaced.first().and_then(|old| dropped_names(it, old, &new_winners)),
        };
        hits.extend(hit.map(|hit| hit.loaded_at(it.user)));
    }
    for (file, user) in named_by("ca-file", parsed) {
        let old = in_service.named(&file.name).and_then(|file| lasting_authority(&file, now));
        let both = lasting_authority(&file, now).zip(old);
        let hit = both.and_then(|(new, old)| invalid_renewal(&new, &old, &file, now));
        hits.extend(hit.map(|hit| hit.loaded_at(user)));
    }
    hits
}

/// When the next certificate that is not yet valid becomes so.
pub fn first_start(parsed: &ParsedCandidate, now: Timestamp) -> Option<Timestamp> {
    let authorities = named_by("ca-file", parsed);
    let authorities = authorities.iter().filter_map(|(file, _)| lasting_authority(file, now));
    let leaves = loaded(parsed);
    let starts =
        leaves.iter().map(|it| it.leaf().not_before).chain(authorities.map(|it| it.not_before));
    starts.filter_map(|start| start.checked_sub(CLOCK_SKEW).ok()).filter(|it| *it > now).min()
}

type Winners<'l> = HashMap<&'l str, &'l Loaded<'l>>;

/// For each name, the first certificate that a client can get.
fn winners<'l>(loaded: &'l [Loaded<'l>]) -> Winners<'l> {
    let facing = loaded.iter().rev().filter(|it| it.is_offered());
    facing.flat_map(|it| it.names().into_iter().map(move |name| (name, it))).collect()
}

fn covering<'l>(winners: &Winners<'l>, name: &str) -> Option<&'l Loaded<'l>> {
    let wildcard = || winners.get(format!("*.{}", name.split_once('.')?.1).as_str());
    winners.get(name).or_else(wildcard).copied()
}

fn invalid_renewal(
    new: &Certificate,
    old: &Certificate,
    file: &File,
    now: Timestamp,
) -> Option<Hit> {
    let (_, fault) = invalidity(new, now).filter(|_| invalidity(old, now).is_none())?;
    let message = format!("{} {fault}, and would replace a valid one", describe(new, file));
    Some(Hit::new(Code::InvalidRenewal, Place::part_of(file, new.line), message))
}

/// Whether a renewal is refused because it has expired, so that waiting can't make it valid. A
/// stored finding has no field for that, so this reads its message.
pub fn is_expired_renewal(finding: &Finding) -> bool {
    finding.has_code(Code::InvalidRenewal) && finding.message.contains(&format!(" {EXPIRED} "))
}

fn dropped_names(new: &Loaded, old: &Loaded, winners: &Winners) -> Option<Hit> {
    let own: Winners = new.leaf().names.iter().map(|name| (name.as_str(), new)).collect();
    let is_covered = |name: &str| {
        covering(&own, name).is_some()
            || covering(winners, name).is_some_and(|other| other.file.name != new.file.name)
    };
    let lost: BTreeSet<_> =
        old.leaf().names.iter().map(String::as_str).filter(|it| !is_covered(it)).collect();
    let more = if lost.len() > 3 { format!(" and {} more", lost.len() - 3) } else { String::new() };
    let message = format!(
        "{} no longer covers {}{more}, as the one in service does: clients that ask for such a \
         name will refuse it",
        describe(new.leaf(), &new.file),
        Vec::from_iter(lost.iter().copied().take(3)).join(", ")
    );
    let place = Place::part_of(&new.file, new.leaf().line);
    (!lost.is_empty() && new.faces_clients())
        .then(|| Hit::new(Code::RenewalDropsName, place, message))
}
