//! A list of names as one string, for an annotation or a field of a status.

/// A list in another format counts as unknown, so that a later release can change the format.
const FORMAT: &str = "1:";

pub(super) fn encode<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    format!("{FORMAT}{}", Vec::from_iter(names).join(","))
}

pub(super) fn decode<T: FromIterator<String>>(text: &str) -> Option<T> {
    Some(text.strip_prefix(FORMAT)?.split_terminator(',').map(String::from).collect())
}
