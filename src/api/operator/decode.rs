//! JSON to typed specs, with errors that carry the field's path.

use std::borrow::Cow;

use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, Error as _, Visitor};
use serde::{Deserializer, forward_to_deserialize_any};
use serde_json::{Map, Value};

/// A field that does not fit its schema.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {problem}")]
pub struct FieldError {
    /// For example `spec.servers[0].port`.
    pub path: String,
    pub problem: String,
}

impl FieldError {
    fn new(path: impl Into<String>, problem: &str) -> Self {
        Self { path: path.into(), problem: problem.to_owned() }
    }

    fn from_serde(parent: &str, error: &serde_path_to_error::Error<serde_json::Error>) -> Self {
        let path = match error.path().to_string().as_str() {
            "." => parent.to_owned(),
            below => format!("{parent}.{below}"),
        };
        let message = error.inner().to_string();
        if let Some(name) = message.strip_prefix("missing field `") {
            let name = name.trim_end_matches('`');
            return Self::new(format!("{path}.{name}"), "is required");
        }
        if message.starts_with("unknown field") {
            return Self::new(path, UNKNOWN);
        }
        // serde quotes the value that it found, which may be a private key in the wrong place.
        let mistyped = message.strip_prefix("invalid type: ");
        match mistyped.and_then(|rest| rest.rsplit_once(", expected ")) {
            Some((found, expected)) => {
                let found = found.split(['"', '`']).next().unwrap_or(found).trim_end();
                let expected = match expected {
                    "i64" => "an integer",
                    name if name.starts_with("struct ") => "a map",
                    other => other,
                };
                Self::new(path, &format!("expected {expected}, found {found}"))
            }
            None => Self::new(path, &message),
        }
    }
}

pub const UNKNOWN: &str = "unknown field (misspelt, or from a newer operator)";

/// The spec of one of the five kinds.
pub trait Spec: Default {
    /// Takes this spec's fields out of `fields`.
    fn claim(fields: &mut Fields<'_>) -> Result<Self, FieldError>;

    /// A resource without a spec gets no defaults from the API server either.
    fn decode(spec: &Value) -> Result<Self, FieldError> {
        if spec.is_null() {
            return Ok(Self::default());
        }
        Fields::decode(&without_nulls(spec), "spec".to_owned(), Self::claim)
    }
}

/// Decodes one value, which sits at `path` in its resource.
pub fn decode_at<T: DeserializeOwned>(value: &Value, path: &str) -> Result<T, FieldError> {
    serde_path_to_error::deserialize(&*without_nulls(value))
        .map_err(|error| FieldError::from_serde(path, &error))
}

/// A JSON object that several structs share.
///
/// `#[serde(flatten)]` would do, but it hides unknown fields and the path of an error.
pub struct Fields<'a> {
    unclaimed: Vec<(&'a str, &'a Value)>,
    path: String,
}

impl<'a> Fields<'a> {
    fn decode<T>(
        value: &'a Value,
        path: String,
        claim: impl Fn(&mut Self) -> Result<T, FieldError>,
    ) -> Result<T, FieldError> {
        let Some(object) = value.as_object() else {
            return Err(FieldError::new(path, "expected a map"));
        };
        let unclaimed = object.iter().map(|(key, value)| (&**key, value)).collect();
        let mut fields = Self { unclaimed, path };
        let decoded = claim(&mut fields)?;
        match fields.unclaimed.first() {
            Some((key, _)) => Err(FieldError::new(format!("{}.{key}", fields.path), UNKNOWN)),
            None => Ok(decoded),
        }
    }

    /// Claims the fields that the struct `T` declares.
    pub(super) fn group<T: DeserializeOwned>(&mut self) -> Result<T, FieldError> {
        serde_path_to_error::deserialize(&mut *self)
            .map_err(|error| FieldError::from_serde(&self.path, &error))
    }

    /// Claims fields without reading them.
    pub(super) fn skip(&mut self, names: &[&str]) {
        self.unclaimed.retain(|(key, _)| !names.contains(key));
    }

    /// Claims an optional list of objects that are themselves shared.
    pub(super) fn list<T>(
        &mut self,
        name: &str,
        claim: impl Fn(&mut Self) -> Result<T, FieldError>,
    ) -> Result<Vec<T>, FieldError> {
        let Some(position) = self.unclaimed.iter().position(|(key, _)| *key == name) else {
            return Ok(Vec::new());
        };
        let path = format!("{}.{name}", self.path);
        let Some(items) = self.unclaimed.remove(position).1.as_array() else {
            return Err(FieldError::new(path, "expected a sequence"));
        };
        let decode = |(index, item)| Self::decode(item, format!("{path}[{index}]"), &claim);
        items.iter().enumerate().map(decode).collect()
    }
}

impl<'de> Deserializer<'de> for &mut Fields<'de> {
    type Error = serde_json::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        declared: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        let claimed = self.unclaimed.extract_if(.., |(key, _)| declared.contains(key));
        visitor.visit_map(MapDeserializer::new(claimed))
    }

    fn deserialize_any<V: Visitor<'de>>(self, _visitor: V) -> Result<V::Value, Self::Error> {
        Err(Self::Error::custom("only a struct can claim fields"))
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// The API server treats `servers:` with nothing after it as absent.
pub(in crate::api) fn without_nulls(value: &Value) -> Cow<'_, Value> {
    fn has_null(value: &Value) -> bool {
        match value {
            Value::Object(object) => object.values().any(|v| v.is_null() || has_null(v)),
            Value::Array(items) => items.iter().any(has_null),
            _ => false,
        }
    }
    fn pruned(value: &Value) -> Value {
        match value {
            Value::Object(object) => {
                let kept = object.iter().filter(|(_, value)| !value.is_null());
                Map::from_iter(kept.map(|(key, value)| (key.clone(), pruned(value)))).into()
            }
            Value::Array(items) => items.iter().map(pruned).collect(),
            scalar => scalar.clone(),
        }
    }
    if has_null(value) { Cow::Owned(pruned(value)) } else { Cow::Borrowed(value) }
}
