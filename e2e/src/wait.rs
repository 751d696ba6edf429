//! Waiting on a condition, with a deadline.

use std::pin::pin;
use std::time::{Duration, Instant};

use futures::StreamExt;
use kube::Api;
use kube::api::DynamicObject;
use kube::runtime::{WatchStreamExt, watcher};

use crate::object::Object;

/// Long enough for a change of leader on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(90);

const PAUSE: Duration = Duration::from_millis(150);

/// Repeats `look` until it gives `Ok`. Its `Err` says what it saw instead.
pub async fn eventually<T>(
    what: &str,
    within: Duration,
    mut look: impl AsyncFnMut() -> Result<T, String>,
) -> T {
    let deadline = Instant::now() + within;
    loop {
        match look().await {
            Ok(found) => return found,
            Err(seen) => assert!(Instant::now() < deadline, "waited {within:?} for {what}: {seen}"),
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// Returns the first version of an object that `holds` accepts, starting with the current ones.
/// A watch costs the API server far less than polling does.
pub(crate) async fn first_match(
    api: Api<DynamicObject>,
    config: watcher::Config,
    what: &str,
    holds: impl Fn(&Object) -> bool,
) -> Object {
    let mut last_seen = "there is none".to_owned();
    let search = async {
        let mut versions = pin!(watcher(api, config).applied_objects());
        loop {
            match versions.next().await.expect("a watcher never ends").map(Object::from) {
                Ok(object) if holds(&object) => return object,
                Ok(object) => last_seen = format!("{} has {}", object.name(), object["status"]),
                Err(error) => {
                    last_seen = error.to_string();
                    tokio::time::sleep(PAUSE).await;
                }
            }
        }
    };
    let found = tokio::time::timeout(PATIENCE, search).await;
    found.unwrap_or_else(|_| panic!("waited {PATIENCE:?} for {what}: {last_seen}"))
}
