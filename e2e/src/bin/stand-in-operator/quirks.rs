//! Where the operator's bytes are not those of `haproxy-preflight render`.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use haproxy_preflight_e2e::kind::LISTEN;

use crate::objects::{Files, Resources, values_under};

pub fn apply(files: &mut Files, selected: &Resources) {
    static RECONCILES: AtomicUsize = AtomicUsize::new(0);
    // The operator takes resources of one kind in an order that changes with each reconcile.
    let turn = RECONCILES.fetch_add(1, Ordering::Relaxed);
    rotate_env(files, selected, turn);
    rotate_certificate_lists(files, turn);
    drop_unreadable_profiling(files);
}

fn text(files: &Files, name: &str) -> String {
    files.get(name).map(|bytes| String::from_utf8_lossy(bytes).into_owned()).unwrap_or_default()
}

fn rotate_env(files: &mut Files, selected: &Resources, turn: usize) {
    let adders = selected.iter().filter(|(kind, resource)| {
        kind.name == LISTEN.name && !values_under("env", &resource.data).is_empty()
    });
    if adders.count() > 1 {
        let env = text(files, "env");
        let mut entries: Vec<_> = env.split("/n").collect();
        let turn = turn % entries.len();
        entries.rotate_left(turn);
        files.insert("env".into(), entries.join("/n").into());
    }
}

/// Each list also contains the lines of all lists that were made before it.
fn rotate_certificate_lists(files: &mut Files, turn: usize) {
    let config = text(files, "haproxy.cfg");
    let paths = config.split(" crt-list ").skip(1).flat_map(|rest| rest.split_whitespace().next());
    let names = paths.flat_map(|path| path.rsplit('/').next());
    let mut lists: Vec<_> = names.map(|name| (name, text(files, name))).collect();
    lists.sort_by_key(|(_, text)| text.len());

    let mut earlier = BTreeSet::new();
    let mut own = Vec::new();
    for (name, text) in &lists {
        let lines = text.split_inclusive('\n').filter(|line| earlier.insert(*line));
        own.push((*name, Vec::from_iter(lines)));
    }
    own.rotate_left(turn % lists.len().max(1));
    earlier.clear();
    for (name, lines) in own {
        earlier.extend(lines);
        files.insert(name.into(), String::from_iter(earlier.iter().copied()).into());
    }
}

/// The operator's library knows the values of this keyword. Our renderer keeps any word.
fn drop_unreadable_profiling(files: &mut Files) {
    let config = text(files, "haproxy.cfg");
    let kept = config.split_inclusive('\n').filter(|line| {
        let value = line.trim().strip_prefix("profiling.tasks ");
        value.is_none_or(|value| ["auto", "on", "off"].contains(&value))
    });
    files.insert("haproxy.cfg".into(), String::from_iter(kept).into());
}
