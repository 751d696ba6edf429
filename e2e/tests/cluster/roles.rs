//! The roles that an installation adds to the built-in ones.

use haproxy_preflight_e2e::program::run;
use haproxy_preflight_e2e::{PATIENCE, eventually, side_by_side};

#[test]
fn the_roles_view_and_edit_cover_our_resources() {
    side_by_side(async |ns| {
        let kubectl = async |words: String| run(&format!("kubectl -n {} {words}", ns.name)).await;
        for role in ["view", "edit", "admin"] {
            kubectl(format!("create rolebinding {role} --clusterrole={role} --user={role}"))
                .await
                .gave(0, &[]);
        }
        let ask = async |who, what| kubectl(format!("auth can-i --as={who} {what}")).await;
        for (who, what) in [
            ("view", "list configgates"),
            ("edit", "create configvalidations"),
            ("admin", "patch configgates"),
        ] {
            eventually(what, PATIENCE, async || {
                (ask(who, what).await.code == Some(0)).then_some(()).ok_or("no".into())
            })
            .await;
        }
        ask("view", "create configvalidations").await.gave(1, &["no"]);
        ask("admin", "patch configvalidations --subresource=status").await.gave(1, &["no"]);
    });
}
