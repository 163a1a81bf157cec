//! One stored column of a Parquet file: what its values mean, and how they are read.

use chrono::DateTime;
use levelset_core::{Error, Result};
use parquet::basic::{Compression, ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::ColumnDescriptor;

use super::pages::CheckedPages;
use crate::limits;
use crate::source::damaged;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    Unsigned,
    Half,
    /// With this many decimal places.
    Decimal(i32),
    Text,
    /// Bytes that are shown in hexadecimal.
    Uuid,
    Date,
    /// With this many ticks per second.
    Time(i64),
    Timestamp(i64),
    /// Binary data, intervals, and the column of nothing but nulls.
    Other,
}

/// A stored value.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Int32(i32),
    Int64(i64),
    Float(f64),
    Bytes(&'a [u8]),
}

impl Kind {
    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as C;
        let ticks = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000,
            TimeUnit::MICROS => 1_000_000,
            TimeUnit::NANOS => 1_000_000_000,
        };
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Float16), ..) => Self::Half,
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Unknown), ..) => Self::Other,
            (Some(LogicalType::Time(time)), ..) => Self::Time(ticks(&time.unit)),
            (Some(LogicalType::Timestamp(time)), ..) => Self::Timestamp(ticks(&time.unit)),
            (_, C::DECIMAL, _) => Self::Decimal(column.type_scale()),
            (_, C::UTF8 | C::ENUM | C::JSON, _) => Self::Text,
            (_, C::DATE, _) => Self::Date,
            (_, C::TIME_MILLIS, _) => Self::Time(1_000),
            (_, C::TIME_MICROS, _) => Self::Time(1_000_000),
            (_, C::TIMESTAMP_MILLIS, _) => Self::Timestamp(1_000),
            (_, C::TIMESTAMP_MICROS, _) | (.., Type::INT96) => Self::Timestamp(1_000_000),
            (_, C::UINT_8 | C::UINT_16 | C::UINT_32 | C::UINT_64, _) => Self::Unsigned,
            (.., Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY) => Self::Other,
            _ => Self::Number,
        }
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Number | Self::Unsigned | Self::Half | Self::Decimal(_))
    }

    /// The value of a numeric column. A null is NaN.
    #[inline]
    pub fn number(self, value: Value) -> f64 {
        let unscaled = match (self, value) {
            (_, Value::Float(value)) => return value,
            (_, Value::Null) => return f64::NAN,
            (Self::Half, Value::Bytes(&[low, high])) => {
                half::f16::from_le_bytes([low, high]).into()
            }
            (Self::Unsigned, Value::Int32(value)) => f64::from(value as u32),
            (Self::Unsigned, Value::Int64(value)) => value as u64 as f64,
            (_, Value::Int32(value)) => f64::from(value),
            (_, Value::Int64(value)) => value as f64,
            (_, Value::Bytes(bytes)) => twos_complement(bytes),
        };
        match self {
            Self::Decimal(scale) => unscaled / 10_f64.powi(scale),
            _ => unscaled,
        }
    }

    /// The value as an identifier. A null is empty, and times are in ISO 8601.
    pub fn text(self, value: Value) -> String {
        let whole = match (self, value) {
            (_, Value::Null) => return String::new(),
            (Self::Text, Value::Bytes(bytes)) => {
                return String::from_utf8_lossy(bytes).into_owned();
            }
            (Self::Uuid, Value::Bytes(bytes)) => {
                let dash = |at| if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" };
                return bytes
                    .iter()
                    .zip(0..)
                    .map(|(byte, at)| format!("{}{byte:02x}", dash(at)))
                    .collect();
            }
            (Self::Unsigned, Value::Int32(value)) => return (value as u32).to_string(),
            (Self::Unsigned, Value::Int64(value)) => return (value as u64).to_string(),
            (Self::Decimal(0), Value::Bytes(bytes)) if let Some(whole) = exact(bytes) => {
                return whole.to_string();
            }
            (Self::Decimal(1..), _) | (_, Value::Float(_) | Value::Bytes(_)) => {
                return self.number(value).to_string();
            }
            (_, Value::Int32(value)) => i64::from(value),
            (_, Value::Int64(value)) => value,
        };
        let instant = |ticks: i64| {
            let nanoseconds = whole.rem_euclid(ticks) * (1_000_000_000 / ticks);
            DateTime::from_timestamp(whole.div_euclid(ticks), nanoseconds as u32)
        };
        let shown = match self {
            Self::Date => DateTime::from_timestamp(whole.saturating_mul(86_400), 0)
                .map(|day| day.date_naive().to_string()),
            Self::Time(ticks) => instant(ticks).map(|instant| instant.time().to_string()),
            Self::Timestamp(ticks) => instant(ticks).map(|instant| instant.naive_utc().to_string()),
            _ => None,
        };
        shown.unwrap_or_else(|| whole.to_string())
    }
}

/// A big-endian signed integer, if it has at most 128 bits.
fn exact(bytes: &[u8]) -> Option<i128> {
    let (&first, rest) = bytes.split_first()?;
    let start = i128::from(first as i8);
    rest.iter().try_fold(start, |sum, &byte| Some(sum.checked_mul(256)? + i128::from(byte)))
}

fn twos_complement(bytes: &[u8]) -> f64 {
    let (head, tail) = bytes.split_at(bytes.len().min(16));
    match exact(bytes) {
        Some(whole) => whole as f64,
        None => {
            let start = exact(head).map_or(f64::NAN, |whole| whole as f64);
            tail.iter().fold(start, |sum, &byte| sum * 256.0 + f64::from(byte))
        }
    }
}

/// Whether single precision holds every number of the column's type.
pub fn is_single(column: &ColumnDescriptor) -> bool {
    use ConvertedType as C;
    Kind::of(column) == Kind::Half
        || matches!(column.physical_type(), Type::FLOAT | Type::BOOLEAN)
        || matches!(column.converted_type(), C::INT_8 | C::INT_16 | C::UINT_8 | C::UINT_16)
}

/// The part of a column that lies in one row group.
pub struct Chunk {
    reader: ColumnReader,
    /// The definition level of a value that is not null.
    defined: i16,
}

impl Chunk {
    pub fn open(group: &dyn RowGroupReader, leaf: usize) -> Result<Self> {
        let column = group.metadata().column(leaf);
        if column.compression() == Compression::LZO {
            return Err(Error::input(
                "it is compressed with LZO; save it with Snappy, Zstandard, gzip, Brotli or LZ4",
            ));
        }
        limits::check_count::<f32>(column.num_values() as usize)?;
        let pages = CheckedPages {
            pages: group.get_column_page_reader(leaf).map_err(damaged)?,
            values_left: column.num_values() as u64,
            levels: [column.column_descr().max_rep_level(), column.column_descr().max_def_level()],
        };
        let reader = get_column_reader(column.column_descr_ptr(), Box::new(pages));
        Ok(Self { reader, defined: column.column_descr().max_def_level() })
    }

    /// Gives `visit` each value of the next `rows` rows, after its row among them and its place in
    /// that row's list. A list that is null or empty shows as one null.
    pub fn read(
        &mut self,
        rows: usize,
        visit: impl FnMut(usize, usize, Value) -> Result<()>,
    ) -> Result<()> {
        use ColumnReader as R;
        macro_rules! read {
            ($reader:ident, $value:ident => $wrapped:expr) => {
                read_typed($reader, self.defined, rows, |$value| $wrapped, visit)
            };
        }
        match &mut self.reader {
            R::BoolColumnReader(reader) => read!(reader, v => Value::Int32(i32::from(*v))),
            R::Int32ColumnReader(reader) => read!(reader, v => Value::Int32(*v)),
            R::Int64ColumnReader(reader) => read!(reader, v => Value::Int64(*v)),
            R::Int96ColumnReader(reader) => read!(reader, v => Value::Int64(v.to_micros())),
            R::FloatColumnReader(reader) => read!(reader, v => Value::Float(f64::from(*v))),
            R::DoubleColumnReader(reader) => read!(reader, v => Value::Float(*v)),
            R::ByteArrayColumnReader(reader) => read!(reader, v => Value::Bytes(v.data())),
            R::FixedLenByteArrayColumnReader(reader) => read!(reader, v => Value::Bytes(v.data())),
        }
    }
}

fn read_typed<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    defined: i16,
    rows: usize,
    wrap: impl Fn(&T::T) -> Value,
    mut visit: impl FnMut(usize, usize, Value) -> Result<()>,
) -> Result<()> {
    let (mut definitions, mut repetitions, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let (found, _, levels) = reader
        .read_records(rows, Some(&mut definitions), Some(&mut repetitions), &mut values)
        .map_err(damaged)?;
    let (mut values, mut started, mut place) = (values.iter(), 0, 0);
    for level in 0..levels {
        if level == 0 || repetitions.get(level).is_none_or(|&repetition| repetition == 0) {
            (started, place) = (started + 1, 0);
        }
        let is_defined = definitions.get(level).is_none_or(|&definition| definition == defined);
        let value = if is_defined { values.next() } else { None };
        if started <= rows {
            visit(started - 1, place, value.map_or(Value::Null, &wrap))?;
        }
        place += 1;
    }
    if found != rows || started != rows {
        return Err(damaged("a column does not have the number of rows that the file declares"));
    }
    Ok(())
}
