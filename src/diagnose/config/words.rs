//! One line to its words, by HAProxy's rules for quotes, escapes, variables and comments.

use std::iter::Peekable;
use std::ops::Range;
use std::str::CharIndices;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    /// Without quotes and escapes. A variable stays in place, as `${NAME}`.
    pub text: String,
    /// Its bytes in the line.
    pub span: Range<usize>,
    pub variables: Vec<Variable>,
    /// A quote opens in it and never closes.
    pub unclosed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub default: Option<String>,
    /// `${NAME[*]}`, which gives any number of words.
    pub is_list: bool,
}

type Chars<'a> = Peekable<CharIndices<'a>>;

/// The words, and the byte where a comment starts.
pub fn split(line: &str) -> (Vec<Word>, Option<usize>) {
    let mut chars = line.char_indices().peekable();
    let mut words = Vec::new();
    loop {
        while chars.next_if(|(_, c)| c.is_ascii_whitespace()).is_some() {}
        match chars.peek() {
            None => return (words, None),
            Some(&(at, '#')) => return (words, Some(at)),
            Some(&(start, _)) => {
                let word = read_word(&mut chars);
                let end = chars.peek().map_or(line.len(), |&(at, _)| at);
                words.push(Word { span: start..end, ..word });
            }
        }
    }
}

/// Whether `word` is one of the words of `list`, which has spaces between them.
pub fn is_in(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|it| it == word)
}

fn read_word(chars: &mut Chars) -> Word {
    let mut word = Word::default();
    let mut quote = None;
    let ends_word = |c: char| c.is_ascii_whitespace() || c == '#';
    while let Some((_, c)) = chars.next_if(|&(_, c)| quote.is_some() || !ends_word(c)) {
        match (c, quote) {
            (_, Some(open)) if c == open => quote = None,
            ('\'' | '"', None) => quote = Some(c),
            ('\\', None | Some('"')) => word.text.push(read_escape(chars)),
            ('$', Some('"')) => match read_variable(chars) {
                Some(variable) => {
                    word.text.push_str(&format!("${{{}}}", variable.name));
                    word.variables.push(variable);
                }
                None => word.text.push(c),
            },
            _ => word.text.push(c),
        }
    }
    Word { unclosed: quote.is_some(), ..word }
}

fn read_escape(chars: &mut Chars) -> char {
    match chars.next_if(|(_, c)| " #\\'\"$rntx".contains(*c)) {
        Some((_, 'r')) => '\r',
        Some((_, 'n')) => '\n',
        Some((_, 't')) => '\t',
        Some((_, 'x')) => {
            let digits = (0..2).map_while(|_| chars.next_if(|(_, c)| c.is_ascii_hexdigit()));
            u8::from_str_radix(&digits.map(|(_, c)| c).collect::<String>(), 16)
                .map_or('x', char::from)
        }
        Some((_, c)) => c,
        None => '\\',
    }
}

fn read_variable(chars: &mut Chars) -> Option<Variable> {
    let braced = chars.next_if(|&(_, c)| c == '{').is_some();
    let mut name = take_while(chars, |c| c == '.');
    name.push_str(&take_while(chars, |c| c.is_ascii_alphanumeric() || c == '_'));
    let mut rest = String::new();
    if braced {
        rest = take_while(chars, |c| c != '}' && c != '"');
        chars.next_if(|&(_, c)| c == '}');
    }
    let default = rest.split_once('-').map(|(_, default)| default.to_owned());
    (!name.is_empty()).then(|| Variable { name, default, is_list: rest.starts_with("[*]") })
}

fn take_while(chars: &mut Chars, wanted: impl Fn(char) -> bool) -> String {
    std::iter::from_fn(|| chars.next_if(|&(_, c)| wanted(c))).map(|(_, c)| c).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(line: &str) -> Vec<String> {
        split(line).0.into_iter().map(|word| word.text).collect()
    }

    #[test]
    fn quotes_and_escapes_join_words() {
        assert_eq!(texts(r#" a\ b "c #d"'e\' \x41\#\. # f"#), ["a b", r"c #de\", r"A#\."]);
        assert_eq!(split("a b#c").1, Some(3));
        assert!(split("a b'c d").0[1].unclosed);
    }

    #[test]
    fn only_double_quotes_hold_variables() {
        let (words, _) = split(r#"$A '$B' "$C.x:${D-80}\$E""#);
        assert_eq!(words[2].text, "${C}.x:${D}$E");
        let found: Vec<_> = words.iter().flat_map(|word| &word.variables).collect();
        assert_eq!(found.len(), 2);
        assert_eq!((found[1].name.as_str(), found[1].default.as_deref()), ("D", Some("80")));
    }
}
