//! `http-request` and `http-response` rules.

use serde::Serialize;

use super::common;
use crate::api::Kind;
use crate::api::operator::{
    Conditional, ContentFormat, HeaderMatch, HeaderRule, HeaderValue, HttpStatus, Redirect,
    RedirectOption, RequestRules, ResponseRules, Return,
};
use crate::render::Error;
use crate::render::scope::Scope;
use crate::render::sprintf::sprintf;

const REDIRECT_CODES: [i64; 5] = [301, 302, 303, 307, 308];
/// What a `return` of an error file may have. It is shorter than the list for `errorfile`.
const ERROR_FILE_STATUSES: [i64; 14] =
    [200, 400, 403, 404, 405, 407, 408, 410, 413, 425, 429, 500, 503, 504];

#[derive(Serialize)]
pub struct Requests<'a> {
    set_header: Vec<Rule<'a>>,
    set_path: Vec<Rule<'a>>,
    add_header: Vec<Rule<'a>>,
    del_header: Vec<Rule<'a>>,
    replace_path: Vec<Rule<'a>>,
    deny: Vec<Rule<'a>>,
    redirect: Vec<Rule<'a>>,
    reply: Option<Reply<'a>>,
}

#[derive(Default, Serialize)]
pub struct Rule<'a> {
    name: &'a str,
    value: String,
    status: Option<i64>,
    options: String,
    condition: String,
}

#[derive(Serialize)]
struct Reply<'a> {
    status: Option<i64>,
    content_type: &'a str,
    format: ContentFormat,
    content: String,
}

impl<'a> Rule<'a> {
    fn new(name: &'a str, value: &str, rule: &impl Conditional, at: &Scope) -> Self {
        let condition = common::condition(rule, at);
        Self { name, value: value.to_owned(), condition, ..Self::default() }
    }
}

pub fn requests<'a>(rules: &'a RequestRules, at: &Scope) -> Result<Requests<'a>, Error> {
    let stores_env = at.owner.kind == Kind::Listen;
    let header = |rule, at: &Scope| header(rule, stores_env, at);
    let deny = at.each("deny", &rules.deny, |rule, at| {
        Ok(rule.enabled.then(|| {
            let status = rule.deny_status.and_then(|it| written_status(it, "denyStatus", at));
            Rule { status, ..Rule::new("", "", rule, at) }
        }))
    })?;
    Ok(Requests {
        set_header: at.each("setHeader", &rules.set_header, header)?,
        set_path: at.each("setPath", &rules.set_path, |rule, at| {
            Ok(Rule::new("", at.word("format", &rule.format)?, rule, at))
        })?,
        add_header: at.each("addHeader", &rules.add_header, header)?,
        del_header: at.each("delHeader", &rules.del_header, |rule, at| {
            Ok(Rule::new(&rule.name, rule.method.map_or("", HeaderMatch::as_str), rule, at))
        })?,
        replace_path: at.each("replacePath", &rules.replace_path, |rule, at| {
            let regex = at.word("matchRegex", &rule.match_regex)?;
            Ok(Rule::new(regex, at.word("replaceFmt", &rule.replace_fmt)?, rule, at))
        })?,
        deny: deny.into_iter().flatten().collect(),
        redirect: at.each("redirect", &rules.redirect, redirect)?,
        reply: rules.r#return.as_ref().map(|it| reply(it, &at.field("return"))).transpose()?,
    })
}

pub fn responses<'a>(rules: &'a ResponseRules, at: &Scope) -> Result<Vec<Rule<'a>>, Error> {
    at.each("setHeader", &rules.set_header, |rule, at| header(rule, false, at))
}

fn header<'a>(rule: &'a HeaderRule, stores_env: bool, at: &Scope) -> Result<Rule<'a>, Error> {
    let value = header_value(&rule.value, stores_env, &at.field("value"))?;
    Ok(Rule::new(&rule.name, &value, rule, at))
}

fn header_value(value: &HeaderValue, stores_env: bool, at: &Scope) -> Result<String, Error> {
    let argument = match &value.env {
        Some(env) => {
            at.ignored("beside env", &[("str", value.str.is_some())]);
            let fields = [
                ("env.value", !stores_env && !env.value.is_empty()),
                ("env.valueFrom", !stores_env && env.value_from.is_some()),
            ];
            at.ignored("outside the request headers of a Listen", &fields);
            format!("${{{}}}", &*env.name)
        }
        None => value.str.as_deref().unwrap_or_default().to_owned(),
    };
    let Some(format) = &value.format else { return Ok(argument) };
    let text = sprintf(format, &argument);
    let text =
        text.ok_or_else(|| at.refuse("format", "pads or repeats the value to an absurd length"))?;
    if text.contains("%!") && !argument.contains("%!") {
        let problem = "goes through Go's Sprintf, whose complaint lands in the header: \
            use one %s for the value, and %% for HAProxy's %";
        at.warn("format", problem);
    }
    Ok(text)
}

fn redirect<'a>(rule: &'a Redirect, at: &Scope) -> Result<Rule<'a>, Error> {
    let to = &rule.r#type;
    let types = [("location", to.location), ("prefix", to.prefix), ("scheme", to.scheme)];
    let keyword = common::at_most_one(&types, "type", at)?.unwrap_or_default();
    if let Some(code) = rule.code {
        common::one_of(code, &REDIRECT_CODES, "code", at)?;
    }
    Ok(Rule {
        status: rule.code,
        options: redirect_options(&rule.option, at),
        ..Rule::new(keyword, at.word("value", &rule.value)?, rule, at)
    })
}

fn redirect_options(option: &RedirectOption, at: &Scope) -> String {
    let flags = [("drop-query ", option.drop_query), ("append-slash ", option.append_slash)];
    let mut text: String = common::switched_on(&flags).collect();
    if let Some(cookie) = &option.set_cookie {
        text += &format!("set-cookie {}{} ", upper_case(&cookie.name), &*cookie.value);
    }
    if let Some(cookie) = &option.clear_cookie {
        let value = if &*cookie.value == "=" { "=" } else { "" };
        at.ignored("unless it is \"=\"", &[("option.ClearCookie.value", value != &*cookie.value)]);
        text += &format!("clear-cookie {}{value}", upper_case(&cookie.name));
    }
    text.strip_suffix(' ').unwrap_or(&text).to_owned()
}

/// Go maps letter to letter, so `ß` stays as it is.
fn upper_case(text: &str) -> String {
    let upper = |c: char| Some(c.to_uppercase()).filter(|it| it.len() == 1)?.next();
    text.chars().map(|c| upper(c).unwrap_or(c)).collect()
}

fn reply<'a>(reply: &'a Return, at: &Scope) -> Result<Reply<'a>, Error> {
    let Return { status, content } = reply;
    let mut text = content.value.to_string();
    match content.format {
        ContentFormat::DefaultErrorFile => {
            let problem = "default-errorfile is in the CRD, but the operator refuses it";
            return Err(at.refuse("content.format", problem));
        }
        ContentFormat::ErrorFile | ContentFormat::ErrorFiles => {
            let status = status.map_or(200, HttpStatus::get);
            common::one_of(status, &ERROR_FILE_STATUSES, "status", at)?;
        }
        ContentFormat::String | ContentFormat::LogFormatString => text = format!("\"{text}\""),
        ContentFormat::File | ContentFormat::LogFormatFile => {}
    }
    Ok(Reply {
        status: status.map_or(Some(200), |status| written_status(status, "status", at)),
        content_type: &content.r#type,
        format: content.format,
        content: text,
    })
}

/// The operator accepts a status up to 599, and writes one up to 509.
fn written_status(status: HttpStatus, field: &str, at: &Scope) -> Option<i64> {
    let written = Some(status.get()).filter(|status| *status <= 509);
    at.ignored("above 509", &[(field, written.is_none())]);
    written
}
