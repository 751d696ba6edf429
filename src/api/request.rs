//! A request test: what is sent to HAProxy, and what must become of it.

use std::collections::BTreeMap;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RequestTest {
    /// How a finding names the test. Default: its method and URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// With http or https. The port picks the bind, and the host is sent as SNI and as `Host`.
    pub url: String,
    /// Default: GET.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// More headers, or another `Host`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// The client's address. Default: 203.0.113.1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// The address that the client connects to, where several binds have the port. Default: the URL's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    /// At least one of its fields.
    pub expect: Expect,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Expect {
    /// The response's status. A stand-in server answers 200.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// The backend that serves the request, by a server or by a rule's answer below 400.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backend: Option<String>,
    /// The path that the server gets. The query counts only if this has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// Headers that the server gets. An empty value stands for none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub request_headers: BTreeMap<String, String>,
    /// Headers that the client gets. An empty value stands for none.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub response_headers: BTreeMap<String, String>,
    /// Whether HAProxy ends the connection, and neither answers nor passes it on. If true, nothing else may be expected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed: Option<bool>,
}

/// Tests as their author wrote them, so that a fault in them is a finding of the check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RequestList {
    /// The ConfigMap that has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config_map: Option<String>,
    /// The key there, or else the name of a file or field.
    pub key: String,
    /// A list of tests, as YAML.
    pub text: String,
}

/// The API server must keep a misspelt field. If it dropped one, the test would pass in silence.
pub(super) fn tests_with_unknown_fields(_: &mut SchemaGenerator) -> Schema {
    let settings = SchemaSettings::openapi3().with(|it| it.inline_subschemas = true);
    let mut test = settings.into_generator().subschema_for::<RequestTest>().to_value();
    for pointer in ["", "/properties/expect"] {
        if let Some(fields) = test.pointer_mut(pointer).and_then(|it| it.as_object_mut()) {
            fields.remove("additionalProperties");
            fields.insert("x-kubernetes-preserve-unknown-fields".to_owned(), true.into());
        }
    }
    json_schema!({"type": "array", "items": test})
}
