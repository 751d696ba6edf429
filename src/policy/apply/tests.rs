use kube::api::DynamicObject;
use serde_json::{Value, from_value, json};

use super::*;
use crate::api::names::annotation::FORCE;
use crate::api::{Culprit, Finding, Kind, OnApply, Reason};
use crate::candidate::{Bundle, Candidate, Digest, Setting};
use crate::diagnose::{LineId, Nature, Traced};
use crate::source::{Applied, Error, Salvaged};

fn object(fields: Value) -> Option<DynamicObject> {
    let mut object = json!({"metadata": {"name": "own", "annotations": {FORCE: fields["force"].as_str().unwrap_or("0")}}});
    object["spec"] = fields["spec"].clone();
    (!fields.is_null()).then(|| from_value(object).unwrap())
}

fn write(before: Value, after: Value) -> Applied {
    Applied::new("Backend", "shop", object(before), object(after)).unwrap()
}

fn edit() -> Applied {
    write(json!({}), json!({}))
}

fn built(image: &str) -> Salvaged {
    let candidate = Some(Candidate::new(Bundle::default(), Setting::new(image)));
    Salvaged { candidate, ..Salvaged::default() }
}

fn error(backend: &str, line: &str, message: &str, nature: Nature) -> Traced {
    let finding = Finding::error(message).blaming(Culprit::new(Kind::Backend, backend));
    Traced {
        nature,
        line: Some(LineId { start: Digest::of([line]), rest: Digest::of([line]) }),
        ..finding.into()
    }
}

fn side<'a>(built: &'a Salvaged, findings: &[Traced], is_whole: bool) -> Side<'a> {
    Side {
        built,
        examined: Ok(Examined { findings: findings.to_vec(), is_whole, ..Examined::default() }),
    }
}

#[test]
fn only_a_new_fault_of_its_own_that_nothing_else_could_repair_refuses() {
    let typo = || error("own", "a", "typo at f:3", Nature::Final);
    let of = |backend, nature| vec![error(backend, "a", "fault", nature)];
    for (case, before, after, new_image, refuses) in [
        ("its own typo", vec![], vec![typo()], false, true),
        ("another's typo", vec![], of("other", Nature::Final), false, false),
        ("something is missing", vec![], of("own", Nature::Repairable), false, false),
        ("we can't tell", vec![], of("own", Nature::Unclear), false, false),
        ("it was there", vec![typo()], vec![typo()], false, false),
        (
            "its line is edited",
            vec![error("own", "b", "typo at f:9", Nature::Final)],
            vec![typo()],
            false,
            false,
        ),
        ("it is there twice now", vec![typo()], vec![typo(), typo()], false, true),
        (
            "another has the same",
            vec![error("other", "a", "typo at f:3", Nature::Final)],
            vec![typo()],
            false,
            true,
        ),
        ("the image can't read a line", vec![], of("other", Nature::Unclear), true, true),
        ("the image words it anew", vec![typo()], of("own", Nature::Final), true, false),
        ("a new image lacks a file", vec![], of("other", Nature::Repairable), true, false),
    ] {
        let (old, new) =
            (built("haproxy:3.0"), built(if new_image { "haproxy:2.6" } else { "haproxy:3.0" }));
        let opinion = Opinion::of(&edit(), &side(&old, &before, true), &side(&new, &after, false));
        assert_eq!(!opinion.grounds.is_empty(), refuses, "{case}");
        assert!(refuses || !opinion.remarks.is_empty(), "{case} is not told");
    }
}

#[test]
fn a_fault_that_may_have_been_hidden_before_only_warns() {
    let (config, typo) = (built("haproxy:3.0"), [error("own", "a", "typo", Nature::Final)]);
    let unasked = || Side { built: &config, examined: Err("no standby".into()) };
    for (case, applied, before, refuses) in [
        ("behind another", edit(), side(&config, &[], false), false),
        ("not asked", edit(), unasked(), false),
        ("a new object", write(Value::Null, json!({})), unasked(), true),
        ("a deletion", write(json!({}), Value::Null), side(&config, &[], true), false),
    ] {
        let opinion = Opinion::of(&applied, &before, &side(&config, &typo, false));
        assert_eq!(
            (opinion.grounds.len(), opinion.remarks.len()),
            if refuses { (1, 0) } else { (0, 1) },
            "{case}"
        );
    }
}

#[test]
fn the_renderer_refuses_only_a_field_that_the_write_has_broken() {
    let failing = |reason, message: &str| {
        let error = Error::new(reason, format!("Backend own: {message}"))
            .blaming(Culprit::new(Kind::Backend, "own"));
        Salvaged { obstacles: vec![error], ..Salvaged::default() }
    };
    let malformed = |field: &str| failing(Reason::RenderFailed, &format!("spec.{field}: is wrong"));
    let applied = write(json!({"spec": {"a": [1], "b": 1}}), json!({"spec": {"a": [2], "b": 1}}));
    for (case, before, after, refuses) in [
        ("new", built("haproxy"), malformed("a[0]"), true),
        ("before an old one", malformed("b"), malformed("a[0]"), true),
        ("behind a mended one", malformed("a[0]"), malformed("b"), false),
        (
            "a missing Secret",
            built("haproxy"),
            failing(Reason::SourceNotFound, "spec.a: no"),
            false,
        ),
        (
            "a duplicate",
            built("haproxy"),
            failing(Reason::RenderFailed, "metadata.name: is also the name of x"),
            false,
        ),
    ] {
        let opinion = Opinion::of(&applied, &side(&before, &[], true), &side(&after, &[], true));
        assert_eq!(
            (opinion.grounds.len(), opinion.remarks.len()),
            if refuses { (1, 0) } else { (0, 1) },
            "{case}"
        );
    }
}

#[test]
fn the_level_and_a_new_value_of_force_decide_the_answer() {
    let typo = || Opinion { grounds: vec!["typo".into()], ..Opinion::default() };
    for (level, force, opinion, decision) in [
        (OnApply::Refuse, "0", typo(), "refused"),
        (OnApply::Refuse, "1", typo(), "forced"),
        (OnApply::Warn, "0", typo(), "warned"),
        (OnApply::Refuse, "0", Opinion::unchecked("no standby"), "unchecked"),
        (OnApply::Refuse, "0", Opinion::default(), "admitted"),
    ] {
        let applied = write(json!({}), json!({"force": force}));
        let answer = answer(level, &applied, "ann", &[("edge".into(), opinion)]);
        assert_eq!(answer.decision(), decision);
        assert_eq!(answer.warnings.is_empty(), ["refused", "admitted"].contains(&decision));
    }
}
