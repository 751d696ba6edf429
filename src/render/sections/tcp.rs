//! `tcp-request` rules.

use serde::Serialize;

use super::common;
use crate::api::operator::TcpRuleType::{self, Connection, Content, InspectDelay, Session};
use crate::api::operator::{Conditional, TcpRule};
use crate::render::Error;
use crate::render::scope::Scope;

const ANY_STAGE: &[TcpRuleType] = &[Connection, Content, Session];

/// Each action that the operator knows, what it writes, and at which stages.
///
/// The resource has no field for an action's arguments, so their places stay empty.
const ACTIONS: [(&str, &str, &[TcpRuleType]); 18] = [
    ("accept", "accept", ANY_STAGE),
    ("capture", "capture  len 0", &[Connection, Content]),
    ("do-resolve", "do-resolve(,) ", &[Content]),
    ("expect-netscaler-cip", "expect-netscaler-cip layer4", &[Connection]),
    ("expect-proxy", "expect-proxy layer4", &[Connection]),
    ("lua", "lua.", &[Connection, Content]),
    ("reject", "reject", ANY_STAGE),
    ("sc-inc-gpc0", "sc-inc-gpc0()", ANY_STAGE),
    ("sc-inc-gpc1", "sc-inc-gpc1()", ANY_STAGE),
    ("sc-set-gpt0", "sc-set-gpt0() ", ANY_STAGE),
    ("send-spoe-group", "send-spoe-group  ", &[Content]),
    ("set-dst", "set-dst ", ANY_STAGE),
    ("set-dst-port", "set-dst-port ", ANY_STAGE),
    ("set-src", "set-src ", ANY_STAGE),
    ("set-var", "set-var(.) ", ANY_STAGE),
    ("silent-drop", "silent-drop", ANY_STAGE),
    ("unset-var", "unset-var(.)", ANY_STAGE),
    ("use-service", "use-service ", &[Content]),
];

#[derive(Serialize)]
pub struct Rule {
    stage: TcpRuleType,
    action: String,
    condition: String,
}

pub fn rule(rule: &TcpRule, at: &Scope) -> Result<Rule, Error> {
    let stage = rule.r#type;
    let known = ACTIONS.iter().find(|(name, ..)| Some(*name) == rule.action.as_deref());
    if stage == InspectDelay {
        let is_known = known.is_some() || rule.action.is_none();
        at.require(is_known, "action", "is unknown to the operator")?;
        let delay = rule.timeout.ok_or_else(|| at.refuse("timeout", "is required here"))?;
        let (keyword, test) = rule.condition();
        let fields = [
            ("action", known.is_some()),
            ("conditionType", keyword.is_some()),
            ("condition", !test.is_empty()),
        ];
        at.ignored("on an inspect-delay", &fields);
        let action = delay.milliseconds().to_string();
        return Ok(Rule { stage, action, condition: String::new() });
    }
    at.ignored("unless the type is inspect-delay", &[("timeout", rule.timeout.is_some())]);
    let Some((_, text, _)) = known.filter(|(.., stages)| stages.contains(&stage)) else {
        let allowed = ACTIONS.iter().filter(|(.., stages)| stages.contains(&stage));
        let names = allowed.map(|(name, ..)| *name).collect::<Vec<_>>().join(", ");
        let problem = format!("for the type {}, the operator takes one of {names}", stage.as_str());
        return Err(at.refuse("action", &problem));
    };
    Ok(Rule { stage, action: (*text).to_owned(), condition: common::condition(rule, at) })
}
