//! haproxy.cfg: every section, in the operator's order.

use std::collections::BTreeMap;

use super::resources::{Resources, name_error};
use super::sections::{self, backend, frontend};
use super::text::Text;
use super::{Error, files, global};
use crate::api::Culprit;
use crate::candidate::Origin;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Keyword {
    Global,
    Defaults,
    Resolvers,
    Frontend,
    Backend,
}

#[derive(Default)]
struct Config<'a>(BTreeMap<(Keyword, String), (String, &'a Culprit)>);

impl<'a> Config<'a> {
    fn add(
        &mut self,
        keyword: Keyword,
        name: &str,
        owner: &'a Culprit,
        text: String,
    ) -> Result<(), Error> {
        match self.0.insert((keyword, name.to_owned()), (text, owner)) {
            None => Ok(()),
            Some((_, other)) => {
                Err(name_error(owner, &format!("gives the section {name}, and so does {other}")))
            }
        }
    }
}

pub fn assemble(resources: &mut Resources) -> Result<Text, Error> {
    let (owners, backends): (Vec<_>, Vec<_>) =
        resources.render_backends(backend::render, files::has_files)?.into_iter().unzip();
    let mut config = Config::default();

    let (instance, at) = (&resources.instance.spec, resources.instance.scope());
    let owner = &resources.instance.owner;
    if let Some(text) = global::render(&instance.configuration.global, &at)? {
        config.add(Keyword::Global, "", owner, text)?;
    }
    let defaults = sections::defaults(&instance.configuration, &at)?;
    config.add(Keyword::Defaults, "", owner, defaults)?;
    if let Some(metrics) = instance.metrics.as_ref().filter(|metrics| metrics.enabled) {
        config.add(Keyword::Frontend, "metrics", owner, sections::metrics(metrics)?)?;
    }

    for listen in &resources.listens {
        let (owner, at) = (&listen.owner, listen.scope());
        let (front, back) = (format!("fe-{}", owner.name), format!("be-{}", owner.name));
        let text = frontend::of_listen(&front, &back, &listen.spec, &at)?;
        config.add(Keyword::Frontend, &front, owner, text)?;
        let text = backend::of_listen(&back, &listen.spec, &at)?;
        config.add(Keyword::Backend, &back, owner, text)?;
    }
    for it in &resources.frontends {
        let text = frontend::render(&it.spec, &it.scope())?;
        config.add(Keyword::Frontend, &it.owner.name, &it.owner, text)?;
    }
    for (owner, text) in owners.iter().zip(backends) {
        config.add(Keyword::Backend, &owner.name, owner, text)?;
    }
    for it in &resources.resolvers {
        let text = sections::resolvers(&it.spec, &it.scope())?;
        config.add(Keyword::Resolvers, &it.owner.name, &it.owner, text)?;
    }

    let sections = config.0.into_values();
    Ok(Text::joined(sections.map(|(text, owner)| (text, Origin::rendered(owner.clone()))), ""))
}
