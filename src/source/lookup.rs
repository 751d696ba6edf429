//! Finds the Secrets and ConfigMaps that a check's variables and volumes name.

use super::{Error, Reader, Stored};
use crate::api::{Culprit, Kind};
use crate::candidate::CANDIDATE_SECRET;

pub(super) struct Lookup<'a> {
    pub reader: &'a Reader,
    /// The temporary Secret, which `CANDIDATE_SECRET` stands for.
    pub staged: Option<&'a Stored>,
}

impl Lookup<'_> {
    pub async fn find(
        &self,
        kind: Kind,
        name: &str,
        optional: Option<bool>,
    ) -> Result<Option<Stored>, Error> {
        let found = match self.staged {
            Some(staged) if name == CANDIDATE_SECRET => Some(staged.clone()),
            _ => self.reader.stored(kind, name).await?,
        };
        if found.is_none() && optional != Some(true) {
            let missing = Error::not_found(format!("{kind} {name}, which the check's pod needs,"));
            return Err(missing.blaming(Culprit::new(kind, name)));
        }
        Ok(found)
    }
}
