//! One write of the operator, and what it would leave in the cluster.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::Secret;

use crate::api::{Kind, names};
use crate::candidate::Bundle;
use crate::source::{self, Reader, Stored};

pub enum Written {
    Secret(Box<Secret>),
    StatefulSet(Box<StatefulSet>),
}

impl Written {
    /// The candidate's digest, if the writer is the gate itself, as under a pin or an isolation.
    pub fn promoted_digest(&self) -> Option<String> {
        let Self::Secret(secret) = self else { return None };
        let stored = Some(Stored::from((**secret).clone())).filter(Stored::is_as_promoted)?;
        Some(stored.promotion()?.0.to_owned())
    }
}

/// A change to the data of an Instance's Secret, or to the image or env of its StatefulSet.
pub struct Write {
    pub namespace: String,
    pub instance: String,
    pub object: Written,
    pub dry_run: bool,
}

/// The Secret and the StatefulSet as they would be after the write.
pub struct AfterWrite {
    pub files: Bundle,
    /// What the Secret has before the write.
    pub in_service: Option<Bundle>,
    pub stateful_set: Option<StatefulSet>,
    /// True for a write of the StatefulSet. It is checked only with its new image and env.
    pub changes_the_pod: bool,
}

impl AfterWrite {
    /// Returns `None` for a StatefulSet that has no Secret yet. The Secret's first write is checked
    /// instead.
    pub async fn read(
        reader: &Reader,
        instance: &str,
        written: Written,
    ) -> Result<Option<Self>, source::Error> {
        let stored = reader.stored(Kind::Secret, &names::runtime_secret(instance)).await?;
        let in_service = stored.as_ref().map(Stored::files);
        Ok(match written {
            Written::Secret(secret) => Some(Self {
                files: Stored::from(*secret).files(),
                in_service,
                stateful_set: reader.get(&names::stateful_set(instance)).await?,
                changes_the_pod: false,
            }),
            Written::StatefulSet(set) => in_service.clone().map(|files| Self {
                files,
                in_service,
                stateful_set: Some(*set),
                changes_the_pod: true,
            }),
        })
    }
}
