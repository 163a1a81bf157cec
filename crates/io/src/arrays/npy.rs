//! One array in NumPy's `.npy` format.

use std::io::{BufReader, Read};

use levelset_core::{Error, Result};
use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use npyz::{DType, NpyFile, NpyHeader, Order, TypeChar};

use crate::limits;
use crate::source::{NPY_MAGIC, unreadable};

/// The header, or `None` if the array holds no real numbers: text, dates, objects or records.
pub fn read_header(reader: &mut impl Read) -> Result<Option<NpyHeader>> {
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
    if size > limits::VALUES as f64 {
        return Err(limits::exceeded(limits::VALUES, "numbers in its declared shape"));
    }

    let header = NpyHeader::from_reader(&bytes[..]).map_err(|_| damaged_header())?;
    let real = matches!(header.dtype(), DType::Plain(kind) if matches!(
        kind.type_char(),
        TypeChar::Bool | TypeChar::Int | TypeChar::Uint | TypeChar::Float
    ));
    Ok(real.then_some(header))
}

fn damaged_header() -> Error {
    Error::input("its array header is damaged; save it again with numpy.save")
}

pub fn read(mut reader: impl Read) -> Result<ArrayD<f64>> {
    let header = read_header(&mut reader)?.ok_or_else(|| {
        Error::input(
            "the array holds text, dates, objects, records or complex numbers; save an array of \
             real numbers, such as array.astype(float)",
        )
    })?;
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let shape = IxDyn(&shape).set_f(header.order() == Order::Fortran);
    let mut reader = BufReader::with_capacity(1 << 16, reader);
    let values = widen(NpyFile::with_header(header, &mut reader))?;
    // Reading on to the end also makes gzip and zip compare their checksums.
    if reader.read(&mut [0]).map_err(unreadable)? > 0 {
        return Err(Error::input(
            "more data follows the array; save one array per file, or several with numpy.savez",
        ));
    }
    let array = ArrayD::from_shape_vec(shape, values).map_err(|_| damaged_header())?;
    Ok(if array.is_standard_layout() { array } else { array.as_standard_layout().into_owned() })
}

fn widen<R: Read>(file: NpyFile<R>) -> Result<Vec<f64>> {
    macro_rules! try_types {
        ($($kind:ty => $convert:expr),*) => {{
            let untyped = file;
            $(let untyped = match untyped.try_data::<$kind>() {
                Ok(items) => return collect(items, $convert),
                Err(untyped) => untyped,
            };)*
            untyped
        }};
    }
    let unread = try_types!(
        f64 => f64::from, f32 => f64::from, half::f16 => f64::from, bool => f64::from,
        i8 => f64::from, i16 => f64::from, i32 => f64::from, i64 => |value| value as f64,
        u8 => f64::from, u16 => f64::from, u32 => f64::from, u64 => |value| value as f64
    );
    Err(Error::input(format!(
        "the layout of the type {} depends on the machine that wrote it; save array.astype(float)",
        unread.dtype().descr()
    )))
}

/// Memory grows with the data found, not with the size that the header declares.
fn collect<T>(
    items: impl Iterator<Item = std::io::Result<T>>,
    convert: impl Fn(T) -> f64,
) -> Result<Vec<f64>> {
    let mut values = Vec::new();
    for item in items {
        if values.len() == values.capacity() {
            limits::reserve(&mut values, 1)?;
        }
        values.push(convert(item.map_err(unreadable)?));
    }
    values.shrink_to_fit();
    Ok(values)
}
