//! A list whose answer may be only so large.

use futures::AsyncReadExt;
use kube::api::{ListParams, ObjectList};
use kube::core::{Request, Selector};
use kube::{Api, Client, Resource};
use serde::de::DeserializeOwned;

use super::{ApiError, During};

const MIB: usize = 1024 * 1024;

/// Stops reading after `limit_mib` MiB, so that a selector which catches too much costs no memory.
pub async fn list_at_most<K: Resource + Clone + DeserializeOwned>(
    client: &Client,
    api: &Api<K>,
    selector: &Selector,
    limit_mib: usize,
    action: &str,
) -> Result<Vec<K>, ApiError> {
    let request =
        Request::new(api.resource_url()).list(&ListParams::default().labels_from(selector));
    let request = request.map_err(kube::Error::BuildRequest).during(action)?;
    let answer = Box::pin(client.request_stream(request).await.during(action)?);
    let (mut bytes, limit) = (Vec::new(), limit_mib * MIB);
    let read = answer.take(limit as u64 + 1).read_to_end(&mut bytes).await;
    if read.map_err(|error| ApiError::new(action, error))? > limit {
        let cause =
            format!("those that match {:?} total over {limit_mib} MiB", selector.to_string());
        return Err(ApiError::too_large(action, cause));
    }
    let list = serde_json::from_slice::<ObjectList<K>>(&bytes).map_err(kube::Error::SerdeError);
    Ok(list.during(action)?.items)
}
