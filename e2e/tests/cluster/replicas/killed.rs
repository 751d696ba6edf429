//! The controller is killed: after each of its writes, and during a check.

use std::collections::BTreeSet;
use std::pin::pin;

use futures::{StreamExt, stream};

use crate::faults::support::*;

const AT_ONCE: usize = 7;

#[test]
fn a_kill_at_any_write_loses_nothing() {
    with_replicas(async |ns| {
        let mut fatal = BTreeSet::new();
        let mut rounds = stream::iter(1..).map(|nth| life_cycle(ns, nth)).buffered(AT_ONCE);
        // A round with no kill is past the last write.
        for nth in 1.. {
            assert!(nth < 40, "one change takes ever more writes");
            match rounds.next().await {
                Some(writes) if !writes.is_empty() => fatal.extend(writes),
                _ => break,
            }
        }
        let steps = [
            "POST configvalidations",
            "POST secrets",
            "POST jobs",
            "PATCH secrets",
            "PUT configvalidations/status",
            "PUT configgates/status",
            "POST events",
            "DELETE jobs",
        ];
        for step in steps {
            assert!(fatal.contains(step), "never killed at {step}, only at {fatal:?}");
        }
    });
}

/// A first config, a broken one, a fix, and a validation made by hand, each with a kill at its
/// `nth` write. Gives the writes that were fatal.
async fn life_cycle(parent: &Namespace, nth: usize) -> Vec<String> {
    let ns = &parent.neighbour(&nth.to_string()).await;
    let secrets = ns.record(SECRET).await;
    let broken = patient(gate(&broken_config()));
    let by_hand = validation_spec(&broken);
    let replica = &mut Replica::single(ns).await;
    let fatal = [
        survive(ns, replica, nth, async {
            ns.apply(patient(gate(&config("first")))).await;
            ns.promoted("edge", "first").await;
        })
        .await,
        survive(ns, replica, nth, async {
            ns.apply(&broken).await;
            ns.stalled("edge", "InvalidConfig").await;
        })
        .await,
        survive(ns, replica, nth, recovers_by_an_edit(ns)).await,
        survive(ns, replica, nth, async {
            assert_eq!(ns.validate("by-hand", by_hand).await.outcome().0, "Invalid");
        })
        .await,
    ];
    let versions = secrets.versions_up_to(&ns.get(SECRET, RUNTIME_SECRET).await).await;
    let held: Vec<_> = versions.iter().map(|secret| secret.file("haproxy.cfg")).collect();
    assert_eq!(held, [config("first"), config("fixed")], "with kills at write {nth}");
    fatal.into_iter().flatten().collect()
}

/// Kills the replica at its `nth` write for `change`, and leaves a new one in its place.
async fn survive(
    ns: &Namespace,
    replica: &mut Replica,
    nth: usize,
    change: impl Future<Output = ()>,
) -> Option<String> {
    let mut settled = pin!(async {
        change.await;
        ns.nothing_left().await;
    });
    let write = tokio::select! {
        biased;
        write = replica.kill_at_write(nth) => Some(write),
        () = &mut settled => None,
    };
    // A replica that was spared is replaced too, since its next write could be the fatal one.
    *replica = Replica::single(ns).await;
    if let Some(write) = &write {
        println!("{}: killed at write {nth}, {write}", ns.name);
        settled.await;
    }
    write
}

#[test]
fn the_ttl_cleans_up_while_the_controller_is_stopped() {
    with_replicas(async |ns| {
        let replica = Replica::start(ns, &["--leader-elect=false", "--job-ttl=5s"]).await;
        ns.apply(gate_with_lua(WAITING_SCRIPT, &config("orphan"))).await;
        ns.check_is_running().await;
        ns.wait_any(SECRET, "belong to its Job alone", |secret| {
            let owners = secret.items("/metadata/ownerReferences");
            matches!(&owners[..], [owner] if owner["kind"] == "Job")
        })
        .await;

        ns.wait_any(VALIDATION, "have its Job", |it| it["status"]["jobName"].is_string()).await;
        drop(replica);
        let left = ns.check_objects().await;
        assert_eq!(left.len(), 3, "not a Job, a Pod and a Secret: {left:?}");
        ns.release_checks().await;
        ns.nothing_left().await;
        assert_eq!(ns.find(SECRET, RUNTIME_SECRET).await, None);

        // No controller saw that Job pass, so the gate needs a second attempt.
        let _next = Replica::single(ns).await;
        ns.promoted("edge", "orphan").await;
        ns.nothing_left().await;
        let validations = ns.list(VALIDATION).await;
        assert!(
            validations.iter().any(|it| it.is("Ready", false, "JobDeleted")),
            "{validations:?}"
        );
    });
}
