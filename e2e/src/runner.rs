//! Runs one test: its lock, its namespace, the closing assertion and the dump on failure.

use std::env;
use std::fs::File;
use std::io::Write;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::thread;
use std::time::Instant;

use futures::FutureExt;
use kube::Client;

use crate::{Cluster, Namespace, dump};

/// Runs a test in a namespace of its own, beside other tests.
pub fn side_by_side(test: impl AsyncFnOnce(&Namespace)) {
    beside_others(true, test);
}

/// As [`side_by_side`], while the installed controller is stopped. The test starts its own.
pub fn with_replicas(test: impl AsyncFnOnce(&Namespace)) {
    beside_others(false, test);
}

fn beside_others(needs_controller: bool, test: impl AsyncFnOnce(&Namespace)) {
    let lock = cluster_lock();
    lock.lock_shared().expect("a shared lock on the kubeconfig");
    let outcome = block_on(async |client| {
        assert_eq!(
            Cluster::as_found(&client).await.has_controller(),
            needs_controller,
            "e2e/test stops the installed controller for the tests in `replicas`, and only for those"
        );
        in_namespace(&client, test).await
    });
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}

/// Runs a test while no other does. Whatever it does through [`Cluster`] is undone afterwards.
pub fn alone(test: impl AsyncFnOnce(&Namespace, &Cluster)) {
    let lock = cluster_lock();
    lock.lock().expect("an exclusive lock on the kubeconfig");
    let outcome = block_on(async |client| {
        let cluster = Cluster::as_found(&client).await;
        let outcome = in_namespace(&client, async |namespace| {
            with_clean_up(test(namespace, &cluster), cluster.restore_api_server()).await;
        })
        .await;
        cluster.restore_controller().await;
        outcome
    });
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}

/// Runs `clean_up` after `work`, even if that has panicked. The panic then goes on.
pub async fn with_clean_up(work: impl Future<Output = ()>, clean_up: impl Future<Output = ()>) {
    let outcome = AssertUnwindSafe(work).catch_unwind().await;
    clean_up.await;
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}

/// The lock is on the kubeconfig, so it also excludes another process, such as the benchmark.
fn cluster_lock() -> File {
    assert!(
        env::var_os("E2E_CLUSTER").is_some(),
        "this test needs a cluster: run `e2e/test cluster`"
    );
    File::open(env::var_os("KUBECONFIG").expect("e2e/run sets KUBECONFIG")).expect("the kubeconfig")
}

fn block_on<T>(work: impl AsyncFnOnce(Client) -> T) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let client = async { Client::try_default().await.expect("a usable kubeconfig") };
    let started = Instant::now();
    let outcome = runtime.expect("a runtime").block_on(async { work(client.await).await });
    record_time(started);
    outcome
}

/// Appends to the file that e2e/test prints at the end of a run.
fn record_time(started: Instant) {
    let Some(path) = env::var_os("E2E_TIMES") else { return };
    let line = format!("{:6.1} s  {}\n", started.elapsed().as_secs_f64(), test_name());
    let file = File::options().append(true).open(path);
    file.and_then(|mut file| file.write_all(line.as_bytes())).expect("the file of times");
}

fn test_name() -> String {
    thread::current().name().unwrap_or("test").to_owned()
}

async fn in_namespace(client: &Client, test: impl AsyncFnOnce(&Namespace)) -> thread::Result<()> {
    let namespace = Namespace::for_test(client, &test_name()).await;
    let whole = async {
        test(&namespace).await;
        namespace.nothing_left().await;
    };
    let outcome = AssertUnwindSafe(whole).catch_unwind().await;
    if outcome.is_err() {
        dump::print(&namespace).await;
    }
    namespace.stop_operators();
    if env::var_os("E2E_KEEP").is_none() {
        namespace.remove().await;
    }
    outcome
}
