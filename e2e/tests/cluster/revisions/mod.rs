//! What was in service is kept, and can be brought back.

mod pins;
mod rollout;
mod storage;
