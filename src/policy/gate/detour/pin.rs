//! A pinned gate serves one revision, with the certificates that are renewed after the pin was set.

use super::{Cause, Detour};
use crate::api::{Mode, Pin, whole_seconds};
use crate::check::CheckHistory;
use crate::policy::gate::alternatives::{Opened, Want};
use crate::policy::gate::isolation::Question;
use crate::policy::gate::observed::Observed;

impl<'a> Detour<'a> {
    pub(super) fn of_pin(
        observed: &'a Observed<'a>,
        history: &CheckHistory<'a>,
    ) -> Result<Self, Want> {
        let mut detour = Detour { cause: Some(Cause::Pinned(None)), ..Detour::default() };
        let (Some(number), Some(shelf)) = (observed.gate.pinned_revision(), observed.shelf())
        else {
            detour.obstacle = Some("that is not the number of a revision".to_owned());
            return Ok(detour);
        };
        let newest = shelf.newest().map(|it| (it.number(), it.record.pin.as_ref()));
        let known = match observed.gate.status.as_ref().filter(|it| !it.revisions.is_empty()) {
            Some(status) => status.pin.as_ref(),
            // A restore from backup has dropped the status.
            None => newest.and_then(|(_, pin)| pin),
        };
        let pin = match known.filter(|pin| pin.revision == number) {
            Some(pin) => Pin { served: false, ..pin.clone() },
            None => {
                let opened = shelf.get(number).map(|_| observed.alternatives.opened(number));
                let skipped_certificates = opened.transpose()?.flatten().and_then(already_renewed);
                Pin {
                    revision: number,
                    since: whole_seconds(history.now()),
                    served: false,
                    skipped_certificates: skipped_certificates.unwrap_or_default(),
                }
            }
        };
        // Start from the newest revision made under this pin, so that a bad renewal leaves the last
        // good one in service.
        let from = newest.filter(|it| it.1 == Some(&pin)).map_or(number, |it| it.0);

        if observed.gate.spec.mode == Mode::Operator && !observed.is_enforced() {
            detour.obstacle = Some(observed.enforcement.explain());
        } else {
            detour.serve_revision(observed, from, history)?;
        }
        if let Some(opened) = observed.alternatives.revisions.get(&from).and_then(Option::as_ref)
            && let Some((base, today)) =
                opened.revision.ingredients.as_ref().zip(opened.today.as_ref())
            && detour.obstacle.is_none()
        {
            let today = &base.with_renewals(today, &pin.skipped_certificates);
            if !today.changes_since(base).is_empty() {
                detour.isolate(observed, &Question { number: from, base, today }, history)?;
            }
        }
        detour.promotion.iter_mut().for_each(|it| it.restores = Some(number));
        Ok(Detour { cause: Some(Cause::Pinned(Some(pin))), ..detour })
    }
}

fn already_renewed(Opened { revision, today }: &Opened) -> Option<Vec<String>> {
    Some(revision.ingredients.as_ref()?.renewed_in(today.as_ref()?))
}
