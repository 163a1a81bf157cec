//! LZF, the compression that h5py adds to HDF5.

/// Its number among HDF5's filters.
pub const FILTER: u16 = 32_000;

/// A control byte below 32 is followed by that many literal bytes and one more. Any other holds a length in its
/// top three bits, which a further byte extends if they are all set, and the high bits of a distance back.
pub fn unpack(mut packed: &[u8], most: usize) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    while let Some(&control) = packed.split_off_first() {
        let control = usize::from(control);
        if control < 32 {
            bytes.extend_from_slice(packed.split_off(..=control)?);
        } else {
            let mut length = (control >> 5) + 2;
            if length == 9 {
                length += usize::from(*packed.split_off_first()?);
            }
            let back = ((control & 31) << 8) + usize::from(*packed.split_off_first()?) + 1;
            let from = bytes.len().checked_sub(back)?;
            // The copy may overlap its own result.
            (from..from + length).for_each(|at| bytes.push(bytes[at]));
        }
        if bytes.len() > most {
            return None;
        }
    }
    Some(bytes)
}
