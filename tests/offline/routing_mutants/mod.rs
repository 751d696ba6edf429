//! How many routing mutations `compare` finds. `MUTANTS=all` tries each, and not a seeded few.
//!
//! A mutant that it passes goes to an oracle that shares no code with it: a grid of requests, sent
//! to an HAProxy whose backends answer by themselves.

use std::collections::BTreeSet;
use std::io::{Read, Write, stderr};
use std::{env, fs};

use regex::Regex;

use crate::check_support::{Haproxy, binary, entries, folder, haproxies, run};

/// The name and the text of each file.
type Files = Vec<(String, String)>;

/// Each replaces one match in one line.
const MUTATIONS: &[(&str, &str)] = &[
    (r"^\s*(http-request|use_backend) .*", ""),
    (r"^\S+\.com\$? .*", ""),
    (r"^(\S+\.com\$?) \w+", "$1 blog"),
    (r" if ", " unless "),
    (r"( if (\w+|\{[^}]*\})) ([\w{!])", "$1 || $3"),
    (r"( if (\w+|\{[^}]*\})) [\w{!].*", "$1"),
    (r" if (\w+|\{[^}]*\}) ([\w{!])", " if $2"),
    (r"/(16|24|30)\b", "/12"),
    (r"/(16|24|30)\b", "/31"),
    (r"path_beg( -i)? (/\w+)\w", "path_beg$1 $2"),
    (r"path_beg( -i)? (/[\w/]+)", "path_beg$1 $2/"),
    (r"path_beg ", "path "),
    (r"\{ path ", "{ path_beg "),
    (r" -i ", " "),
    (r"hdr\(host\) -i shop", "hdr_end(host) -i shop"),
    (r"(acl .* \S+) [\w./]+$", "$1"),
    (r"\^\(?[a-z|]+\)?\\\.", r"^.*\."),
    (r"\\\.com\$", r"\.com"),
    (r"code 301", "code 302"),
    (r"location /new", "location /newer"),
    (r"\^/v1\(", "^/v("),
];

fn mutants(files: &Files) -> Vec<Files> {
    let mut all = Vec::new();
    for (index, (_, text)) in files.iter().enumerate() {
        let lines = Vec::from_iter(text.lines().map(String::from));
        let mut add = |change: &dyn Fn(&mut Vec<String>)| {
            let (mut mutant, mut changed) = (files.clone(), lines.clone());
            change(&mut changed);
            mutant[index].1 = changed.join("\n") + "\n";
            all.push(mutant);
        };
        for (pattern, replacement) in MUTATIONS.iter().map(|it| (Regex::new(it.0).unwrap(), it.1)) {
            for at in (0..lines.len()).filter(|at| pattern.is_match(&lines[*at])) {
                add(&|lines| lines[at] = pattern.replace(&lines[at], replacement).into_owned());
            }
        }
        let keyword = |at: usize| lines[at].split_whitespace().next().unwrap_or_default();
        for at in
            (1..lines.len()).filter(|at| ["http-request", "use_backend"].contains(&keyword(*at)))
        {
            if keyword(at - 1) == keyword(at) {
                add(&|lines| lines.swap(at - 1, at));
            }
            if lines[at].contains("replace-path") {
                let route = lines.iter().position(|it| it.contains("use_backend")).unwrap();
                add(&|lines| lines[route..=at].rotate_right(1));
            }
        }
    }
    all
}

fn answers(haproxy: &Haproxy, files: &Files, paths: &BTreeSet<String>) -> Vec<String> {
    let server = Regex::new(r"(?m)^\s*server .*").unwrap();
    let answer =
        r#" http-request return status 200 content-type text/plain lf-string "%[be_name] %[path]""#;
    let own =
        |text| server.replace_all(text, answer).replace("bind :8080", "bind :8080 accept-proxy");
    let serving =
        haproxy.serve(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, own(text)))), &[]);
    let hosts = "shop www SHOP my-shop api.eu x.eu pay search find blog x".split(' ');
    let hosts = hosts
        .map(|it| format!("{it}.example.com"))
        .chain(["pay", "find", "blog", "api.eu"].map(|it| format!("{it}.example.com.x")));
    let mut all = Vec::new();
    for (host, path) in hosts.flat_map(|host| paths.iter().map(move |path| (host.clone(), path))) {
        for source in
            ["203.0.113.1", "10.20.1.7", "10.20.9.9", "10.16.0.1", "192.168.7.9", "172.16.4.11"]
        {
            for (method, channel) in
                [("GET", "beta"), ("GET", "x"), ("POST", "x"), ("DELETE", "x"), ("DELETE", "beta")]
            {
                let (mut stream, mut answer) = (serving.connect("web"), String::new());
                let request = format!(
                    "PROXY TCP4 {source} 192.0.2.1 1024 8080\r\n{method} {path} HTTP/1.0\r\nHost: {host}\r\nX-Channel: {channel}\r\n\r\n"
                );
                stream.write_all(request.as_bytes()).unwrap();
                let _ = stream.read_to_string(&mut answer);
                all.push(answer);
            }
        }
    }
    all
}

fn changes_behaviour(haproxy: &Haproxy, original: &Files, mutant: &Files) -> bool {
    let word = Regex::new(r" (/[\w/]+)").unwrap();
    let named = original
        .iter()
        .chain(mutant)
        .flat_map(|(_, text)| word.captures_iter(text).map(|it| it[1].to_owned()));
    let named = named.chain(["/v1/keys", "/v1/orders/keys", "/x"].map(String::from));
    let paths = named
        .flat_map(|it| [format!("{it}/a.css"), format!("{it}x"), it.to_uppercase(), it])
        .collect();
    answers(haproxy, original, &paths) != answers(haproxy, mutant, &paths)
}

fn operators_render() -> Files {
    let folder = folder(&[("teams.yaml", include_str!("teams.yaml"))]);
    let mut command = binary();
    let ran = run(command
        .args(["render", "-f", "teams.yaml", "--out", "out"])
        .current_dir(folder.path()));
    assert_eq!(ran.code, 0, "{ran:?}");
    let read = |path: std::path::PathBuf| {
        (path.file_name().unwrap().display().to_string(), fs::read_to_string(&path).unwrap())
    };
    entries(&folder.path().join("out")).into_iter().map(read).collect()
}

#[test]
fn compare_finds_the_mutants_that_change_behaviour() {
    let Some(haproxy) = haproxies().pop() else { return };
    let map = "pay.example.com pay\nblog.example.com assets\n";
    let shop = vec![
        ("haproxy.cfg".into(), include_str!("shop.cfg").into()),
        ("hosts.map".into(), map.into()),
    ];
    let stride = if env::var("MUTANTS").as_deref() == Ok("all") { 1 } else { 17 };
    let (mut found, mut missed, mut equivalent) = (0, Vec::new(), 0);
    for original in [shop, operators_render()] {
        for mutant in mutants(&original).iter().step_by(stride) {
            let place = |side: &str, files: &Files| {
                Vec::from_iter(files.iter().map(|it| (format!("{side}/{}", it.0), it.1.clone())))
            };
            let files = [place("before", &original), place("after", mutant)].concat();
            let ran = haproxy.compare(
                folder(&Vec::from_iter(files.iter().map(|it| (&*it.0, &it.1)))).path(),
                &[],
            );
            match ran.code {
                1 => found += 1,
                0 if changes_behaviour(&haproxy, &original, mutant) => {
                    let lines = |files: &Files| {
                        Vec::from_iter(files.iter().flat_map(|it| it.1.lines().map(String::from)))
                    };
                    missed.push(
                        lines(&original)
                            .into_iter()
                            .zip(lines(mutant))
                            .find(|(old, new)| old != new),
                    );
                }
                0 => equivalent += 1,
                code => assert_eq!(code, 2, "{ran:#?}"),
            }
        }
    }
    writeln!(
        stderr(),
        "mutants: {found} found, {} missed, {equivalent} change nothing: {missed:#?}",
        missed.len()
    )
    .unwrap();
    assert!(found > 0 && missed.len() * 20 <= found + missed.len());
}
