//! The controller is killed after each of its writes, from staging to cleanup.

use std::collections::BTreeSet;
use std::pin::pin;

use futures::{StreamExt, stream};
use haproxy_preflight_e2e::{Replica, alone};

use super::*;

const AT_ONCE: usize = 4;

#[test]
fn a_kill_at_any_write_loses_nothing() {
    alone(async |ns, cluster| {
        cluster.stop_controller().await;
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
    let fatal = [
        survive(ns, nth, async {
            ns.apply(patient(gate(&config("first")))).await;
            ns.promoted("edge", "first").await;
        })
        .await,
        survive(ns, nth, async {
            ns.apply(&broken).await;
            ns.stalled("edge", "InvalidConfig").await;
        })
        .await,
        survive(ns, nth, recovers_by_an_edit(ns)).await,
        survive(ns, nth, async {
            assert_eq!(ns.validate("by-hand", by_hand).await.outcome().0, "Invalid");
        })
        .await,
    ];
    let versions = secrets.versions_up_to(&ns.get(SECRET, RUNTIME_SECRET).await).await;
    let held: Vec<_> = versions.iter().map(|secret| secret.file("haproxy.cfg")).collect();
    assert_eq!(held, [config("first"), config("fixed")], "with kills at write {nth}");
    fatal.into_iter().flatten().collect()
}

async fn survive(ns: &Namespace, nth: usize, change: impl Future<Output = ()>) -> Option<String> {
    let mut settled = pin!(async {
        change.await;
        ns.nothing_left().await;
    });
    let mut doomed = Replica::single(ns).await;
    tokio::select! {
        biased;
        write = doomed.kill_at_write(nth) => {
            println!("{}: killed at write {nth}, {write}", ns.name);
            let _next = Replica::single(ns).await;
            settled.await;
            Some(write)
        }
        () = &mut settled => None,
    }
}
