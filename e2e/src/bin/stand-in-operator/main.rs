//! Stands in for six-group/haproxy-operator where that cannot be built. It is like it in all that
//! a webhook can tell: one worker, the Secret before the StatefulSet, a refusal copied into the
//! Instance's status, a reconcile on any change to the Instance or to a resource that it controls,
//! no watch on Secrets, and a backoff from 5 ms to 1000 s.

mod claim;
mod error;
mod instance;
mod objects;
mod quirks;
mod render;
mod stateful_set;

use std::collections::HashMap;
use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures::StreamExt;
use futures::future::{join, join_all};
use haproxy_preflight_e2e::kind::{INSTANCE, Kind, SELECTED};
use kube::api::DynamicObject;
use kube::runtime::controller::{Action, Config};
use kube::runtime::{Controller, watcher};
use kube::{Api, Client};

use error::Error;

const FIRST_DELAY: Duration = Duration::from_millis(5);
const LONGEST_DELAY: Duration = Duration::from_secs(1000);

struct Context {
    client: Client,
    /// By the Instance's UID.
    delays: Mutex<HashMap<Option<String>, Duration>>,
}

impl Context {
    fn delays(&self) -> MutexGuard<'_, HashMap<Option<String>, Duration>> {
        self.delays.lock().expect("no panic under the lock")
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let client = Client::try_default().await?;
    let mut instances = controller(&client, INSTANCE).with_config(Config::default().concurrency(1));
    for kind in SELECTED {
        let api = Api::all_with(client.clone(), &kind.resource());
        instances = instances.owns_with::<DynamicObject>(api, kind.resource(), Default::default());
    }
    let claims = SELECTED.map(|kind| {
        let retry = |_, _: &Error, _| Action::requeue(Duration::from_millis(100));
        controller(&client, kind)
            .run(claim::reconcile, retry, Arc::new((client.clone(), kind)))
            .for_each(|_| ready(()))
    });
    let context = Arc::new(Context { client, delays: Mutex::default() });
    join(instances.run(reconcile, back_off, context).for_each(|_| ready(())), join_all(claims))
        .await;
    Ok(())
}

fn controller(client: &Client, kind: Kind) -> Controller<DynamicObject> {
    let api = Api::all_with(client.clone(), &kind.resource());
    Controller::new_with(api, watcher::Config::default(), kind.resource())
}

async fn reconcile(instance: Arc<DynamicObject>, context: Arc<Context>) -> Result<Action, Error> {
    instance::reconcile(&context.client, &instance).await?;
    context.delays().remove(&instance.metadata.uid);
    Ok(Action::await_change())
}

fn back_off(instance: Arc<DynamicObject>, error: &Error, context: Arc<Context>) -> Action {
    let delay = *context
        .delays()
        .entry(instance.metadata.uid.clone())
        .and_modify(|delay| *delay = LONGEST_DELAY.min(*delay * 2))
        .or_insert(FIRST_DELAY);
    eprintln!("next reconcile in {delay:?}: {error}");
    Action::requeue(delay)
}
