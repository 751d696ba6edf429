//! The uses of a map in an expression.

use super::method::Method;
use super::sample::{Sample, steps};
use crate::diagnose::config::Line;
use crate::diagnose::parsed::{File, ParsedCandidate};

/// A sample that is looked up in a map.
pub struct Lookup<'a> {
    pub sample: Sample,
    pub method: Method,
    pub map: File<'a>,
}

/// The maps that a line reads.
pub fn lookups<'a>(line: &Line, parsed: &'a ParsedCandidate) -> Vec<Lookup<'a>> {
    let in_expression = |expression: &str| {
        let steps = steps(expression);
        let at = steps.iter().position(|step| step.starts_with("map")).filter(|at| *at > 0)?;
        let found = regex!(r"^map(?:_([a-z]+))?(?:_[a-z]+)?\(([^,)]+)").captures(&steps[at])?;
        Some(Lookup {
            sample: Sample::parse(&steps[..at].join(",")).0,
            method: found.get(1).map_or(Some(Method::Exact), |it| Method::named(it.as_str()))?,
            map: parsed.file(&found[2])?,
        })
    };
    let words = line.words.iter().filter(|word| word.text.contains(",map"));
    let texts: Vec<_> = words.filter_map(|word| parsed.env.expand(word)).collect();
    let pieces = texts.iter().flat_map(|text| text.split("%["));
    pieces.filter_map(in_expression).collect()
}
