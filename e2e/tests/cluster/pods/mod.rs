//! The pods that people really run: their shapes, their rollouts, and the names that they resolve.

mod rollouts;
mod shapes;
mod workloads;
