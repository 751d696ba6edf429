//! Where in which resource the renderer is, so that every error and warning names its field.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;

use super::Error;
use crate::api::operator::has_space;
use crate::api::{Code, Culprit, Finding, Reason};

/// The warnings of one render. They are a set, because a Listen's rules are rendered twice.
#[derive(Default)]
pub struct Warnings(RefCell<BTreeSet<(Culprit, String)>>);

impl Warnings {
    pub fn into_findings(self) -> Vec<Finding> {
        let warnings = self.0.into_inner().into_iter();
        warnings
            .map(|(culprit, message)| {
                Finding::warning(message).coded(Code::RenderWarning).blaming(culprit)
            })
            .collect()
    }
}

/// A path into a resource. It lives on the stack, and becomes text only for a message.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub owner: &'a Culprit,
    warnings: &'a Warnings,
    parent: Option<&'a Scope<'a>>,
    name: &'a str,
    index: Option<usize>,
}

impl<'a> Scope<'a> {
    pub fn spec(owner: &'a Culprit, warnings: &'a Warnings) -> Self {
        Self { owner, warnings, parent: None, name: "spec", index: None }
    }

    /// The spec of another resource.
    pub fn of<'b>(&'b self, owner: &'b Culprit) -> Scope<'b> {
        Scope::spec(owner, self.warnings)
    }

    pub fn field<'b>(&'b self, name: &'b str) -> Scope<'b> {
        Scope { parent: Some(self), name, index: None, ..*self }
    }

    /// Maps the items of the list `name`, each in its own scope.
    pub fn each<'i, T, V>(
        &self,
        name: &str,
        items: &'i [T],
        mut map: impl FnMut(&'i T, &Scope) -> Result<V, Error>,
    ) -> Result<Vec<V>, Error> {
        let scope = |index| Scope { index: Some(index), ..self.field(name) };
        items.iter().enumerate().map(|(index, item)| map(item, &scope(index))).collect()
    }

    pub fn refuse(&self, field: &str, problem: &str) -> Error {
        Error::new(Reason::RenderFailed, self.owner, &self.field(field).to_string(), problem)
    }

    pub fn require(&self, is_met: bool, field: &str, problem: &str) -> Result<(), Error> {
        if is_met { Ok(()) } else { Err(self.refuse(field, problem)) }
    }

    /// Text that may be empty, but in which the operator allows no white space.
    pub fn word<'t>(&self, field: &str, text: &'t str) -> Result<&'t str, Error> {
        self.require(!has_space(text), field, "must not hold white space")?;
        Ok(text)
    }

    pub fn not_negative(&self, field: &str, number: i64) -> Result<i64, Error> {
        self.require(number >= 0, field, "must not be negative")?;
        Ok(number)
    }

    pub fn warn(&self, field: &str, problem: &str) {
        let message = format!("{}: {problem}", self.field(field));
        self.warnings.0.borrow_mut().insert((self.owner.clone(), message));
    }

    /// Warns of each field that is set, though the operator ignores it `when` this is so.
    pub fn ignored(&self, when: &str, fields: &[(&str, bool)]) {
        for (field, _) in fields.iter().filter(|(_, is_set)| *is_set) {
            self.warn(field, &format!("has no effect {when}"));
        }
    }
}

/// The `when` of [`Scope::ignored`] for a field that never has an effect.
pub const ALWAYS: &str = "because the operator never writes it";

impl fmt::Display for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(parent) = self.parent {
            write!(f, "{parent}.")?;
        }
        f.write_str(self.name)?;
        self.index.map_or(Ok(()), |index| write!(f, "[{index}]"))
    }
}
