//! How far the watches of the operator's resources have come.

use std::collections::HashMap;

use kube::ResourceExt;
use kube::runtime::watcher::Event;
use parking_lot::Mutex;

/// By kind, the highest resource version that its watch has shown.
#[derive(Default)]
pub struct Versions(Mutex<HashMap<String, u64>>);

impl Versions {
    pub fn note(&self, kind: &str, event: &Event<impl ResourceExt>) {
        let mut versions = self.0.lock();
        match event {
            // A cluster that was restored from a backup counts from a lower number.
            Event::Init => drop(versions.remove(kind)),
            Event::InitDone => {}
            Event::InitApply(object) | Event::Apply(object) | Event::Delete(object) => {
                if let Some(version) = object.resource_version().and_then(|it| it.parse().ok()) {
                    let highest = versions.entry(kind.to_owned()).or_default();
                    *highest = u64::max(version, *highest);
                }
            }
        }
    }

    pub fn of(&self, kind: &str) -> Option<String> {
        self.0.lock().get(kind).map(u64::to_string)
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
    fn a_list_in_any_order_gives_its_highest_number() {
        let listed = [Event::InitApply(at("10")), Event::InitApply(at("9")), Event::InitDone];
        assert_eq!(after(&listed).unwrap(), "10");
    }

    #[test]
    fn a_deletion_counts() {
        assert_eq!(after(&[Event::Apply(at("1")), Event::Delete(at("2"))]).unwrap(), "2");
    }

    #[test]
    fn a_new_list_starts_afresh() {
        assert_eq!(after(&[Event::Apply(at("7")), Event::Init]), None);
    }
}
