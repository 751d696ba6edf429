//! Builds a candidate from what a runtime Secret holds now, with the pod that serves it.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::core::Selector;

use super::setting::overlay;
use super::{Error, InstancePods, OperatorResource, Reader, Serving, resolve, workload};
use crate::api::{Check, ConfigGate, ConfigValidation, Kind, Running, names};
use crate::candidate::{Bundle, Candidate};
use crate::cluster::{ApiError, PodKind, owning_instance};

/// Builds the candidate for what is running. If there is a gate, the fields of `asked` override
/// those of its check.
pub async fn candidate(
    reader: &Reader,
    running: &Running,
    asked: &Check,
) -> Result<Candidate, Error> {
    let Running { kind, name, pod } = running;
    let mut pod_kind = None;
    if let Some(pod) = pod {
        let found = reader.get::<Pod>(pod).await?.as_ref().and_then(PodKind::of);
        pod_kind = Some(found.ok_or_else(|| Error::not_found(format!("Pod {pod}")))?);
    }
    let gate = match kind {
        Kind::Instance => gate_of_instance(reader, name).await?,
        _ => Some(
            reader.get(name).await?.ok_or_else(|| Error::not_found(format!("{kind} {name}")))?,
        ),
    };
    let instance = match gate.as_ref().map_or(Some(name.as_str()), ConfigGate::instance) {
        Some(instance) => Some(OperatorResource::instance(reader, instance).await?),
        None => None,
    };
    let secret_name =
        gate.as_ref().map_or_else(|| names::runtime_secret(name), ConfigGate::secret_name);
    let mut check =
        overlay_check(gate.as_ref().map(|gate| gate.spec.check.clone()).unwrap_or_default(), asked);
    let mirror = async |workload, secret, trial_start| {
        reader
            .build(|view| workload::serving(view, workload, secret, trial_start, pod_kind.as_ref()))
            .await
    };
    if let Some(guarded) = gate.as_ref().and_then(|gate| gate.spec.source.workload.as_ref()) {
        let (serving, bundle) =
            (mirror(guarded, None, check.trial_start).await?, Bundle::default());
        let setting = resolve(reader, &check, &serving, &bundle, None).await?;
        return Ok(Candidate::new(bundle, setting));
    }
    let secret = reader.stored(Kind::Secret, &secret_name).await?;
    let secret =
        secret.ok_or_else(|| Error::not_found(format!("the runtime Secret {secret_name}")))?;
    let workload = check.workload.clone();

    let serving = match (&workload, &instance) {
        (Some(named), _) => mirror(named, Some(&secret_name), check.trial_start).await?,
        (None, Some(instance)) if owning_instance(&secret.metadata).is_some() => {
            let pods = InstancePods::read(reader, instance).await?;
            pod_kind.as_ref().and_then(|kind| pods.serving_as(kind)).unwrap_or(pods.into_serving())
        }
        (None, instance) => {
            // There is no pod to take the image from. The spec's image may be the refused change.
            if let Some(gate) = gate.as_ref().filter(|_| check.image.is_none()) {
                check.image = applied_image(reader, gate).await?.or(gate.spec.check.image.clone());
            }
            instance.as_ref().map(Serving::of_instance).transpose()?.unwrap_or_default()
        }
    };
    let bundle = secret.bundle();
    let setting = resolve(reader, &check, &serving, &bundle, None).await?;
    Ok(Candidate::new(bundle, setting))
}

/// If several gates name the Instance, returns the oldest.
pub async fn gate_of_instance(
    reader: &Reader,
    instance: &str,
) -> Result<Option<ConfigGate>, ApiError> {
    let stored = reader.resources(Kind::ConfigGate, &Selector::default()).await?;
    let gates = stored.into_iter().filter_map(|object| object.try_parse::<ConfigGate>().ok());
    let its_own = gates.filter(|gate| gate.instance() == Some(instance));
    Ok(its_own.min_by_key(|gate| (gate.creation_timestamp(), gate.name_any())))
}

/// The image with which the config in service was checked.
pub async fn applied_image(reader: &Reader, gate: &ConfigGate) -> Result<Option<String>, ApiError> {
    let applied = gate.status.as_ref().and_then(|status| {
        status.history.iter().find(|entry| Some(&entry.digest) == status.applied_digest.as_ref())
    });
    let Some(applied) = applied else { return Ok(None) };
    let validation = reader.get::<ConfigValidation>(&applied.validation).await?;
    Ok(validation.and_then(|validation| validation.spec.check.image))
}

/// Ignores the gate's image, because that is the image that should run, and may not be running yet.
fn overlay_check(own: Check, asked: &Check) -> Check {
    let asked = asked.clone();
    Check {
        image: asked.image,
        workload: asked.workload.or(own.workload),
        mount_path: asked.mount_path.or(own.mount_path),
        config_files: if asked.config_files.is_empty() {
            own.config_files
        } else {
            asked.config_files
        },
        env: [own.env, asked.env].concat(),
        args: [own.args, asked.args].concat(),
        timeout: if asked.timeout == Check::default().timeout {
            own.timeout
        } else {
            asked.timeout
        },
        strict: own.strict || asked.strict,
        lints: own.lints.into_iter().chain(asked.lints).collect(),
        refuse_new_warnings: own.refuse_new_warnings || asked.refuse_new_warnings,
        trial_start: own.trial_start || asked.trial_start,
        requests: [own.requests, asked.requests].concat(),
        requests_from: asked.requests_from.or(own.requests_from),
        request_lists: [own.request_lists, asked.request_lists].concat(),
        pod: Box::new(overlay(*own.pod, *asked.pod)),
    }
}
