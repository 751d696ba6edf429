//! Reads all that the decision about a gate needs.

use k8s_openapi::api::apps::v1::StatefulSet;
use kube::ResourceExt;

use crate::api::{ConfigGate, Kind, Mode, names};
use crate::candidate::Candidate;
use crate::check::services_named_by;
use crate::cluster::{ApiError, PodKind, owning_instance};
use crate::controller::context::Context;
use crate::controller::triggers::SERVING_PODS;
use crate::diagnose;
use crate::policy::gate::{
    Built, DirectInputs, Inputs, LastWrite, Observed, OperatorInputs, Resources, Sources,
    is_meant_for,
};
use crate::policy::pause::Pause;
use crate::source::{
    self, InstancePods, InstanceResources, OperatorResource, Overrides, Reader, Request, Rollout,
    Stored, dependencies, render_instance,
};

pub async fn observe<'a>(context: &Context, gate: &'a ConfigGate, reader: &Reader) -> Observed<'a> {
    let (caches, namespace) = (&context.gate_caches, reader.namespace());
    let key = gate.serving_key();
    reader.depend_on(SERVING_PODS, &key);
    if gate.spec.mode == Mode::Operator {
        reader.depend_on("Namespace", namespace);
    }
    for rival in caches.gates.lookup(namespace, &key) {
        if rival.uid() != gate.uid() {
            reader.depend_on(Kind::ConfigGate, &rival.name_any());
        }
    }
    let inputs = read_inputs(context, gate, reader).await;
    let instance = match inputs.as_ref().map(|inputs| &inputs.sources) {
        Ok(Sources::Paused(_, instance)) => instance.as_deref(),
        Ok(Sources::Operator(Ok(operator))) => Some(&operator.resources.instance),
        _ => None,
    };
    Observed {
        gate,
        gates: caches.gates.select(namespace, |_| true),
        enforcement: context.enforcement(namespace),
        checks: caches.checks(gate),
        memory: context.memories.get(&gate.metadata).unwrap_or_default(),
        wakes: instance.and_then(|instance| context.wakes.get(&instance.metadata)),
        inputs,
    }
}

async fn read_inputs(
    context: &Context,
    gate: &ConfigGate,
    reader: &Reader,
) -> Result<Inputs, ApiError> {
    let dependencies = dependencies::read(reader, &context.gate_caches.gates, gate).await?;
    let kinds = &context.gate_caches.pod_kinds(gate);
    let sources = async {
        Ok(match (Pause::of(gate, &dependencies), gate.spec.mode) {
            (Some(pause), Mode::Direct | Mode::Guard) => Sources::Paused(pause, None),
            (Some(pause), Mode::Operator) => {
                let instance = OperatorResource::instance(reader, instance_name(gate)).await;
                Sources::Paused(pause, unless_transient(instance)?.ok().map(Box::new))
            }
            (None, Mode::Direct | Mode::Guard) => {
                Sources::Direct(Box::new(read_direct(gate, reader, kinds).await?))
            }
            (None, Mode::Operator) => Sources::Operator(
                unless_transient(read_operator(gate, reader, kinds).await)?.map(Box::new),
            ),
        })
    };
    let (runtime_secret, sources) = tokio::join!(read_runtime_secret(gate, reader), sources);
    let (runtime_secret, sources) = (runtime_secret?, sources?);
    let named =
        sources.candidates().into_iter().flat_map(|it| services_named_by(it, reader.namespace()));
    let services = reader.existing_services(named.map(|(service, _)| service).collect()).await?;
    Ok(Inputs { dependencies, runtime_secret, sources, services })
}

async fn read_runtime_secret(
    gate: &ConfigGate,
    reader: &Reader,
) -> Result<Option<Stored>, ApiError> {
    match gate.spec.mode {
        Mode::Guard => Ok(None),
        Mode::Direct | Mode::Operator => reader.stored(Kind::Secret, &gate.secret_name()).await,
    }
}

async fn read_direct(
    gate: &ConfigGate,
    reader: &Reader,
    kinds: &[PodKind],
) -> Result<DirectInputs, ApiError> {
    let secret_name = gate.secret_name();
    let request = Request { runtime_secret: Some(&secret_name), ..Request::of_gate(gate) };
    let resources =
        InstanceResources::of_source(reader, request.source, &Overrides::default()).await;
    let (desired, resources) = match unless_transient(resources)? {
        Ok(resources) => {
            (unless_transient(request.candidate(reader, resources.as_ref()).await)?, resources)
        }
        Err(error) => (Err(error), None),
    };
    let secret = read_runtime_secret(gate, reader).await?;
    let last = LastWrite::of(gate, secret.as_ref());
    let is_known = |secret: &Stored| match &last {
        Some(last) => last.drift.is_none(),
        None => is_meant_for(gate, &secret.metadata),
    };
    let mut last_written = None;
    if let Some(secret) = secret.filter(is_known) {
        let candidate = request.with_files(reader, resources.as_ref(), secret.bundle()).await;
        last_written = unless_transient(candidate)?.ok().map(|candidate| {
            let digest = last.map_or_else(|| candidate.digest().to_string(), |last| last.digest);
            (candidate, digest)
        });
    }
    let rollout = async |candidate: Option<&Candidate>| match candidate {
        Some(candidate) => unless_transient(request.rollout(reader, candidate, kinds).await)
            .map(Result::unwrap_or_default),
        None => Ok(Rollout::default()),
    };
    Ok(DirectInputs {
        rollout: rollout(desired.as_ref().ok().map(|it| &it.0)).await?,
        older_in_service: rollout(last_written.as_ref().map(|it| &it.0)).await?.older,
        operator_is_active: resources.is_some() && operator_is_active(gate, reader).await?,
        referenced_secrets: resources
            .iter()
            .flat_map(|it| it.secrets_in(reader.namespace()))
            .collect(),
        resources: resources.as_ref().map(selection),
        desired: desired.map(|(value, warnings)| Built { value, warnings }),
        last_written,
    })
}

async fn operator_is_active(gate: &ConfigGate, reader: &Reader) -> Result<bool, ApiError> {
    let instance = instance_name(gate);
    let secret = names::runtime_secret(instance);
    let secret = reader.metadata(Kind::Secret, reader.namespace(), &secret).await?;
    let set = reader.get::<StatefulSet>(&names::stateful_set(instance)).await?;
    let mut objects = secret.into_iter().chain(set.map(|set| set.metadata));
    Ok(objects.any(|object| owning_instance(&object) == Some(instance)))
}

async fn read_operator(
    gate: &ConfigGate,
    reader: &Reader,
    kinds: &[PodKind],
) -> Result<OperatorInputs, source::Error> {
    let (instance, check) = (instance_name(gate), &gate.spec.check);
    let resources = InstanceResources::read(reader, instance, &Overrides::default()).await?;
    let (pods, render) = tokio::join!(
        InstancePods::read(reader, &resources.instance),
        render_instance(reader, &resources)
    );
    let (pods, mut in_service) = (pods?, Vec::new());
    if let Some(secret) = reader.stored(Kind::Secret, &gate.secret_name()).await? {
        let mut files = secret.files();
        diagnose::map_by_sections(&mut files, instance, render.as_ref().ok().map(|(ours, _)| ours));
        in_service = pods.candidates(reader, check, files).await?;
    }
    let rendered = match render.and_then(|built| Ok(built.0.check_size(0).map(|()| built)?)) {
        Ok((files, warnings)) => {
            Ok(Built { value: pods.candidates(reader, check, files).await?, warnings })
        }
        Err(error) if error.is_transient() => return Err(error),
        Err(error) => Err(error),
    };
    let rollout = pods.rollout(reader, check, &in_service, kinds).await?;
    let references = resources.references_digest(reader).await?;
    Ok(OperatorInputs {
        resources: selection(&resources),
        in_service,
        rollout,
        rendered,
        references,
    })
}

fn instance_name(gate: &ConfigGate) -> &str {
    gate.instance().unwrap_or_default()
}

fn selection(resources: &InstanceResources) -> Resources {
    let selected = resources.selected().cloned().collect();
    Resources { instance: resources.instance.clone(), selected }
}

/// Separates a failed request, which a retry may cure, from a fault of the inputs themselves.
fn unless_transient<T>(
    result: Result<T, source::Error>,
) -> Result<Result<T, source::Error>, ApiError> {
    match result {
        Err(error) if error.is_transient() => Err(ApiError::new("read the inputs", error)),
        result => Ok(result),
    }
}
