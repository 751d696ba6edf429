//! The standbys of the cluster: starts them, and asks them. Every replica can do both.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::api::{AttachParams, PostParams};
use kube::{Api, Client, Resource, ResourceExt};
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tracing::info;

use super::question::Answer;
use super::{Question, Standby};
use crate::api::names::label;
use crate::candidate::{Candidate, Digest};
use crate::check::{OUTPUT_LIMIT, Run, Stage, helper};
use crate::cluster::{ApiError, Cache, During, age, is_owned_by};
use crate::runner::job::{self, JobPolicy};

/// The most standby Jobs in one namespace, counting those that are being replaced.
const MOST_JOBS: usize = 20;
/// No write waits for a standby that has not started in this time.
const SLOWEST_START: SignedDuration = SignedDuration::from_secs(30);
/// How long an answer is reused. One write's "after" is the next write's "before", so this often
/// saves an exec.
const ANSWER_LIFE: Duration = Duration::from_secs(10);
const KEPT_ANSWERS: usize = 32;
const KEPT_OUTPUT: usize = 64 * 1024;
const PIPE_SIZE: usize = 256 * 1024;

pub struct Settings {
    pub lifetime: Duration,
    pub helper_image: String,
}

pub struct Standbys {
    client: Client,
    policy: JobPolicy,
    /// Unset unless the controller runs with `--standby-jobs`, and knows its own image.
    pub settings: OnceLock<Settings>,
    pub jobs: Cache<Job>,
    pub pods: Cache<Pod>,
    recent: Mutex<VecDeque<(Digest, Instant, Answer)>>,
}

/// A standby Job that exists.
#[derive(Debug)]
pub struct Started {
    pub job: ObjectMeta,
    pub id: String,
    pub number: u32,
    /// The name of its Pod, once that takes questions.
    pub ready_pod: Option<String>,
    /// Why its Pod doesn't start, if that is known.
    pub obstacle: Option<String>,
}

pub fn is_standby(object: &impl Resource) -> bool {
    object.labels().contains_key(label::STANDBY)
}

impl Standbys {
    pub fn new(client: Client, policy: JobPolicy) -> Self {
        let (settings, jobs, pods, recent) = Default::default();
        Self { client, policy, settings, jobs, pods, recent }
    }

    pub fn standby_for(&self, candidate: &Candidate) -> Option<Standby> {
        Some(Standby::of(candidate, self.policy, &self.settings.get()?.helper_image))
    }

    /// The standby Jobs of a namespace, the oldest first.
    pub fn started(&self, namespace: &str) -> Vec<Started> {
        let is_alive = |it: &ObjectMeta| it.deletion_timestamp.is_none();
        let started = |job: Arc<Job>| {
            let pods = self.pods.select(namespace, |it| {
                is_alive(&it.metadata) && is_owned_by(&it.metadata, &job.metadata)
            });
            Some(Started {
                id: job.labels().get(label::STANDBY)?.clone(),
                number: job.name_any().rsplit('-').next()?.parse().ok()?,
                ready_pod: pods.iter().find(|pod| is_running(pod)).map(|pod| pod.name_any()),
                obstacle: pods
                    .iter()
                    .find_map(|pod| job::exits(pod, &[]).err())
                    .map(|fault| fault.1),
                job: job.metadata.clone(),
            })
        };
        let jobs = self.jobs.select(namespace, |job| is_alive(&job.metadata));
        let mut all = Vec::from_iter(jobs.into_iter().filter_map(started));
        all.sort_by_key(|it| it.number);
        all
    }

    /// It is no error if another replica has come first.
    pub async fn start(
        &self,
        namespace: &str,
        standby: &Standby,
        number: u32,
    ) -> Result<(), ApiError> {
        let action = "create a standby Job";
        let settings = self.settings.get().ok_or_else(|| ApiError::new(action, "they are off"))?;
        if self.started(namespace).len() >= MOST_JOBS {
            return Err(ApiError::new(action, format!("the namespace has {MOST_JOBS} already")));
        }
        let job = standby.job(number, settings.lifetime, self.policy);
        let api = Api::<Job>::namespaced(self.client.clone(), namespace);
        match api.create(&PostParams::default(), &job).await.during(action) {
            Ok(_) => info!(namespace, job = job.name_any(), "started a standby"),
            Err(error) if error.is_conflict() => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// With `may_start`, it starts a missing standby and waits for it. The error is not redacted.
    pub async fn ask(
        &self,
        namespace: &str,
        candidate: &Candidate,
        question: &Question,
        may_start: bool,
    ) -> Result<Vec<(Stage, Run)>, String> {
        let off = "the controller runs without --standby-jobs, or can't tell its own image";
        let standby = self.standby_for(candidate).ok_or(off)?;
        let line = serde_json::to_vec(question).map_err(|error| error.to_string())?;
        let key = Digest::of([namespace.as_bytes(), standby.id.as_bytes(), &line]);
        if let Some(answer) = self.recall(&key) {
            return question.runs(answer);
        }
        let pod = self.ready_pod(namespace, &standby, may_start).await?;
        let mut answer = self.exec(namespace, &pod, &line).await;
        // The Pod may have been replaced just now.
        if answer.is_err() {
            let pod = self.ready_pod(namespace, &standby, may_start).await?;
            answer = self.exec(namespace, &pod, &line).await;
        }
        let answer = answer.map_err(|error| error.to_string())?;
        self.remember(key, &answer);
        question.runs(answer)
    }

    async fn ready_pod(
        &self,
        namespace: &str,
        standby: &Standby,
        may_start: bool,
    ) -> Result<String, String> {
        let (mut changes, mut has_started) = (self.pods.changes(), false);
        loop {
            let mut own = self.started(namespace);
            own.retain(|it| it.id == standby.id);
            if let Some(pod) = own.iter().rev().find_map(|it| it.ready_pod.clone()) {
                return Ok(pod);
            }
            match own.pop() {
                Some(Started { obstacle: Some(cause), .. }) => return Err(cause),
                Some(it) if !may_start || age(&it.job, Timestamp::now()) > SLOWEST_START => {
                    return Err(format!(
                        "the Pod of Job {} is not running",
                        it.job.name.unwrap_or_default()
                    ));
                }
                None if !may_start => {
                    return Err(
                        "no standby has this image and pod, and a dry run starts none".into()
                    );
                }
                None if !has_started => {
                    self.start(namespace, standby, 0).await.map_err(|error| error.to_string())?;
                    has_started = true;
                }
                _ => {}
            }
            // The Job may reach its cache after its Pod's last change.
            drop(tokio::time::timeout(Duration::from_millis(500), changes.changed()).await);
        }
    }

    async fn exec(&self, namespace: &str, pod: &str, question: &[u8]) -> Result<Answer, ApiError> {
        let action = format!("ask the standby {pod}");
        let params =
            AttachParams::default().container(Stage::ConfigCheck.name()).stdin(true).stderr(false);
        let params = params.max_stdin_buf_size(PIPE_SIZE).max_stdout_buf_size(PIPE_SIZE);
        let api = Api::<Pod>::namespaced(self.client.clone(), namespace);
        let mut process = api.exec(pod, helper("answer"), &params).await.during(&action)?;
        let (Some(mut input), Some(output)) = (process.stdin(), process.stdout()) else {
            return Err(ApiError::new(action, "the exec has no streams"));
        };
        let mut line = String::new();
        // JSON may take six bytes for one of HAProxy's.
        let mut output = BufReader::new(output.take(8 * OUTPUT_LIMIT as u64));
        let asking = [question, b"\n"].concat();
        // A helper that has ended takes no more input, so only its output ends the wait.
        let read = tokio::select! {
            Err(error) = input.write_all(&asking) => Err(error),
            read = output.read_line(&mut line) => read,
        };
        read.map_err(|error| ApiError::new(&action, error))?;
        serde_json::from_str(&line).map_err(|_| ApiError::new(action, "it gave no answer"))
    }

    fn recall(&self, key: &Digest) -> Option<Answer> {
        let mut recent = self.recent.lock();
        recent.retain(|(_, time, _)| time.elapsed() < ANSWER_LIFE);
        recent.iter().find(|it| it.0 == *key).map(|it| it.2.clone())
    }

    fn remember(&self, key: Digest, answer: &Answer) {
        if answer.as_ref().is_ok_and(|runs| runs.iter().all(|run| run.1.len() < KEPT_OUTPUT)) {
            let mut recent = self.recent.lock();
            recent.push_front((key, Instant::now(), answer.clone()));
            recent.truncate(KEPT_ANSWERS);
        }
    }
}

fn is_running(pod: &Pod) -> bool {
    let mut containers = pod.status.iter().flat_map(|it| &it.container_statuses).flatten();
    containers.any(|it| it.name == Stage::ConfigCheck.name() && it.ready)
}
