//! Words, sizes and durations, as the operator's library reads and writes them.

const SIZE_SUFFIXES: [(char, i64); 3] = [('g', 1 << 30), ('m', 1 << 20), ('k', 1 << 10)];

pub fn with_suffix(bytes: i64) -> String {
    match SIZE_SUFFIXES.iter().find(|(_, unit)| bytes >= *unit && bytes % unit == 0) {
        Some((suffix, unit)) => format!("{}{suffix}", bytes / unit),
        None => bytes.to_string(),
    }
}

pub fn bytes(word: &str) -> Option<i64> {
    let word = word.to_ascii_lowercase();
    let suffixed =
        SIZE_SUFFIXES.iter().find_map(|&(it, unit)| Some((word.strip_suffix(it)?, unit)));
    let (digits, unit) = suffixed.unwrap_or((&word, 1));
    digits.parse::<i64>().ok()?.checked_mul(unit)
}

pub fn milliseconds(word: &str) -> Option<i64> {
    let (digits, unit) = word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()));
    let count = digits.parse::<i64>().ok().filter(|count| *count >= 0)?;
    count.checked_mul(match unit {
        "us" => return Some((count / 1000).max(count.min(1))),
        "" | "ms" => 1,
        "s" => 1000,
        "m" => 60_000,
        "h" => 3_600_000,
        "d" => 86_400_000,
        _ => return None,
    })
}

/// The words before a comment. Quotes and backslashes protect spaces, and stay in the word.
pub fn words(line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let (mut start, mut end, mut quote) = (0, line.len(), None);
    for (index, c) in line.char_indices() {
        let escaped = line[..index].ends_with('\\');
        match (quote, c, escaped) {
            (None, '#', false) => {
                end = index;
                break;
            }
            (None, ' ', false) | (None, '\t', _) => {
                words.push(&line[start..index]);
                start = index + 1;
            }
            (None, '"' | '\'', false) => quote = Some(c),
            (Some('"'), '"', false) | (Some('\''), '\'', _) => quote = None,
            _ => {}
        }
    }
    words.push(&line[start..end]);
    words.retain(|word| !word.is_empty());
    words
}
