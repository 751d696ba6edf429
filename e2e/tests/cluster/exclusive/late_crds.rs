//! The operator's CRDs may come after the controller.

use haproxy_preflight_e2e::fixtures::*;
use haproxy_preflight_e2e::kind::*;
use haproxy_preflight_e2e::{PATIENCE, alone, eventually, with_clean_up};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::ObjectMeta;
use kube::{Api, ResourceExt};

#[test]
fn the_controller_starts_without_them_and_notices_when_they_arrive() {
    alone(async |ns, cluster| {
        let api = Api::<CustomResourceDefinition>::all(ns.client.clone());
        let operators = async || {
            let all = api.list(&Default::default()).await.unwrap().into_iter();
            all.filter(|crd| crd.spec.group.ends_with(".haproxy.com")).collect::<Vec<_>>()
        };
        let crds = operators().await;
        cluster.stop_controller().await;
        for crd in &crds {
            api.delete(&crd.name_any(), &Default::default()).await.unwrap();
        }
        let without = async {
            let none =
                async || if operators().await.is_empty() { Ok(()) } else { Err("some".into()) };
            eventually("the CRDs to go", PATIENCE, none).await;
            cluster.restore_controller().await;
            ns.apply(renamed("plain", gate(&config("files")))).await;
            ns.promoted("plain", "files").await;
            ns.apply(GATE_EXAMPLE).await;
            ns.stalled("edge", "SourceNotFound").await;
        };
        let put_back = async {
            for crd in crds {
                let metadata = ObjectMeta { name: crd.metadata.name, ..ObjectMeta::default() };
                let crd = CustomResourceDefinition { metadata, spec: crd.spec, status: None };
                api.create(&Default::default(), &crd).await.unwrap();
            }
        };
        with_clean_up(without, put_back).await;

        let apply =
            async || ns.try_apply(INSTANCE_EXAMPLE).await.map_err(|error| error.to_string());
        eventually("the CRDs to be served", PATIENCE, apply).await;
        ns.promoted("edge", "hello").await;
        ns.patch(BACKEND, "site", answering("watched")).await;
        ns.promoted("edge", "watched").await;
    });
}
