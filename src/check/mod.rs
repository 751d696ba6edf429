//! A candidate's stages, their verdict, and which of a gate's verdicts are still good.

mod answer;
mod attempt;
mod caches;
mod deprecated;
mod history;
mod next_attempt;
mod outcome;
mod request_results;
mod run;
pub(crate) mod second_look;
mod stages;
mod staging;
mod staleness;
mod stored_list;
mod verdict;

pub use answer::{Answer, Refusal, answer, deciding_digest};
pub(crate) use answer::{STALLED, answer_in_rollout};
pub use attempt::{Attempt, End};
pub(crate) use attempt::{QUIET_QUEUE, reported_obstacle};
pub use caches::GateCaches;
pub(crate) use caches::{StoredGate, StoredValidation, deciding_gate};
#[allow(deprecated)]
pub use deprecated::*;
pub(crate) use history::StoredChecks;
pub use history::{CheckHistory, CheckState, Passed};
pub use next_attempt::NotStarted;
pub(crate) use next_attempt::validation_of_attempt;
pub(crate) use outcome::reason_in;
pub use outcome::{Outcome, refusal_reason};
pub(crate) use request_results::observations;
pub use run::{OUTPUT_LIMIT, Run};
pub use stages::{Command, SUPPORT_DIR, Stage, commands};
pub(crate) use stages::{HELPER_DIR, LOADER, PROGRAM, helper, requests, writes_files};
pub(crate) use staging::labels;
pub use staging::{Staging, secret_data, unstage};
pub(crate) use staleness::{service_named, services_named_by};
pub use verdict::judge_runs;
pub(crate) use verdict::trace_runs;
