//! The API server is down.

use std::time::Duration;

use crate::faults::support::*;

/// The outage lasts twice the Lease's term, so the leader is sure to lose the Lease.
const OUTAGE: Duration = Duration::from_secs(30);

#[test]
fn a_check_outlasts_30_seconds_without_the_api_server() {
    if !node::is_ours_or_skip() {
        return;
    }
    alone(async |ns, cluster| {
        let restarts = async || {
            let pods = cluster.home.list(POD).await;
            let count =
                |pod: &Object| pod["status"]["containerStatuses"][0]["restartCount"].clone();
            pods.iter().map(count).collect::<Vec<_>>()
        };
        let before = restarts().await;
        // The check ends during the outage.
        ns.apply(patient(gate_with_lua("os.execute('sleep 15')\n", &config("new")))).await;
        ns.check_is_running().await;
        node::script(&["stop-api"]).await;
        tokio::time::sleep(OUTAGE).await;
        node::script(&["start-api"]).await;

        let good = ns.promoted("edge", "new").await;
        assert_eq!(ns.list(VALIDATION).await.len(), 1);
        ns.apply(patient(gate(&broken_config()))).await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.assert_untouched(&good).await;
        assert_eq!(restarts().await, before);
        // The garbage collector needs some time to start again.
        eventually("the checks' objects to go", PATIENCE, async || {
            let left = ns.check_objects().await;
            if left.is_empty() { Ok(()) } else { Err(left.join(", ")) }
        })
        .await;
    });
}
