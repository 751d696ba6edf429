//! A source map for bytes that the operator wrote.

use std::collections::HashMap;

use super::config::{Config, Section};
use crate::api::operator::ENV_FILE;
use crate::api::{Culprit, Kind};
use crate::candidate::{Bundle, CONFIG_FILE, Origin};

type Spans = Vec<(u32, Origin)>;

/// Takes the map of `ours`, our own render, for each equal file, and infers the rest.
pub fn map_by_sections(bundle: &mut Bundle, instance: &str, ours: Option<&Bundle>) {
    let config = Config::of(bundle);
    let instance = Origin::rendered(Culprit::new(Kind::Instance, instance));
    let sections = section_spans(&config, &instance, ours);
    let mut map = bundle.source_map.clone();
    for (name, content) in bundle.files() {
        let rendered = ours.map_or(&[][..], |ours| ours.source_map.spans(name));
        let is_equal = ours.and_then(|ours| ours.get(name)) == Some(content);
        let spans = if is_equal && !rendered.is_empty() {
            rendered.to_vec()
        } else if name == CONFIG_FILE {
            sections.clone()
        } else if name == ENV_FILE
            || name.ends_with(".crt")
            || content.text().contains("PRIVATE KEY")
        {
            // If no single Secret is the source, the file gets no spans, and so counts as secret.
            let secret = Origin::sole(rendered.iter().filter(|(_, origin)| origin.is_secret()));
            Vec::from_iter(secret.map(|origin| (1, origin)))
        } else {
            let path = format!("/{name}");
            let user = config.lines.iter().find(|line| line.raw.contains(&path));
            let user = user.and_then(|user| sections.iter().rfind(|span| span.0 <= user.number));
            let owner = Origin::sole(rendered.iter()).or_else(|| Some(user?.1.clone()));
            vec![(1, owner.unwrap_or_else(|| instance.clone()))]
        };
        map.set(name, spans);
    }
    bundle.source_map = map;
}

fn section_spans(config: &Config, instance: &Origin, ours: Option<&Bundle>) -> Spans {
    let known = ours.map(owners).unwrap_or_default();
    let labels: HashMap<_, _> = config.sections.iter().map(|s| (s.label(), s)).collect();
    let mut spans = vec![(1, instance.clone())];
    for section in &config.sections {
        let owner = known.get(&section.label()).cloned();
        let owner = owner.or_else(|| owner_by_name(section, config, &labels));
        let origin = owner.map_or_else(|| instance.clone(), Origin::rendered);
        spans.push((config.heading(section).number, origin));
    }
    spans
}

/// The object behind each section of our render, by the section's label.
fn owners(ours: &Bundle) -> HashMap<String, Culprit> {
    let config = Config::of(ours);
    let owner = |section: &Section| {
        let origin = ours.source_map.origin(CONFIG_FILE, config.heading(section).number)?;
        Some((section.label(), origin.object))
    };
    config.sections.iter().filter_map(owner).collect()
}

fn owner_by_name(
    section: &Section,
    config: &Config,
    labels: &HashMap<String, &Section>,
) -> Option<Culprit> {
    let (kind, prefix) = match section.kind.as_str() {
        "frontend" => (Kind::Frontend, "fe-"),
        "backend" => (Kind::Backend, "be-"),
        "resolvers" => return Some(Culprit::new(Kind::Resolver, &section.name)),
        _ => return None,
    };
    // A Listen renders as `fe-NAME` and `be-NAME`, with the second as `default_backend`.
    let is_listen = |name: &&str| {
        let backend = format!("be-{name}");
        labels.contains_key(&format!("backend {backend}"))
            && labels.get(&format!("frontend fe-{name}")).is_some_and(|frontend| {
                let mut lines = config.lines_of(frontend).iter();
                lines.any(|line| line.keyword() == "default_backend" && line.word(1) == backend)
            })
    };
    Some(match section.name.strip_prefix(prefix).filter(is_listen) {
        Some(name) => Culprit::new(Kind::Listen, name),
        None => Culprit::new(kind, &section.name),
    })
}
