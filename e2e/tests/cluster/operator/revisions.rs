//! The writes that the webhook has admitted are revisions too.

use super::support::*;

#[test]
fn a_pin_overrules_the_operator_until_it_is_lifted() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        ns.has_revision(1).await;
        ns.patch(BACKEND, "site", answering("second")).await;
        ns.has_revision(2).await;
        ns.preflight("history edge").await.gave(0, &["Backend site edited"]);

        ns.preflight("rollback edge").await.gave(0, &[]);
        let pinned = ns.in_service("haproxy.cfg", "hello").await;
        ns.patch(BACKEND, "site", answering("third")).await;
        shows(ns, INSTANCE, "edge", "pinned").await;
        ns.stalled("edge", "Pinned").await;
        ns.assert_untouched(&pinned).await;

        ns.preflight("resume edge").await.gave(0, &[]);
        admitted(ns, "third").await;
    });
}

#[test]
fn a_secret_that_is_deleted_while_the_operator_is_refused_is_put_back() {
    side_by_side(async |ns| {
        gated(ns, json!({})).await;
        ns.has_revision(1).await;
        break_backend(ns).await;
        refused(ns, BROKEN).await;
        let before = ns.get(SECRET, RUNTIME_SECRET).await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        let again = ns.in_service("haproxy.cfg", "hello").await;
        assert_eq!(again["data"], before["data"]);
        assert_eq!(again["metadata"]["ownerReferences"], before["metadata"]["ownerReferences"]);

        mend_backend(ns).await;
        ns.patch(BACKEND, "site", answering("mended")).await;
        admitted(ns, "mended").await;
    });
}
