//! Bounds on what one call reads, so that a wrong file fails fast instead of filling the memory.

const MIB: usize = 1024 * 1024;

/// All files together.
pub const BYTES: usize = 128 * MIB;
/// Scalars, sequences and maps, in all files together.
pub const VALUES: usize = 10_000_000;
/// Values in a row, with no end of a Kubernetes object between them. The API server stores no
/// object that is as large.
const VALUES_OF_OBJECT: usize = 1_000_000;
/// Levels of sequences and maps, with aliases expanded.
pub const DEPTH: usize = 128;
/// The memory that anchors and aliases may take up as copies.
pub const COPIED_BYTES: usize = 128 * MIB;

/// What has been used so far.
#[derive(Default)]
pub(super) struct Budget {
    bytes: usize,
    values: usize,
    values_of_object: usize,
    copied_bytes: usize,
}

impl Budget {
    pub fn bytes_left(&self) -> usize {
        BYTES.saturating_sub(self.bytes)
    }

    pub fn read(&mut self, bytes: usize) -> Result<(), String> {
        spend(&mut self.bytes, bytes, BYTES)
            .ok_or_else(|| format!("the input is larger than the limit of {} MiB", BYTES / MIB))
    }

    pub fn end_object(&mut self) {
        self.values_of_object = 0;
    }

    pub fn count_value(&mut self) -> Result<(), String> {
        spend(&mut self.values_of_object, 1, VALUES_OF_OBJECT).ok_or_else(|| {
            format!("one object has more values than the limit of {VALUES_OF_OBJECT}")
        })?;
        spend(&mut self.values, 1, VALUES)
            .ok_or_else(|| format!("the input has more values than the limit of {VALUES}"))
    }

    pub fn copy(&mut self, bytes: usize) -> Result<(), String> {
        spend(&mut self.copied_bytes, bytes, COPIED_BYTES).ok_or_else(|| {
            format!(
                "anchors and aliases expand to more than the limit of {} MiB",
                COPIED_BYTES / MIB
            )
        })
    }
}

pub(super) fn too_deep() -> String {
    format!("the nesting is deeper than the limit of {DEPTH} levels")
}

fn spend(used: &mut usize, amount: usize, limit: usize) -> Option<()> {
    *used = used.saturating_add(amount);
    (*used <= limit).then_some(())
}
