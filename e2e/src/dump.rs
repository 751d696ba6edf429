//! What a failed test prints, so that its cause shows without a second run.

use kube::api::ListParams;

use crate::kind::{EVENT, GATE, INSTANCE, JOB, Kind, POD, SECRET, SELECTED, VALIDATION};
use crate::{Namespace, Object};

const LOG_LINES: usize = 40;

pub(crate) async fn print(namespace: &Namespace) {
    println!("\n===== namespace {} (E2E_KEEP=1 keeps it) =====", namespace.name);
    for kind in [GATE, VALIDATION, INSTANCE].into_iter().chain(SELECTED).chain([JOB]) {
        for object in list(namespace, kind).await {
            println!("{} {}: {}", kind.name, object.name(), object["status"]);
        }
    }
    for secret in list(namespace, SECRET).await {
        println!("Secret {}: version {}", secret.name(), secret.version());
    }
    for pod in list(namespace, POD).await {
        let state = &pod["status"]["containerStatuses"][0]["state"];
        println!("Pod {}: {} {state}", pod.name(), pod.phase());
        print_tail(namespace.log(&pod).await.unwrap_or_default().lines());
    }
    print_events(namespace).await;
    for operator in namespace.operators.take() {
        println!("--- the operator's log");
        print_tail(operator.log().lines());
    }
    print_controller_logs(namespace).await;
}

async fn print_events(namespace: &Namespace) {
    println!("--- Events");
    let mut events = list(namespace, EVENT).await;
    events.sort_by_key(|event| event.version().parse::<u64>().ok());
    for event in events {
        let [kind, name, reason, message] =
            ["/involvedObject/kind", "/involvedObject/name", "/reason", "/message"]
                .map(|field| event.text(field));
        println!("  {kind} {name}: {reason}: {message}");
    }
}

async fn print_controller_logs(namespace: &Namespace) {
    let home = namespace.home();
    for pod in list(&home, POD).await {
        let restarts = &pod["status"]["containerStatuses"][0]["restartCount"];
        println!("--- {} ({restarts} restarts): errors, and lines on this namespace", pod.name());
        let marks = [namespace.name.as_str(), "ERROR", "panicked"];
        let log = home.log(&pod).await.unwrap_or_default();
        print_tail(log.lines().filter(|line| marks.iter().any(|mark| line.contains(mark))));
    }
}

/// A failure here must not hide the test's own.
async fn list(namespace: &Namespace, kind: Kind<'_>) -> Vec<Object> {
    let list = namespace.api(kind).list(&ListParams::default()).await;
    let list = list.inspect_err(|error| println!("cannot list {}: {error}", kind.name));
    list.into_iter().flatten().map(Object::from).collect()
}

fn print_tail<'a>(lines: impl Iterator<Item = &'a str>) {
    let lines: Vec<_> = lines.collect();
    for line in &lines[lines.len().saturating_sub(LOG_LINES)..] {
        println!("  {line:.600}");
    }
}
