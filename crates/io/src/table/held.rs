//! Columns that a reader has decoded already.

use levelset_core::{Error, Matrix, PointCloud, Result};

use super::check_length;
use super::columns::{Columns, Feature, Heading, Holds};
use crate::{TextColumn, limits};

/// One column for [`Table::from_columns`](crate::Table::from_columns).
#[derive(Debug, Clone, PartialEq)]
pub struct Column {
    name: String,
    values: Values,
    is_coded: bool,
}

#[derive(Debug, Clone, PartialEq)]
enum Values {
    Numbers(Vec<f64>),
    Text(Vec<String>),
}

impl Column {
    /// A column of numbers, in which NaN is a missing value.
    pub fn numbers(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), values: Values::Numbers(values), is_coded: false }
    }

    /// A column of text, in which an empty cell is a missing value.
    pub fn text(name: impl Into<String>, cells: Vec<String>) -> Self {
        Self { name: name.into(), values: Values::Text(cells), is_coded: false }
    }

    /// Says that its numbers stand for something that no distance should be taken of, such as categories.
    #[must_use]
    pub fn coded(self) -> Self {
        Self { is_coded: true, ..self }
    }

    fn len(&self) -> usize {
        match &self.values {
            Values::Numbers(values) => values.len(),
            Values::Text(cells) => cells.len(),
        }
    }

    fn heading(&self) -> Heading {
        let holds = match self.values {
            Values::Numbers(_) => Holds::Numbers { fit_single: false },
            Values::Text(_) => Holds::Text,
        };
        Heading {
            name: self.name.clone(),
            holds,
            list_length: None,
            is_index: false,
            is_coded: self.is_coded,
        }
    }
}

pub(super) struct HeldColumns {
    columns: Vec<Column>,
    headings: Vec<Heading>,
}

impl HeldColumns {
    pub(super) fn new(columns: Vec<Column>) -> Result<Self> {
        let rows = columns.first().map_or(0, Column::len);
        columns.iter().try_for_each(|column| check_length(&column.name, column.len(), rows))?;
        if rows == 0 {
            return Err(Error::input("the table has no rows; save it again"));
        }
        Ok(Self { headings: columns.iter().map(Column::heading).collect(), columns })
    }
}

impl Columns for HeldColumns {
    fn rows(&self) -> usize {
        self.columns[0].len()
    }

    fn headings(&self) -> &[Heading] {
        &self.headings
    }

    fn row_names(&self) -> Result<Option<TextColumn>> {
        Ok(None)
    }

    fn text(&self, position: usize) -> Result<TextColumn> {
        let Column { name, values, .. } = &self.columns[position];
        Ok(match values {
            Values::Numbers(values) => TextColumn::of_numbers(name, values.iter().copied()),
            Values::Text(cells) => TextColumn::new(name, cells.clone()),
        })
    }

    /// The precision is double, since no heading fits single.
    fn numbers(&self, features: &[Feature], _: bool) -> Result<PointCloud> {
        let numbers = |feature: &Feature| match &self.columns[feature.position].values {
            Values::Numbers(values) => values,
            Values::Text(_) => unreachable!("a feature holds numbers"),
        };
        let columns: Vec<&Vec<f64>> = features.iter().map(numbers).collect();
        let (shape, mut values) = ((self.rows(), columns.len()), Vec::new());
        limits::reserve(&mut values, shape.0.saturating_mul(shape.1))?;
        (0..shape.0).for_each(|row| values.extend(columns.iter().map(|column| column[row])));
        Ok(Matrix::from_shape_vec(shape, values).expect("one value per cell").into())
    }
}
