//! What came of carrying out a decision.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;

use super::decision::Decision;
use super::observed::Observed;
use super::promotion::Promotion;
use super::target::LastWrite;
use crate::check::{CheckHistory, NotStarted};
use crate::cluster::ApiError;
use crate::revision::Shelf;

pub struct Acted<'a> {
    /// With the attempts that were started, and without those that were cancelled.
    pub history: CheckHistory<'a>,
    /// The runtime Secret after a promotion.
    pub promoted: Option<ObjectMeta>,
    pub failure: Option<NotStarted>,
    /// With the revision that was stored, and without those that were given up.
    pub shelf: Shelf,
    /// A failure to store or delete a revision, which blocks nothing.
    pub not_stored: Option<ApiError>,
}

impl<'a> Acted<'a> {
    pub fn nothing_yet(observed: &'a Observed<'a>, now: Timestamp) -> Self {
        let shelf = observed.shelf().cloned().unwrap_or_default();
        Self {
            history: observed.history(now),
            promoted: None,
            failure: None,
            shelf,
            not_stored: None,
        }
    }

    /// The decision's promotion, if its files are in service now.
    pub fn promotion<'d, 'p>(&self, decision: &'d Decision<'p>) -> Option<&'d Promotion<'p>> {
        decision.promotion().filter(|_| self.promoted.is_some())
    }

    pub fn written(&self, decision: &Decision<'_>) -> Option<LastWrite> {
        Some(decision.promotion()?.as_written(self.promoted.as_ref()?))
    }
}
