//! What the tests ask of standbys.

use crate::fixtures::ON_APPLY_LABEL;
use crate::kind::{JOB, POD};
use crate::{Namespace, Object, PATIENCE, eventually};

impl Namespace {
    /// Turns on the verdict at apply, and returns the Pod of a standby with this image.
    pub async fn on_apply(&self, level: &str, image: &str) -> Object {
        self.label(ON_APPLY_LABEL, Some(level)).await;
        self.standby(image).await
    }

    pub async fn standby(&self, image: &str) -> Object {
        self.wait_any(POD, &format!("stand by with {image}"), |pod| {
            pod.is_a_standby()
                && pod["metadata"]["deletionTimestamp"].is_null()
                && pod["spec"]["containers"][0]["image"] == image
                && pod.is_true("Ready")
        })
        .await
    }

    /// Waits until the standby Jobs have just these images, and returns the Jobs.
    pub async fn standby_jobs_have(&self, images: &[&str]) -> Vec<Object> {
        eventually(&format!("standbys with {images:?}"), PATIENCE, async || {
            let jobs =
                Vec::from_iter(self.list(JOB).await.into_iter().filter(Object::is_a_standby));
            let found = Vec::from_iter(
                jobs.iter().map(|it| it.text("/spec/template/spec/containers/0/image")),
            );
            if found == images { Ok(jobs.clone()) } else { Err(format!("{found:?}")) }
        })
        .await
    }
}
