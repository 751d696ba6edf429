//! A query on a release's metrics still finds its series.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use haproxy_preflight::api::{Reason, Verdict};
use haproxy_preflight::metrics::Metrics;
use prometheus_client::encoding::text::encode;
use prometheus_client::registry::Registry;
use regex::Regex;

use super::api_server::ApiServer;
use super::{Lines, assert_none_lost, released};

/// The type of each metric, the labels of each series, and the values of the labels that are ours.
fn describe(exposition: &str) -> Lines {
    let types = exposition.lines().filter_map(|line| line.strip_prefix("# TYPE "));
    let mut lines: Lines = types.map(|line| line.replace(' ', " is a ")).collect();
    let series = Regex::new(r"(?m)^(haproxy_preflight_\w+)(\S*) ").unwrap();
    let label = Regex::new(r#"(\w+)="([^"]*)""#).unwrap();
    for (_, [name, labels]) in series.captures_iter(exposition).map(|it| it.extract()) {
        lines.insert(name.to_owned());
        for (_, [key, value]) in label.captures_iter(labels).map(|it| it.extract()) {
            lines.insert(match key {
                "decision" | "reconciler" | "status" | "verdict" => format!("{name} {key}={value}"),
                _ => format!("{name} {key}"),
            });
        }
    }
    lines
}

/// These counters have no series until a check ends or the webhook answers.
fn counted() -> String {
    let mut registry = Registry::with_prefix("haproxy_preflight");
    let metrics = Metrics::register(&mut registry);
    for verdict in [Verdict::Valid, Verdict::Invalid, Verdict::Unchecked] {
        metrics.check_ended(verdict, Reason::Valid, None);
    }
    for admitted in [true, false] {
        metrics.webhook_answered(admitted, Reason::Valid, Duration::ZERO);
    }
    let mut text = String::new();
    encode(&mut text, &registry).unwrap();
    text
}

fn scrape(address: SocketAddr) -> io::Result<String> {
    let (mut stream, mut text) = (TcpStream::connect(address)?, String::new());
    stream.set_read_timeout(Some(Duration::from_secs(5)))?;
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
    stream.read_to_string(&mut text).map(|_| text)
}

#[test]
fn metrics_keep_their_names_types_and_labels() {
    let mut today = describe(&counted());
    let wanted = released("metrics.txt", &today);

    let server = ApiServer::start();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let call = format!("run --namespace shop --leader-elect=false --http-address {address}");
    let mut controller = server.command(&call).stdout(Stdio::null()).spawn().unwrap();
    // A gate's series appear once the caches are filled and the gate has been reconciled.
    let deadline = Instant::now() + Duration::from_secs(20);
    let is_pinning = std::env::var_os("PIN_RELEASE").is_some();
    while (is_pinning || !today.is_superset(&wanted)) && Instant::now() < deadline {
        today.extend(describe(&scrape(address).unwrap_or_default()));
        sleep(Duration::from_millis(50));
    }
    controller.kill().unwrap();
    controller.wait().unwrap();
    assert_none_lost("metrics.txt", &today);
}
