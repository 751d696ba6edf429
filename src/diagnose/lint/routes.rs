//! A `use_backend` that is worked out for each request, and can name a backend that isn't there.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Hit;
use crate::api::Code;
use crate::diagnose::blame::Place;
use crate::diagnose::config::Line;
use crate::diagnose::parsed::{ParsedCandidate, key_and_value};
use crate::diagnose::redact::{REDACTED, contains_token};
use crate::diagnose::text::one_line;

const EFFECT: &str = "such requests go to the default backend, or get a 503";

struct Routes<'a> {
    parsed: &'a ParsedCandidate<'a>,
    backends: BTreeSet<String>,
    /// The expressions that are stored in each of HAProxy's variables.
    stored: HashMap<&'a str, Vec<&'a str>>,
    read_maps: HashSet<(String, String, String)>,
    hits: Vec<Hit>,
}

pub fn to_no_backend(parsed: &ParsedCandidate) -> Vec<Hit> {
    let config = &parsed.config;
    let backends = config.sections.iter().filter(|s| ["backend", "listen"].contains(&&*s.kind));
    let names = backends.map(|section| parsed.env.expand(config.heading(section).words.get(1)?));
    // If a backend's name depends on an unknown variable, any entry might match it.
    let Some(backends) = names.collect() else { return Vec::new() };
    let mut stored: HashMap<_, Vec<_>> = HashMap::new();
    for pair in config.lines.iter().flat_map(|line| line.words.windows(2)) {
        if let Some(name) =
            pair[0].text.strip_prefix("set-var(").and_then(|rest| rest.split([',', ')']).next())
        {
            stored.entry(name).or_default().push(pair[1].text.as_str());
        }
    }
    let mut routes = Routes { parsed, backends, stored, read_maps: HashSet::new(), hits: vec![] };
    for line in config.lines.iter().filter(|line| line.keyword() == "use_backend") {
        routes.rule(line);
    }
    routes.hits
}

impl Routes<'_> {
    fn rule(&mut self, line: &Line) {
        let Some(target) = line.words.get(1).and_then(|word| self.parsed.env.expand(word)) else {
            return;
        };
        let Some((prefix, _)) = target.split_once('%') else { return };
        let nearest = self.backends.range(prefix.to_owned()..).next();
        if !nearest.map_or("", String::as_str).starts_with(prefix) {
            return self
                .warn(line, &format!("a backend that starts with '{}'", self.parsed.show(prefix)));
        }
        let Some(found) = regex!(r"^[^%]*%\[([^\]]+)\]([^%]*)$").captures(&target) else { return };
        let variable = regex!(r"^var\(([^,)]+)\)$").captures(&found[1]);
        let expressions = match variable {
            Some(name) => self.stored.get(&name[1]).cloned().unwrap_or_default(),
            None => vec![&found[1]],
        };
        for expression in expressions {
            self.expression(line, expression, (prefix, &found[2]));
        }
    }

    /// Only the last step of an expression gives the name.
    fn expression(&mut self, line: &Line, expression: &str, (prefix, suffix): (&str, &str)) {
        let last_step = regex!(
            r"(?:^str\((?<fixed>[^)]+)|,map(?:_(?:str|beg|sub|dir|dom|end|reg|int|ip))?(?:_str)?\((?<map>[^,)]+)(?:,(?<default>[^)]+))?)\)$"
        );
        let Some(step) = last_step.captures(expression) else { return };
        if let Some(name) = step.name("fixed").or(step.name("default")) {
            let name = format!("{prefix}{}{suffix}", name.as_str());
            if !self.backends.contains(&name) {
                let name = self.show_backend(&name, &Place::of(line));
                self.warn(line, &format!("the backend '{name}'"));
            }
        }
        let Some(map) = step.name("map").and_then(|path| self.parsed.file(path.as_str())) else {
            return;
        };
        if !self.read_maps.insert((map.name.clone(), prefix.into(), suffix.into())) {
            return;
        }
        for (number, entry) in map.entries() {
            let (_, value) = key_and_value(&entry);
            let name = format!("{prefix}{value}{suffix}");
            if self.backends.contains(&name) {
                continue;
            }
            let place = Place::Line(map.name.clone(), number);
            let name = self.show_backend(&name, &place);
            let message = format!(
                "an entry of {} names the backend '{name}', which does not exist: {EFFECT}",
                map.name
            );
            self.hits.push(Hit::new(Code::UnknownBackend, place, message).loaded_at(line));
        }
    }

    /// The value should be a backend's name, but it may be a token in a map's wrong column.
    fn show_backend(&self, value: &str, place: &Place) -> String {
        let parsed = self.parsed;
        let may_be_secret = match place {
            Place::Line(file, line) => {
                parsed.files.bundle.source_map.is_secret(file, *line)
                    || parsed.secrets().is_credential_file(file)
            }
            _ => true,
        };
        // The operator's maps name Backends that the Instance may not select.
        let is_safe = place.origin(parsed).is_some_and(|origin| origin.object.name == value)
            || match may_be_secret {
                true => regex!("^[a-z_-]{0,10}$").is_match(value),
                false => !contains_token(value) && parsed.show(value) == value,
            };
        if is_safe { one_line(value) } else { REDACTED.to_owned() }
    }

    fn warn(&mut self, line: &Line, target: &str) {
        let message = format!("the rule names {target}, which does not exist: {EFFECT}");
        self.hits.push(Hit::at(Code::UnknownBackend, line, message));
    }
}
