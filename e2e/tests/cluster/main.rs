//! The tests on a real cluster; `e2e/test cluster` runs them. Each one ends by asserting that no
//! check has left a Job, a Pod or a temporary Secret.

mod commands;
mod exclusive;
mod faults;
mod findings;
mod flux;
mod fragments;
mod images;
mod isolation;
mod life_cycle;
mod limits;
mod lints;
mod manual;
mod metrics;
mod on_apply;
mod operator;
mod pod_security;
mod pods;
mod promotion;
mod refusal;
mod replicas;
mod requests;
mod revisions;
mod roles;
mod schema;
mod unchecked;
