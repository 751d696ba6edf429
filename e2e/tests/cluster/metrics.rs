//! The real metrics, against the alerts, the dashboard and the manual.

use std::collections::BTreeSet;

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{PATIENCE, eventually, side_by_side};
use serde_json::Value;

const PREFIX: &str = "haproxy_preflight_";

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect()
}

/// Each metric that a query names exists, and one of them has each label that it selects or groups by.
fn assert_answerable(query: &str, metrics: &str) {
    let mut series = String::new();
    for name in words(query).into_iter().filter(|word| word.starts_with(PREFIX)) {
        let own: String =
            metrics.lines().filter(|line| line.split(['{', ' ']).next() == Some(name)).collect();
        assert!(!own.is_empty(), "there is no {name}");
        series += &own;
    }
    assert!(!series.is_empty(), "{query} names no metric");
    let groups = [" by (", " on ("].into_iter().flat_map(|word| query.split(word).skip(1));
    let grouped = groups.flat_map(|rest| rest.split(')').next().unwrap().split(", "));
    let matchers =
        query.split('{').skip(1).flat_map(|rest| rest.split('}').next().unwrap().split(", "));
    for label in grouped.chain(matchers.map(|matcher| matcher.split(['=', '!']).next().unwrap())) {
        assert!(series.contains(&format!("{label}=\"")), "{query}: there is no label {label}");
    }
}

#[test]
fn series_come_and_go_with_their_gate_and_answer_every_query() {
    side_by_side(async |ns| {
        let own = format!("{{namespace=\"{}\",gate=\"edge\"", ns.name);
        let shows = async |metric: &str, rest: &str| {
            let line = format!("{PREFIX}{metric}{own}{rest}");
            eventually(&line, PATIENCE, async || {
                let metrics = ns.controller_metrics().await;
                let found: Vec<_> =
                    metrics.lines().filter_map(|it| it.strip_prefix(&line)).collect();
                if let [value] = found[..] {
                    Ok(value.to_owned())
                } else {
                    Err(format!("{found:?}"))
                }
            })
            .await
        };
        ns.label(MODE_LABEL, Some("enforce")).await;
        ns.apply(Certificate::generate().secret()).await;
        ns.apply(INSTANCE_EXAMPLE).await;
        ns.patch(FRONTEND, "web", serving_tls()).await;
        let operator = ns.start_operator().await;
        shows("gate_condition", r#",type="Ready",status="True",reason="Admitted"} 1"#).await;
        shows("gate_held_seconds", "} 0").await;
        shows("gate_suspended", "} 0").await;
        let end = shows("certificate_expiry_timestamp_seconds", r#",file="site.crt"} "#).await;
        assert!(end.parse::<i64>().unwrap() > 1_800_000_000);

        ns.patch(FRONTEND, "web", default_backend("typo")).await;
        shows("gate_condition", r#",type="Stalled",status="True",reason="InvalidConfig"} 1"#).await;
        eventually("the held time to grow", PATIENCE, async || {
            let held = shows("gate_held_seconds", "} ").await;
            if held == "0" { Err(held) } else { Ok(()) }
        })
        .await;
        ns.patch(GATE, "edge", suspended(true)).await;
        shows("gate_suspended", "} 1").await;

        let metrics = ns.controller_metrics().await;
        assert!(metrics.contains(r#"checks_total{verdict="Invalid",reason="InvalidConfig"}"#));
        assert!(metrics.contains(r#"webhook_decisions_total{decision="refused""#));
        let dashboard: Value =
            serde_json::from_str(include_str!("../../../monitoring/dashboard.json")).unwrap();
        let alerts: Value =
            serde_saphyr::from_str(include_str!("../../../monitoring/alerts.yaml")).unwrap();
        let panels = dashboard["panels"].as_array().unwrap().iter();
        let targets = panels.flat_map(|panel| panel["targets"].as_array().unwrap());
        let queries =
            targets.chain(alerts["groups"][0]["rules"].as_array().unwrap()).map(|it| &it["expr"]);
        for query in queries.chain([&dashboard["templating"]["list"][1]["query"]]) {
            assert_answerable(query.as_str().unwrap(), &metrics);
        }
        for name in
            metrics.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next())
        {
            let name = name.trim_start_matches(PREFIX);
            assert!(
                include_str!("../../../docs/monitoring.md").contains(&format!("| `{name}")),
                "{name}"
            );
        }

        drop(operator);
        ns.delete(INSTANCE, "edge").await;
        eventually("the gate's series to go", PATIENCE, async || {
            let metrics = ns.controller_metrics().await;
            assert!(metrics.contains("checks_queued"), "the leader did not answer");
            metrics
                .lines()
                .find(|line| line.contains(&own))
                .map_or(Ok(()), |line| Err(line.to_owned()))
        })
        .await;
    });
}
