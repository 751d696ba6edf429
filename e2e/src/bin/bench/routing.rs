//! What request tests add to a check, and what `compare` costs.

use std::time::{Duration, Instant};
use std::{env, fs};

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::program;
use haproxy_preflight_e2e::{Cluster, Namespace};
use serde_json::json;

use crate::baseline;
use crate::stopwatch::until_promoted;
use crate::subjects::{random_pause, rest};
use crate::table::{self, median};

const ROUNDS: usize = 9;
const TESTS: usize = 1000;

fn routes(backends: usize) -> String {
    let rule = |n| format!("  use_backend team-{n} if {{ hdr(host) -i team-{n}.example }}\n");
    let backend = |n| format!("backend team-{n}\n  server one 192.0.2.1:80\n");
    let head = config("").split("  http-request").next().unwrap_or_default().to_owned();
    head + &String::from_iter((0..backends).map(rule).chain((0..backends).map(backend)))
}

pub async fn run(ns: &Namespace, _: &Cluster) {
    let test = |n| json!({"url": format!("http://team-{}.example:8080/{n}", n % 100), "expect": {"backend": format!("team-{}", n % 100)}});
    let (mut floor, mut times) = (Vec::new(), [Vec::new(), Vec::new()]);
    for round in 0..ROUNDS {
        floor.push(baseline::until_exit(ns, 1).await);
        for (count, times) in [0, TESTS].into_iter().zip(&mut times) {
            let mark = format!("# {round} {count}.\n");
            let check = json!({"requests": Vec::from_iter((0..count).map(test))});
            let gate = merged(gate(&(routes(100) + &mark)), json!({"spec": {"check": check}}));
            random_pause().await;
            times.push(until_promoted(ns, 1, &mark, ns.apply(gate)).await);
            rest(ns, 1).await;
        }
    }
    let (floor, added) = (median(&floor), median(&times[1]).saturating_sub(median(&times[0])));
    table::ratio("what 1,000 request tests add to an edit", added, ("the floor", floor), 1.0);
    let (small, large) = (compare(100).await, compare(1000).await);
    table::ratio("`compare` on 1,000 backends", large, ("the floor", floor), 5.0);
    table::fact("the same", &table::against(large, ("that on 100", small)));
}

/// The last team takes the host of another.
async fn compare(backends: usize) -> Duration {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let [before, after] = ["before.cfg", "after.cfg"].map(|name| folder.path().join(name));
    let widened = routes(backends).replace("-i team-1.example", "-i team-1.example team-7.example");
    fs::write(&before, routes(backends)).and(fs::write(&after, widened)).expect("the configs");
    let all = env::var_os("HAPROXY_BINARIES").expect("e2e/bench sets HAPROXY_BINARIES");
    let haproxy = env::split_paths(&all).last().expect("an HAProxy");
    let [before, after, haproxy] = [&before, &after, &haproxy].map(|path| path.display());
    let start = Instant::now();
    let words =
        format!("kubectl preflight compare --before {before} --after {after} --haproxy {haproxy}");
    program::run(&words).await.gave(1, &["backend team-7 -> backend team-1"]);
    start.elapsed()
}
