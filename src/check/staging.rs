//! Converts a candidate to the temporary Secret that stores it, and back.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::{EnvVar, EnvVarSource, Secret, SecretKeySelector};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use crate::api::names::{self, annotation, label};
use crate::api::{Check, ConfigValidation};
use crate::candidate::{
    Bundle, BundleError, CANDIDATE_SECRET, Candidate, Comparison, Content, EnvValue,
};
use crate::cluster::owner_reference;

/// A candidate as the API stores it: the setting as a `Check` that refers to nothing that can
/// change, and the values of secret variables beside the files.
pub struct Staging<'a> {
    bundle: &'a Bundle,
    pub check: Check,
    variables: BTreeMap<String, Content>,
    comparison: &'a Comparison,
}

impl<'a> Staging<'a> {
    pub fn of(candidate: &'a Candidate) -> Self {
        let (bundle, setting) = (candidate.bundle(), candidate.setting());
        let mut free_keys =
            (0..).map(|n| format!("variable.{n}")).filter(|key| bundle.get(key).is_none());
        let mut variables = BTreeMap::new();
        let mut env = Vec::new();
        for (name, value) in &setting.env {
            let (value, value_from) = match value {
                EnvValue::Text(text) => (Some(text.clone()), None),
                EnvValue::FromPod(source) => (None, Some((**source).clone())),
                EnvValue::Secret(content) => {
                    let key = free_keys.next().unwrap_or_default();
                    variables.insert(key.clone(), content.clone());
                    let key =
                        SecretKeySelector { name: CANDIDATE_SECRET.into(), key, optional: None };
                    (None, Some(EnvVarSource { secret_key_ref: Some(key), ..Default::default() }))
                }
            };
            env.push(EnvVar { name: name.clone(), value, value_from });
        }
        // Literal values come last, because `$(NAME)` expands only variables that are listed earlier.
        env.sort_by_key(|variable| variable.value.is_some());
        let is_standard = setting.has_standard_layout();
        let check = Check {
            image: Some(setting.image.clone()),
            workload: None,
            mount_path: (!is_standard).then(|| setting.mount_path.clone().unwrap_or_default()),
            config_files: if is_standard { Vec::new() } else { setting.config_files.clone() },
            env,
            args: setting.args.clone(),
            timeout: setting.timeout.into(),
            strict: setting.strict,
            lints: setting.lints.clone(),
            refuse_new_warnings: setting.refuse_new_warnings,
            trial_start: setting.trial_start,
            requests: Vec::new(),
            requests_from: None,
            request_lists: setting.requests.clone(),
            pod: Box::new(setting.pod.clone()),
        };
        Self { bundle, check, variables, comparison: &setting.comparison }
    }

    pub fn check_size(&self) -> Result<(), BundleError> {
        self.bundle.check_size(self.variables.values().map(|value| value.bytes().len()).sum())
    }

    /// The Secret is immutable. The validation owns it until there is a Job.
    pub fn secret(&self, validation: &ConfigValidation) -> Secret {
        let source_map = self.bundle.source_map.encode();
        let mut annotations =
            BTreeMap::from_iter(source_map.map(|map| (annotation::SOURCE_MAP.to_owned(), map)));
        // A gate's validation has the resolved check in its spec. One made by hand doesn't.
        if validation.spec.candidate.is_none() {
            let check = serde_json::to_string(&self.check).unwrap_or_default();
            annotations.insert(annotation::CHECK.to_owned(), check);
            annotations
                .extend(self.comparison.encode().map(|it| (annotation::COMPARISON.into(), it)));
        }
        Secret {
            metadata: ObjectMeta {
                name: Some(names::check(validation.check_id())),
                labels: Some(labels(validation.check_id())),
                annotations: Some(annotations),
                owner_references: Some(vec![owner_reference(validation)]),
                ..ObjectMeta::default()
            },
            data: Some(secret_data(self.bundle.files().iter().chain(&self.variables))),
            immutable: Some(true),
            ..Secret::default()
        }
    }
}

/// The files of a temporary Secret, without the variables that `check` keeps there.
pub fn unstage(keys: Bundle, check: &Check) -> Bundle {
    let mut files = keys.files().clone();
    for key in check.env.iter().filter_map(|v| v.value_from.as_ref()?.secret_key_ref.as_ref()) {
        if key.name == CANDIDATE_SECRET {
            files.remove(&key.key);
        }
    }
    Bundle::from_secret(files, keys.source_map)
}

pub fn secret_data<'a>(
    files: impl IntoIterator<Item = (&'a String, &'a Content)>,
) -> BTreeMap<String, ByteString> {
    files.into_iter().map(|(key, value)| (key.clone(), ByteString(value.bytes().into()))).collect()
}

pub(crate) fn labels(check_id: &str) -> BTreeMap<String, String> {
    [(label::MANAGED_BY, names::CONTROLLER), (label::CHECK_ID, check_id)]
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::candidate::Setting;

    #[test]
    fn a_secret_variable_is_in_no_spec_and_is_no_file() {
        let mut bundle = Bundle::default();
        bundle.insert("variable.0", "a file of that name".into(), []).unwrap();
        let mut setting = Setting::new("haproxy:3.0");
        setting.env.insert("A".into(), EnvValue::Text("$(TOKEN)".into()));
        setting.env.insert("TOKEN".into(), EnvValue::Secret("hunter2".into()));
        let candidate = Candidate::new(bundle.clone(), setting);
        let staging = Staging::of(&candidate);

        assert!(!serde_json::to_string(&staging.check).unwrap().contains("hunter2"));
        assert_eq!(staging.check.env[1].name, "A");
        let data = staging.secret(&ConfigValidation::new("v", Default::default())).data.unwrap();
        assert_eq!(data["variable.1"].0, b"hunter2");
        let keys = data.into_iter().map(|(key, value)| (key, value.0.into())).collect();
        let staged = Bundle::from_secret(keys, bundle.source_map.clone());
        assert_eq!(unstage(staged, &staging.check), bundle);
    }
}
