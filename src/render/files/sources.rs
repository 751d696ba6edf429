//! The text that a reference to a Secret or ConfigMap stands for.

use crate::api::operator::{ExternalKeyRef, KeyRef};
use crate::api::{Culprit, Kind, Reason};
use crate::candidate::Origin;
use crate::render::scope::Scope;
use crate::render::text::count_breaks;
use crate::render::{Error, Inputs};

pub type Piece<'a> = (&'a [u8], Origin);

/// Follows the `secretKeyRef` or `configMapKeyRef` of `at`.
pub fn local<'a>(
    inputs: &'a Inputs,
    kind: Kind,
    reference: &KeyRef,
    at: &Scope,
) -> Result<Piece<'a>, Error> {
    let field = if kind == Kind::Secret { "secretKeyRef" } else { "configMapKeyRef" };
    let why = "because the operator requires every reference";
    at.field(field).ignored(why, &[("optional", reference.optional)]);
    read(inputs, Culprit::new(kind, &*reference.name), &reference.key)
        .map_err(|problem| at.refuse(field, &problem).because(Reason::SourceNotFound))
}

pub fn external<'a>(
    inputs: &'a Inputs,
    ExternalKeyRef { namespace, name, key }: &ExternalKeyRef,
    at: &Scope,
) -> Result<Piece<'a>, Error> {
    let found = match &**namespace {
        "" => Err("needs a namespace".to_owned()),
        namespace => {
            let namespace = (namespace != inputs.namespace()).then(|| namespace.to_owned());
            read(inputs, Culprit { namespace, ..Culprit::new(Kind::Secret, &**name) }, key)
        }
    };
    found.map_err(|why| at.refuse("secretKeyExternalRef", &why).because(Reason::SourceNotFound))
}

fn read<'a>(inputs: &'a Inputs, source: Culprit, key: &str) -> Result<Piece<'a>, String> {
    let all = if source.kind == Kind::Secret { &inputs.secrets } else { &inputs.config_maps };
    let namespace = source.namespace.as_deref().unwrap_or(inputs.namespace());
    let data = all.get(&(namespace.to_owned(), source.name.clone()));
    let data = data.ok_or_else(|| format!("{source} is not found"))?;
    let content = data.get(key).ok_or_else(|| format!("{source} has no key {key:?}"))?;
    Ok((content.bytes(), Origin::verbatim(source.with_key(key))))
}

/// Trims the white space at both ends, and moves the origin past the lines that were cut off.
pub fn trimmed((bytes, origin): Piece<'_>) -> Piece<'_> {
    let head = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let (cut, rest) = bytes.split_at(head.len() - head.trim_start().len());
    let tail = rest.utf8_chunks().last().filter(|chunk| chunk.invalid().is_empty());
    let tail = tail.map_or("", |chunk| chunk.valid());
    let kept = &rest[..rest.len() - (tail.len() - tail.trim_end().len())];
    (kept, Origin { line: Some(1 + count_breaks(cut)), ..origin })
}
