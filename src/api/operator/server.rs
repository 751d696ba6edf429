//! Servers and server templates.

use serde::Deserialize;

use super::decode::{FieldError, Fields};
use super::{Duration, Line, Port, Ranged, Ssl, Word};

/// A server, or a template for several: the two differ only in how they are addressed.
pub struct Server<Target> {
    pub target: Target,
    pub options: ServerOptions,
}

impl<Target: serde::de::DeserializeOwned> Server<Target> {
    pub(super) fn claim(fields: &mut Fields<'_>) -> Result<Self, FieldError> {
        Ok(Self { target: fields.group()?, options: fields.group()? })
    }
}

#[derive(Deserialize)]
pub struct Host {
    pub name: Word,
    pub address: Word,
    pub port: Port,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Template {
    pub prefix: Word,
    pub num_min: Option<i64>,
    pub num: i64,
    pub fqdn: Line,
    pub port: Port,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerOptions {
    pub backup: bool,
    pub ssl: Option<Box<Ssl>>,
    pub weight: Option<Ranged<0, 256>>,
    pub check: Option<Check>,
    pub init_addr: Option<Word>,
    pub resolvers: NameRef,
    pub send_proxy: bool,
    #[serde(rename = "SendProxyV2")]
    pub proxy_protocol: Option<ProxyProtocol>,
    pub verify_host: Line,
    pub sni: Line,
    #[serde(rename = "checkSNI")]
    pub check_sni: Line,
    pub cookie: bool,
    pub resolve_prefer: Line,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NameRef {
    pub name: Line,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub enabled: bool,
    pub inter: Option<Duration>,
    pub rise: Option<i64>,
    pub fall: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProxyProtocol {
    pub v1: bool,
    pub v2: Option<ProxyProtocolV2>,
    #[serde(rename = "v2SSL")]
    pub v2_ssl: bool,
    #[serde(rename = "v2SSLCN")]
    pub v2_ssl_cn: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProxyProtocolV2 {
    pub enabled: bool,
    pub options: ProxyProtocolV2Options,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ProxyProtocolV2Options {
    pub ssl: bool,
    pub cert_cn: bool,
    pub ssl_cipher: bool,
    pub cert_sig: bool,
    pub cert_key: bool,
    pub authority: bool,
    #[serde(rename = "crc32C")]
    pub crc32c: bool,
    #[serde(rename = "uniqueID")]
    pub unique_id: bool,
}
