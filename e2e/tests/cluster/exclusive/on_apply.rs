//! The verdict at apply, while its standby is replaced and while the controller is away.

use crate::on_apply::support::*;

#[test]
fn answers_go_on_while_a_standby_is_replaced_and_fail_open_without_us() {
    alone(async |ns, cluster| {
        cluster.run_controller_with(&["--standby-lifetime=20s"]).await;
        let first = with_fragments(ns, IMAGE).await;
        let mut round = 0;
        eventually("the standby to be replaced", PATIENCE, async || {
            round += 1;
            let broken = cfg("m-base", &format!("# {round}\n{}", broken_config()));
            dry_run(ns, &broken).await.refuses(&["no-such-keyword"]);
            ns.find(POD, first.name()).await.map_or(Ok(()), |_| Err("it runs".to_owned()))
        })
        .await;

        let in_service = ns.get(SECRET, RUNTIME_SECRET).await;
        cluster.stop_controller().await;
        apply(ns, &cfg("m-base", &broken_config())).await.says_nothing();
        cluster.restore_controller().await;
        ns.stalled("edge", "InvalidConfig").await;
        ns.assert_untouched(&in_service).await;
    });
}
