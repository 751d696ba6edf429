//! JSON values that remember their lines.

use std::{iter, mem};

use serde_json::{Map, Value};

/// Rough sizes in memory, for the limit on copies.
const VALUE_BYTES: usize = 64;
const MAP_BYTES: usize = 640;

/// The line of a value, and those of its children in the order in which the value lists them.
/// A map's entry is on the line of its key.
#[derive(Clone, Default)]
pub struct Lines {
    pub line: u32,
    /// A hash of the entry's key. It still finds the line after the value has been moved out.
    key: u32,
    /// Whether this entry replaces an earlier, different value of its key.
    is_repeated: bool,
    children: Box<[Lines]>,
}

impl Lines {
    fn new(line: u32, children: Vec<Self>) -> Self {
        Self { line, children: children.into(), ..Self::default() }
    }

    /// The line of the first repeated key, at most `levels` down.
    pub fn first_repeated(&self, levels: usize) -> Option<u32> {
        let levels = levels.checked_sub(1)?;
        let within = |it: &Self| it.is_repeated.then_some(it.line).or(it.first_repeated(levels));
        self.children.iter().filter_map(within).min()
    }

    /// The line of a path such as `spec.servers[0].port`, or of as much of it as exists.
    pub fn of_path(&self, path: &str) -> u32 {
        let path = path.strip_prefix('.').unwrap_or(path);
        let step =
            if let Some((index, rest)) = path.strip_prefix('[').and_then(|it| it.split_once(']')) {
                index.parse().ok().and_then(|index: usize| Some((self.children.get(index)?, rest)))
            } else {
                // A key may contain dots, so try the longest prefix of the path first.
                let ends = path.rmatch_indices(['.', '[']).map(|(end, _)| end);
                iter::once(path.len()).chain(ends).find_map(|end| {
                    let key = hash(&path[..end]);
                    Some((self.children.iter().find(|child| child.key == key)?, &path[end..]))
                })
            };
        step.map_or(self.line, |(child, rest)| child.of_path(rest))
    }
}

/// FNV-1a. A collision could only make a message point at a neighbouring key.
fn hash(key: &str) -> u32 {
    key.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[derive(Clone)]
pub struct Node {
    pub value: Value,
    pub lines: Lines,
    pub depth: usize,
    pub bytes: usize,
}

impl Node {
    pub fn scalar(value: Value, line: u32) -> Self {
        let bytes = VALUE_BYTES + value.as_str().map_or(0, str::len);
        Self { value, lines: Lines::new(line, Vec::new()), depth: 0, bytes }
    }

    pub fn sequence(items: Vec<Self>, line: u32) -> Self {
        let (depth, bytes) = measure(items.iter());
        let (values, children): (Vec<_>, _) =
            items.into_iter().map(|it| (it.value, it.lines)).unzip();
        let lines = Lines::new(line, children);
        Self { value: values.into(), lines, depth, bytes: bytes + VALUE_BYTES }
    }

    /// If a key repeats, its last entry in `entries` wins. If it has none, its first in `merged` does.
    pub fn map(
        mut entries: Vec<(String, Self)>,
        mut merged: Vec<(String, Self)>,
        line: u32,
    ) -> Self {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|(key, later), (same, kept)| {
            if key == same {
                later.lines.is_repeated = kept.lines.is_repeated || kept.value != later.value;
                mem::swap(later, kept);
            }
            key == same
        });
        if !merged.is_empty() {
            entries.append(&mut merged);
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        let (depth, bytes) = measure(entries.iter().map(|(_, node)| node));
        let bytes = bytes + MAP_BYTES + entries.iter().map(|(key, _)| key.len()).sum::<usize>();
        let mut children = Vec::with_capacity(entries.len());
        let mut map = Map::new();
        for (key, node) in entries {
            children.push(Lines { key: hash(&key), ..node.lines });
            map.insert(key, node.value);
        }
        Self { value: map.into(), lines: Lines::new(line, children), depth, bytes }
    }

    pub fn on_line(mut self, line: u32) -> Self {
        self.lines.line = line;
        self
    }

    /// The entries of a map, or the items of a sequence with empty keys. Each gets an equal share
    /// of the parent's size.
    pub fn into_children(self) -> Vec<(String, Self)> {
        let children: Vec<_> = match self.value {
            Value::Object(map) => map.into_iter().collect(),
            Value::Array(items) => items.into_iter().map(|item| (String::new(), item)).collect(),
            _ => Vec::new(),
        };
        let (depth, bytes) = (self.depth.saturating_sub(1), self.bytes / children.len().max(1));
        let children = children.into_iter().zip(self.lines.children);
        children.map(|((key, value), lines)| (key, Self { value, lines, depth, bytes })).collect()
    }
}

fn measure<'a>(children: impl Iterator<Item = &'a Node>) -> (usize, usize) {
    children.fold((1, 0), |(depth, bytes), child| (depth.max(child.depth + 1), bytes + child.bytes))
}
