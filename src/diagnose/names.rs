//! The host names without which HAProxy does not start.

use std::collections::BTreeSet;

use super::config::Line;
use super::parsed::ParsedCandidate;
use crate::candidate::Candidate;

pub(crate) fn resolved_at_start(candidate: &Candidate) -> BTreeSet<String> {
    let ParsedCandidate { config, env, setting, .. } =
        &ParsedCandidate::new(candidate.bundle(), candidate.setting());
    // With `none` or an address as its last resort, a server starts whatever its name.
    let is_tolerant = |line: &Line| {
        let methods = env.expand(line.values("init-addr").last()?)?;
        Some(!methods.ends_with("libc") && !methods.ends_with("last"))
    };
    let (mut of_defaults, mut of_section, mut names) = (false, false, BTreeSet::new());
    for section in &config.sections {
        for line in config.lines_of(section) {
            let address = match line.keyword() {
                "defaults" => {
                    (of_defaults, of_section) = (false, false);
                    continue;
                }
                keyword if keyword == section.kind => {
                    of_section = of_defaults;
                    continue;
                }
                "default-server" => {
                    of_section = is_tolerant(line).unwrap_or(of_section);
                    of_defaults = if section.kind == "defaults" { of_section } else { of_defaults };
                    continue;
                }
                "server" | "server-template"
                    if is_tolerant(line).unwrap_or(of_section)
                        || setting.args.iter().any(|it| it == "-dr") =>
                {
                    continue;
                }
                "log" => 1,
                "server" | "peer" | "nameserver" | "mailer" => 2,
                "server-template" => 3,
                _ => continue,
            };
            let address =
                line.words.get(address).and_then(|word| env.expand(word)).unwrap_or_default();
            let host = regex!(
                r"^(?:(?:ipv|tcp|udp)[46]?@)?((?:[\w-]+\.)*[\w-]*[A-Za-z][\w-]*)\.?(?::[-+]?\d*)?$"
            );
            names.extend(host.captures(&address).map(|found| found[1].to_lowercase()));
        }
    }
    names.retain(|name| !["localhost", "global", "stdout", "stderr"].contains(&name.as_str()));
    names
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::candidate::{Bundle, Setting};

    #[test]
    fn only_a_name_that_can_stop_the_start_counts() {
        for (config, expected) in [
            (
                "backend a\n server s api.shop:80\n server t 10.0.0.1:80\n server u /run/s",
                "api.shop",
            ),
            ("backend a\n server s api init-addr last,libc,none", ""),
            ("defaults\n default-server init-addr none\nbackend a\n server s api:80", ""),
            ("backend a\n default-server init-addr none\nbackend b\n server s api:80", "api"),
            ("backend a\n server-template s 3 tcp4@Api.svc.:80 resolvers dns", "api.svc"),
            ("global\n log stdout local0\n log ring@r local0\n log logs:514 local0", "logs"),
        ] {
            let mut bundle = Bundle::default();
            bundle.insert("haproxy.cfg", config.into(), []).unwrap();
            let names = resolved_at_start(&Candidate::new(bundle, Setting::new("haproxy")));
            assert_eq!(Vec::from_iter(names).join(" "), expected, "{config}");
        }
    }
}
