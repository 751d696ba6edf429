//! No order of a good set of objects is refused, and neither is Flux's dry run of all of them.

use super::support::*;

fn orders(count: usize) -> Vec<Vec<usize>> {
    let insert_last = |shorter: Vec<usize>| {
        (0..count).map(move |at| [&shorter[..at], &[count - 1], &shorter[at..]].concat())
    };
    if count == 0 {
        vec![Vec::new()]
    } else {
        orders(count - 1).into_iter().flat_map(insert_last).collect()
    }
}

/// Each pair is an object before and after the change, or `null` where it doesn't exist. The way
/// back is a good set too, in the reverse order.
async fn in_every_order(ns: &Namespace, set: &[[Value; 2]]) {
    let write = async |pair: &[Value; 2], side: usize, flag: &str| match &pair[side] {
        Value::Null => {
            kubectl(ns, &format!("delete -f - --wait=false {flag}"), &pair[1 - side]).await.admits()
        }
        object if flag.is_empty() => apply(ns, object).await.admits(),
        object => dry_run(ns, object).await.admits(),
    };
    // A verdict doesn't wait for the gate, and these writes would each cost it a Job.
    ns.patch(GATE, "edge", suspended(true)).await;
    for pair in set {
        write(pair, 1, "--dry-run=server").await;
    }
    for order in orders(set.len()) {
        for index in &order {
            write(&set[*index], 1, "").await;
        }
        for index in order.iter().rev() {
            write(&set[*index], 0, "").await;
        }
    }
    for pair in set {
        write(pair, 1, "").await;
    }
    ns.patch(GATE, "edge", suspended(false)).await;
    ns.wait(GATE, "edge", "pass the whole set", |gate| {
        gate.is("Ready", true, "Promoted") || gate.is("Ready", true, "Valid")
    })
    .await;
}

#[test]
fn a_frontend_with_a_new_backend_and_certificate() {
    side_by_side(async |ns| {
        with_instance(ns).await;
        let set = [
            [frontend(json!({})), frontend(merged(serving_tls(), default_backend("shop")))],
            [Value::Null, selected(BACKEND, "shop", json!({}))],
            [Value::Null, Certificate::generate().secret()],
        ];
        in_every_order(ns, &set).await;
    });
}

#[test]
fn a_section_that_moves_between_fragments_and_one_that_is_continued() {
    side_by_side(async |ns| {
        with_fragments(ns, IMAGE).await;
        let moving = "backend api\n  server s 192.0.2.1:80\n";
        ns.apply(cfg("n", moving)).await;
        let set = [
            [cfg("n", moving), cfg("n", "resolvers dns\n")],
            [Value::Null, cfg("o", "  nameserver one 192.0.2.1:53\n")],
            [Value::Null, cfg("p", &moving.replace(":80", ":80 resolvers dns"))],
        ];
        in_every_order(ns, &set).await;
    });
}

#[test]
fn a_chart_that_adds_a_variable_and_renews_a_pair_in_two_secrets() {
    side_by_side(async |ns| {
        let sources = json!([{"configMap": {"name": "main"}}, {"secret": {"name": "crt"}}, {"secret": {"name": "key"}}]);
        let pod = |env: Value| {
            let mounts = json!([{"name": "all", "mountPath": CONFIG_DIR}]);
            let container =
                json!({"name": "lb", "image": IMAGE, "env": env, "volumeMounts": mounts});
            deployment(
                "lb",
                0,
                json!({"containers": [container], "volumes": [{"name": "all", "projected": {"sources": sources}}]}),
            )
        };
        let main = config("a") + &format!("  bind :8443 ssl crt {CONFIG_DIR}/site.pem\n");
        let pairs = [Certificate::generate(), Certificate::generate()];
        let set = [
            [pod(json!([])), pod(json!([{"name": "PORT", "value": "81"}]))],
            [
                haproxy_cfg("main", &main),
                haproxy_cfg("main", &(main.clone() + "  bind \":${PORT}\"\n")),
            ],
            pairs.each_ref().map(|it| opaque_secret("crt", json!({"site.pem": it.chain}))),
            pairs.each_ref().map(|it| opaque_secret("key", json!({"site.pem.key": it.key}))),
        ];
        for [before, _] in &set {
            ns.apply(before).await;
        }
        ns.apply(GUARD).await;
        standing_by(ns, IMAGE).await;
        in_every_order(ns, &set[..2]).await;
        in_every_order(ns, &set[2..]).await;
    });
}
