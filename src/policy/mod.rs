//! Every decision of the controller and the webhook, as pure functions of what they have observed.

pub mod admission;
pub mod apply;
pub mod enrolment;
pub mod finalizer;
pub mod gate;
pub mod pause;
pub mod refusal;
#[cfg(test)]
mod samples;
pub mod standby;
pub mod urgency;
pub mod validation;
pub mod wake;
