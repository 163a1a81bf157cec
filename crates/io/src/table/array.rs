//! A table that is stored as one matrix.

use levelset_core::{Error, Matrix, PointCloud, Result, message, with_points};
use ndarray::{Array2, ArrayD, Axis, concatenate};

use super::check_length;
use crate::names::{select, set_aside};
use crate::precision::{Precision, Real, first_refused, keep_columns};
use crate::{PointTable, ReadOptions, TextColumn};

pub struct Array {
    /// It has no columns if the table is all text.
    points: PointCloud,
    names: Option<Vec<String>>,
    identifiers: Vec<TextColumn>,
    pub notes: Vec<String>,
    arrays: Vec<(String, Vec<usize>)>,
    /// The part of the file that it came from, for errors to name.
    pub subject: Option<String>,
}

impl Array {
    pub fn new(
        points: PointCloud,
        names: Option<Vec<String>>,
        identifiers: Vec<TextColumn>,
    ) -> Result<Self> {
        let (rows, width) = (points.view().nrows(), points.view().ncols());
        if names.as_ref().is_some_and(|names| names.len() != width) {
            return Err(Error::input(format!("it has {width} columns; give one name for each")));
        }
        if rows == 0 || width + identifiers.len() == 0 {
            return Err(empty(&[rows, width]));
        }
        identifiers
            .iter()
            .try_for_each(|column| check_length(&column.name, column.cells.len(), rows))?;
        Ok(Self {
            points,
            names,
            identifiers,
            notes: Vec::new(),
            arrays: Vec::new(),
            subject: None,
        })
    }

    /// Records the `arrays` that its columns were flattened from.
    pub fn of_arrays(self, arrays: Vec<(String, Vec<usize>)>) -> Self {
        Self { arrays, ..self }
    }

    /// Named arrays in standard layout side by side, each with its rows flattened.
    pub fn joined(parts: &[(String, ArrayD<f64>)]) -> Result<Self> {
        let (mut blocks, mut names, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
        for (name, array) in parts {
            let (rows, shape) = array
                .shape()
                .split_first()
                .filter(|_| !array.is_empty())
                .ok_or_else(|| empty(array.shape()).within(name))?;
            check_length(name, *rows, parts[0].1.shape()[0])?;
            let width = array.len() / rows;
            blocks.push(
                array.view().into_shape_with_order((*rows, width)).expect("the layout is standard"),
            );
            names.extend(
                (0..width).map(
                    |place| {
                        if width == 1 { name.clone() } else { format!("{name}_{place}") }
                    },
                ),
            );
            arrays.push((name.clone(), shape.to_vec()));
        }
        let values = concatenate(Axis(1), &blocks).expect("they have the same rows");
        Ok(Self::new(values.into(), Some(names), Vec::new())?.of_arrays(arrays))
    }

    /// An array in standard layout, whose first axis is the rows.
    pub fn flattened<T: Real>(array: ArrayD<T>) -> Result<Self> {
        let shape = array.shape().to_vec();
        if shape.is_empty() || array.is_empty() {
            return Err(empty(&shape));
        }
        let (rows, width) = (shape[0], array.len() / shape[0]);
        let matrix = array.into_shape_with_order((rows, width)).expect("the layout is standard");
        let mut table = Self::new(T::cloud(matrix), None, Vec::new())?;
        if shape.len() > 2 {
            table
                .notes
                .push(format!("flattened each row of shape {:?} to {width} columns", &shape[1..]));
        }
        Ok(table.of_arrays(vec![(String::new(), shape[1..].to_vec())]))
    }

    /// One column of text, in a file without a header.
    pub fn of_text(cells: Vec<String>) -> Result<Self> {
        let points = Matrix::zeros((cells.len(), 0)).into();
        Self::new(points, None, vec![TextColumn::new(crate::text_name(0), cells)])
    }

    pub fn features(mut self, options: &ReadOptions, precision: Precision) -> Result<PointTable> {
        let subject = self.subject.take();
        self.chosen(options, precision)
            .map_err(|error| subject.into_iter().fold(error, Error::within))
    }

    fn chosen(self, options: &ReadOptions, precision: Precision) -> Result<PointTable> {
        let Self { mut points, mut names, mut identifiers, notes, mut arrays, .. } = self;
        let width = points.view().ncols();
        let name =
            |at: usize| names.as_ref().map_or_else(|| crate::text_name(at), |own| own[at].clone());
        let is_categorical =
            |&at: &usize| !options.categories.is_empty() && options.is_categorical(&name(at));
        let (categorical, numeric): (Vec<usize>, Vec<usize>) = (0..width).partition(is_categorical);
        for &at in &categorical {
            identifiers.push(with_points!(points.view(), x => {
                TextColumn::of_numbers(name(at), x.column(at).iter().map(|&value| Into::into(value)))
            }));
        }
        if numeric.is_empty() {
            names = names.map(|_| Vec::new());
            // This refuses a table of text alone, unless the caller accepts one.
            set_aside(&identifiers, 0, options)?;
            points = Matrix::zeros((points.view().nrows(), 0)).into();
        } else {
            let mut columns = select(names.as_deref(), width, &options.columns)?;
            if columns.is_empty() && !categorical.is_empty() {
                columns = numeric;
            }
            points = checked_columns(points, &columns, options, precision)?;
            if !columns.is_empty() && !columns.iter().copied().eq(0..width) {
                arrays.clear();
            }
            if let Some(names) = names.as_mut().filter(|_| !columns.is_empty()) {
                *names = columns.iter().map(|&column| names[column].clone()).collect();
            }
        }
        Ok(PointTable { arrays, ..PointTable::new(points, names, identifiers, notes) })
    }
}

fn empty(shape: &[usize]) -> Error {
    Error::input(format!(
        "the array has the shape {shape:?}, but needs at least one row and one column"
    ))
}

/// These `columns`, or all if none is listed. It copies only to change the layout or the precision.
fn checked_columns(
    points: PointCloud,
    columns: &[usize],
    options: &ReadOptions,
    precision: Precision,
) -> Result<PointCloud> {
    match points {
        PointCloud::F32(x) if precision == Precision::Stored && x.is_standard_layout() => {
            checked(x, columns, options)
        }
        PointCloud::F64(x) if x.is_standard_layout() => checked(x, columns, options),
        other => {
            checked(other.view().gather(&Vec::from_iter(0..other.view().nrows())), columns, options)
        }
    }
}

fn checked<T: Real>(x: Array2<T>, columns: &[usize], options: &ReadOptions) -> Result<PointCloud> {
    let x = if columns.is_empty() { x } else { keep_columns(x, columns) };
    let values = x.as_slice().expect("the layout is standard");
    if let Some((at, value)) = first_refused(values, options.missing_allowed) {
        let (row, column) = (at / x.ncols(), at % x.ncols());
        let column = columns.get(column).unwrap_or(&column);
        let fault = message!["row {row}, column {column} (counting from 0) is {value}; "];
        return Err(Error::input(message![fault, options.cure_for(value)]));
    }
    Ok(T::cloud(x))
}
