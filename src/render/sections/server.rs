//! A `server` or `server-template` line.

use serde::Serialize;

use super::common::{self, TLS_IS_OFF};
use crate::api::operator::{
    Host, ProxyProtocol, Ranged, Server, ServerOptions, Ssl, Template, TlsVersion, Verify,
};
use crate::render::scope::Scope;
use crate::render::{Error, join, md5_hex};

#[derive(Default, Serialize)]
pub struct View<'a> {
    target: String,
    backup: bool,
    check: bool,
    send_proxy: bool,
    send_proxy_v2: Option<&'static str>,
    ssl: bool,
    alpn: String,
    ca_file: Option<String>,
    check_sni: &'a str,
    cookie: Option<String>,
    crt: Option<String>,
    fall: Option<i64>,
    init_addr: Option<&'a str>,
    inter: Option<i64>,
    rise: Option<i64>,
    resolve_prefer: &'a str,
    resolvers: &'a str,
    proxy_v2_options: String,
    sni: &'a str,
    min_version: Option<TlsVersion>,
    verify: Option<Verify>,
    verify_host: &'a str,
    weight: Option<i64>,
}

pub fn host<'a>(server: &'a Server<Host>, at: &Scope) -> Result<View<'a>, Error> {
    let Server { target: Host { name, address, port }, options } = server;
    let mut view = shared(options, at)?;
    view.target = format!("{} {}", &**name, common::endpoint(address, port.get()));
    view.check_sni = at.word("checkSNI", &options.check_sni)?;
    view.verify_host = &options.verify_host;
    view.cookie = options.cookie.then(|| md5_hex(&format!("{}:{}", &**address, port.get())));
    if view.sni.is_empty() {
        view.sni = at.word("sni", &options.sni)?;
    } else {
        at.ignored("beside ssl.sni", &[("sni", !options.sni.is_empty())]);
    }
    match options.ssl.as_deref() {
        // The operator writes these two even where TLS is off.
        Some(Ssl { verify: Some(Verify::Required), alpn, .. }) => {
            view.verify = Some(Verify::Required);
            view.alpn = join(alpn, ",");
        }
        Some(ssl) => {
            at.ignored("unless ssl.verify is required", &[("ssl.alpn", !ssl.alpn.is_empty())]);
            let is_lost = ssl.verify.is_some() && ssl.verify != view.verify;
            at.ignored("on a server, unless it is required", &[("ssl.verify", is_lost)]);
        }
        None => {}
    }
    Ok(view)
}

pub fn template<'a>(server: &'a Server<Template>, at: &Scope) -> Result<View<'a>, Error> {
    let Server { target: Template { prefix, num_min, num, fqdn, port }, options } = server;
    at.require(!fqdn.is_empty(), "fqdn", "must not be empty")?;
    let mut view = shared(options, at)?;
    let range = num_min.map_or_else(|| num.to_string(), |min| format!("{min}-{num}"));
    view.target = format!("{} {range} {}:{}", &**prefix, &**fqdn, port.get());

    let ssl = options.ssl.as_deref();
    let verify = ssl.and_then(|ssl| ssl.verify);
    if view.ca_file.is_some() {
        at.require(verify != Some(Verify::Optional), "ssl.verify", "must be none or required")?;
        view.verify = verify;
    }
    let is_lost = verify.is_some() && verify != view.verify;
    at.ignored("without TLS and a caCertificate: nothing is verified", &[("ssl.verify", is_lost)]);
    if view.crt.is_some() || view.ca_file.is_some() {
        at.warn("ssl", "the operator names a template's certificates, but does not store them");
    }
    let fields = [
        ("cookie", options.cookie),
        ("sni", !options.sni.is_empty()),
        ("checkSNI", !options.check_sni.is_empty()),
        ("verifyHost", !options.verify_host.is_empty()),
        ("ssl.alpn", ssl.is_some_and(|ssl| !ssl.alpn.is_empty())),
    ];
    at.ignored("on a server template", &fields);
    Ok(view)
}

fn shared<'a>(options: &'a ServerOptions, at: &Scope) -> Result<View<'a>, Error> {
    let is_family = matches!(&*options.resolve_prefer, "" | "ipv4" | "ipv6");
    at.require(is_family, "resolvePrefer", "must be ipv4 or ipv6")?;
    let mut view = View {
        backup: options.backup,
        send_proxy: options.send_proxy,
        init_addr: options.init_addr.as_deref(),
        resolve_prefer: &options.resolve_prefer,
        resolvers: at.word("resolvers.name", &options.resolvers.name)?,
        weight: options.weight.map(Ranged::get),
        ..View::default()
    };
    if let Some(protocol) = &options.proxy_protocol {
        view.set_proxy_protocol(protocol, at)?;
    }
    if let Some(ssl) = common::enabled_tls(options.ssl.as_deref(), at) {
        view.ssl = true;
        [view.crt, view.ca_file] = common::tls_files(ssl, at)?;
        view.verify = view.ca_file.is_none().then_some(Verify::None);
        view.min_version = ssl.min_version;
        view.sni = at.word("ssl.sni", &ssl.sni)?;
    } else if let Some(ssl) = &options.ssl {
        at.ignored(TLS_IS_OFF, &[("ssl.sni", !ssl.sni.is_empty())]);
    }
    match &options.check {
        Some(check) if check.enabled => {
            let inter = check.inter.map(|it| at.not_negative("check.inter", it.milliseconds()));
            (view.check, view.inter) = (true, inter.transpose()?);
            (view.rise, view.fall) = (check.rise, check.fall);
        }
        Some(check) => {
            let fields = [
                ("check.inter", check.inter.is_some()),
                ("check.rise", check.rise.is_some()),
                ("check.fall", check.fall.is_some()),
            ];
            at.ignored("unless check.enabled is true", &fields);
        }
        None => {}
    }
    Ok(view)
}

impl View<'_> {
    fn set_proxy_protocol(&mut self, protocol: &ProxyProtocol, at: &Scope) -> Result<(), Error> {
        match (protocol.v1, &protocol.v2, protocol.v2_ssl, protocol.v2_ssl_cn) {
            (true, None, false, false) => self.send_proxy = true,
            (false, None, true, false) => self.send_proxy_v2 = Some("send-proxy-v2-ssl"),
            (false, None, false, true) => self.send_proxy_v2 = Some("send-proxy-v2-ssl-cn"),
            (false, Some(v2), false, false) if v2.enabled => {
                let options = [
                    ("ssl", v2.options.ssl),
                    ("cert-cn", v2.options.cert_cn),
                    ("ssl-cipher", v2.options.ssl_cipher),
                    ("cert-sig", v2.options.cert_sig),
                    ("cert-key", v2.options.cert_key),
                    ("authority", v2.options.authority),
                    ("crc32c", v2.options.crc32c),
                    ("unique-id", v2.options.unique_id),
                ];
                self.send_proxy_v2 = Some("send-proxy-v2");
                self.proxy_v2_options = common::switched_on(&options).collect::<Vec<_>>().join(",");
            }
            _ => {
                let problem = "needs exactly one of v1, v2.enabled, v2SSL and v2SSLCN, \
                    and no v2 beside the others";
                return Err(at.refuse("SendProxyV2", problem));
            }
        }
        Ok(())
    }
}
