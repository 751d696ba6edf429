//! How far the watches of the operator's resources have come.

use std::collections::HashMap;

use kube::ResourceExt;
use kube::runtime::watcher::Event;
use parking_lot::Mutex;

/// By kind, the resource version of the last change that its watch has shown.
#[derive(Default)]
pub struct Versions(Mutex<HashMap<String, Option<String>>>);

impl Versions {
    pub fn note(&self, kind: &str, event: &Event<impl ResourceExt>) {
        let version = match event {
            Event::Apply(object) | Event::Delete(object) => object.resource_version(),
            // The objects of a list don't tell how recently another was deleted.
            Event::Init | Event::InitApply(_) | Event::InitDone => None,
        };
        self.0.lock().insert(kind.to_owned(), version);
    }

    pub fn of(&self, kind: &str) -> Option<String> {
        self.0.lock().get(kind).cloned().flatten()
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;

    use super::*;

    fn at(version: &str) -> ConfigMap {
        let mut object = ConfigMap::default();
        object.metadata.resource_version = Some(version.to_owned());
        object
    }

    fn after(events: &[Event<ConfigMap>]) -> Option<String> {
        let versions = Versions::default();
        events.iter().for_each(|event| versions.note("Backend", event));
        assert_eq!(versions.of("Frontend"), None);
        versions.of("Backend")
    }

    #[test]
    fn a_deletion_counts() {
        assert_eq!(after(&[Event::Apply(at("1")), Event::Delete(at("2"))]).unwrap(), "2");
    }

    #[test]
    fn after_a_new_list_no_version_is_known() {
        let events =
            [Event::Apply(at("7")), Event::Init, Event::InitApply(at("5")), Event::InitDone];
        assert_eq!(after(&events), None);
    }
}
