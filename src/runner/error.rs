//! Why a runner has no results to judge.

use crate::api::Reason;

/// Why a stage did not run to its end, as a reason and a message. The verdict is `Unchecked`.
pub type Fault = (Reason, String);
