//! A sample of a request, and the patterns that an ACL or a map compares it with.

use std::net::IpAddr;

use regex::RegexBuilder;

use crate::diagnose::config::{Line, Word, is_in};
use crate::diagnose::parsed::{File, ParsedCandidate};

/// A fetch and its converters, spelt in one way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sample {
    /// Such as `path` or `req.hdr(host)`.
    pub fetch: String,
    pub converters: Vec<String>,
}

/// As after `-m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Method {
    Exact,
    Prefix,
    Suffix,
    Substring,
    Directory,
    Domain,
    Regex,
    Address,
    /// A number, a length, a boolean, or whether the sample is there at all.
    Other,
}

#[derive(Clone)]
pub struct Pattern {
    pub text: String,
    /// Whether a variable gave it. Its text is then never shown.
    pub is_variable: bool,
}

/// One `acl` line, or what stands between two braces.
pub struct Test<'a> {
    pub line: &'a Line,
    pub sample: Sample,
    pub method: Method,
    pub ignores_case: bool,
    pub patterns: Vec<Pattern>,
    /// The pattern files after `-f`.
    pub files: Vec<File<'a>>,
    /// Whether it has a list, which can also change while HAProxy runs, or an unknown variable.
    pub may_have_more: bool,
    /// The flags and patterns, to compare two tests of any method.
    pub spelling: Vec<String>,
}

/// A sample that is looked up in a map.
pub struct Lookup<'a> {
    pub sample: Sample,
    pub method: Method,
    pub map: File<'a>,
}

impl Method {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "str" => Self::Exact,
            "beg" => Self::Prefix,
            "end" => Self::Suffix,
            "sub" => Self::Substring,
            "dir" => Self::Directory,
            "dom" => Self::Domain,
            "reg" | "regm" => Self::Regex,
            "ip" => Self::Address,
            "len" | "cnt" | "val" | "int" | "bin" | "bool" | "found" => Self::Other,
            _ => return None,
        })
    }

    /// Whether it compares text, letter by letter.
    pub fn is_literal(self) -> bool {
        !matches!(self, Self::Regex | Self::Address | Self::Other)
    }

    /// `None` if we can't tell.
    pub fn matches(self, pattern: &str, value: &str, ignores_case: bool) -> Option<bool> {
        if ignores_case && self.is_literal() {
            return self.matches(&pattern.to_ascii_lowercase(), &value.to_ascii_lowercase(), false);
        }
        let has_part = |delimiters: &[char]| {
            let pattern = pattern.trim_matches(delimiters);
            value.match_indices(pattern).any(|(at, _)| {
                let (before, after) = (&value[..at], &value[at + pattern.len()..]);
                (before.is_empty() || before.ends_with(delimiters))
                    && (after.is_empty() || after.starts_with(delimiters))
            })
        };
        Some(match self {
            Self::Exact => value == pattern,
            Self::Prefix => value.starts_with(pattern),
            Self::Suffix => value.ends_with(pattern),
            Self::Substring => value.contains(pattern),
            Self::Directory => has_part(&['/', '?']),
            Self::Domain => has_part(&['/', '?', '.', ':']),
            Self::Regex => {
                let mut regex = RegexBuilder::new(pattern);
                regex
                    .case_insensitive(ignores_case)
                    .size_limit(1 << 20)
                    .build()
                    .ok()?
                    .is_match(value)
            }
            Self::Address => {
                let ((outer, length), (inner, inner_length)) = (network(pattern)?, network(value)?);
                length <= inner_length
                    && (outer ^ inner).checked_shr(128 - length).unwrap_or(0) == 0
            }
            Self::Other => return None,
        })
    }
}

/// An address as IPv6, with the length of its prefix.
pub fn network(text: &str) -> Option<(u128, u32)> {
    let (address, length) = text.split_once('/').map_or((text, None), |it| (it.0, Some(it.1)));
    let (address, offset) = match address.parse().ok()? {
        IpAddr::V4(address) => (address.to_ipv6_mapped(), 96),
        IpAddr::V6(address) => (address, 0),
    };
    let length = length.map_or(Some(128), |it| Some(u32::from(it.parse::<u8>().ok()?) + offset))?;
    (length <= 128).then_some((address.to_bits(), length))
}

impl Sample {
    /// Also the method that an ACL has for this expression, unless `-m` gives another.
    pub fn parse(expression: &str) -> (Self, Method) {
        let mut steps = steps(expression).into_iter();
        let first = steps.next().unwrap_or_default();
        let (name, arguments) = first.split_at(first.find('(').unwrap_or(first.len()));
        let shorthand = name.rsplit_once('_').filter(|(base, _)| {
            ["path", "url", "base", "hdr", "shdr", "cook", "urlp", "ssl_fc_sni"].contains(base)
        });
        let shorthand = shorthand.and_then(|(base, suffix)| Some((base, Method::named(suffix)?)));
        let name = match shorthand.filter(|it| it.1 != Method::Other).map_or(name, |it| it.0) {
            "hdr" => "req.hdr",
            "cook" => "req.cook",
            "urlp" => "url_param",
            "req_ssl_sni" => "req.ssl_sni",
            name => name,
        };
        let is_header = name.contains("hdr");
        let arguments = if is_header { arguments.to_lowercase() } else { arguments.to_owned() };
        let sample = Self { fetch: format!("{name}{arguments}"), converters: steps.collect() };
        let by_type = match name {
            "src" | "dst" if sample.converters.is_empty() => Method::Address,
            _ if sample.is_text() => Method::Exact,
            _ => Method::Other,
        };
        (sample, shorthand.map_or(by_type, |it| it.1))
    }

    pub fn name(&self) -> &str {
        self.fetch.split('(').next().unwrap_or_default()
    }

    /// Text of the request, of which converters at most change the case or cut off the port.
    pub fn is_text(&self) -> bool {
        let fetches = "path pathq url base query method url_param req.hdr req.fhdr req.cook \
            ssl_fc_sni req.ssl_sni";
        let is_mild = |it: &String| it == "lower" || it == "upper" || cuts_port(it);
        is_in(fetches, self.name()) && self.converters.iter().all(is_mild)
    }

    /// Whether it has the same value each time that a rule asks, unless an action changes it.
    pub fn is_steady(&self) -> bool {
        let others = "src dst src_port dst_port ssl_fc var ssl_c_used ssl_c_verify ssl_fc_alpn";
        self.is_text() || (self.converters.is_empty() && is_in(others, self.name()))
    }

    pub fn is_path(&self) -> bool {
        self.fetch == "path" && self.is_text()
    }

    pub fn is_sni(&self) -> bool {
        matches!(self.name(), "ssl_fc_sni" | "req.ssl_sni")
    }

    pub fn is_host(&self) -> bool {
        let is_header = matches!(self.fetch.as_str(), "req.hdr(host)" | "req.fhdr(host)");
        (is_header || self.is_sni()) && self.is_text()
    }

    pub fn lacks_port(&self) -> bool {
        self.is_sni() || self.converters.iter().any(|it| cuts_port(it))
    }

    /// The value, where the fetch gives this text. Only for a sample that `is_text`.
    pub fn convert(&self, text: &str) -> String {
        self.converters.iter().fold(text.to_owned(), |text, converter| match converter.as_str() {
            "lower" => text.to_ascii_lowercase(),
            "upper" => text.to_ascii_uppercase(),
            _ => text.split(':').next().unwrap_or_default().to_owned(),
        })
    }
}

pub fn cuts_port(converter: &str) -> bool {
    ["field(1,:)", "word(1,:)", "host_only"].contains(&converter)
}

/// Splits at the commas outside parentheses.
fn steps(expression: &str) -> Vec<String> {
    let mut depth = 0;
    let ends_step = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    expression.split(ends_step).map(String::from).collect()
}

impl<'a> Test<'a> {
    /// `words` start with the sample.
    pub(super) fn parse(line: &'a Line, words: &[Word], parsed: &'a ParsedCandidate) -> Self {
        let text = |word: &Word| parsed.env.expand(word).unwrap_or_else(|| word.text.clone());
        let (sample, method) = Sample::parse(&words.first().map(text).unwrap_or_default());
        let rest = words.get(1..).unwrap_or_default();
        let mut test = Self {
            line,
            sample,
            method,
            ignores_case: false,
            patterns: Vec::new(),
            files: Vec::new(),
            may_have_more: false,
            spelling: rest.iter().map(text).collect(),
        };
        let (mut rest, mut is_map) = (rest.iter().peekable(), false);
        while let Some(flag) = rest.next_if(|word| word.text.starts_with('-')) {
            match flag.text.as_str() {
                "--" => break,
                "-i" => test.ignores_case = true,
                "-M" => is_map = true,
                "-m" => {
                    let named = rest.next().and_then(|word| Method::named(&word.text));
                    test.method = named.unwrap_or(Method::Other);
                }
                "-f" | "-u" => {
                    test.may_have_more = true;
                    let path = rest.next().map(text).filter(|_| flag.text == "-f" && !is_map);
                    test.files.extend(path.and_then(|path| parsed.file(&path)));
                }
                _ => {}
            }
        }
        for word in rest {
            let is_variable = !word.variables.is_empty();
            match parsed.env.expand(word).filter(|_| word.variables.iter().all(|it| !it.is_list)) {
                Some(text) if !text.is_empty() => test.patterns.push(Pattern { text, is_variable }),
                _ => test.may_have_more = true,
            }
        }
        test
    }

    /// Whether it holds where the fetch gives this text. `None` if we can't tell.
    pub fn matches(&self, text: &str) -> Option<bool> {
        let value = self.sample.convert(text);
        let each =
            self.patterns.iter().map(|it| self.method.matches(&it.text, &value, self.ignores_case));
        any(each.chain(self.may_have_more.then_some(None)))
    }

    /// Whether it holds for all that this pattern of `other` matches.
    pub(super) fn covers(&self, other: &Self, pattern: &str) -> bool {
        use Method::{Address, Directory, Domain, Exact, Prefix, Substring, Suffix};
        let has_no_letters = !pattern.contains(char::is_alphabetic);
        let is_wide_enough = self.ignores_case || !other.ignores_case || has_no_letters;
        let can_tell = match (self.method, other.method) {
            (Prefix, Prefix) | (Suffix, Suffix) | (Address, Address) => true,
            (Domain, Domain) | (Directory, Directory) => true,
            (Substring, Prefix | Suffix | Substring) => true,
            // A regular expression is only compared with itself: compiling each would take long.
            (own, Exact) => own.is_literal(),
            _ => false,
        };
        let covers = |own: &Pattern| match can_tell {
            true => self.method.matches(&own.text, pattern, self.ignores_case) == Some(true),
            false => self.method == other.method && own.text == pattern,
        };
        self.sample == other.sample
            && self.method != Method::Other
            && is_wide_enough
            && self.patterns.iter().any(covers)
    }
}

/// "Or", where `None` stands for unknown.
pub(super) fn any(values: impl IntoIterator<Item = Option<bool>>) -> Option<bool> {
    let mut result = Some(false);
    for value in values {
        match value {
            Some(true) => return value,
            None => result = None,
            Some(false) => {}
        }
    }
    result
}

/// The maps that a line reads.
pub fn lookups<'a>(line: &Line, parsed: &'a ParsedCandidate) -> Vec<Lookup<'a>> {
    let in_expression = |expression: &str| {
        let steps = steps(expression);
        let at = steps.iter().position(|step| step.starts_with("map")).filter(|at| *at > 0)?;
        let found = regex!(r"^map(?:_([a-z]+))?(?:_[a-z]+)?\(([^,)]+)").captures(&steps[at])?;
        Some(Lookup {
            sample: Sample::parse(&steps[..at].join(",")).0,
            method: found.get(1).map_or(Some(Method::Exact), |it| Method::named(it.as_str()))?,
            map: parsed.file(&found[2])?,
        })
    };
    let words = line.words.iter().filter(|word| word.text.contains(",map"));
    let texts: Vec<_> = words.filter_map(|word| parsed.env.expand(word)).collect();
    let pieces = texts.iter().flat_map(|text| text.split("%["));
    pieces.filter_map(in_expression).collect()
}
