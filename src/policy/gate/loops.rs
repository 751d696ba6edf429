//! Finds a gate whose runtime Secret is also its input, directly or through other gates.

use std::collections::BTreeSet;

use kube::ResourceExt;

use crate::api::{ConfigGate, Mode};

/// Says how the gate's output comes back to it, if it does. `referenced` are the Secrets that
/// its Instance refers to.
pub fn way_back(
    gate: &ConfigGate,
    referenced: &BTreeSet<String>,
    others: &[&ConfigGate],
) -> Option<String> {
    let target = gate.secret_name();
    let mut seen = BTreeSet::new();
    let mut unread = vec![(gate, Vec::new())];
    while let Some((reader, through)) = unread.pop() {
        let of_instance = referenced.iter().filter(|_| through.is_empty()).map(String::as_str);
        let inputs: BTreeSet<_> = secrets_read_by(reader).chain(of_instance).collect();
        if inputs.contains(target.as_str()) {
            return Some(match through.is_empty() {
                true => "is also an input of this gate".to_owned(),
                false => {
                    format!("is also an input of this gate, through {}", through.join(" and "))
                }
            });
        }
        for writer in others.iter().filter(|it| it.spec.mode == Mode::Direct) {
            if inputs.contains(writer.secret_name().as_str()) && seen.insert(writer.name_any()) {
                let step = format!("ConfigGate {}", writer.name_any());
                unread.push((*writer, [through.as_slice(), &[step]].concat()));
            }
        }
    }
    None
}

/// `check.env` doesn't count: it may mirror a pod that takes a variable from the runtime Secret.
pub fn secrets_read_by(gate: &ConfigGate) -> impl Iterator<Item = &str> {
    gate.spec.source.files.iter().filter_map(|it| Some(it.secret.as_ref()?.name.as_str()))
}

pub fn keys_read_as_variables<'a>(
    gate: &'a ConfigGate,
    secret: &'a str,
) -> impl Iterator<Item = &'a str> {
    let sources = gate.spec.check.env.iter().filter_map(|it| it.value_from.as_ref());
    let keys = sources.filter_map(|source| source.secret_key_ref.as_ref());
    keys.filter(move |it| it.name == secret).map(|it| it.key.as_str())
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::policy::samples::gate;

    /// It writes the Secret that has its own name.
    fn reading(name: &str, input: &str) -> ConfigGate {
        let files = json!([{"name": "haproxy.cfg", "secret": {"name": input}}]);
        let mut gate = gate(name, json!({"target": {"secretName": name}}));
        gate.spec.source = from_value(json!({"files": files})).unwrap();
        gate
    }

    #[test]
    fn only_a_circle_through_the_gate_itself_counts() {
        let own = "is also an input of this gate";
        let through = format!("{own}, through ConfigGate b and ConfigGate c");
        for (inputs, expected) in [
            (["a", "x", "x"], Some(own)),
            (["b", "c", "a"], Some(through.as_str())),
            (["b", "c", "x"], None),
            (["b", "c", "b"], None),
            (["x", "a", "a"], None),
        ] {
            let gates: Vec<_> =
                ["a", "b", "c"].iter().zip(inputs).map(|(a, b)| reading(a, b)).collect();
            let found = way_back(&gates[0], &BTreeSet::new(), &Vec::from_iter(&gates));
            assert_eq!(found.as_deref(), expected, "{inputs:?}");
        }
    }
}
