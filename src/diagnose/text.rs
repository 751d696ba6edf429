//! Makes a text fit for a message.

/// The text with single spaces, and without control characters, which could steer a terminal.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_ascii_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Cuts whole words from the middle, since the useful part of a long message is often its end.
pub fn shorten(text: &str, limit: usize) -> String {
    let length = text.chars().count();
    if length <= limit {
        return text.to_owned();
    }
    let half = limit / 2 - 3;
    let head: String = text.chars().take(half).collect();
    let tail: String = text.chars().skip(length - half).collect();
    let head = head.rsplit_once(' ').map_or("", |at| at.0);
    format!("{head} ... {}", tail.split_once(' ').map_or("", |at| at.1))
}
