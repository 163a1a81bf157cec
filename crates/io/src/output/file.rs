//! The contents of a file that is yet to be written.

use std::fmt;
use std::io::{self, Write};

use levelset_core::{Matrix, Points, with_points};
use ndarray::{ArrayD, ArrayViewD};
use npyz::WriterBuilder;
use serde::Serialize;

use crate::TextColumn;

type Writer = dyn Fn(&mut dyn Write) -> io::Result<()> + Send;

/// What a job has to write. It becomes bytes only on its way out, so no large array is held twice.
pub enum OutputFile {
    /// A table, which is written as CSV or, under a name that ends in `.npy`, as its numbers alone.
    Table {
        /// The text columns, which come first.
        identifiers: std::sync::Arc<[TextColumn]>,
        /// The names of the other columns.
        names: Vec<String>,
        /// Their values.
        values: Matrix,
    },
    /// Anything else.
    Bytes(Box<Writer>),
}

impl OutputFile {
    /// A table without identifiers.
    pub fn table(names: Vec<String>, values: Matrix) -> Self {
        Self::Table { identifiers: Default::default(), names, values }
    }

    /// These bytes, or this text as UTF-8.
    pub fn bytes(bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self::Bytes(Box::new(move |file| file.write_all(bytes.as_ref())))
    }

    /// `value` as JSON without indentation, which suits long arrays of numbers.
    pub fn json(value: impl Serialize + Send + 'static) -> Self {
        Self::Bytes(Box::new(move |file| {
            // The serializer's many small writes would each be a virtual call.
            let mut buffered = io::BufWriter::new(file);
            serde_json::to_writer(&mut buffered, &value)?;
            buffered.flush()
        }))
    }

    /// A `.npy` file of `float64` in C order.
    pub fn npy(array: ArrayD<f64>) -> Self {
        Self::Bytes(Box::new(move |file| write_npy(file, array.view())))
    }

    /// The `points` of `owner` as a `.npy` file in their own precision, in C order.
    pub fn points<T: Send + 'static>(owner: T, points: fn(&T) -> Points<'_>) -> Self {
        Self::Bytes(Box::new(
            move |file| with_points!(points(&owner), x => write_npy(file, x.into_dyn())),
        ))
    }
}

impl fmt::Debug for OutputFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Table { names, .. } => f.debug_tuple("Table").field(names).finish(),
            Self::Bytes(_) => f.write_str("Bytes"),
        }
    }
}

pub(super) fn write_npy<T: npyz::AutoSerialize + Copy>(
    file: impl Write,
    array: ArrayViewD<T>,
) -> io::Result<()> {
    let shape: Vec<u64> = array.shape().iter().map(|&length| length as u64).collect();
    let options = npyz::WriteOptions::<T>::new().default_dtype().shape(&shape);
    let mut writer = options.writer(file).begin_nd()?;
    match array.as_slice() {
        Some(values) => writer.extend(values.iter().copied())?,
        None => writer.extend(array.iter().copied())?,
    }
    writer.finish()
}
