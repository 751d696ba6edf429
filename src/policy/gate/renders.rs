//! Which objects gave the bytes that the operator has written.
//!
//! By the time we see a write, the next edit may have come. So the last few renders are remembered.

use crate::candidate::{Candidate, Digest};
use crate::check::CheckHistory;
use crate::source::Ingredients;

const REMEMBERED: usize = 4;

/// The ingredients of recent renders, newest first, each under the digest that its variants share.
#[derive(Clone, Default)]
pub struct Renders(Vec<(Digest, Ingredients)>);

impl Renders {
    pub fn ingredients_of(&self, written: &Candidate) -> Option<&Ingredients> {
        let change = written.change();
        self.0.iter().find(|it| it.0 == change).map(|it| &it.1)
    }

    /// Keeps our latest render while the operator may yet write it.
    pub fn update(
        &mut self,
        (ours, ingredients): (&Candidate, &Ingredients),
        theirs: Option<&Candidate>,
        history: &CheckHistory<'_>,
    ) {
        let change = ours.change();
        self.0.retain(|it| it.0 != change);
        if theirs.is_some_and(|theirs| theirs.change() == change) {
            self.0.clear();
        } else if !history.is_invalid(ours) {
            self.0.insert(0, (change, ingredients.clone()));
            self.0.truncate(REMEMBERED);
        }
    }
}
