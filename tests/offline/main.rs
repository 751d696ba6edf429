//! Tests of the binary and the repository that need no cluster.

mod argocd;
mod cases;
mod chart;
mod check_cli;
mod check_findings;
mod check_fuzz;
mod check_judge;
mod check_support;
mod command_line;
mod crds;
mod golden;
mod imports;
mod manifests_forms;
mod manifests_fuzz;
mod manual;
mod monitoring;
mod package;
mod platform_support;
mod released;
mod render_behaviour;
mod render_command;
mod render_properties;
mod render_samples;
mod render_schema;
mod render_support;
