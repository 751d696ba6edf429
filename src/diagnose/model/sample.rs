//! The part of a request that an ACL or a map reads.

use super::method::Method;
use crate::diagnose::config::is_in;

/// A fetch and its converters, spelt in one way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sample {
    /// Such as `path` or `req.hdr(host)`.
    pub fetch: String,
    pub converters: Vec<String>,
}

impl Sample {
    /// Returns the sample, and the method that an ACL uses for it unless `-m` gives another.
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

    /// Whether it is text of the request, and its converters at most change the case or cut off the
    /// port.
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

    /// Applies the converters to what the fetch gives. Call it only for a sample that `is_text`.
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
pub(super) fn steps(expression: &str) -> Vec<String> {
    let mut depth = 0;
    let ends_step = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    };
    expression.split(ends_step).map(String::from).collect()
}
