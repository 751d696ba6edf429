//! Builds a tree for each YAML document from the parser's events.
//!
//! A serde deserializer would lose the lines, and quote values in its errors.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use serde_saphyr::granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, Tag};

use super::error::Fault;
use super::limits::{self, Budget};
use super::scalar::{self, decode_base64};
use super::tree::Node;

/// Yields each document as it ends. A given `json_fault` is reported in place of a syntax error.
pub fn documents(
    text: &str,
    first_line: u32,
    json_fault: Option<&Fault>,
    budget: &mut Budget,
) -> impl Iterator<Item = Result<Node, Fault>> {
    let mut builder = Builder { budget, open: Vec::new(), anchors: HashMap::new() };
    let mut options = Options::default();
    options.set_emit_comments(false);
    Parser::new_from_str_with_options(text, options).filter_map(move |event| match event {
        Ok((event, span)) => {
            builder.take(event, first_line - 1 + span.start.line() as u32).transpose()
        }
        Err(error) => {
            Some(Err(json_fault.cloned().unwrap_or_else(|| syntax_fault(&error, first_line - 1))))
        }
    })
}

fn syntax_fault(error: &ScanError, lines_before: u32) -> Fault {
    let problem = match error.kind() {
        ErrorKind::RecursionLimitExceeded => limits::too_deep(),
        ErrorKind::UnexpectedCharacter { character } if !character.is_ascii_graphic() => {
            "invalid YAML: a character that is not printable".to_owned()
        }
        ErrorKind::UnexpectedCharacter { .. } => {
            "invalid YAML: a value that starts with `, @, %, | or > needs quotes".to_owned()
        }
        other => format!("invalid YAML: {other}"),
    };
    Fault::new(lines_before + error.marker().line() as u32, problem)
}

struct Builder<'a> {
    budget: &'a mut Budget,
    /// The sequences and maps that have begun and not ended.
    open: Vec<Open>,
    anchors: HashMap<usize, Node>,
}

struct Open {
    line: u32,
    anchor: usize,
    /// For a map, keys and values in turn.
    children: Vec<Node>,
}

impl Builder<'_> {
    /// Returns the document, if this event completes it.
    fn take(&mut self, event: Event, line: u32) -> Result<Option<Node>, Fault> {
        let fault = |problem| Fault::new(line, problem);
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let value = scalar_value(text, style, tag.as_deref()).map_err(fault)?;
                self.add(Node::scalar(value, line), anchor)
            }
            Event::Alias(anchor) => {
                let recursive = || fault("an alias refers to a value that holds it".to_owned());
                let node = self.anchors.get(&anchor).ok_or_else(recursive)?;
                self.budget.copy(node.bytes).map_err(fault)?;
                self.add(node.clone().on_line(line), 0)
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                if self.open.len() >= limits::DEPTH {
                    return Err(fault(limits::too_deep()));
                }
                self.open.push(Open { line, anchor, children: Vec::new() });
                Ok(None)
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { line, anchor, children }) = self.open.pop() else {
                    return Ok(None);
                };
                let node = match event {
                    Event::SequenceEnd => Node::sequence(children, line),
                    _ => map(children, line)?,
                };
                if node.value.get("metadata").is_some() {
                    self.budget.end_object();
                }
                self.add(node, anchor)
            }
            _ => Ok(None),
        }
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<Option<Node>, Fault> {
        let line = node.lines.line;
        let fault = |problem| Fault::new(line, problem);
        self.budget.count_value().map_err(fault)?;
        if self.open.len() + node.depth > limits::DEPTH {
            return Err(fault(limits::too_deep()));
        }
        if anchor != 0 {
            self.budget.copy(node.bytes).map_err(fault)?;
            self.anchors.insert(anchor, node.clone());
        }
        let Some(parent) = self.open.last_mut() else {
            self.anchors.clear();
            return Ok(Some(node));
        };
        parent.children.push(node);
        Ok(None)
    }
}

/// As in kubectl, entries apply in written order, so `<<` replaces the keys before it.
fn map(children: Vec<Node>, line: u32) -> Result<Node, Fault> {
    let (mut own, mut merged) = (Vec::with_capacity(children.len() / 2), Vec::new());
    // For each merged key, how many of the map's own entries come before its last merge.
    let mut merged_after = HashMap::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(node)) = (children.next(), children.next()) {
        let node = node.on_line(key.lines.line);
        match key.value {
            Value::String(key) if key == "<<" => {
                let entries = merge(node)?;
                merged_after.extend(entries.iter().map(|(key, _)| (key.clone(), own.len())));
                merged.push(entries);
            }
            Value::String(key) => own.push((key, node)),
            Value::Array(_) | Value::Object(_) => {
                let problem = "a key is a map or a sequence; is this an unrendered template?";
                return Err(Fault::new(key.lines.line, problem));
            }
            other => own.push((other.to_string(), node)),
        }
    }
    let mut position = 0;
    own.retain(|(key, _)| {
        position += 1;
        merged_after.get(key).is_none_or(|count| position > *count)
    });
    Ok(Node::map(own, merged.into_iter().rev().flatten().collect(), line))
}

fn merge(node: Node) -> Result<Vec<(String, Node)>, Fault> {
    let mut merged = Vec::new();
    let line = node.lines.line;
    let maps =
        if node.value.is_array() { node.into_children() } else { vec![(String::new(), node)] };
    for (_, map) in maps {
        if !map.value.is_object() {
            return Err(Fault::new(line, "`<<` takes a map, or a sequence of maps"));
        }
        merged.append(&mut map.into_children());
    }
    Ok(merged)
}

fn scalar_value(text: Cow<str>, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, String> {
    let resolved = match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
        None if style == ScalarStyle::Plain => scalar::resolve(&text),
        Some(Some(name)) if name == "binary" => {
            let bytes = decode_base64(&text).ok_or("a !!binary value is not base64")?;
            Some(String::from_utf8_lossy(&bytes).into())
        }
        Some(Some(name)) if matches!(&*name, "null" | "bool" | "int" | "float") => {
            Some(scalar::resolve(&text).ok_or_else(|| format!("the value is no !!{name}"))?)
        }
        _ => None,
    };
    Ok(resolved.unwrap_or_else(|| text.into()))
}
