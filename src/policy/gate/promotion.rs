//! What it takes to put files into service.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::loops::keys_read_as_variables;
use super::observed::Observed;
use super::proposal::Proposal;
use super::target::{LastWrite, current_entry, entry, former_entries, has_label_of};
use crate::api::{Culprit, Kind, Mode};
use crate::candidate::{Bundle, Candidate};
use crate::check::Passed;
use crate::revision::{Record, Revision};
use crate::source::{Ingredients, Stored};

/// A write of the runtime Secret. It is made only from a [`Passed`], or from a revision with the
/// files that the gate last wrote.
pub struct Promotion<'a> {
    pub files: &'a Bundle,
    /// The digest of the candidate.
    pub digest: &'a str,
    /// `None` for a revision that is put back.
    pub candidate: Option<&'a Candidate>,
    pub ingredients: Option<&'a Ingredients>,
    /// The earlier revision that this brings back.
    pub restores: Option<u32>,
    pub secret_name: String,
    /// In mode `Operator`, the Instance that owns the Secret.
    pub owner: Option<&'a ObjectMeta>,
    pub current: Option<&'a Stored>,
    /// The Secret, if it has the right data and label already.
    pub up_to_date: Option<&'a ObjectMeta>,
    pub refresh_pods: bool,
    /// The drift that this write undoes, if it changes nothing else.
    pub repairs: Option<String>,
    /// The names of former runtime Secrets to delete.
    pub prune: Vec<String>,
    files_digest: String,
}

impl<'a> Promotion<'a> {
    pub fn of(observed: &'a Observed<'a>, proposal: &'a Proposal, passed: &Passed<'a>) -> Self {
        let mut candidate = passed.candidate();
        let gate = observed.gate;
        let is_operators = gate.spec.mode == Mode::Operator;
        // The operator's variant of the same change is not worth a write.
        let same =
            observed.in_service().filter(|it| is_operators && it.change() == candidate.change());
        candidate = same.unwrap_or(candidate);
        let mut promotion = Self::new(observed, candidate.bundle(), candidate.digest().as_str());
        (promotion.candidate, promotion.ingredients) =
            (Some(candidate), proposal.ingredients.as_ref());
        if is_operators {
            promotion.owner = observed.resources().map(|it| &it.instance.metadata);
            promotion.up_to_date = same.and(promotion.current).map(|it| &it.metadata);
            promotion.refresh_pods = same.is_none();
            let is_gone = promotion.current.is_none();
            promotion.repairs =
                is_gone.then(|| format!("Secret {} was deleted", gate.secret_name()));
        } else if gate.prunes() {
            let is_input = |name: &String| {
                let is_ingredient =
                    |it: &Ingredients| it.contains(&Culprit::new(Kind::Secret, name));
                keys_read_as_variables(gate, name).next().is_some()
                    || observed.ingredients().is_some_and(is_ingredient)
            };
            let former = former_entries(gate).map(|entry| entry.name.clone());
            promotion.prune = former.filter(|name| !is_input(name)).collect();
        }
        promotion
    }

    pub fn putting_back(observed: &'a Observed<'a>, record: &'a Record, it: &'a Revision) -> Self {
        let promotion = Self::new(observed, &it.files, &record.entry.digest);
        Self { ingredients: it.ingredients.as_ref(), ..promotion }
    }

    fn new(observed: &'a Observed<'a>, files: &'a Bundle, digest: &'a str) -> Self {
        let (gate, current) = (observed.gate, observed.runtime_secret());
        let files_digest = files.digest().to_string();
        let is_new = current_entry(gate).is_none_or(|entry| entry.files_digest != files_digest);
        let with_data = current.filter(|it| it.data == *files.files()).map(|it| &it.metadata);
        Self {
            files,
            digest,
            candidate: None,
            ingredients: None,
            restores: None,
            secret_name: gate.secret_name(),
            owner: None,
            current,
            up_to_date: with_data.filter(|secret| has_label_of(gate, secret) == Some(true)),
            // `is_new` also covers a restart between the write and the refresh.
            refresh_pods: is_new || with_data.is_none(),
            repairs: LastWrite::of(gate, current).and_then(|last| last.drift).filter(|_| !is_new),
            prune: Vec::new(),
            files_digest,
        }
    }

    pub fn as_written(&self, secret: &ObjectMeta) -> LastWrite {
        let entry = entry(self.secret_name.clone(), secret, self.files_digest.clone());
        LastWrite { digest: self.digest.to_owned(), entry, drift: None }
    }
}
