//! Bare check Jobs: a Secret and a Job each, with no controller involved.

use std::collections::HashSet;
use std::time::Duration;

use futures::future::join_all;
use futures::{StreamExt, stream};
use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, Object, PATIENCE, eventually};
use serde_json::{Value, json};
use tokio::sync::watch;
use uuid::Uuid;

use crate::profile::Profile;
use crate::stopwatch::time;

const PREFIX: &str = "bare-";
/// What one namespace gets of the default `--max-jobs`.
const SLOTS: usize = 10;

/// The shortest possible time: until each container's exit shows on its Pod.
pub async fn until_exit(ns: &Namespace, count: usize) -> Duration {
    profiled(ns, count).await.0
}

/// The same, and the CPU time that the node's programs use until then.
pub async fn profiled(ns: &Namespace, count: usize) -> (Duration, Profile) {
    let names = names(count);
    let result = Profile::of(start_all(ns, POD, &names, has_exited)).await;
    remove_all(ns, &names).await;
    result
}

/// What other Job-based gates wait for.
pub async fn until_complete(ns: &Namespace) -> Duration {
    let (names, is_complete) =
        (names(1), |job: &Object| is_bare(job) && job.condition("Complete").is_some());
    let took = start_all(ns, JOB, &names, is_complete).await;
    remove_all(ns, &names).await;
    took
}

/// The ways in which our Jobs differ from bare ones.
#[derive(Clone, Copy)]
pub struct Way {
    pub has_seccomp: bool,
    pub has_limits: bool,
    pub deletes_at_once: bool,
}

impl Way {
    pub const OURS: Self = Self { has_seccomp: true, has_limits: true, deletes_at_once: true };
}

/// What a way of running Jobs costs by itself: restricted Pods, a few at a time.
pub async fn run_in(way: Way, ns: &Namespace, count: usize) -> Duration {
    let ended = watch::Sender::new(HashSet::new());
    let note_exit = |pod: &Object| {
        if has_exited(pod) {
            let job = pod.text("/metadata/labels/job-name").to_owned();
            ended.send_if_modified(|jobs| jobs.insert(job));
        }
        has_exited(pod)
    };
    let run = async |name: String| {
        start(ns, &name, restricted(pod(&name), way)).await;
        drop(ended.subscribe().wait_for(|jobs| jobs.contains(&name)).await);
        if way.deletes_at_once {
            remove(ns, &name).await;
        }
    };
    let names = names(count);
    let run_all = stream::iter(names.clone()).for_each_concurrent(SLOTS, run);
    let took = time(ns, (POD, count), note_exit, run_all).await;
    remove_all(ns, if way.deletes_at_once { &[] } else { &names }).await;
    took
}

async fn start_all(
    ns: &Namespace,
    kind: Kind<'_>,
    names: &[String],
    done: impl Fn(&Object) -> bool,
) -> Duration {
    let starts = join_all(names.iter().map(|name| start(ns, name, pod(name))));
    time(ns, (kind, names.len()), done, async { drop(starts.await) }).await
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|_| format!("{PREFIX}{}", Uuid::new_v4())).collect()
}

fn is_bare(object: &Object) -> bool {
    object.name().starts_with(PREFIX)
}

fn has_exited(pod: &Object) -> bool {
    is_bare(pod) && pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 0
}

fn pod(secret: &str) -> Value {
    let container = json!({
        "name": "check", "image": IMAGE,
        "command": ["haproxy", "-c", "-f", "/usr/local/etc/haproxy/haproxy.cfg", "-V"],
        "volumeMounts": [{"name": "config", "mountPath": "/usr/local/etc/haproxy"}],
    });
    json!({
        "restartPolicy": "Never", "automountServiceAccountToken": false, "containers": [container],
        "volumes": [{"name": "config", "secret": {"secretName": secret}}],
    })
}

fn restricted(mut pod: Value, way: Way) -> Value {
    let profile = if way.has_seccomp { "RuntimeDefault" } else { "Unconfined" };
    pod["securityContext"] =
        json!({"runAsNonRoot": true, "runAsUser": 99, "seccompProfile": {"type": profile}});
    let container = &mut pod["containers"][0];
    container["securityContext"] = json!({
        "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]},
        "allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true,
    });
    let limits = way.has_limits.then(|| json!({"cpu": "1", "memory": "512Mi"}));
    container["resources"] =
        json!({"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": limits});
    pod
}

async fn start(ns: &Namespace, name: &str, pod: Value) {
    ns.apply(opaque_secret(name, json!({"haproxy.cfg": config("bare")}))).await;
    ns.apply(json!({
        "apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name},
        "spec": {"backoffLimit": 0, "template": {"spec": pod}},
    }))
    .await;
}

async fn remove(ns: &Namespace, name: &str) {
    ns.delete(JOB, name).await;
    ns.delete(SECRET, name).await;
}

/// Also waits until no bare Pod is left.
async fn remove_all(ns: &Namespace, names: &[String]) {
    for name in names {
        remove(ns, name).await;
    }
    eventually("the bare Pods to go", PATIENCE, async || {
        let left = ns.list(POD).await.into_iter().filter(is_bare).count();
        if left == 0 { Ok(()) } else { Err(format!("{left} left")) }
    })
    .await;
}
