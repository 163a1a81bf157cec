//! Arrow's arrays as numbers or as text.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, downcast_integer_array, downcast_temporal_array,
};
use arrow_schema::{DataType, TimeUnit};
use levelset_core::{Error, Result};

use crate::names::is_identifier;
use crate::table::columns::check_text_cells;
use crate::{Column, limits};

/// The columns that the `parts` of one field stand for, or `None` if its type is not read.
pub fn columns(name: &str, parts: &[ArrayRef], is_index: bool) -> Result<Option<Vec<Column>>> {
    let Some(kind) = parts.first().map(|own| own.data_type()) else { return Ok(Some(Vec::new())) };
    if let Some(lists) = parts.iter().map(|own| lists(own)).collect::<Option<Vec<_>>>() {
        return places(name, lists.concat()).map(Some);
    }
    // As text, whole numbers keep every digit.
    let names_rows = is_index || (kind.is_integer() && is_identifier(name));
    let all_numbers = || parts.iter().map(|own| numbers(own)).collect::<Option<Vec<_>>>();
    if !names_rows && let Some(values) = all_numbers() {
        let column = Column::numbers(name, values.concat());
        let is_coded = matches!(kind, DataType::Dictionary(..) | DataType::Duration(_));
        return Ok(Some(vec![if is_coded { column.coded() } else { column }]));
    }
    check_text_cells(parts.iter().map(|own| own.len()).sum(), 1)?;
    let cells = parts.iter().map(|own| texts(own)).collect::<Option<Vec<_>>>();
    Ok(cells.map(|cells| vec![Column::text(name, cells.into_iter().flatten().collect())]))
}

/// Each row's list of numbers. A null is an empty one.
fn lists(array: &dyn Array) -> Option<Vec<Vec<f64>>> {
    let row = |list: Option<ArrayRef>| list.map_or(Some(Vec::new()), |own| numbers(&own));
    match array.data_type() {
        DataType::List(_) => array.as_list::<i32>().iter().map(row).collect(),
        DataType::LargeList(_) => array.as_list::<i64>().iter().map(row).collect(),
        DataType::FixedSizeList(..) => array.as_fixed_size_list().iter().map(row).collect(),
        _ => None,
    }
}

/// A column for each place in the `lists`.
fn places(name: &str, lists: Vec<Vec<f64>>) -> Result<Vec<Column>> {
    let width = lists.iter().map(Vec::len).find(|&length| length > 0).unwrap_or(1);
    if let Some(row) = lists.iter().position(|own| !own.is_empty() && own.len() != width) {
        return Err(Error::input(format!(
            "the list in row {row} (counting from 0) has {} numbers, but earlier ones have {width}; give all one length",
            lists[row].len()
        )));
    }
    limits::check_count::<f64>(width.saturating_mul(lists.len()))?;
    let column = |at: usize| {
        let values = lists.iter().map(|own| own.get(at).copied().unwrap_or(f64::NAN));
        Column::numbers(format!("{name}_{at}"), values.collect())
    };
    Ok((0..width).map(column).collect())
}

/// What each row's key stands for in a dictionary whose values are `known`.
fn looked_up<T: Clone>(array: &dyn Array, known: &[T], missing: T) -> Vec<T> {
    if known.is_empty() {
        return vec![missing; array.len()];
    }
    let keys = array.as_any_dictionary().normalized_keys().into_iter().enumerate();
    keys.map(|(row, key)| if array.is_null(row) { missing.clone() } else { known[key].clone() })
        .collect()
}

fn numbers(array: &dyn Array) -> Option<Vec<f64>> {
    fn each<T: ArrowPrimitiveType>(
        array: &dyn Array,
        convert: impl Fn(T::Native) -> f64,
    ) -> Vec<f64> {
        array.as_primitive::<T>().iter().map(|own| own.map_or(f64::NAN, &convert)).collect()
    }
    Some(match array.data_type() {
        DataType::Float16 => each::<Float16Type>(array, f64::from),
        DataType::Float32 => each::<Float32Type>(array, f64::from),
        DataType::Float64 => each::<Float64Type>(array, f64::from),
        DataType::Decimal128(_, scale) => {
            each::<Decimal128Type>(array, |own| own as f64 / 10_f64.powi((*scale).into()))
        }
        DataType::Duration(TimeUnit::Second) => each::<DurationSecondType>(array, |own| own as f64),
        DataType::Duration(TimeUnit::Millisecond) => {
            each::<DurationMillisecondType>(array, |own| own as f64)
        }
        DataType::Duration(TimeUnit::Microsecond) => {
            each::<DurationMicrosecondType>(array, |own| own as f64)
        }
        DataType::Duration(TimeUnit::Nanosecond) => {
            each::<DurationNanosecondType>(array, |own| own as f64)
        }
        DataType::Boolean => {
            array.as_boolean().iter().map(|own| own.map_or(f64::NAN, f64::from)).collect()
        }
        DataType::Dictionary(..) => {
            looked_up(array, &numbers(array.as_any_dictionary().values())?, f64::NAN)
        }
        _ => downcast_integer_array!(
            array => array.iter().map(|own| own.map_or(f64::NAN, |whole| whole as f64)).collect(),
            _ => return None
        ),
    })
}

/// A null is empty, and times are in ISO 8601 and UTC.
fn texts(array: &dyn Array) -> Option<Vec<String>> {
    fn each<T: ToString>(cells: impl Iterator<Item = Option<T>>) -> Vec<String> {
        cells.map(|own| own.map_or_else(String::new, |cell| cell.to_string())).collect()
    }
    let rows = || (0..array.len()).map(|row| array.is_valid(row).then_some(row));
    let kind = array.data_type();
    Some(match kind {
        DataType::Utf8 => each(array.as_string::<i32>().iter()),
        DataType::LargeUtf8 => each(array.as_string::<i64>().iter()),
        DataType::Utf8View => each(array.as_string_view().iter()),
        DataType::Dictionary(..) => {
            looked_up(array, &texts(array.as_any_dictionary().values())?, String::new())
        }
        _ if kind.is_integer() => {
            downcast_integer_array!(array => each(array.iter()), _ => return None)
        }
        _ if kind.is_floating() => {
            each(numbers(array)?.into_iter().map(|own| Some(own).filter(|own| !own.is_nan())))
        }
        _ => downcast_temporal_array!(
            array => match kind {
                DataType::Date32 | DataType::Date64 => each(rows().map(|row| array.value_as_date(row?))),
                DataType::Time32(_) | DataType::Time64(_) => each(rows().map(|row| array.value_as_time(row?))),
                _ => each(rows().map(|row| array.value_as_datetime(row?))),
            },
            _ => return None
        ),
    })
}
