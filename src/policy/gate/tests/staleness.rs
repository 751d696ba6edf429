//! Passes that rest on a host name, or on a certificate's dates.

use rcgen::{CertificateParams, KeyPair, date_time_ymd};
use serde_json::json;

use super::world::Happening::{self, *};
use super::world::{World, checked};
use crate::api::ConditionType::Degraded;
use crate::api::Reason;
use crate::api::Verdict::{Unchecked, Valid};
use crate::candidate::{Bundle, Candidate, Setting};
use crate::policy::samples::IMAGE;

/// The certificate ends 100 days after the world begins.
fn candidate(config: &str, strict: bool) -> Candidate {
    let mut params = CertificateParams::default();
    (params.not_before, params.not_after) = (date_time_ymd(1970, 1, 1), date_time_ymd(1970, 4, 11));
    let certificate = params.self_signed(&KeyPair::generate().unwrap()).unwrap().pem();
    let mut bundle = Bundle::default();
    bundle.insert("haproxy.cfg", config.into(), []).unwrap();
    bundle.insert("site.pem", certificate.into(), []).unwrap();
    Candidate::new(bundle, Setting { strict, ..Setting::new(IMAGE) })
}

fn serving(candidate: &Candidate) -> World {
    let mut world = World::new(json!({})).after([PodsMoveTo(0)]);
    (world.input, world.services) = (candidate.clone(), ["/api".to_owned()].into());
    world.after([Reconcile, Ends(0, Valid), Reconcile])
}

#[test]
fn only_a_rollback_whose_pass_may_no_longer_hold_starts_a_job() {
    const TLS: &str = "frontend a\n bind :443 ssl crt site.pem";
    for (config, strict, days, starts_a_job) in [
        ("backend a\n server s 192.0.2.1:80", false, 200, false),
        ("backend a\n server s example.com:80", false, 0, true),
        ("backend a\n server s example.com:80 init-addr none", false, 200, false),
        (TLS, false, 200, false),
        (TLS, true, 99, false),
        (TLS, true, 101, true),
    ] {
        let first = candidate(config, strict);
        let settled = serving(&first).after([Wait(days * 86_400), Reconcile]);
        assert_eq!(settled.jobs, 1, "what is in service is not checked again: {config}");
        let mut world = settled.after(checked(1, Valid));
        world.input = first;
        assert_eq!(world.after([Reconcile]).jobs == 3, starts_a_job, "{config} after {days} days");
    }
}

#[test]
fn a_deleted_service_is_noticed_even_if_dns_still_answers_at_first() {
    let mut world = serving(&candidate("backend a\n server s api:80", false));
    world.services.clear();
    let from_the_cache: [Happening; 5] =
        [Reconcile, Ends(0, Valid), Reconcile, Wait(35), Reconcile];
    let mut world = world.after(from_the_cache).after([Ends(0, Unchecked)]);
    assert_eq!(world.jobs, 3);
    world.checks.attempts[0].end.as_mut().unwrap().outcome.reason = Reason::NameNotResolved;
    assert_eq!(world.after([Reconcile]).reason(Degraded), Some(Reason::RestartUnsafe));
}

#[test]
fn a_guard_checks_a_config_that_resolves_names_again_when_it_comes_back() {
    let (mut world, first) = (
        World::new(json!({"mode": "Guard"})),
        candidate("backend a\n server s example.com", false),
    );
    world.input = first.clone();
    let mut world = world.after([Reconcile, Ends(0, Valid), Reconcile]).after(checked(1, Valid));
    world.input = first;
    assert_eq!(world.after([Reconcile, Ends(0, Valid), Wait(600), Reconcile]).jobs, 3);
}
