//! All objects of the manifests, indexed by kind, namespace and name.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::document::Document;
use super::error::{Error, Location};
use super::{files, limits, stream};
use crate::api::{Culprit, Finding, Kind};
use crate::candidate::Content;
use crate::render;

#[derive(Debug, Default)]
pub struct Manifests {
    pub(super) documents: Vec<Document>,
    /// Positions in `documents`, sorted by kind, namespace and name.
    index: Vec<usize>,
    /// The text of standard input, kept because it can't be read a second time.
    stdin: Option<Content>,
}

/// Reads files, the `.yaml`, `.yml` and `.json` files below folders, and `stdin` for `-`.
pub fn read(paths: &[PathBuf], stdin: impl Read) -> Result<Manifests, Error> {
    read_with_built(paths, stdin, &[])
}

/// Like [`read`], and also parses `built`: the output of programs, each with the name to use in
/// errors.
pub(crate) fn read_with_built(
    paths: &[PathBuf],
    mut stdin: impl Read,
    built: &[(String, String)],
) -> Result<Manifests, Error> {
    let mut manifests = Manifests::default();
    let mut budget = limits::Budget::default();
    for (name, text) in built {
        let file = name.as_str().into();
        budget.read(text.len()).map_err(|cause| Error::Unreadable {
            file: name.as_str().into(),
            cause: cause.to_string(),
        })?;
        manifests.documents.extend(stream::parse(text, &file, &mut budget)?);
    }
    for path in files::list(paths, &files::EXTENSIONS)? {
        let (file, text) = (files::name_of(&path), files::read(&path, &mut stdin, &mut budget)?);
        manifests.documents.extend(stream::parse(&text, &file, &mut budget)?);
        if files::is_stdin(&path) {
            manifests.stdin = Some(text.into());
        }
    }
    let Manifests { documents, index, .. } = &mut manifests;
    index.extend((0..documents.len()).filter(|position| documents[*position].kind().is_some()));
    index.sort_by_key(|position| documents[*position].identity());
    Ok(manifests)
}

impl Manifests {
    /// Every object, of any kind, in the order of the files. A `List` counts as its items.
    pub fn documents(&self) -> &[Document] {
        &self.documents
    }

    /// Each Instance once, by namespace and name.
    pub fn instances(&self) -> Vec<&Document> {
        let firsts = self.objects().map(|positions| &self.documents[positions[0]]);
        firsts.filter(|document| document.kind() == Some(Kind::Instance)).collect()
    }

    /// The first definition of an object. `namespace` is the Instance's.
    pub fn find(&self, namespace: &str, object: &Culprit) -> Option<&Document> {
        let namespace = object.namespace.as_deref().unwrap_or(namespace);
        self.definitions(object.kind, namespace, &object.name).next()
    }

    /// Where a finding's culprit is written: at the field or key, if the finding names one.
    pub fn locate(&self, namespace: &str, finding: &Finding) -> Option<Location> {
        self.field_of(namespace, finding).map(|(document, path)| document.location_of(&path))
    }

    pub(crate) fn field_of(
        &self,
        namespace: &str,
        finding: &Finding,
    ) -> Option<(&Document, String)> {
        let culprit = finding.culprit.as_ref()?;
        let document = self.find(namespace, culprit)?;
        let path = match &culprit.key {
            Some(key) => document.path_of_key(key),
            None => render::field_of(finding).unwrap_or_default().to_owned(),
        };
        Some((document, path))
    }

    /// The text of a line, unless it came through a pipe other than standard input.
    pub(crate) fn line(&self, Location { file, line }: &Location) -> Option<String> {
        let text = match &self.stdin {
            Some(text) if *file == files::name_of(Path::new("-")) => text.text(),
            _ => Path::new(&**file).is_file().then(|| fs::read_to_string(&**file).ok())??.into(),
        };
        text.lines().nth(line.checked_sub(1)? as usize).map(str::to_owned)
    }

    /// For each object, the positions of its definitions.
    pub(super) fn objects(&self) -> impl Iterator<Item = &[usize]> {
        self.index.chunk_by(|a, b| self.documents[*a].identity() == self.documents[*b].identity())
    }

    pub(super) fn definitions<'a>(
        &'a self,
        kind: Kind,
        namespace: &str,
        name: &str,
    ) -> impl Iterator<Item = &'a Document> + use<'a> {
        let wanted = (Some(kind), namespace, name);
        let start = self.index.partition_point(|it| self.documents[*it].identity() < wanted);
        let end = self.index.partition_point(|it| self.documents[*it].identity() <= wanted);
        self.index[start..end].iter().map(|position| &self.documents[*position])
    }
}
