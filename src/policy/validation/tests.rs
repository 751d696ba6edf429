use std::time::Duration;

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use serde_json::{from_value, json};

use super::*;
use crate::api::{ConfigValidation, Reason, names};
use crate::candidate::{Bundle, Candidate, Setting};
use crate::check::{Outcome, Run, Stage};
use crate::cluster::{ApiError, owner_reference};
use crate::runner::job::secret::Staged;
use crate::runner::{CheckError, JobPolicy, job};

const ID: &str = "00000000-0000-4000-8000-000000000000";
const POLICY: JobPolicy = JobPolicy { ttl: Duration::ZERO, platform_picks_user: false };
/// In seconds, for the validation and for its Job.
const TIMEOUT: u64 = 60;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn validation() -> ConfigValidation {
    let candidate = json!({"digest": "d", "secretName": names::check(ID)});
    let spec = json!({"candidate": candidate, "check": {"timeout": "60s"}});
    from_value(json!({"metadata": {"name": "v", "uid": "v"}, "spec": spec})).unwrap()
}

fn staged() -> Staged {
    let setting = Setting { timeout: Duration::from_secs(TIMEOUT), ..Setting::new("haproxy:3.0") };
    let secret = ObjectMeta { uid: Some("secret".into()), ..ObjectMeta::default() };
    Staged { secret, candidate: Candidate::new(Bundle::default(), setting) }
}

fn exited(exit_code: i32, output: &str) -> Progress {
    let runs = Ok(vec![(Stage::ConfigCheck, Run { exit_code, output: output.into() })]);
    Progress::Exited { staged: Box::new(Ok(staged())), runs, image_id: "id".into() }
}

fn passed() -> Progress {
    exited(0, "Configuration file is valid\n")
}

fn failed(reason: Reason) -> Progress {
    Progress::Failed((reason, String::new()))
}

/// An intact Job, created at second 0, and its Pod, after `change`.
fn started(progress: Progress, change: fn(&mut Started)) -> Result<State, CheckError> {
    let Staged { secret, candidate } = staged();
    let mut job = job::job(&names::check(ID), &validation(), &candidate, &secret, POLICY);
    job.metadata.creation_timestamp = Some(Time(at(0)));
    let pods = vec![Pod { spec: job::pod_of(&job).cloned(), ..Pod::default() }];
    let mut started = Started { job, pods, secret_uid: secret.uid, progress };
    change(&mut started);
    Ok(State::Started(Box::new(started)))
}

fn delete_pod(started: &mut Started, second: i64, grace: i64) {
    started.pods[0].metadata.deletion_timestamp = Some(Time(at(second + grace)));
    started.pods[0].metadata.deletion_grace_period_seconds = Some(grace);
}

fn add_flag(pod: &mut Pod) {
    pod.spec.as_mut().unwrap().containers[0].args = Some(vec!["-v".into()]);
}

fn decided(state: Result<State, CheckError>, elapsed: u64, failing_for: Option<u64>) -> String {
    let timers = Timers {
        elapsed: Duration::from_secs(elapsed),
        failing_for: failing_for.map(Duration::from_secs),
        ..Timers::default()
    };
    decided_with(state, timers)
}

fn decided_with(state: Result<State, CheckError>, timers: Timers) -> String {
    // The wall clock is years away from the objects' times, and must not matter.
    let observed = Observed { validation: validation(), job_policy: POLICY, timers, state };
    match decide(&observed, at(1_000_000_000)) {
        Decision::StartJob(name, ..) => format!("Start{}", name.replace(&names::check(ID), "")),
        Decision::WriteStatus(Phase::Ended { outcome, .. }) => outcome.reason.to_string(),
        Decision::WriteStatus(Phase::Running { time_left, .. }) => format!("Running {time_left:?}"),
        Decision::WriteStatus(Phase::Failing { is_first, .. }) => format!("Failing {is_first}"),
        Decision::WriteStatus(Phase::AwaitingRoom { cause, .. }) => format!("Waits: {}", cause.0),
        Decision::PromptJob { mark, .. } => format!("Prompt {mark}"),
        Decision::WriteStatus(phase) => format!("{phase:?}"),
        other => format!("{other:?}"),
    }
}

#[test]
fn each_state_has_its_decision() {
    use Progress::Running;
    let pod_deleted = || failed(Reason::PodDeleted);
    let table = [
        (Ok(State::Queued), 0, "Queued"),
        (Ok(State::Staged(None)), 4, "AwaitingSecret"),
        (Ok(State::Staged(None)), 5, "CandidateMissing"),
        (Ok(State::Staged(Some(staged()))), 0, "Start"),
        (Ok(State::JobDeleted("j".into())), 0, "JobDeleted"),
        (started(Running, |_| ()), 20, "Running 40s"),
        (started(Running, |_| ()), 61, "CheckTimedOut"),
        (started(Running, |it| it.secret_uid = None), 0, "CandidateMissing"),
        (started(Running, |it| it.job.metadata.owner_references = None), 0, "ForeignJob"),
        (started(Running, |it| add_flag(&mut it.pods[0])), 0, "ForeignJob"),
        (started(failed(Reason::Evicted), |_| ()), 61, "Evicted"),
        (started(failed(Reason::MountFailed), |_| ()), 0, "MountFailed"),
        (started(failed(Reason::MountFailed), |it| it.secret_uid = None), 0, "CandidateMissing"),
        (started(pod_deleted(), |it| delete_pod(it, 40, 30)), 40, "PodDeleted"),
        (started(pod_deleted(), |it| delete_pod(it, 60, 1)), 3, "CheckTimedOut"),
        (started(pod_deleted(), |it| it.pods.clear()), 3, "PodDeleted"),
        (started(pod_deleted(), |it| it.pods.clear()), 61, "CheckTimedOut"),
        (started(passed(), |_| ()), 61, "Valid"),
        (started(passed(), |it| it.secret_uid = Some("other".into())), 0, "CandidateChanged"),
        (started(passed(), |it| it.pods.push(it.pods[0].clone())), 0, "ForeignJob"),
        (started(exited(1, "[ALERT] (1) : wrong\n"), |_| ()), 0, "InvalidConfig"),
        (started(exited(139, ""), |_| ()), 0, "Start-2"),
        (
            started(exited(139, ""), |it| it.job.metadata.name = Some("check-2".into())),
            0,
            "InvalidConfig",
        ),
    ];
    for (row, (state, elapsed, expected)) in table.into_iter().enumerate() {
        assert_eq!(decided(state, elapsed, None), expected, "row {row}");
    }
}

#[test]
fn a_check_waits_for_room_while_some_may_come() {
    let unscheduled = || Progress::Unscheduled((Reason::Unschedulable, String::new()));
    let refused = || failed(Reason::QuotaExceeded);
    let prompted: fn(&mut Started) =
        |it| drop(it.job.annotations_mut().insert(names::annotation::WAKE.into(), "1".into()));
    for (state, elapsed, has_company, pods_gone, expected) in [
        (started(unscheduled(), |_| ()), 57, false, 0, "Waits: Unschedulable"),
        (started(unscheduled(), |_| ()), 58, false, 0, "Unschedulable"),
        (started(refused(), |_| ()), 0, false, 0, "QuotaExceeded"),
        (started(refused(), |_| ()), 0, true, 0, "Waits: QuotaExceeded"),
        (started(refused(), |_| ()), 0, false, 1, "Prompt 1"),
        (started(refused(), prompted), 0, true, 1, "Waits: QuotaExceeded"),
        (started(refused(), prompted), 58, true, 2, "QuotaExceeded"),
    ] {
        let elapsed = Duration::from_secs(elapsed);
        let timers = Timers { elapsed, has_company, pods_gone, failing_for: None };
        assert_eq!(decided_with(state, timers), expected, "{timers:?}");
    }
}

#[test]
fn a_pass_does_not_count_if_the_job_and_its_pod_were_altered_alike() {
    let state = started(passed(), |it| {
        add_flag(&mut it.pods[0]);
        it.job.spec.as_mut().unwrap().template.spec.clone_from(&it.pods[0].spec);
    });
    assert_eq!(decided(state, 0, None), "ForeignJob");
}

#[test]
fn only_requests_that_fail_for_a_whole_timeout_end_the_check() {
    for (failing_for, expected) in
        [(None, "Failing true"), (Some(TIMEOUT), "Failing false"), (Some(TIMEOUT + 1), "ApiError")]
    {
        let state = Err(ApiError::new("read", "no answer").into());
        assert_eq!(decided(state, 1000, failing_for), expected);
    }
}

#[test]
fn the_status_is_written_only_when_it_changes() {
    let failing = |is_first| Phase::Failing { error: ApiError::new("read", "no"), is_first };
    let running = || Phase::Running { job: "j".into(), time_left: Duration::ZERO };
    let ended = |reason| Phase::Ended { outcome: Outcome::unchecked(reason, ""), image_id: None };
    let mut validation = validation();
    let steps = [
        (Phase::Queued, Some(Reason::Queued)),
        (Phase::Queued, None),
        (Phase::AwaitingSecret, None),
        (
            Phase::Started { job: "j".into(), candidate: staged().candidate, findings: vec![] },
            Some(Reason::Checking),
        ),
        (running(), None),
        (failing(true), Some(Reason::ApiError)),
        (failing(false), None),
        (running(), Some(Reason::Checking)),
        (ended(Reason::Evicted), Some(Reason::Evicted)),
        (failing(true), None),
        (ended(Reason::ApiError), None),
    ];
    for (second, (phase, expected)) in (0..).zip(steps) {
        let next = status(&validation, &phase, at(second));
        assert_eq!(next.as_ref().map(|it| it.conditions[0].reason), expected, "{phase:?}");
        validation.status = next.or(validation.status);
    }
    assert_eq!(validation.status.unwrap().duration, Some(Duration::from_secs(5).into()));
}

#[test]
fn cleanup_takes_only_what_is_ours_and_counts_down_the_ttl() {
    let object = |name: &str, owner: Option<_>| ObjectMeta {
        name: Some(name.into()),
        owner_references: owner.map(|owner| vec![owner]),
        ..ObjectMeta::default()
    };
    let Ok(State::Started(run)) = started(passed(), |_| ()) else { unreachable!() };
    let objects = [
        object("validation's", Some(owner_reference(&validation()))),
        object("job's", Some(owner_reference(&run.job))),
        object("orphan", None),
        object("foreign", Some(owner_reference(&Pod::default()))),
    ];
    for (job, second, expected, left) in [
        (None, 0, ["validation's", "validation's", ""], 11),
        (Some("j"), 11, ["validation's job's orphan", "validation's", "orphan"], 0),
    ] {
        let mut validation = validation();
        let mut ended = Outcome::unchecked(Reason::Evicted, "").into_status(&validation, at(0));
        ended.job_name = job.map(String::from);
        (validation.status, validation.spec.ttl_seconds_after_finished) = (Some(ended), Some(10));
        let [secrets, jobs, pods] = [(); 3].map(|()| objects.to_vec());
        let state = Ok(State::Finished(Leftovers { secrets, jobs, pods }));
        let observed =
            Observed { validation, job_policy: POLICY, timers: Timers::default(), state };
        let Decision::CleanUp { leftovers, ttl_left } = decide(&observed, at(second)) else {
            panic!("no cleanup");
        };
        let names = |list: Vec<ObjectMeta>| {
            Vec::from_iter(list.into_iter().flat_map(|it| it.name)).join(" ")
        };
        assert_eq!([leftovers.secrets, leftovers.jobs, leftovers.pods].map(names), expected);
        assert_eq!(ttl_left, Some(Duration::from_secs(left)));
    }
}
