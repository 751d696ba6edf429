//! What a gate could serve in place of its latest inputs. A decision asks for each with a [`Want`],
//! and is made again once that is there. So a gate that is Ready reads and builds none of them.

use std::collections::{BTreeMap, BTreeSet};

use super::proposal::Proposed;
use crate::api::{Culprit, Finding};
use crate::candidate::Bundle;
use crate::revision::Revision;
use crate::source::Ingredients;

#[derive(Default)]
pub struct Alternatives {
    /// The revisions that were read, by number. `None` if one's bytes don't match its digest.
    pub revisions: BTreeMap<u32, Option<Opened>>,
    pub proposals: BTreeMap<Recipe, Proposed>,
}

pub struct Opened {
    pub revision: Revision,
    /// Today's ingredients, with today's version of each object that the revision has.
    pub today: Option<Ingredients>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Recipe {
    /// The very files of a revision.
    Revision(u32),
    /// Today's objects, but these as a revision has them.
    Holding(u32, BTreeSet<Culprit>),
    /// The files of an earlier check, by its digest.
    Draft(String),
}

pub enum Want {
    Revision(u32),
    Proposal(Recipe, Box<Material>),
}

/// What a proposal is built from. Its image and env are always today's.
#[derive(Clone)]
pub struct Material {
    /// The files and the renderer's warnings. With `None`, they are built from the ingredients.
    pub files: Option<(Bundle, Vec<Finding>)>,
    pub ingredients: Option<Ingredients>,
}

impl Alternatives {
    pub fn opened(&self, number: u32) -> Result<Option<&Opened>, Want> {
        self.revisions.get(&number).map(Option::as_ref).ok_or(Want::Revision(number))
    }

    pub fn proposal(
        &self,
        recipe: Recipe,
        material: impl FnOnce() -> Material,
    ) -> Result<&Proposed, Want> {
        self.proposals.get(&recipe).ok_or_else(|| Want::Proposal(recipe, Box::new(material())))
    }

    /// The very files of a revision, in today's image and env.
    pub fn as_stored(&self, number: u32, revision: &Revision) -> Result<&Proposed, Want> {
        self.proposal(Recipe::Revision(number), || Material {
            files: Some((revision.files.clone(), Vec::new())),
            ingredients: revision.ingredients.clone(),
        })
    }
}
