//! What follows `if` or `unless`.

use std::collections::HashMap;
use std::rc::Rc;

use super::pattern::{Test, any};
use crate::diagnose::config::{Line, Word};
use crate::diagnose::parsed::ParsedCandidate;

/// It holds if all terms of one alternative do. A rule with no condition has one empty alternative.
pub struct Condition<'a> {
    /// Whether it follows `unless`. A single term is negated itself, and this is then false.
    pub is_negated: bool,
    pub alternatives: Vec<Vec<Term<'a>>>,
}

pub struct Term<'a> {
    pub is_negated: bool,
    /// The ACL's name, or empty for a test between braces.
    pub name: &'a str,
    /// The term holds if one of these matches. A predefined or inherited ACL has none.
    pub tests: Rc<Vec<Rc<Test<'a>>>>,
}

/// A proxy's named ACLs. Lines of one name are alternatives.
#[derive(Default)]
pub struct Acls<'a>(HashMap<&'a str, Rc<Vec<Rc<Test<'a>>>>>);

impl<'a> Acls<'a> {
    pub(super) fn declare(&mut self, line: &'a Line, parsed: &'a ParsedCandidate) {
        let test = Test::parse(line, line.words.get(2..).unwrap_or_default(), parsed);
        Rc::make_mut(self.0.entry(line.word(1)).or_default()).push(Rc::new(test));
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test<'a>> {
        self.0.values().flat_map(|tests| tests.iter()).map(|test| &**test)
    }
}

impl<'a> Condition<'a> {
    /// `words` start with `if` or `unless`, or are empty.
    pub(super) fn parse(
        line: &'a Line,
        words: &'a [Word],
        acls: &Acls<'a>,
        parsed: &'a ParsedCandidate,
    ) -> Self {
        let (mut alternatives, mut terms) = (Vec::new(), Vec::new());
        let (mut rest, mut is_negated) = (words.get(1..).unwrap_or_default(), false);
        while let Some((word, after)) = rest.split_first() {
            rest = after;
            let name = word.text.trim_start_matches('!');
            is_negated ^= (word.text.len() - name.len()) % 2 == 1;
            let (name, tests) = match name {
                "" => continue,
                "||" | "or" | "OR" => {
                    alternatives.push(std::mem::take(&mut terms));
                    continue;
                }
                "{" => {
                    let end = rest.iter().position(|word| word.text == "}").unwrap_or(rest.len());
                    let test = Test::parse(line, &rest[..end], parsed);
                    rest = rest.get(end + 1..).unwrap_or_default();
                    ("", Rc::new(vec![Rc::new(test)]))
                }
                name => (name, acls.0.get(name).cloned().unwrap_or_default()),
            };
            terms.push(Term { is_negated: std::mem::take(&mut is_negated), name, tests });
        }
        let mut is_negated = words.first().is_some_and(|word| word.text == "unless");
        if let ([], [only]) = (&alternatives[..], &mut terms[..]) {
            only.is_negated ^= std::mem::take(&mut is_negated);
        }
        alternatives.push(terms);
        Self { is_negated, alternatives }
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term<'a>> {
        self.alternatives.iter().flatten()
    }

    pub fn tests(&self) -> impl Iterator<Item = &Test<'a>> {
        self.terms().flat_map(|term| term.tests.iter()).map(|test| &**test)
    }

    /// Whether `other` surely holds whenever this does.
    pub fn implies(&self, other: &Self) -> bool {
        let follows = |from: &Self, to: &Self| {
            from.alternatives.iter().all(|given| {
                let is_given = |wanted: &Term| given.iter().any(|term| term.implies(wanted));
                to.alternatives.iter().any(|wanted| wanted.iter().all(is_given))
            })
        };
        match (self.is_negated, other.is_negated) {
            (false, false) => follows(self, other),
            (true, true) => follows(other, self),
            (true, false) => other.alternatives.iter().any(Vec::is_empty),
            (false, true) => false,
        }
    }

    /// Whether it holds, given the result of each test. `None` stands for unknown.
    pub fn holds(&self, result: impl Fn(&Test) -> Option<bool>) -> Option<bool> {
        let fails = |term: &Term| {
            let unknown = term.tests.is_empty().then_some(None);
            any(term.tests.iter().map(|test| result(test)).chain(unknown))
                .map(|it| it == term.is_negated)
        };
        let each = self.alternatives.iter().map(|terms| any(terms.iter().map(fails)).map(|it| !it));
        any(each).map(|it| it != self.is_negated)
    }

    /// How many patterns it has, as a measure of the work to compare it.
    pub fn size(&self) -> usize {
        1 + self.tests().map(|test| 1 + test.patterns.len()).sum::<usize>()
    }
}

impl Term<'_> {
    fn implies(&self, other: &Self) -> bool {
        match (self.is_negated, other.is_negated) {
            (false, false) => other.covers(self),
            (true, true) => self.covers(other),
            _ => false,
        }
    }

    /// Whether one of its tests matches whenever one of the other's does.
    fn covers(&self, other: &Self) -> bool {
        if self.tests.is_empty() || other.tests.is_empty() {
            let is_always = self.tests.is_empty() && self.name == "TRUE";
            return is_always || (self.name == other.name && self.name.starts_with("METH_"));
        }
        if Rc::ptr_eq(&self.tests, &other.tests) {
            return self.tests.iter().all(|test| test.sample.is_steady());
        }
        // HAProxy may skip a line under `.if`.
        let sure = || self.tests.iter().filter(|it| !it.line.conditional && it.sample.is_steady());
        other.tests.iter().all(|theirs| {
            let is_same = |own: &Rc<Test>| {
                (&own.sample, own.method, &own.spelling)
                    == (&theirs.sample, theirs.method, &theirs.spelling)
            };
            let mut patterns = theirs.patterns.iter();
            sure().any(is_same)
                || (!theirs.may_have_more
                    && !theirs.patterns.is_empty()
                    && patterns.all(|it| sure().any(|own| own.covers(theirs, &it.text))))
        })
    }
}
