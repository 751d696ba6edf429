//! Runs one test: its lock, its namespace, the closing assertion and the dump on failure.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::thread;

use futures::FutureExt;
use kube::Client;

use crate::{Cluster, Namespace, dump};

/// Runs a test in a namespace of its own, beside other tests.
pub fn side_by_side(test: impl AsyncFnOnce(&Namespace)) {
    let lock = cluster_lock();
    lock.lock_shared().expect("a shared lock on the kubeconfig");
    block_on(async |client| in_namespace(&client, test).await).unwrap_or_else(|e| resume_unwind(e));
}

/// Runs a test while no other does. Whatever it does through [`Cluster`] is undone afterwards.
pub fn alone(test: impl AsyncFnOnce(&Namespace, &Cluster)) {
    let lock = cluster_lock();
    lock.lock().expect("an exclusive lock on the kubeconfig");
    let outcome = block_on(async |client| {
        let cluster = Cluster::as_found(&client).await;
        let outcome = in_namespace(&client, async |namespace| {
            let outcome = AssertUnwindSafe(test(namespace, &cluster)).catch_unwind().await;
            cluster.restore_api_server().await;
            outcome.unwrap_or_else(|panic| resume_unwind(panic));
        })
        .await;
        cluster.restore_controller().await;
        outcome
    });
    outcome.unwrap_or_else(|panic| resume_unwind(panic));
}

/// For a test that cannot run here. In CI that is a failure.
pub fn skipped(why: &str) {
    assert!(env::var_os("CI").is_none(), "this test cannot run: {why}");
    // Straight to the stream, since the output of a passing test is hidden.
    let test = thread::current().name().unwrap_or("a test").to_owned();
    writeln!(io::stderr(), "SKIPPED {test}: {why}").expect("a standard error");
}

/// A lock on the kubeconfig also holds between two test runs on one cluster.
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
    runtime.expect("a runtime").block_on(async { work(client.await).await })
}

async fn in_namespace(client: &Client, test: impl AsyncFnOnce(&Namespace)) -> thread::Result<()> {
    let namespace = Namespace::for_test(client, thread::current().name().unwrap_or("test")).await;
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
