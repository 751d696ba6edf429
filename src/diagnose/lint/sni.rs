//! HAProxy routes a TCP connection at once, unless a content rule makes it wait for data.

use super::Hit;
use crate::api::Code;
use crate::diagnose::model::{Proxy, Rule};

pub fn without_wait(proxies: &[Proxy]) -> Vec<Hit> {
    let some_frontend_waits = proxies.iter().any(|it| it.takes_connections() && waits(it));
    let lint = |proxy: &Proxy| {
        let is_covered = match proxy.section.kind.as_str() {
            "frontend" | "listen" => waits(proxy),
            "backend" => waits(proxy) || some_frontend_waits,
            _ => true,
        };
        let first = proxy.rules.iter().find(|rule| reads_client_hello(rule));
        let message = "this rule may run before the ClientHello has come, and then finds no name. Add \
            'tcp-request inspect-delay 5s' and 'tcp-request content accept if { req.ssl_hello_type 1 }'.";
        Some(Hit::at(Code::SniWithoutWait, first.filter(|_| !is_covered)?.line, message))
    };
    proxies.iter().filter(|proxy| !proxy.is_http()).filter_map(lint).collect()
}

fn reads_client_hello(rule: &Rule) -> bool {
    let fetch = regex!(r"\breq[._]ssl_(sni|alpn)\b");
    rule.action.iter().any(|word| fetch.is_match(&word.text))
        || rule.condition.tests().any(|test| fetch.is_match(&test.sample.fetch))
}

fn waits(proxy: &Proxy) -> bool {
    let needs_data = regex!(r"req[._]|payload|wait_end|WAIT_END|HTTP|REQ_CONTENT|RDP_|lua\.|spoe");
    let lines =
        proxy.all_lines().filter(|it| it.keyword() == "tcp-request" && it.word(1) == "content");
    // No rule runs after one that accepts every connection.
    let lines =
        lines.take_while(|it| it.conditional || it.word(2) != "accept" || it.words.len() > 3);
    let rules = proxy.rules.iter().filter(|rule| rule.set == "tcp-request content");
    let rules = rules
        .take_while(|it| it.line.conditional || it.verb() != "accept" || it.line.words.len() > 3);
    let mut texts = lines.chain(rules.flat_map(|it| it.condition.tests()).map(|it| it.line));
    proxy.setting(&["tcp-request", "inspect-delay"]).is_some()
        && texts.any(|line| needs_data.is_match(&line.raw))
}
