//! The options of `stats socket`, as the operator's library reads and rewrites them.

use std::collections::HashMap;

use super::values::{bytes, milliseconds, with_suffix};
use crate::api::operator::has_space;

/// In the order in which they are written. `=` marks an option with a value.
const WRITTEN: &str = "name= crt= ca-file= ca-verify-file= tcp-ut= ssl v4v6 verify= alpn= \
    transparent accept-proxy allow-0rtt accept-netscaler-cip= backlog= curves= ecdhe= \
    ca-ignore-err= ca-sign-file= ca-sign-pass= ciphers= ciphersuites= client-sigalgs= crl-file= \
    crt-ignore-err= crt-list= default-crt= defer-accept expose-fd= force-sslv3 no-sslv3 \
    force-tlsv10 no-tlsv10 force-tlsv11 no-tlsv11 force-tlsv12 no-tlsv12 force-tlsv13 no-tlsv13 \
    no-tls-tickets tls-tickets generate-certificates gid= group= guid-prefix= id= idle-ping= \
    interface= level= severity-output= maxconn= mode= mss= namespace= nbconn= no-ca-names npn= \
    prefer-client-ciphers proto= sigalgs= ssl-max-ver= ssl-min-ver= strict-sni no-strict-sni tfo \
    thread= tls-ticket-keys= v6only uid= user= quic-cc-algo= quic-force-retry quic-socket= \
    no-alpn nice=";

/// Read, and never written.
const FORGOTTEN: &str = "ocsp-update= process=";

const TLS_VERSIONS: &str = "SSLv3, TLSv1.0, TLSv1.1, TLSv1.2, TLSv1.3";
const CHOICES: [(&str, &str); 5] = [
    ("level", "user, operator, admin"),
    ("severity-output", "none, number, string"),
    ("verify", "none, optional, required"),
    ("ssl-min-ver", TLS_VERSIONS),
    ("ssl-max-ver", TLS_VERSIONS),
];

pub struct Socket {
    pub arguments: String,
    /// What the author wrote and won't get.
    pub losses: Vec<String>,
}

/// An error is the reason for which the operator refuses the line.
pub fn rewrite(address: &str, words: &[&str]) -> Result<Socket, String> {
    if has_space(address) {
        return Err("the address must not hold white space".to_owned());
    }
    let mut socket = Socket { arguments: address.to_owned(), losses: Vec::new() };
    let Some(options) = read(words) else {
        socket.losses.push("all its options, since the operator can't read one".to_owned());
        return Ok(socket);
    };
    let kept = keep(options, &mut socket.losses);
    for name in WRITTEN.split(' ').map(|it| it.trim_end_matches('=')) {
        for value in kept.get(name).into_iter().flatten() {
            let value = validated(name, value)?;
            let separator = if value.is_empty() { "" } else { " " };
            socket.arguments.extend([" ", name, separator, &value]);
        }
    }
    Ok(socket)
}

/// Names and values. A flag's value is empty.
fn read<'a>(words: &[&'a str]) -> Option<Vec<(&'a str, &'a str)>> {
    let (mut options, mut words) = (Vec::new(), words.iter().copied());
    while let Some(name) = words.next() {
        let mut known = WRITTEN.split(' ').chain(FORGOTTEN.split(' '));
        let has_value = known.find(|it| it.trim_end_matches('=') == name)?.ends_with('=');
        let value = if has_value { words.next()? } else { "" };
        let is_readable = match name {
            "expose-fd" => value == "listeners",
            "quic-socket" => matches!(value, "connection" | "listener"),
            "quic-cc-algo" => matches!(call(value), ("cubic" | "newreno" | "bbr" | "nocc", _)),
            _ => true,
        };
        options.push(is_readable.then_some((name, value))?);
    }
    Some(options)
}

/// The values that the library's model contains after it has taken each option in turn.
fn keep<'a>(
    options: Vec<(&'a str, &str)>,
    losses: &mut Vec<String>,
) -> HashMap<&'a str, Vec<String>> {
    let mut kept = HashMap::<_, Vec<String>>::new();
    for (name, value) in options {
        let mut lose = || losses.push(format!("`{name}`"));
        let values = match name {
            "default-crt" => {
                kept.entry(name).or_default().push(value.to_owned());
                continue;
            }
            "accept-netscaler-cip" | "gid" | "maxconn" | "nbconn" | "nice" => {
                match value.parse::<i64>() {
                    Ok(0) => Vec::new(),
                    Ok(number) => vec![number.to_string()],
                    Err(_) => {
                        lose();
                        continue;
                    }
                }
            }
            "tcp-ut" | "idle-ping" => milliseconds(value).iter().map(i64::to_string).collect(),
            "ocsp-update" | "process" | "tls-tickets" => Vec::new(),
            _ => vec![value.to_owned()],
        };
        if values.is_empty() {
            lose();
        }
        // The library writes `tls-tickets` when tickets are off, not when they are on.
        if name == "no-tls-tickets" {
            kept.insert("tls-tickets", values.clone());
        }
        kept.insert(name, values);
    }
    kept
}

fn validated(name: &str, value: &str) -> Result<String, String> {
    let is_guid = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
    let choices = CHOICES.iter().find(|(it, _)| *it == name).map(|(_, choices)| choices);
    let problem = match (name, choices) {
        (_, Some(choices)) if !choices.split(", ").any(|it| it == value) => {
            format!("must be one of {choices}")
        }
        ("name" | "crt" | "ca-file" | "alpn", _) if has_space(value) => {
            "must not hold white space".to_owned()
        }
        ("guid-prefix", _) if !value.chars().all(is_guid) => {
            "must be made of letters, digits, '-', '_', '.' and ':'".to_owned()
        }
        ("quic-cc-algo", _) => match congestion_control(value) {
            Some(value) => return Ok(value),
            None => "takes a window of 10k to 4g, and a burst of 0 to 1024".to_owned(),
        },
        _ => return Ok(value.to_owned()),
    };
    Err(format!("`{name}` {problem}"))
}

/// Splits `name(a,b)`.
fn call(value: &str) -> (&str, Vec<&str>) {
    match value.strip_suffix(')').and_then(|it| it.split_once('(')) {
        Some((name, list)) if !list.is_empty() && !list.contains('(') => {
            (name, list.split(',').collect())
        }
        _ => (value, Vec::new()),
    }
}

/// The window is kept in whole kilobytes.
fn congestion_control(value: &str) -> Option<String> {
    let (name, arguments) = call(value);
    let (window, burst) = match arguments[..] {
        [window] => (window, None),
        [window, burst] => (window, burst.parse::<i64>().ok()),
        _ => ("", None),
    };
    let mut list = String::new();
    if !window.is_empty() {
        let kilobytes = bytes(window).map(|it| it / 1024);
        list = with_suffix(kilobytes.filter(|it| (10..=4_194_304).contains(it))? * 1024);
    }
    if let Some(burst) = burst {
        list = (0..=1024).contains(&burst).then(|| format!("{list},{burst}"))?;
    }
    Some(if list.is_empty() { name.to_owned() } else { format!("{name}({list})") })
}
