//! The verdict at `kubectl apply`, for the inputs of gates. It fails open.

mod answer;
mod examine;
mod inputs;
mod review;
mod state;

pub(super) use review::review;
pub use state::Applies;
