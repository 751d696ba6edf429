//! The temporary Secrets that carry the Secrets of `validate -f` to a validation.
//!
//! They have a check's label, so the controller's sweep removes them if this command is killed.

use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, ObjectMeta, Patch, PatchParams, PostParams};
use kube::{Api, ResourceExt};
use serde_json::json;
use uuid::Uuid;

use super::output;
use crate::api::names::label;
use crate::api::{ConfigValidation, StandInSecret};
use crate::cluster::{ApiError, During, owner_reference};

pub struct StandIns<'a> {
    api: Api<Secret>,
    /// Each of the user's Secrets, with the name of its stand-in.
    secrets: Vec<(&'a Secret, String)>,
}

impl<'a> StandIns<'a> {
    pub fn of(api: Api<Secret>, secrets: &'a [Secret], validation: &str) -> Self {
        let names = (0..).map(|index| format!("{validation}-{index}"));
        Self { api, secrets: secrets.iter().zip(names).collect() }
    }

    pub fn for_spec(&self) -> Vec<StandInSecret> {
        let entry = |(secret, from): &(&Secret, String)| StandInSecret {
            name: secret.name_any(),
            from: from.clone(),
        };
        self.secrets.iter().map(entry).collect()
    }

    pub async fn create(&self) -> Result<(), ApiError> {
        for (secret, name) in &self.secrets {
            let labels = Some([(label::CHECK_ID.to_owned(), Uuid::new_v4().to_string())].into());
            let metadata = ObjectMeta { name: Some(name.clone()), labels, ..ObjectMeta::default() };
            let stand_in = Secret { metadata, type_: None, ..(*secret).clone() };
            let created = self.api.create(&PostParams::default(), &stand_in).await;
            created.during(format!("create a stand-in for Secret {}", secret.name_any()))?;
        }
        Ok(())
    }

    /// Makes the validation their owner, so that the sweep leaves them alone until its verdict.
    pub async fn give_to(&self, validation: &ConfigValidation) -> Result<(), ApiError> {
        let (labels, owner) =
            (json!({label::CHECK_ID: validation.check_id()}), owner_reference(validation));
        let patch =
            Patch::Merge(json!({"metadata": {"labels": labels, "ownerReferences": [owner]}}));
        for (_, name) in &self.secrets {
            let patched = self.api.patch_metadata(name, &PatchParams::default(), &patch).await;
            patched.during(format!("give Secret {name} to its validation"))?;
        }
        Ok(())
    }

    pub async fn delete(&self) {
        for (_, name) in &self.secrets {
            let deleted = self.api.delete(name, &DeleteParams::default()).await;
            if let Err(error) = deleted.during(format!("delete Secret {name}"))
                && !error.is_not_found()
            {
                output::report("warning", &error);
            }
        }
    }
}
