//! String helpers that several sections share.

use md5::{Digest, Md5};

use crate::api::operator::Line;

pub fn md5_hex(text: &str) -> String {
    format!("{:032x}", u128::from_be_bytes(Md5::digest(text).into()))
}

/// Joins one-line fields.
pub fn join(lines: &[Line], separator: &str) -> String {
    lines.iter().map(|line| &**line).collect::<Vec<_>>().join(separator)
}
