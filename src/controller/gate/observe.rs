//! Reads all that the decision about a gate needs.

use k8s_openapi::api::apps::v1::StatefulSet;
use kube::ResourceExt;

use super::alternatives::{Builder, existing_services, unless_transient};
use crate::api::{ConfigGate, Kind, Mode, OnRefusal, Reason, names};
use crate::candidate::Candidate;
use crate::cluster::{ApiError, owning_instance};
use crate::controller::context::Context;
use crate::controller::triggers::SERVING_PODS;
use crate::policy::gate::{
    Alternatives, DirectInputs, Inputs, LastWrite, Material, Observed, OperatorInputs, OwnRender,
    Pods, Resources, Sources, is_meant_for,
};
use crate::policy::pause::Pause;
use crate::source::{
    self, InstancePods, InstanceResources, OperatorResource, Overrides, Reader, Request, Stored,
    WorkloadState, dependencies, render_instance,
};
use crate::{diagnose, revision};

pub async fn observe<'a>(
    context: &Context,
    gate: &'a ConfigGate,
    reader: &'a Reader,
) -> (Observed<'a>, Builder<'a>) {
    let (caches, namespace) = (&context.gate_caches, reader.namespace());
    let key = gate.serving_key();
    reader.depend_on(SERVING_PODS, &key);
    if gate.spec.mode != Mode::Guard {
        reader.depend_on("Namespace", namespace);
    }
    for rival in caches.gates.lookup(namespace, &key) {
        if rival.uid() != gate.uid() {
            reader.depend_on(Kind::ConfigGate, &rival.name_any());
        }
    }
    let kinds = caches.pod_kinds(gate);
    let mut builder = Builder { gate, reader, kinds, resources: None, pods: None };
    let inputs = read_inputs(context, &mut builder).await;
    let mut memory = context.memories.get(&gate.metadata).unwrap_or_default();
    if let Ok(inputs) = &inputs {
        let in_service = inputs.runtime_secret.as_ref().map(|secret| secret.files().digest());
        memory.drafts = memory.drafts.if_over(in_service.as_ref());
    }
    let instance = match inputs.as_ref().map(|inputs| &inputs.sources) {
        Ok(Sources::Paused(_, instance)) => instance.as_deref(),
        Ok(Sources::Operator(Ok(operator))) => Some(&operator.resources.instance),
        _ => None,
    };
    let observed = Observed {
        gate,
        gates: caches.gates.select(namespace, |_| true),
        enforcement: context.enforcement(namespace),
        checks: caches.checks(gate),
        memory,
        wakes: instance.and_then(|instance| context.wakes.get(&instance.metadata)),
        inputs,
        alternatives: Alternatives::default(),
    };
    (observed, builder)
}

async fn read_inputs(context: &Context, builder: &mut Builder<'_>) -> Result<Inputs, ApiError> {
    let Builder { gate, reader, .. } = *builder;
    let dependencies = dependencies::read(reader, &context.gate_caches.gates, gate).await?;
    let sources = async {
        Ok(match (Pause::of(gate, &dependencies), gate.spec.mode) {
            (Some(pause), Mode::Direct | Mode::Guard) => Sources::Paused(pause, None),
            (Some(pause), Mode::Operator) => {
                let instance = OperatorResource::instance(reader, instance_name(gate)).await;
                Sources::Paused(pause, unless_transient(instance)?.ok().map(Box::new))
            }
            (None, Mode::Direct | Mode::Guard) => {
                Sources::Direct(Box::new(read_direct(builder).await?))
            }
            (None, Mode::Operator) => {
                Sources::Operator(unless_transient(read_operator(builder).await)?.map(Box::new))
            }
        })
    };
    let (runtime_secret, sources, shelf, pods) = tokio::join!(
        read_runtime_secret(gate, reader),
        sources,
        revision::list(reader.client(), gate),
        read_pods(context, gate, reader)
    );
    let (runtime_secret, sources, shelf, pods) = (runtime_secret?, sources?, shelf?, pods?);
    for secret in shelf.newest().iter().flat_map(|newest| &newest.secrets) {
        reader.depend_on(Kind::Secret, secret.name.as_deref().unwrap_or_default());
    }
    let services = existing_services(reader, sources.candidates()).await?;
    Ok(Inputs { dependencies, runtime_secret, sources, services, shelf, pods })
}

async fn read_pods(
    context: &Context,
    gate: &ConfigGate,
    reader: &Reader,
) -> Result<Option<Pods>, ApiError> {
    let Some(named) = gate.spec.rollout.as_ref().and(gate.spec.check.workload.as_ref()) else {
        return Ok(None);
    };
    let workload = WorkloadState::read(reader, named).await?;
    let mut pods = context.gate_caches.serving_pods.lookup(reader.namespace(), &gate.serving_key());
    pods.retain(|pod| pod.kind.is_some() && pod.workload == Some(named.key()));
    Ok(Some(Pods { workload, pods }))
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

async fn read_direct(builder: &mut Builder<'_>) -> Result<DirectInputs, ApiError> {
    let Builder { gate, reader, .. } = *builder;
    let request = Request::of_gate(gate);
    let resources =
        InstanceResources::of_source(reader, request.source, &Overrides::default()).await;
    let mut ingredients = None;
    let desired = match unless_transient(resources)? {
        Err(error) => Err(error),
        Ok(resources) => {
            builder.resources = resources;
            let resources = builder.resources.as_ref();
            let files = unless_transient(request.bundle(reader, resources).await)?;
            let is_too_large = files.as_ref().is_err_and(|it| it.reason == Reason::BundleTooLarge);
            // Inputs past a limit are not read a second time, unless that can isolate them.
            if !is_too_large || gate.spec.on_refusal == OnRefusal::Isolate {
                ingredients = unless_transient(request.ingredients(reader, resources).await)?.ok();
            }
            match files {
                Ok(files) => {
                    let material =
                        Material { files: Some(files), ingredients: ingredients.clone() };
                    unless_transient(builder.propose(material).await)?
                }
                Err(error) => Err(error),
            }
        }
    };
    let (last_written, older_in_service) = read_last_written(builder).await?.unzip();
    let resources = builder.resources.as_ref();
    Ok(DirectInputs {
        operator_is_active: resources.is_some() && operator_is_active(gate, reader).await?,
        referenced_secrets: resources
            .iter()
            .flat_map(|it| it.referenced(Kind::Secret, reader.namespace()))
            .collect(),
        resources: resources.map(selection),
        older_in_service: older_in_service.unwrap_or_default(),
        desired,
        ingredients,
        last_written,
    })
}

/// As `DirectInputs::last_written`, and the same files for each older kind of pod.
async fn read_last_written(
    builder: &Builder<'_>,
) -> Result<Option<((Candidate, String), Vec<Candidate>)>, ApiError> {
    let secret = read_runtime_secret(builder.gate, builder.reader).await?;
    let last = LastWrite::of(builder.gate, secret.as_ref());
    let is_known = |secret: &Stored| match &last {
        Some(last) => last.drift.is_none(),
        None => is_meant_for(builder.gate, &secret.metadata),
    };
    let Some(secret) = secret.filter(is_known) else { return Ok(None) };
    let material = Material { files: Some((secret.bundle(), Vec::new())), ingredients: None };
    Ok(unless_transient(builder.propose(material).await)?.ok().map(|it| {
        let digest = last.map_or_else(|| it.digest().to_owned(), |last| last.digest);
        ((it.candidate, digest), it.rollout.older)
    }))
}

async fn operator_is_active(gate: &ConfigGate, reader: &Reader) -> Result<bool, ApiError> {
    let instance = instance_name(gate);
    let secret = names::runtime_secret(instance);
    let secret = reader.metadata(Kind::Secret, reader.namespace(), &secret).await?;
    let set = reader.get::<StatefulSet>(&names::stateful_set(instance)).await?;
    let mut objects = secret.into_iter().chain(set.map(|set| set.metadata));
    Ok(objects.any(|object| owning_instance(&object) == Some(instance)))
}

async fn read_operator(builder: &mut Builder<'_>) -> Result<OperatorInputs, source::Error> {
    let Builder { gate, reader, .. } = *builder;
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
            Ok(OwnRender { candidates: pods.candidates(reader, check, files).await?, warnings })
        }
        Err(error) if error.is_transient() => return Err(error),
        Err(error) => Err(error),
    };
    let rollout = pods.rollout(reader, check, &in_service, &builder.kinds).await?;
    let references = resources.references_digest(reader).await?;
    let ingredients = Request::of_gate(gate).ingredients(reader, Some(&resources)).await;
    Ok(OperatorInputs {
        ingredients: unless_transient(ingredients)?.ok(),
        checksum: builder.pods.insert(pods).checksum.clone(),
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
