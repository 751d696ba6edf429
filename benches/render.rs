//! Reading and rendering, against `haproxy -c` on the result and against a tenth of the input.
//!
//! `cargo bench --bench render` needs `haproxy` on the PATH, and fails if a target is missed.
//! Each measurement is a whole process, and the fastest of several rounds that take turns.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{env, fs, io};

use haproxy_preflight::render::render;
use haproxy_preflight::source::manifests;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIZES: [usize; 3] = [500, 5_000, 50_000];
/// The position in `SIZES` of the config that HAProxy checks.
const CHECKED: usize = 1;
const ROUNDS: usize = 9;
/// How many times as long as `haproxy -c` a render may take.
const TIME_LIMIT: f64 = 5.0;
const GROWTH_LIMIT: f64 = 12.0;

fn main() -> Result<ExitCode> {
    if let [_, flag, input] = &env::args().collect::<Vec<_>>()[..]
        && flag == "--render"
    {
        return render_and_print_peak(Path::new(input)).map(|()| ExitCode::SUCCESS);
    }
    let folder = tempfile::tempdir()?;
    let inputs = SIZES.map(|backends| folder.path().join(format!("{backends}.yaml")));
    for (backends, input) in SIZES.iter().zip(&inputs) {
        fs::write(input, manifests_of(*backends))?;
    }

    let (mut seconds, mut peaks, mut haproxy) = ([f64::MAX; 3], [0.0; 3], f64::MAX);
    for _ in 0..ROUNDS {
        for (size, input) in inputs.iter().enumerate() {
            let (took, peak) = time(Command::new(env::current_exe()?).arg("--render").arg(input))?;
            seconds[size] = seconds[size].min(took);
            peaks[size] = peak.trim().parse::<f64>()? / 1024.0;
        }
        let config = config_of(&inputs[CHECKED]);
        haproxy = haproxy.min(time(Command::new("haproxy").args(["-c", "-f"]).arg(config))?.0);
    }

    for (size, backends) in SIZES.iter().enumerate() {
        println!(
            "{backends:>6} Backends: {:>7.1} ms, {:>6.1} MiB",
            seconds[size] * 1e3,
            peaks[size]
        );
    }
    println!("haproxy -c on {}: {:.1} ms", SIZES[CHECKED], haproxy * 1e3);
    let mut met = report("time, against haproxy -c", seconds[CHECKED] / haproxy, TIME_LIMIT);
    for size in 1..SIZES.len() {
        for (what, figures) in [("time", seconds), ("memory", peaks)] {
            let title = format!("{what}, {} against {}", SIZES[size], SIZES[size - 1]);
            met &= report(&title, figures[size] / figures[size - 1], GROWTH_LIMIT);
        }
    }
    Ok(if met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn report(title: &str, ratio: f64, limit: f64) -> bool {
    let met = ratio <= limit;
    println!("{title}: {ratio:.2} (limit {limit}){}", if met { "" } else { " MISSED" });
    met
}

/// Seconds, and the standard output.
fn time(command: &mut Command) -> Result<(f64, String)> {
    let start = Instant::now();
    let output = command.output().map_err(|cause| format!("{command:?}: {cause}"))?;
    let seconds = start.elapsed().as_secs_f64();
    if !output.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok((seconds, String::from_utf8(output.stdout)?))
}

fn config_of(input: &Path) -> PathBuf {
    input.with_extension("cfg")
}

/// Prints the peak of resident memory, in KiB.
fn render_and_print_peak(input: &Path) -> Result<()> {
    let mut manifests = manifests::read(&[input.to_owned()], io::empty())?;
    let inputs = manifests.take_inputs(None)?;
    let bundle = render(&inputs)?.bundle;
    fs::write(config_of(input), bundle.get("haproxy.cfg").ok_or("no haproxy.cfg")?.bytes())?;
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    println!("{}", peak.trim_end_matches("kB"));
    // As the `render` command does.
    std::mem::forget((manifests, inputs));
    Ok(())
}

fn manifests_of(backends: usize) -> String {
    let head = "\
apiVersion: proxy.haproxy.com/v1alpha1
kind: Instance
metadata: {name: edge}
spec:
  configuration: {global: {}, defaults: {}, selector: {matchLabels: {proxy: edge}}}
---
apiVersion: config.haproxy.com/v1alpha1
kind: Frontend
metadata: {name: web, labels: {proxy: edge}}
spec:
  binds: [{name: http, port: 8080}]
  defaultBackend: {name: app-0}
";
    head.to_owned() + &(0..backends).map(backend).collect::<String>()
}

fn backend(number: usize) -> String {
    let server = |host| {
        format!(
            "  - name: node{host}
    address: 192.0.2.{host}
    port: 8080
    check:
      enabled: true
      inter: 5s
"
        )
    };
    format!(
        "---
apiVersion: config.haproxy.com/v1alpha1
kind: Backend
metadata:
  name: app-{number}
  labels:
    proxy: edge
spec:
  balance:
    algorithm: roundrobin
  timeouts:
    server: 30s
  httpRequest:
    setHeader:
    - name: X-App
      value:
        str: app-{number}
  servers:
{}{}",
        server(1),
        server(2)
    )
}
