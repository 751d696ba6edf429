//! A line that acts on a request if its condition holds.

use super::condition::{Acls, Condition};
use crate::diagnose::config::{Line, Word, is_in};
use crate::diagnose::parsed::ParsedCandidate;

pub struct Rule<'a> {
    pub line: &'a Line,
    /// The rules that HAProxy runs together, such as `http-request` or `tcp-request content`.
    pub set: String,
    /// What it does: the words between the set's name and the condition.
    pub action: &'a [Word],
    pub condition: Condition<'a>,
}

impl<'a> Rule<'a> {
    pub(super) fn parse(
        line: &'a Line,
        acls: &Acls<'a>,
        parsed: &'a ParsedCandidate,
    ) -> Option<Self> {
        let start = match line.keyword() {
            "use_backend" | "use-server" | "redirect" => 1,
            "http-request" | "http-response" | "http-after-response" => 1,
            "tcp-request" | "tcp-response" if line.word(1) != "inspect-delay" => 2,
            _ => return None,
        };
        let (set, rest) = line.words.split_at_checked(start)?;
        let end = rest.iter().position(|word| word.text == "if" || word.text == "unless");
        let (action, condition) = rest.split_at(end.unwrap_or(rest.len()));
        let set = Vec::from_iter(set.iter().map(|word| word.text.as_str())).join(" ");
        Some(Self { line, set, action, condition: Condition::parse(line, condition, acls, parsed) })
    }

    /// The action's name, or the backend or server that it picks.
    pub fn verb(&self) -> &str {
        self.action.first().map_or("", |word| &word.text)
    }

    /// Whether, once its condition holds, HAProxy surely runs no later rule of its set.
    pub fn is_final(&self) -> bool {
        let ending = "allow accept deny reject tarpit auth redirect return silent-drop use-service";
        match self.set.as_str() {
            // HAProxy may go on if a server is down, or if a computed name is no backend's.
            "use-server" => false,
            "use_backend" => !self.verb().contains('%'),
            _ if self.line.has("ignore-empty") => false,
            "redirect" => true,
            _ => is_in(ending, self.verb()),
        }
    }
}
