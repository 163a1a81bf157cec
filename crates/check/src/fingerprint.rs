//! What ties a certificate to its data.

use sha2::{Digest, Sha256};

/// `name`, and the SHA-256 of the numbers as little-endian doubles.
pub(crate) fn fingerprint(name: &str, values: impl Iterator<Item = f64>) -> String {
    let (mut hash, mut block) = (Sha256::new(), Vec::with_capacity(1 << 16));
    values.for_each(|value| {
        // Adding 0 turns −0 into 0, which a file may spell either way.
        block.extend_from_slice(&(value + 0.0).to_le_bytes());
        if block.len() == block.capacity() {
            hash.update(&block);
            block.clear();
        }
    });
    hash.update(&block);
    hash.finalize().iter().fold(format!("{name} sha256:"), |text, byte| format!("{text}{byte:02x}"))
}
