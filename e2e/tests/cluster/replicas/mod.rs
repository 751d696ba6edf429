//! Tests that start a controller of their own. They run side by side, while e2e/test keeps the
//! installed controller stopped.

mod api_errors;
mod killed;
mod leadership;
mod namespaced;
mod queue;
mod races;
mod redaction;
mod stale_caches;
