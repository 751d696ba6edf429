//! What holds for every config, tried on the golden cases and on mutations of them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use haproxy_preflight::api::{Kind, Reason};
use haproxy_preflight::render::{self, Inputs, render};
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

use crate::check_support::shared;
use crate::render_support::{inputs_of, refusal, rendered, rendered_cases, seeded, with_backend};

/// All golden cases, the refused ones too. One of our own keeps the list from being empty.
static CASES: LazyLock<Vec<Inputs>> = LazyLock::new(|| {
    let own = with_backend(json!({"servers": [{"name": "a", "address": "::1", "port": 80}]}));
    shared("operator/golden").iter().map(|case| inputs_of(case)).chain([own]).collect()
});

fn values(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, it)| {
            values(it, format!("{pointer}/{}", key.replace('/', "~1")), found);
        }),
        Value::Array(items) => {
            (0..)
                .zip(items)
                .for_each(|(index, it)| values(it, format!("{pointer}/{index}"), found));
        }
        _ => {}
    }
    found.push(pointer);
}

fn hostile() -> impl Strategy<Value = Value> {
    prop_oneof![
        4 => r"(x|\n|\r|\t| |\.\./|%|\[1\]|\*|\.|9|s|\{\{|\}\}|#|\\|é|\u{2028}|'){0,6}(listen smuggled)?".prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        1 => prop::sample::select(vec![json!(null), json!([]), json!({}), json!(true), json!(i64::MIN)]),
    ]
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn the_order_of_the_inputs_changes_nothing(case: Index, swaps: Vec<(Index, Index)>) {
        let original = case.get(&CASES);
        let mut shuffled = original.clone();
        for kind in Kind::SECTIONS {
            let list = shuffled.list_mut(kind).unwrap();
            let length = list.len();
            for (a, b) in swaps.iter().filter(|_| length > 0) {
                list.swap(a.index(length), b.index(length));
            }
        }
        let outcome = |inputs| render(inputs).map(|it| (it.bundle, it.warnings));
        prop_assert_eq!(outcome(original), outcome(&shuffled));
    }

    #[test]
    fn no_value_adds_a_section(case: Index, object: Index, field: Index, value in hostile()) {
        let mut inputs = case.get(&CASES).clone();
        let Inputs { instance, frontends, backends, listens, resolvers, .. } = &mut inputs;
        let others = [frontends, backends, listens, resolvers].into_iter().flatten();
        let mut objects: Vec<_> = others.chain([instance]).collect();
        let spec = &mut object.get_mut(&mut objects).spec;
        let mut pointers = Vec::new();
        values(spec, String::new(), &mut pointers);
        *spec.pointer_mut(field.get(&pointers).as_str()).unwrap() = value;

        render::references(&inputs);
        match render(&inputs) {
            Err(error) => prop_assert!(error.culprit().is_some(), "{error}"),
            Ok(rendered) => {
                let config = rendered.bundle.get("haproxy.cfg").unwrap().text();
                let mut lines = config.split(['\n', '\r']);
                prop_assert!(lines.all(|line| !line.trim_start().starts_with("listen")), "{config}");
                prop_assert!(!config.contains("haproxy/../"), "{config}");
            }
        }
    }
}

#[test]
fn references_are_exactly_what_a_render_reads() {
    for case in rendered_cases() {
        // The reader supplies what `references` lists and no more, and that is enough to render.
        let inputs = inputs_of(&case);
        for reference in render::references(&inputs) {
            let mut lacking = inputs.clone();
            let is_secret = reference.kind == Kind::Secret;
            let all = if is_secret { &mut lacking.secrets } else { &mut lacking.config_maps };
            all.remove(&(reference.namespace, reference.name));
            assert_eq!(refusal(&lacking).reason(), Reason::SourceNotFound, "{case:?}");
        }
    }
}

#[test]
fn every_line_has_its_origin() {
    for case in rendered_cases() {
        let bundle = rendered(&inputs_of(&case)).bundle;
        for name in bundle.files().keys() {
            assert!(bundle.source_map.origin(name, 1).is_some(), "{case:?}: {name}");
        }
        let config = bundle.get("haproxy.cfg").unwrap().text();
        let mut owners = BTreeSet::new();
        for (number, line) in (1..).zip(config.lines()).filter(|(_, line)| !line.is_empty()) {
            if !line.starts_with(' ') {
                let (keyword, name) = line.split_once(' ').unwrap_or((line, ""));
                let listen = name.get(3..).unwrap_or_default();
                owners = match (keyword, name) {
                    ("global" | "defaults", _) | ("frontend", "metrics") => {
                        ["Instance edge".into()].into()
                    }
                    ("resolvers", _) => [format!("Resolver {name}")].into(),
                    ("frontend", _) => {
                        [format!("Frontend {name}"), format!("Listen {listen}")].into()
                    }
                    _ => [format!("Backend {name}"), format!("Listen {listen}")].into(),
                };
            }
            let origin = bundle.source_map.origin("haproxy.cfg", number).unwrap();
            assert!(owners.contains(&origin.object.to_string()), "{case:?}:{number}: {origin:?}");
        }
    }
}
