//! Says what is wrong with a certificate's file, where HAProxy's words mislead.

use crate::api::Kind;
use crate::diagnose::blame::{Place, Problem};
use crate::diagnose::parsed::{File, ParsedCandidate};
use crate::diagnose::pem::{self, Block};
use crate::diagnose::served::key_beside;

const SMALLEST_RSA_KEY: usize = 2048;

/// Why HAProxy finds no private key for a certificate.
#[derive(Clone, Copy)]
pub enum MissingKey {
    /// No file has one.
    Absent,
    /// It is in `NAME.key`, which HAProxy reads for `NAME.crt` only under `ssl-load-extra-del-ext`.
    NotLoaded,
}

pub struct Fault {
    pub problem: Problem,
    pub missing_key: Option<MissingKey>,
}

impl Fault {
    fn at(file: &File, line: u32, message: String) -> Self {
        Self { problem: Problem { message, place: Place::part_of(file, line) }, missing_key: None }
    }
}

pub fn translate(text: &str, place: &Place, parsed: &ParsedCandidate) -> Option<Fault> {
    let about_tls = regex!(r"(?i)private key|(load|parse) (SSL )?certificate|certificate chain");
    let file = match place {
        _ if !about_tls.is_match(text) => return None,
        Place::File(name) => parsed.named(name)?,
        _ => return None,
    };
    let Fault { problem: Problem { message, place }, missing_key } = fault(text, &file, parsed)?;
    let source = place.origin(parsed).map(|origin| origin.object);
    let fix = match source.filter(|object| matches!(object.kind, Kind::Secret | Kind::ConfigMap)) {
        Some(object) => match &object.key {
            Some(key) => format!(" It comes from the key {key} of {object}."),
            None => format!(" It comes from {object}."),
        },
        None => String::new(),
    };
    // HAProxy's own phrase is what people search for.
    let phrase = regex!(
        r"No Private Key found|inconsistencies between private key and certificate|unable to load (SSL )?(certificate|private key)( chain)?"
    );
    let said = phrase.find(text).map(|said| format!(" (HAProxy: {})", said.as_str()));
    let message = format!("{message}{}.{fix}", said.unwrap_or_default());
    Some(Fault { problem: Problem { message, place }, missing_key })
}

fn fault(text: &str, file: &File, parsed: &ParsedCandidate) -> Option<Fault> {
    let key_file = key_beside(file, parsed);
    let key_file = key_file.as_ref();
    let (name, content) = (&file.name, file.content.text());
    let key_content = key_file.map(|file| file.content.text()).unwrap_or_default();
    let (blocks, key_blocks) = (pem::blocks(&content), pem::blocks(&key_content));
    let certificates: Vec<_> = blocks.iter().filter_map(Block::certificate).collect();
    let own_key = blocks.iter().find(|block| block.is_key()).map(|key| (file, key));
    let key = own_key.or(key_file.zip(key_blocks.iter().find(|block| block.is_key())));
    let at = |line, fault: String| Some(Fault::at(file, line, fault));
    let in_key = |(file, key): (&File, &Block), fault: &str| {
        Some(Fault::at(file, key.line, format!("the private key in {} {fault}", file.name)))
    };

    if content.trim().is_empty() {
        return at(1, format!("{name} is empty"));
    }
    if content.trim_start().starts_with("LS0tLS1CRUdJT") {
        return at(1, format!("{name} is base64-encoded once too often"));
    }
    if let Some((line, _)) = (1..).zip(content.lines()).find(|at| at.1.contains("------BEGIN")) {
        return at(line, format!("{name} lacks a newline between two PEM blocks"));
    }
    let is_damaged = |b: &&Block| b.label == "CERTIFICATE" && b.certificate().is_none();
    if let Some(damaged) = blocks.iter().find(is_damaged) {
        return at(damaged.line, format!("a certificate in {name} is damaged or cut short"));
    }
    let Some((first, others)) = certificates.split_first() else {
        return at(1, format!("{name} holds no certificate in PEM format"));
    };
    let Some(key) = key else { return Some(no_key(file, parsed)) };
    let bits = first.rsa_bits.filter(|&bits| bits < SMALLEST_RSA_KEY);
    if key.1.is_encrypted() {
        in_key(key, "is encrypted: store it without a pass phrase")
    } else if text.contains("No Private Key") {
        in_key(key, "is damaged, or in a format that OpenSSL can't read")
    } else if text.contains("inconsistencies") && others.iter().any(|other| first.signed(other)) {
        at(
            first.line,
            format!(
                "the chain in {name} is in the wrong order: the site's own certificate must be first"
            ),
        )
    } else if text.contains("inconsistencies") {
        in_key(key, "does not belong to its certificate")
    } else {
        in_key(
            key,
            &format!("is too small: it has {} bits, and should have {SMALLEST_RSA_KEY}", bits?),
        )
    }
}

fn no_key(file: &File, parsed: &ParsedCandidate) -> Fault {
    let name = &file.name;
    let beside = name.strip_suffix(".crt").and_then(|stem| parsed.named(&format!("{stem}.key")));
    let (cause, fix) = match beside {
        Some(key) => (
            MissingKey::NotLoaded,
            format!("to load {}, add 'ssl-load-extra-del-ext' to the global section", key.name),
        ),
        None => (MissingKey::Absent, "add it after the certificate".to_owned()),
    };
    // The key belongs at the end, so blame the object that supplies the file's last part.
    let fault = Fault::at(file, u32::MAX, format!("{name} holds no private key: {fix}"));
    Fault { missing_key: Some(cause), ..fault }
}
