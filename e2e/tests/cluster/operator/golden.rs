//! `RenderMatches` against bytes that the real operator has written, and that our renderer has not.

use std::fs;

use super::support::*;

#[test]
fn our_render_matches_the_recorded_ones_and_no_other() {
    let Some(shared) = shared_dir() else { return };
    let case = |name: &str| shared.join("operator/golden").join(name);
    side_by_side(async |ns| {
        for (suffix, inputs, bytes, reason) in [
            ("a", "basic-acl-switching", "basic-acl-switching", "RenderMatches"),
            ("b", "basic-tls", "basic-tls", "RenderMatches"),
            ("c", "basic-listen", "basic-http", "RenderDiffers"),
        ] {
            let ns = ns.neighbour(suffix).await;
            ns.apply(fs::read_to_string(case(inputs).join("input.yaml")).unwrap()).await;
            let _operator = Operator::replaying(&ns.name, &case(bytes).join("expected")).await;
            ns.wait(SECRET, RUNTIME_SECRET, "exist", |_| true).await;
            // The recorded certificates are placeholders, which `enforce` would refuse.
            ns.label(MODE_LABEL, Some("audit")).await;
            ns.gate_is("edge", "RenderMatches", inputs == bytes, reason).await;
            ns.label(MODE_LABEL, None).await;
        }
    });
}
