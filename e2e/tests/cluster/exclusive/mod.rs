//! Tests that stop or change the installed controller or the API server. They run last, one at a
//! time.

mod api_outage;
mod flags;
mod handover;
mod helm;
mod late_crds;
mod on_apply;
mod operator_outage;
mod soak;
mod uninstall;
mod upgrade;
mod webhook;
