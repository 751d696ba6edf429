//! How revisions are stored, and what is put back from them.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::operator::support::*;

async fn revision_secrets(ns: &Namespace) -> Vec<Object> {
    let mut secrets = ns.list(SECRET).await;
    secrets.retain(|secret| secret["type"] == "haproxy-preflight.dev/revision");
    secrets
}

/// As a backup tool restores it: with no UID and no owner.
fn from_backup(secret: &Object) -> Value {
    let kept = ["name", "labels", "annotations"].map(|it| (it, &secret["metadata"][it]));
    let metadata = Value::from_iter(kept.map(|(field, value)| (field, value.clone())));
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": secret["type"], "data": secret["data"]})
}

#[test]
fn revisions_are_bounded_go_with_their_gate_and_survive_a_restore() {
    side_by_side(async |ns| {
        let limited = |config: &str| merged(gate(config), json!({"spec": {"revisionLimit": 2}}));
        for answer in ["one", "two", "three"] {
            ns.apply(limited(&config(answer))).await;
            ns.promoted("edge", answer).await;
        }
        let backup = revision_secrets(ns).await;
        assert_eq!(
            (ns.has_revision(3).await.items("/status/revisions").len(), backup.len()),
            (2, 2)
        );
        ns.delete(GATE, "edge").await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        for secret in &backup {
            ns.gone(SECRET, secret.name()).await;
            ns.apply(from_backup(secret)).await;
        }

        ns.apply(limited(&broken_config())).await;
        ns.in_service("haproxy.cfg", "three").await;
        ns.preflight("rollback edge").await.gave(0, &["revision 2"]);
        ns.in_service("haproxy.cfg", "two").await;
        ns.delete(GATE, "edge").await;
        for secret in revision_secrets(ns).await {
            ns.gone(SECRET, secret.name()).await;
        }
    });
}

#[test]
fn a_bundle_of_a_mebibyte_that_does_not_compress_is_put_back() {
    side_by_side(async |ns| {
        let mut random = fastrand::Rng::with_seed(1);
        let noise = Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(1_040_000));
        let data = json!({"data": {"noise": BASE64_STANDARD.encode(noise)}});
        ns.apply(merged(opaque_secret("noise", json!({})), data)).await;
        let with = |config: &str| {
            gate_of_files(json!([
                {"name": "haproxy.cfg", "inline": config},
                {"name": "noise", "secret": {"name": "noise"}},
            ]))
        };
        ns.apply(with(&config("good"))).await;
        let good = ns.promoted("edge", "good").await;
        ns.has_revision(1).await;

        ns.delete(SECRET, "noise").await;
        ns.stalled("edge", "SourceNotFound").await;
        ns.delete(SECRET, RUNTIME_SECRET).await;
        assert!(ns.in_service("haproxy.cfg", "good").await["data"] == good["data"]);
    });
}

#[test]
fn a_revision_that_does_not_match_its_digest_is_never_served() {
    side_by_side(async |ns| {
        for answer in ["one", "two"] {
            ns.apply(gate(&config(answer))).await;
            ns.promoted("edge", answer).await;
        }
        let [first, second] = &revision_secrets(ns).await[..] else { panic!("two revisions") };
        ns.delete(SECRET, first.name()).await;
        ns.apply(merged(from_backup(first), json!({"data": second["data"]}))).await;
        let running = ns.get(SECRET, RUNTIME_SECRET).await;

        let refusal = ns.preflight("rollback edge --to 1").await.gave(1, &[]).errors;
        assert!(refusal.contains("don't match its digest"), "{refusal}");
        ns.assert_untouched(&running).await;
    });
}

#[test]
fn a_quota_that_leaves_no_room_for_a_revision_blocks_no_promotion() {
    side_by_side(async |ns| {
        ns.quota("secrets", json!({"secrets": "2"})).await;
        for answer in ["one", "two", "three"] {
            ns.apply(gate(&config(answer))).await;
            ns.promoted("edge", answer).await;
        }
        ns.quota("secrets", json!({"secrets": "1"})).await;
        for secret in revision_secrets(ns).await {
            ns.delete(SECRET, secret.name()).await;
        }
        let gate = ns.gate_is("edge", "RevisionStored", false, "QuotaExceeded").await;
        assert!(gate.is("Ready", true, "Promoted"), "{gate:?}");
    });
}

#[test]
fn edits_that_never_pause_still_ship_and_only_forwards() {
    side_by_side(async |ns| {
        ns.apply(gate(&config("0"))).await;
        ns.promoted("edge", "string 0").await;
        let secrets = ns.record(SECRET).await;
        let shipped = || -> Vec<u32> {
            let runtime = secrets.versions().into_iter().filter(|it| it.name() == RUNTIME_SECRET);
            let answer =
                |it: Object| it.file("haproxy.cfg").split_whitespace().last()?.parse().ok();
            runtime.filter_map(answer).collect()
        };
        let mut edits = 0;
        eventually("two promotions between the edits", PATIENCE, async || {
            edits += 1;
            ns.apply(gate(&config(&edits.to_string()))).await;
            if shipped().len() >= 2 { Ok(()) } else { Err(format!("{edits} edits")) }
        })
        .await;
        ns.promoted("edge", &format!("string {edits}\n")).await;
        assert!(shipped().is_sorted(), "{:?}", shipped());
    });
}

#[test]
fn a_quota_that_no_revision_could_satisfy_costs_none() {
    side_by_side(async |ns| {
        for (number, answer) in [(1, "one"), (2, "two")] {
            ns.apply(gate(&config(answer))).await;
            ns.has_revision(number).await;
        }
        ns.nothing_left().await;
        ns.quota("secrets", json!({"secrets": "1"})).await;
        ns.apply(merged(gate(&config("three")), json!({"spec": {"retryInterval": "1s"}}))).await;
        let is_third =
            |it: &Object| it.name().ends_with("-3") && it.is("Ready", false, "QuotaExceeded");
        ns.wait_any(VALIDATION, "be refused a third time", is_third).await;
        assert_eq!(revision_secrets(ns).await.len(), 2);
    });
}

#[test]
fn a_new_target_gets_no_revision_that_its_image_refuses() {
    side_by_side(async |ns| {
        ns.apply(gate(&(config("new") + NEW_KEYWORD))).await;
        ns.has_revision(1).await;
        let moved = json!({"check": {"image": OLD_IMAGE}, "target": {"secretName": "other"}});
        ns.patch(GATE, "edge", json!({"spec": moved})).await;
        ns.stalled("edge", "InvalidConfig").await;
        assert!(ns.find(SECRET, "other").await.is_none());
    });
}

#[test]
fn a_lost_revision_never_makes_isolation_go_back() {
    side_by_side(async |ns| {
        let edit = async |text: &str| ns.apply(fragment("team", json!({"cfg": text}))).await;
        edit(&config("one")).await;
        ns.apply(merged(gate_of_fragments(), isolating())).await;
        ns.has_revision(1).await;
        edit(&config("two")).await;
        ns.has_revision(2).await;
        edit(&broken_config()).await;
        ns.holds(&["team"]).await;
        let served = ns.get(SECRET, RUNTIME_SECRET).await;
        for secret in
            revision_secrets(ns).await.iter().filter(|it| it.name().contains("revision-2"))
        {
            ns.delete(SECRET, secret.name()).await;
        }
        ns.wait(GATE, "edge", "give up", |it| it.message().contains("nothing can be isolated"))
            .await;
        ns.assert_untouched(&served).await;
    });
}
