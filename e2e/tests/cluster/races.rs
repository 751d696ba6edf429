//! An edit during a check: the pass that comes too late is never promoted.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{Namespace, Object, side_by_side};

/// Promotes one config, and starts the check of a second, `stale`, that waits to be released.
async fn start_a_slow_check(ns: &Namespace) -> Object {
    ns.apply(gate(&config("first"))).await;
    let first = ns.promoted("edge", "first").await;
    ns.nothing_left().await;
    ns.apply(gate_with_lua(&ns.holding_script(), &config("stale"))).await;
    ns.check_is_running().await;
    ns.gate_is("edge", "Ready", false, "Checking").await;
    first
}

#[test]
fn a_good_edit_overtakes_the_running_check() {
    side_by_side(async |ns| {
        start_a_slow_check(ns).await;
        let secrets = ns.record(SECRET).await;
        ns.apply(gate(&config("latest"))).await;
        ns.release_checks().await;
        ns.promoted("edge", "latest").await;
        ns.nothing_left().await;

        let runtime = ns.get(SECRET, RUNTIME_SECRET).await;
        for version in secrets.versions_up_to(&runtime).await {
            assert_eq!(version.file("haproxy.cfg"), config("latest"));
        }
    });
}

#[test]
fn a_broken_edit_does_not_get_the_running_checks_pass() {
    side_by_side(async |ns| {
        let first = start_a_slow_check(ns).await;
        ns.apply(gate(&broken_config())).await;
        ns.release_checks().await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.nothing_left().await;
        ns.assert_untouched(&first).await;
    });
}

#[test]
fn a_revert_drops_the_running_check() {
    side_by_side(async |ns| {
        let first = start_a_slow_check(ns).await;
        ns.apply(gate(&config("first"))).await;
        ns.release_checks().await;
        ns.promoted("edge", "first").await;
        ns.nothing_left().await;
        ns.assert_untouched(&first).await;
    });
}
