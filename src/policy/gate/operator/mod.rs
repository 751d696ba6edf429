//! Mode `Operator`: the operator writes and the webhook decides. The gate checks what runs, gives
//! the next change a head start, reports, and wakes the operator when it has news.

mod assessment;
mod comparison;
mod monitor;
mod waking;

pub use assessment::assess;
pub use monitor::Monitor;
pub use waking::wake_while_paused;
