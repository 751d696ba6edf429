//! Every decision of the controller and the webhook, as pure functions of what they have observed.

pub(crate) mod validation;
