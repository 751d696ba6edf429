//! The request tests of a check, from its own fields and from the ConfigMaps that it selects.

use kube::core::Selector;

use super::object::Object;
use super::snapshot::{BuildResult, View};
use super::{Error, Stored};
use crate::api::{Check, Kind, Reason, RequestList};

/// All lists go into a validation's spec.
const TEXT_LIMIT: usize = 512 * 1024;

pub(super) fn selected<'a>(view: View<'a>, check: &Check) -> BuildResult<Vec<&'a Stored>> {
    let Some(labels) = check.requests_from.clone() else { return Ok(Vec::new()) };
    let selector = Selector::try_from(labels).ok().filter(|it| !it.selects_all());
    let selector = selector.ok_or_else(|| {
        Error::invalid_spec("check.requestsFrom must be a label selector that is not empty")
    })?;
    let listed = view.list(&[Kind::ConfigMap], &selector)?.into_iter().filter_map(Object::stored);
    let mut maps: Vec<_> = listed.filter(|it| it.is_selected_by(&selector)).collect();
    maps.sort_by_key(|map| map.name());
    Ok(maps)
}

pub(super) fn read(view: View, check: &Check) -> BuildResult<Vec<RequestList>> {
    let mut lists = check.request_lists.clone();
    if !check.requests.is_empty() {
        let text = serde_json::to_string(&check.requests).unwrap_or_default();
        lists.push(RequestList { config_map: None, key: "check.requests".to_owned(), text });
    }
    let mut total: usize = lists.iter().map(|list| list.text.len()).sum();
    let too_large = || {
        Error::new(Reason::BundleTooLarge, format!("the request tests are over {TEXT_LIMIT} bytes"))
    };
    for map in selected(view, check)? {
        for (key, content) in &map.data {
            total += key.len() + map.name().len() + content.bytes().len();
            if total > TEXT_LIMIT {
                return Err(too_large().blaming(map.culprit()).into());
            }
            let (config_map, text) = (Some(map.name().to_owned()), content.text().into_owned());
            lists.push(RequestList { config_map, key: key.clone(), text });
        }
    }
    if total > TEXT_LIMIT { Err(too_large().into()) } else { Ok(lists) }
}
