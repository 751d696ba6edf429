//! A file that is being built, with the origin of each line.

use crate::api::Culprit;
use crate::candidate::Origin;

#[derive(Default)]
pub struct Text {
    pub bytes: Vec<u8>,
    pub origins: Vec<(u32, Origin)>,
    breaks: u32,
}

impl Text {
    /// A file that is all one resource's.
    pub fn of(owner: &Culprit, text: &str) -> Self {
        Self::joined([(text, Origin::rendered(owner.clone()))], "")
    }

    pub fn joined<B: AsRef<[u8]>>(
        pieces: impl IntoIterator<Item = (B, Origin)>,
        separator: &str,
    ) -> Self {
        let mut text = Self::default();
        for (index, (piece, origin)) in pieces.into_iter().enumerate() {
            if index > 0 {
                text.append(separator.as_bytes());
            }
            text.push(piece.as_ref(), origin);
        }
        text
    }

    fn push(&mut self, piece: &[u8], origin: Origin) {
        let line = self.breaks + 1;
        let mid_line = self.bytes.last().is_some_and(|byte| *byte != b'\n');
        let after_secret = self.origins.last().is_some_and(|(_, last)| last.is_secret());
        self.append(piece);
        if origin.is_secret() || !(mid_line && after_secret) {
            self.origins.push((line, origin));
        } else if self.breaks >= line {
            // A line that contains any text from a Secret keeps that Secret as its origin.
            self.origins.push((line + 1, origin));
        }
    }

    fn append(&mut self, bytes: &[u8]) {
        self.breaks += count_breaks(bytes);
        self.bytes.extend_from_slice(bytes);
    }
}

pub fn count_breaks(bytes: &[u8]) -> u32 {
    bytes.iter().map(|byte| u32::from(*byte == b'\n')).sum()
}
