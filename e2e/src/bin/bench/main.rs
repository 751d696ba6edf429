//! The benchmark: what the gate costs beyond a bare check Job, as ratios within one run.
//! `e2e/bench` runs it. Arguments name the scenarios to run; none means all.

mod baseline;
mod controller;
mod fleet;
mod isolation;
mod latency;
mod on_apply;
mod profile;
mod routing;
mod scale;
mod settled;
mod stopwatch;
mod subjects;
mod table;
mod webhook;

use haproxy_preflight_e2e::{Cluster, Namespace, alone};

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    println!("| what | measured | target | met |\n|---|---|---|---|");
    let program = std::env::var("OPERATOR_BIN").unwrap_or_default();
    table::fact("the operator", program.rsplit('/').next().unwrap_or_default());
    scenario(&wanted, "latency", latency::run);
    scenario(&wanted, "burst", latency::burst);
    scenario(&wanted, "isolation", isolation::run);
    scenario(&wanted, "routing", routing::run);
    scenario(&wanted, "webhook", webhook::run);
    scenario(&wanted, "apply", on_apply::run);
    scenario(&wanted, "fleet", fleet::run);
    scenario(&wanted, "jobs", fleet::jobs);
    scenario(&wanted, "fairness", fleet::fairness);
    scenario(&wanted, "backends", scale::backends);
    scenario(&wanted, "gates", scale::gates);
    scenario(&wanted, "thousand", settled::thousand);
}

fn scenario(wanted: &[String], name: &str, run: impl AsyncFnOnce(&Namespace, &Cluster)) {
    if wanted.is_empty() || wanted.iter().any(|it| it == name) {
        alone(async |ns, cluster| {
            subjects::await_empty_cluster(ns).await;
            run(ns, cluster).await;
        });
    }
}
