//! What a revision may keep of its ingredients.

use std::collections::BTreeSet;
use std::sync::Arc;

use memchr::memmem;
use serde_json::Value;

use super::{Body, Ingredients};
use crate::api::Kind;
use crate::candidate::{Bundle, Content};
use crate::source::files::named_keys;

/// An object's name, and one of its keys.
type NamedKeys = BTreeSet<(String, String)>;

impl Ingredients {
    /// Keeps only the keys that are named, and of a Secret only the values that `files` has too.
    pub fn trimmed_to(&self, files: &Bundle) -> Self {
        let named = self.named_keys();
        let is_in_files = |content: &Content| {
            let finder = memmem::Finder::new(content.bytes().trim_ascii());
            files.files().values().any(|file| finder.find(file.bytes()).is_some())
        };
        let mut trimmed = self.clone();
        trimmed.0.retain(|object, ingredient| {
            // Look first, because `make_mut` copies the ingredient.
            if !matches!(ingredient.body, Body::Named(_)) {
                return true;
            }
            let Body::Named(keys) = &mut Arc::make_mut(ingredient).body else { return true };
            keys.retain(|key, content| {
                named.contains(&(object.name.clone(), key.clone()))
                    && (object.kind != Kind::Secret || is_in_files(content))
            });
            !keys.is_empty()
        });
        trimmed
    }

    fn named_keys(&self) -> NamedKeys {
        let mut named = NamedKeys::new();
        for file in self.source().iter().flat_map(|(_, source)| &source.files) {
            if let Some((_, name, keys)) = named_keys(file) {
                named.extend(keys.iter().map(|key| (name.to_owned(), key.clone())));
            }
        }
        for ingredient in self.0.values() {
            if let Body::Spec(spec) = &ingredient.body {
                add_references(spec, &mut named);
            }
        }
        named
    }
}

/// Each of the operator's references has a `name` and a `key`.
fn add_references(value: &Value, named: &mut NamedKeys) {
    if let (Some(name), Some(key)) = (value["name"].as_str(), value["key"].as_str()) {
        named.insert((name.to_owned(), key.to_owned()));
    }
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten()).for_each(|it| add_references(it, named));
}
