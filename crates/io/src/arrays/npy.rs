//! One array in NumPy's `.npy` format.

use std::io::Read;

use levelset_core::{Error, Result};
use ndarray::ArrayD;
use npyz::{DType, Endianness, NpyFile, NpyHeader, Order, TypeChar};

use crate::limits;
use crate::precision::Real;
use crate::source::{NPY_MAGIC, unreadable};

/// Numbers that are decoded at a time, few enough to stay in the cache.
const CHUNK: usize = 1 << 15;
/// The longest text that an array of names may declare.
const MOST_CHARACTERS: u64 = 10_000;

/// The header, or `None` if the array holds no real numbers: text, dates, objects or records.
pub fn read_header(reader: &mut impl Read) -> Result<Option<NpyHeader>> {
    Ok(read_plain_header(reader)?.filter(is_real))
}

/// The header, or `None` if the array holds records.
pub fn read_plain_header(reader: &mut impl Read) -> Result<Option<NpyHeader>> {
    let mut bytes = Vec::new();
    let mut take = |count: usize| {
        let mut part = vec![0; count];
        reader.read_exact(&mut part).map_err(unreadable)?;
        bytes.extend(&part);
        Ok::<_, Error>(part)
    };
    let start = take(NPY_MAGIC.len() + 2)?;
    let length = take(if start[NPY_MAGIC.len()] == 1 { 2 } else { 4 })?;
    let length = length.iter().rev().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    if length > limits::NPY_HEADER_BYTES {
        return Err(limits::exceeded(limits::NPY_HEADER_BYTES, "bytes in its array header"));
    }
    let text = String::from_utf8_lossy(&take(length)?).into_owned();

    // npyz recurses into brackets and multiplies the shape unchecked, so both are bounded first.
    // A plain array's header has one dictionary and one tuple; only records have more.
    if text.matches(['{', '(', '[']).count() > 2 {
        return Ok(None);
    }
    let shape = text.split(['(', '[', ')', ']']).nth(1).unwrap_or_default();
    let lengths = shape.split(',').map(str::trim).filter(|length| !length.is_empty());
    let size = lengths.map(|length| length.parse::<f64>().map(|length| length.max(1.0)));
    let size: f64 = size.product::<Result<_, _>>().map_err(|_| damaged_header())?;
    limits::check_count::<f32>(size as usize)
        .map_err(|_| limits::exceeded(2 * limits::VALUES, "numbers in its declared shape"))?;

    NpyHeader::from_reader(&bytes[..]).map(Some).map_err(|_| damaged_header())
}

fn is_real(header: &NpyHeader) -> bool {
    matches!(header.dtype(), DType::Plain(kind) if matches!(
        kind.type_char(),
        TypeChar::Bool | TypeChar::Int | TypeChar::Uint | TypeChar::Float
    ))
}

/// Whether it heads a vector of short texts.
pub fn is_text(header: &NpyHeader) -> bool {
    let DType::Plain(kind) = header.dtype() else { return false };
    matches!(kind.type_char(), TypeChar::UnicodeStr | TypeChar::ByteStr)
        && (1..=MOST_CHARACTERS).contains(&kind.size_field())
        && matches!(header.shape(), [rows] if *rows > 0)
}

/// The cells of an array that [`is_text`].
pub fn read_text(header: NpyHeader, reader: impl Read) -> Result<Vec<String>> {
    if header.len() > limits::TEXT_CELLS as u64 {
        return Err(limits::exceeded(limits::TEXT_CELLS, "cells of text"));
    }
    let cells =
        NpyFile::with_header(header, reader).data::<String>().map_err(|_| damaged_header())?;
    cells.map(|cell| cell.map_err(unreadable)).collect()
}

fn damaged_header() -> Error {
    Error::input("its array header is damaged; save it again with numpy.save")
}

/// An array whose header has been read.
pub struct Npy<R> {
    reader: R,
    shape: Vec<usize>,
    fortran: bool,
    kind: TypeChar,
    /// Bytes per number.
    size: usize,
    big_endian: bool,
    bytes: Vec<u8>,
}

impl<R: Read> Npy<R> {
    pub fn open(mut reader: R) -> Result<Self> {
        Self::after(read_plain_header(&mut reader)?, reader)
    }

    /// The array that follows `header` in `reader`.
    pub fn after(header: Option<NpyHeader>, reader: R) -> Result<Self> {
        let Some((DType::Plain(kind), header)) =
            header.filter(is_real).map(|header| (header.dtype(), header))
        else {
            return Err(Error::input(
                "the array holds text, dates, objects, records or complex numbers; save an array \
                 of real numbers, such as array.astype(float)",
            ));
        };
        if kind.size_field() > 8 {
            return Err(Error::input(format!(
                "the layout of the type '{kind}' depends on the machine that wrote it; save \
                 array.astype(float)"
            )));
        }
        Ok(Self {
            reader,
            shape: header.shape().iter().map(|&length| length as usize).collect(),
            fortran: header.order() == Order::Fortran,
            kind: kind.type_char(),
            size: kind.size_field() as usize,
            big_endian: kind.endianness() == Endianness::Big,
            bytes: Vec::new(),
        })
    }

    /// Whether single precision holds every number of the stored type.
    pub fn is_single(&self) -> bool {
        self.size <= if self.kind == TypeChar::Float { 4 } else { 2 }
    }

    /// The array in standard layout.
    pub fn read<T: Real>(mut self) -> Result<ArrayD<T>> {
        let count = self.shape.iter().product();
        limits::check_count::<T>(count)?;
        let mut values = Vec::new();
        if self.fortran && self.shape.len() > 1 && count > 0 {
            self.transpose(count, &mut values)?;
        } else {
            self.append(count, &mut values)?;
        }
        // Reading on to the end also makes gzip and zip compare their checksums.
        if self.reader.read(&mut [0]).map_err(unreadable)? > 0 {
            return Err(Error::input(
                "more data follows the array; save one array per file, or several with numpy.savez",
            ));
        }
        ArrayD::from_shape_vec(self.shape, values).map_err(|_| damaged_header())
    }

    /// Reads Fortran order a few columns at a time, so that each row is written in runs.
    fn transpose<T: Real>(&mut self, count: usize, values: &mut Vec<T>) -> Result<()> {
        let (rows, width) = (self.shape[0], count / self.shape[0]);
        let (step, mut block) = ((width / 16).clamp(1, 32), Vec::new());
        for first in (0..width).step_by(step) {
            let columns: Vec<usize> = (first..width.min(first + step))
                .map(|stored| {
                    let digit =
                        |(rest, column), length| (rest / length, column * length + rest % length);
                    self.shape[1..].iter().copied().fold((stored, 0), digit).1
                })
                .collect();
            block.clear();
            self.append(rows * columns.len(), &mut block)?;
            limits::reserve(values, count - values.len())?;
            values.resize(count, T::default());
            for (i, row) in values.chunks_exact_mut(width).enumerate() {
                for (k, &column) in columns.iter().enumerate() {
                    row[column] = block[k * rows + i];
                }
            }
        }
        Ok(())
    }

    /// Memory is touched as data is found, not as the header declares it.
    fn append<T: Real>(&mut self, count: usize, values: &mut Vec<T>) -> Result<()> {
        for done in (0..count).step_by(CHUNK) {
            self.bytes.resize(CHUNK.min(count - done) * self.size, 0);
            self.reader.read_exact(&mut self.bytes).map_err(unreadable)?;
            limits::reserve(values, count - done)?;
            if self.big_endian {
                self.bytes.chunks_exact_mut(self.size).for_each(<[u8]>::reverse);
            }
            macro_rules! decode {
                ($type:ty, $widen:expr) => {{
                    let numbers =
                        self.bytes.as_chunks().0.iter().copied().map(<$type>::from_le_bytes);
                    values.extend(numbers.map($widen).map(T::from_f64))
                }};
            }
            match (self.kind, self.size) {
                (TypeChar::Float, 2) => decode!(half::f16, f64::from),
                (TypeChar::Float, 4) => decode!(f32, f64::from),
                (TypeChar::Float, 8) => decode!(f64, f64::from),
                (TypeChar::Int, 1) => decode!(i8, f64::from),
                (TypeChar::Int, 2) => decode!(i16, f64::from),
                (TypeChar::Int, 4) => decode!(i32, f64::from),
                (TypeChar::Int, 8) => decode!(i64, |value| value as f64),
                (TypeChar::Uint, 1) => decode!(u8, f64::from),
                (TypeChar::Uint, 2) => decode!(u16, f64::from),
                (TypeChar::Uint, 4) => decode!(u32, f64::from),
                (TypeChar::Uint, 8) => decode!(u64, |value| value as f64),
                (TypeChar::Bool, 1) => decode!(u8, |value| f64::from(value != 0)),
                _ => return Err(damaged_header()),
            }
        }
        Ok(())
    }
}
