//! Teams that each own one fragment, before a judge that stands in for HAProxy.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{from_value, json};

use super::world::Happening::*;
use super::world::World;
use crate::api::ConditionType::Ready;
use crate::api::{Culprit, Finding, Kind, Reason, Verdict};
use crate::candidate::Bundle;
use crate::policy::gate::Material;

/// For each team, what its fragment says. The first word is `ok`, `bad`, `needs` or `port`.
type Fragments = BTreeMap<u8, String>;

struct Teams {
    world: World,
    fragments: Fragments,
    edited: BTreeMap<u8, String>,
    blames: bool,
    /// Whether every list that the gate reads comes in the opposite order.
    is_reversed: bool,
}

impl Teams {
    fn new(on_refusal: &str, blames: bool, is_reversed: bool) -> Self {
        let world = World::new(json!({"onRefusal": on_refusal}));
        let teams = Self { world, fragments: [].into(), edited: [].into(), blames, is_reversed };
        teams.after(&[(0, "ok"), (1, "ok"), (2, "ok"), (9, "ok")])
    }

    /// Makes these edits at once, where no text is a deletion, and lets the gate settle.
    fn after(mut self, edits: &[(u8, &str)]) -> Self {
        for &(team, text) in edits {
            self.world = self.world.after([Wait(5)]);
            self.fragments.remove(&team);
            self.fragments.extend((!text.is_empty()).then(|| (team, text.to_owned())));
            self.edited.insert(team, self.world.now.to_string());
        }
        self.read_inputs();
        for _ in 0..100 {
            if self.is_reversed {
                self.world.checks.attempts.reverse();
            }
            self.world = self.world.after([Wait(5), Reconcile, Reconcile]);
            if self.world.running_checks() == 0 {
                return self;
            }
            self.judge_checks();
        }
        panic!("the gate never settles");
    }

    fn read_inputs(&mut self) {
        let fragments = json!({"matchLabels": {"of": "edge"}});
        let source = json!({"files": [{"name": "haproxy.cfg", "fragments": fragments}]});
        let gate = json!({"kind": "ConfigGate", "name": "edge"});
        let mut list = vec![json!([gate, {"labels": {}, "body": {"spec": source}}])];
        list.extend(self.fragments.iter().map(|(team, text)| {
            let body =
                json!({"fragment": {"cfg": BASE64_STANDARD.encode(format!("{team} {text}"))}});
            let (labels, edited) = (&fragments["matchLabels"], &self.edited[team]);
            json!([object(*team), {"labels": labels, "body": body, "edited": edited}])
        }));
        if self.is_reversed {
            list.reverse();
        }
        self.world.ingredients = Some(from_value(json!(list)).unwrap());
        let material = Material { files: None, ingredients: self.world.ingredients.clone() };
        self.world.input = self.world.build(material).ok().unwrap().candidate;
    }

    fn judge_checks(&mut self) {
        let world = &mut self.world;
        while let Some(index) = world.checks.attempts.iter().position(|it| it.end.is_none()) {
            let fault = fault(&parse(&world.checked[&world.checks.attempts[index].digest]));
            world.end_check(0, if fault.is_some() { Verdict::Invalid } else { Verdict::Valid });
            let blamed = |team| Finding::error("fault").blaming(self.blames.then(|| object(team)));
            let end = world.checks.attempts[index].end.as_mut().unwrap();
            end.outcome.findings = Vec::from_iter(fault.map(blamed));
        }
    }

    fn shipped(&self) -> Fragments {
        parse(self.world.in_service.as_ref().unwrap().bundle())
    }

    fn held(&self) -> Vec<&str> {
        self.world.gate.status.as_ref().unwrap().held.iter().map(|it| it.name.as_str()).collect()
    }
}

fn object(team: u8) -> Culprit {
    Culprit::new(Kind::ConfigMap, team.to_string())
}

fn parse(files: &Bundle) -> Fragments {
    let entry = |line: &str| (line[..1].parse().unwrap(), line[2..].to_owned());
    files.files()["haproxy.cfg"].text().lines().map(entry).collect()
}

/// The team on whose line HAProxy would stop. That may be the victim.
fn fault(fragments: &Fragments) -> Option<u8> {
    let is_faulty = |(team, text): &(&u8, &String)| match text.split_once(' ') {
        Some(("needs", other)) => !fragments.contains_key(&other.parse().unwrap()),
        Some(("port", _)) => fragments.range(..*team).any(|(_, other)| other == *text),
        _ => text.starts_with("bad"),
    };
    fragments.iter().find(is_faulty).map(|(team, _)| *team)
}

#[test]
fn what_is_held() {
    type Edits = &'static [(u8, &'static str)];
    let cases: [(&str, Edits, Edits, &[&str]); 8] = [
        ("an edit", &[], &[(0, "bad"), (1, "ok 2")], &["0"]),
        ("a creation", &[], &[(3, "bad"), (4, "ok")], &["3"]),
        ("a deletion", &[(0, "needs 1")], &[(1, ""), (2, "ok 2")], &["1"]),
        ("a pair beside a culprit", &[], &[(3, "needs 4"), (1, "bad"), (4, "needs 3")], &["1"]),
        ("a clash with what is promoted", &[(2, "port 1")], &[(0, "port 1"), (1, "ok 2")], &["0"]),
        ("a clash of two changes", &[], &[(2, "port 1"), (0, "port 1")], &["0"]),
        ("a clash after a culprit", &[], &[(5, "bad"), (2, "port 1"), (0, "port 1")], &["5", "0"]),
        ("a change that needs a culprit", &[], &[(3, "bad"), (0, "needs 3")], &["3", "0"]),
    ];
    for ((case, before, edits, held), blames) in
        cases.into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let teams = Teams::new("Isolate", blames, false).after(before).after(edits);
        assert_eq!(teams.held(), held, "{case}, with blame: {blames}");
        assert_eq!(teams.world.reason(Ready), Some(Reason::PartlyPromoted), "{case}");
        let shipped = teams.shipped();
        for (team, _) in edits.iter().filter(|(team, _)| !held.contains(&team.to_string().as_str()))
        {
            assert_eq!(shipped.get(team), teams.fragments.get(team), "{case}");
        }
    }
}

#[test]
fn under_hold_nothing_ships_and_the_change_is_blamed_for_its_victim() {
    let teams = Teams::new("Hold", true, false).after(&[(0, "needs 1")]).after(&[(1, "")]);
    let findings = &teams.world.gate.status.as_ref().unwrap().findings;
    assert_eq!(findings[0].culprit, Some(object(1)));
    assert_eq!(teams.after(&[(2, "ok 2")]).shipped()[&2], "ok");
}

#[test]
fn what_is_held_survives_a_restart_without_a_job() {
    let Teams { world, .. } = Teams::new("Isolate", false, false).after(&[(0, "bad"), (1, "ok 2")]);
    let before = (world.gate.status.clone(), world.jobs, world.events.len());
    let world = world.after([ReconcileAndDie, Reconcile]);
    assert_eq!((world.gate.status, world.jobs, world.events.len()), before);
}

fn edit() -> impl Strategy<Value = (u8, String)> {
    (0..6u8, "(ok [0-9]|ok [0-9]|bad [01]|needs [0-5]|port [01]|)")
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 40,
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// `World` also asserts at every promotion that those very files have passed a check.
    #[test]
    fn what_ships_has_passed_and_has_each_object_as_promoted_or_as_it_is(
        blames: bool,
        rounds in prop::collection::vec(prop::collection::vec(edit(), 1..5), 1..4),
    ) {
        let [mut teams, mut reversed] = [false, true].map(|it| Teams::new("Isolate", blames, it));
        for edits in rounds {
            let edits = Vec::from_iter(edits.iter().map(|(team, text)| (*team, text.as_str())));
            let before = teams.shipped();
            (teams, reversed) = (teams.after(&edits), reversed.after(&edits));
            let shipped = teams.shipped();
            prop_assert_eq!(fault(&shipped), None);
            prop_assert_eq!((&shipped, teams.held()), (&reversed.shipped(), reversed.held()));
            for team in 0..6 {
                let is_held = teams.held().contains(&team.to_string().as_str());
                let expected = if is_held { &before } else { &teams.fragments };
                prop_assert_eq!(shipped.get(&team), expected.get(&team));
            }
            prop_assert_eq!(teams.held().is_empty(), fault(&teams.fragments).is_none());
        }
    }
}
