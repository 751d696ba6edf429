//! Which pod template must change, so that its pods start with what we have written.

use md5::{Digest, Md5};

use super::acted::Acted;
use super::decision::Decision;
use super::observed::{Observed, OperatorInputs};
use crate::api::names::{self, annotation};
use crate::api::{Workload, WorkloadKind};

#[derive(Debug)]
pub struct Restart {
    pub workload: Workload,
    pub annotation: &'static str,
    pub value: String,
}

/// Under `rolloutOnConfigChange`, a blocked operator doesn't update the pod template's checksum. We
/// set the value that it would set, so that the pods don't roll again when it writes the same
/// files.
pub fn in_place_of_operator(
    observed: &Observed<'_>,
    inputs: &OperatorInputs,
    decision: &Decision<'_>,
    acted: &Acted<'_>,
) -> Option<Restart> {
    let (current, promotion) = (inputs.checksum.as_ref()?, acted.promotion(decision)?);
    let files = match promotion.up_to_date {
        Some(_) => &observed.runtime_secret().filter(|it| it.is_as_promoted())?.data,
        None => promotion.files.files(),
    };
    let checksum = files.values().fold(Md5::new(), |sum, file| sum.chain_update(file.bytes()));
    let value = Some(names::hex(&checksum.finalize())).filter(|it| it != current)?;
    let name = names::stateful_set(inputs.resources.instance.name());
    let workload = Workload { kind: WorkloadKind::StatefulSet, name, container: None };
    Some(Restart { workload, annotation: annotation::CHECKSUM, value })
}
