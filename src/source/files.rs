//! Builds a bundle from `source.files`.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::Selector;

use super::object::Object;
use super::snapshot::{BuildResult, View};
use super::{Error, Stored};
use crate::api::{Culprit, FileSource, Kind, Reason};
use crate::candidate::{
    Bundle, BundleError, CONFIG_FILE, Content, Origin, SIZE_CEILING, SourceMap,
};

/// The most keys that all files together may be joined from.
const PIECE_LIMIT: usize = 200_000;

/// A text that goes into a file, and the origins of its lines.
type Part = (Content, Vec<(u32, Origin)>);

/// Where a part comes from. It copies nothing, so that sizes can be counted first.
enum Piece<'a> {
    Inline(&'a str),
    Key(&'a Stored, &'a str),
}

pub(super) fn build(view: View, files: &[FileSource], owner: &Culprit) -> BuildResult<Bundle> {
    let objects = named(view, files)?.into_iter().chain(selected(view, files)?);
    Ok(join_files(files, &Vec::from_iter(objects.cloned()), owner)?)
}

/// The Secrets and ConfigMaps that the files name. Those that don't exist are left out.
pub(super) fn named<'a>(view: View<'a>, files: &[FileSource]) -> BuildResult<Vec<&'a Stored>> {
    let named: BTreeSet<_> = files.iter().filter_map(named_keys).map(|it| (it.0, it.1)).collect();
    let keys = named.iter().map(|(kind, name)| view.key(*kind, name));
    view.require(keys.clone())?;
    let mut objects = Vec::new();
    for key in keys {
        objects.extend(view.get(key)?.and_then(Object::stored));
    }
    Ok(objects)
}

/// The ConfigMaps that are fragments of a file.
pub(super) fn selected<'a>(view: View<'a>, files: &[FileSource]) -> BuildResult<Vec<&'a Stored>> {
    let mut objects = BTreeMap::new();
    for file in files {
        if let Some(labels) = &file.fragments {
            let listed = view.list(&[Kind::ConfigMap], &selector(&file.name, labels)?)?;
            objects.extend(listed.into_iter().filter_map(Object::stored).map(|it| (it.name(), it)));
        }
    }
    Ok(objects.into_values().collect())
}

/// The object that a file is taken from, and its keys.
pub(crate) fn named_keys(file: &FileSource) -> Option<(Kind, &str, &[String])> {
    let (kind, name, keys) = match (&file.config_map, &file.secret) {
        (Some(map), _) => (Kind::ConfigMap, &map.name, map.key.as_slice()),
        (None, secret) => secret.as_ref().map(|it| (Kind::Secret, &it.name, it.keys.as_slice()))?,
    };
    Some((kind, name, if keys.is_empty() { std::slice::from_ref(&file.name) } else { keys }))
}

/// `stored` holds the Secrets and ConfigMaps to choose from. `owner` is blamed for inline files.
pub fn assemble(files: &[FileSource], stored: &[Stored], owner: &Culprit) -> Result<Bundle, Error> {
    let bundle = join_files(files, stored, owner)?;
    require_config(&bundle).map(|()| bundle)
}

pub(super) fn require_config(bundle: &Bundle) -> Result<(), Error> {
    let missing = || Error::invalid_spec(format!("source.files has no entry named {CONFIG_FILE}"));
    bundle.get(CONFIG_FILE).map(drop).ok_or_else(missing)
}

fn join_files(files: &[FileSource], stored: &[Stored], owner: &Culprit) -> Result<Bundle, Error> {
    refuse_doubles(files).map_err(|error| error.blaming(owner.clone()))?;
    refuse_huge(files, stored)?;
    let secrets = stored.iter().filter(|object| object.kind == Kind::Secret);
    let source_maps =
        secrets.map(|secret| (secret.culprit(), secret.bundle().source_map)).collect();
    let mut bundle = Bundle::default();
    for file in files {
        let parts = pieces(file, stored)?.into_iter().map(|it| it.part(owner, &source_maps));
        let (content, origins) = join(parts.collect::<Result<_, _>>()?, file.fragments.is_some());
        bundle.insert(&file.name, content, origins)?;
    }
    Ok(bundle)
}

fn refuse_huge(files: &[FileSource], stored: &[Stored]) -> Result<(), Error> {
    let (mut sizes, mut count) = (Vec::new(), 0);
    for file @ FileSource { name, .. } in files {
        let pieces = pieces(file, stored)?;
        count += pieces.len();
        if count > PIECE_LIMIT {
            let message = format!("with {name}, the files are joined from over {PIECE_LIMIT} keys");
            return Err(Error::new(Reason::BundleTooLarge, message));
        }
        sizes.push((name, pieces.iter().map(Piece::size).sum::<Result<usize, _>>()?));
    }
    match sizes.iter().map(|(_, size)| size).sum() {
        ..=SIZE_CEILING => Ok(()),
        total => Err(BundleError::too_large(total, sizes).into()),
    }
}

fn selector(file: &str, labels: &LabelSelector) -> Result<Selector, Error> {
    let invalid = |cause: &str| Error::invalid_spec(format!("the fragments of {file}: {cause}"));
    let selector = Selector::try_from(labels.clone()).map_err(|error| invalid(&error.0))?;
    if selector.selects_all() {
        return Err(invalid("an empty selector would take every ConfigMap of the namespace"));
    }
    Ok(selector)
}

fn refuse_doubles(files: &[FileSource]) -> Result<(), Error> {
    let entry = |index: usize| {
        let source = match &files[index] {
            FileSource { config_map: Some(map), .. } => format!("ConfigMap {}", map.name),
            FileSource { secret: Some(secret), .. } => format!("Secret {}", secret.name),
            FileSource { fragments: Some(_), .. } => "fragments".to_owned(),
            _ => "inline".to_owned(),
        };
        format!("source.files[{index}] ({source})")
    };
    let mut seen = BTreeMap::new();
    for (index, file) in files.iter().enumerate() {
        if let Some(first) = seen.insert(&file.name, index) {
            let message = format!("{} and {} both give {}", entry(first), entry(index), file.name);
            return Err(Error::new(Reason::FileConflict, message));
        }
    }
    Ok(())
}

fn pieces<'a>(file: &'a FileSource, stored: &'a [Stored]) -> Result<Vec<Piece<'a>>, Error> {
    let find = |kind: Kind, name: &str| {
        let found = stored.iter().find(|object| object.kind == kind && object.name() == name);
        let missing = || Error::not_found(format!("{kind} {name}, the source of {},", file.name));
        found.ok_or_else(|| missing().blaming(Culprit::new(kind, name)))
    };
    if let Some((kind, name, keys)) = named_keys(file) {
        let object = find(kind, name)?;
        Ok(keys.iter().map(|key| Piece::Key(object, key)).collect())
    } else if let Some(labels) = &file.fragments {
        fragments(&file.name, &selector(&file.name, labels)?, stored)
    } else {
        Ok(vec![Piece::Inline(file.inline.as_deref().unwrap_or_default())])
    }
}

impl Piece<'_> {
    fn size(&self) -> Result<usize, Error> {
        match self {
            Self::Inline(text) => Ok(text.len()),
            Self::Key(object, key) => Ok(object.key(key)?.bytes().len()),
        }
    }

    fn part(
        self,
        owner: &Culprit,
        source_maps: &BTreeMap<Culprit, SourceMap>,
    ) -> Result<Part, Error> {
        match self {
            Self::Inline(text) => Ok((text.into(), vec![(1, Origin::verbatim(owner.clone()))])),
            Self::Key(object, key) => part_of_key(object, key, source_maps.get(&object.culprit())),
        }
    }
}

fn part_of_key(object: &Stored, key: &str, source_map: Option<&SourceMap>) -> Result<Part, Error> {
    let content = object.key(key)?.clone();
    // If this is another gate's runtime Secret, blame the objects that it was built from.
    let mut origins = source_map.map(|map| map.spans(key).to_vec()).unwrap_or_default();
    if origins.is_empty() {
        origins.push((1, Origin::verbatim(object.culprit().with_key(key))));
    }
    Ok((content, origins))
}

fn fragments<'a>(
    file: &str,
    selector: &Selector,
    stored: &'a [Stored],
) -> Result<Vec<Piece<'a>>, Error> {
    let by_name: BTreeMap<_, _> = stored
        .iter()
        .filter(|object| object.kind == Kind::ConfigMap && object.is_selected_by(selector))
        .map(|map| (map.name(), map))
        .collect();
    let pieces_of = |map: &'a Stored| map.data.keys().map(move |key| Piece::Key(map, key));
    let pieces: Vec<_> = by_name.into_values().flat_map(pieces_of).collect();
    if pieces.is_empty() {
        let message =
            format!("no ConfigMap with data matches {selector}, so {file} would be empty");
        return Err(Error::new(Reason::NothingSelected, message));
    }
    Ok(pieces)
}

/// Starts each part on a new line. A file of one part keeps its bytes, unless it is a fragment:
/// whether a fragment is valid must not depend on whether it comes last.
fn join(parts: Vec<Part>, end_last_line: bool) -> Part {
    let (mut bytes, mut origins, mut lines) = (Vec::<u8>::new(), Vec::new(), 0u32);
    let count = parts.len();
    for (index, (content, own)) in parts.into_iter().enumerate() {
        let start = bytes.len();
        bytes.extend(content.bytes());
        if bytes.last().is_some_and(|&last| last != b'\n') && (end_last_line || index + 1 < count) {
            bytes.push(b'\n');
        }
        origins.extend(own.into_iter().map(|(line, origin)| (lines + line, origin)));
        lines += bytes[start..].iter().filter(|&&byte| byte == b'\n').count() as u32;
    }
    (bytes.into(), origins)
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::{ConfigMap, Secret};
    use serde_json::{Value, from_value, json};

    use super::*;

    fn fragment(name: &str, data: Value) -> Stored {
        let map = json!({"metadata": {"name": name, "labels": {"proxy": "edge"}}, "data": data});
        from_value::<ConfigMap>(map).unwrap().into()
    }

    fn assembled(files: Value, stored: &[Stored]) -> Result<Bundle, Error> {
        let files: Vec<FileSource> = from_value(files).unwrap();
        assemble(&files, stored, &Culprit::new(Kind::ConfigGate, "edge"))
    }

    fn from_fragments() -> Value {
        json!([{"name": "haproxy.cfg", "fragments": {"matchLabels": {"proxy": "edge"}}}])
    }

    #[test]
    fn fragments_join_by_name_then_key_and_never_run_together() {
        let mut stored = vec![
            fragment("b", json!({"only": "four"})),
            fragment("a", json!({"2": "two\nthree", "1": "one\n", "0": ""})),
        ];
        let bundle = assembled(from_fragments(), &stored).unwrap();
        assert_eq!(bundle.get("haproxy.cfg").unwrap().text(), "one\ntwo\nthree\nfour\n");
        let third = bundle.source_map.origin("haproxy.cfg", 3).unwrap();
        assert_eq!(third.object, Culprit::new(Kind::ConfigMap, "a").with_key("2"));
        assert_eq!(third.line, Some(2));
        stored.reverse();
        assert_eq!(assembled(from_fragments(), &stored).unwrap(), bundle);
    }

    #[test]
    fn no_fragment_is_no_empty_file() {
        let error = assembled(from_fragments(), &[fragment("a", json!({}))]).unwrap_err();
        assert_eq!(error.reason, Reason::NothingSelected);
    }

    #[test]
    fn keys_of_a_secret_join_in_the_order_given() {
        let secret = json!({"metadata": {"name": "tls"}, "stringData": {"a": "key", "b": "cert"}});
        let files = json!([
            {"name": "haproxy.cfg", "inline": "no final newline"},
            {"name": "site.pem", "secret": {"name": "tls", "keys": ["b", "a"]}},
        ]);
        let bundle = assembled(files, &[from_value::<Secret>(secret).unwrap().into()]).unwrap();
        assert_eq!(bundle.get("site.pem").unwrap().text(), "cert\nkey");
        assert_eq!(bundle.get("haproxy.cfg").unwrap().text(), "no final newline");
    }

    #[test]
    fn two_entries_for_one_name_are_both_named() {
        let files = json!([
            {"name": "haproxy.cfg", "inline": ""},
            {"name": "haproxy.cfg", "configMap": {"name": "base"}},
        ]);
        assert_eq!(
            assembled(files, &[]).unwrap_err().message,
            "source.files[0] (inline) and source.files[1] (ConfigMap base) both give haproxy.cfg"
        );
    }
}
