//! A source and a check, to a candidate.

use super::{Error, InstanceResources, Reader, Serving, gather, resolve, workload};
use crate::api::{Check, Culprit, Finding, Reason, Source};
use crate::candidate::{Bundle, Candidate};

pub struct Request<'a> {
    pub source: &'a Source,
    pub check: &'a Check,
    /// The gate or validation, which is to blame for an inline file.
    pub owner: Culprit,
    /// The Secret that the candidate is meant for.
    pub runtime_secret: Option<&'a str>,
}

impl Request<'_> {
    /// Also returns the renderer's warnings. `family` is that of `source.instance`.
    pub async fn candidate(
        &self,
        reader: &Reader,
        family: Option<&InstanceResources>,
    ) -> Result<(Candidate, Vec<Finding>), Error> {
        let (bundle, warnings) = match family {
            Some(family) => gather::render_instance(reader, family).await?,
            None => (gather::read_files(reader, &self.source.files, &self.owner).await?, vec![]),
        };
        bundle.check_size(0)?;
        Ok((self.with_files(reader, family, bundle).await?, warnings))
    }

    /// Under `strict`, the renderer's warnings fail a candidate too.
    pub fn refuse_if_strict(&self, warnings: &[Finding]) -> Result<(), Error> {
        let Some(warning) = warnings.first().filter(|_| self.check.strict) else { return Ok(()) };
        let message = format!("{} (a warning, and check.strict is set)", warning.message);
        Err(Error::new(Reason::InvalidConfig, message).blaming(warning.culprit.clone()))
    }

    /// These files, in the setting that the request asks for.
    pub async fn with_files(
        &self,
        reader: &Reader,
        family: Option<&InstanceResources>,
        bundle: Bundle,
    ) -> Result<Candidate, Error> {
        let Self { check, runtime_secret, .. } = *self;
        let mut serving = match (&check.workload, family) {
            (Some(named), _) => {
                workload::mirror(reader, named, runtime_secret, check.trial_start).await?
            }
            (None, Some(family)) => Serving::of_instance(&family.instance)?,
            (None, None) => Serving::default(),
        };
        serving.runtime_secret = runtime_secret.map(str::to_owned).or(serving.runtime_secret);
        let setting = resolve(reader, check, &serving, &bundle, None).await?;
        Ok(Candidate::new(bundle, setting))
    }
}
