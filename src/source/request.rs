//! Builds a candidate from a source, a check and a snapshot.

use kube::ResourceExt;

use super::instance::PreparedRender;
use super::snapshot::{BuildResult, View};
use super::{Error, InstanceResources, Serving, files, setting, workload};
use crate::api::{
    Check, Code, ConfigGate, Culprit, Finding, Kind, LintLevel, Reason, Source, Workload,
};
use crate::candidate::{Bundle, Candidate, Setting};
use crate::cluster::PodKind;

pub struct Request<'a> {
    pub source: &'a Source,
    pub check: &'a Check,
    /// The gate or validation, which is to blame for an inline file.
    pub owner: Culprit,
    /// The Secret that the candidate is meant for.
    pub runtime_secret: Option<&'a str>,
}

/// The files of a source, with all their inputs read. Only the slow step, a render, may be left.
pub(super) enum PreparedFiles {
    Joined(Bundle),
    Render(Box<PreparedRender>),
}

impl PreparedFiles {
    /// Returns the files and the renderer's warnings, unless the files are too large for a Secret.
    pub fn finish(self) -> Result<(Bundle, Vec<Finding>), Error> {
        let (bundle, warnings) = match self {
            Self::Joined(bundle) => (bundle, Vec::new()),
            Self::Render(render) => render.run()?,
        };
        bundle.check_size(0)?;
        Ok((bundle, warnings))
    }
}

impl<'a> Request<'a> {
    pub(crate) fn of_gate(gate: &'a ConfigGate) -> Self {
        let owner = Culprit::new(Kind::ConfigGate, gate.name_any());
        Self { source: &gate.spec.source, check: &gate.spec.check, owner, runtime_secret: None }
    }

    /// Returns the candidate and the renderer's warnings. It does no I/O.
    pub(crate) fn build(&self, view: View) -> BuildResult<(Candidate, Vec<Finding>)> {
        let resources = self.resources(view)?;
        let (bundle, warnings) = self.prepare_files(view, resources.as_ref())?.finish()?;
        let setting = self.setting(view, resources.as_ref(), &bundle, None)?;
        Ok((Candidate::new(bundle, setting), warnings))
    }

    pub(crate) fn workload(&self) -> Option<&'a Workload> {
        self.source.workload.as_ref().or(self.check.workload.as_ref())
    }

    /// Returns `None` unless the source is an Instance.
    pub(super) fn resources(&self, view: View) -> BuildResult<Option<InstanceResources>> {
        self.source
            .instance
            .as_ref()
            .map(|it| InstanceResources::select(view, &it.name))
            .transpose()
    }

    /// Reads all that the files are made from. `resources` are those of `source.instance`.
    pub(super) fn prepare_files(
        &self,
        view: View,
        resources: Option<&InstanceResources>,
    ) -> BuildResult<PreparedFiles> {
        if let Some(resources) = resources {
            return Ok(PreparedFiles::Render(Box::new(resources.prepare_render(view)?)));
        }
        let Self { source, check, owner, .. } = self;
        let bundle = files::build(view, &source.files, owner)?;
        if self.workload().is_none() && check.config_files.is_empty() {
            files::require_config(&bundle)?;
        }
        Ok(PreparedFiles::Joined(bundle))
    }

    /// The renderer's warnings fail a candidate under `strict`, or if their level is `Error`.
    pub fn refuse_if_strict(&self, warnings: &[Finding]) -> Result<(), Error> {
        let why = match Code::RenderWarning.level(&self.check.lints) {
            LintLevel::Error => "check.lints makes render-warning an error",
            LintLevel::Warning if self.check.strict => "a warning, and check.strict is set",
            _ => return Ok(()),
        };
        let Some(warning) = warnings.first() else { return Ok(()) };
        let message = format!("{} ({why})", warning.message);
        Err(Error::new(Reason::InvalidConfig, message).blaming(warning.culprit.clone()))
    }

    /// What to show beside a candidate's verdict: the renderer's warnings, and the check's caveats.
    pub(crate) fn remarks(&self, candidate: &Candidate, warnings: &[Finding]) -> Vec<Finding> {
        let is_shown = Code::RenderWarning.level(&self.check.lints) != LintLevel::Off;
        warnings.iter().filter(|_| is_shown).cloned().chain(candidate.caveats()).collect()
    }

    /// The image, variables and pod with which these files are to be checked.
    pub(super) fn setting(
        &self,
        view: View,
        resources: Option<&InstanceResources>,
        bundle: &Bundle,
        running: Option<&PodKind>,
    ) -> BuildResult<Setting> {
        let Self { source, check, .. } = *self;
        // With `source.workload`, every file comes from the workload's own volumes.
        let runtime_secret = self.runtime_secret.filter(|_| source.workload.is_none());
        setting::refuse_unsafe_fields(check)?;
        let mut serving = match (self.workload(), resources) {
            (Some(named), _) => {
                workload::serving(view, named, runtime_secret, check.trial_start, running)?
            }
            (None, Some(resources)) => Serving::of_instance(&resources.instance)?,
            (None, None) => Serving::default(),
        };
        serving.runtime_secret = runtime_secret.map(str::to_owned).or(serving.runtime_secret);
        setting::build(view, check, &serving, bundle)
    }
}

#[cfg(test)]
mod tests;
