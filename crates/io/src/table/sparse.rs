//! A table that is stored as a sparse matrix.

use std::sync::Arc;

use levelset_core::{Csr, Error, Features, Result, Setting, message};

use super::{Array, check_length};
use crate::names::select;
use crate::precision::Precision;
use crate::{PointTable, ReadOptions, TextColumn, limits, screen};

pub struct SparseTable {
    pub matrix: Arc<Csr>,
    pub names: Option<Vec<String>>,
    pub identifiers: Vec<TextColumn>,
}

impl SparseTable {
    pub fn new(
        matrix: impl Into<Arc<Csr>>,
        names: Option<Vec<String>>,
        identifiers: Vec<TextColumn>,
    ) -> Result<Self> {
        let matrix = matrix.into();
        let (rows, columns) = matrix.shape();
        if rows == 0 || columns == 0 {
            return Err(Error::input(format!(
                "the matrix is {rows} × {columns}, but needs at least one row and one column"
            )));
        }
        if let Some(count) = names.as_ref().map(Vec::len).filter(|&count| count != columns) {
            return Err(Error::input(format!(
                "it has {columns} columns, but {count} names for them"
            )));
        }
        identifiers.iter().try_for_each(|own| check_length(&own.name, own.cells.len(), rows))?;
        Ok(Self { matrix, names, identifiers })
    }

    /// Only these `columns`, in this order. An empty list keeps all.
    pub fn narrowed(self, columns: &[usize]) -> Result<Self> {
        let (rows, width) = self.matrix.shape();
        if columns.is_empty() || columns.iter().copied().eq(0..width) {
            return Ok(self);
        }
        let mut places = vec![None; width];
        columns.iter().zip(0..).for_each(|(&column, place)| places[column] = Some(place));
        let matrix = Csr::from_rows(rows, columns.len(), |i, entries| {
            entries
                .extend(self.matrix.entries(i).filter_map(|(j, value)| Some((places[j]?, value))));
        })?;
        let names = self.names.map(|names| columns.iter().map(|&at| names[at].clone()).collect());
        Self::new(matrix, names, self.identifiers)
    }

    /// The chosen columns, with their values checked.
    fn chosen(self, options: &ReadOptions) -> Result<Self> {
        let columns = select(self.names.as_deref(), self.matrix.shape().1, &options.columns)?;
        let chosen = self.narrowed(&columns)?;
        let is_refused =
            |value: f64| value.is_infinite() || (value.is_nan() && !options.missing_allowed);
        let Some((row, column, value)) = chosen.matrix.find(is_refused) else { return Ok(chosen) };
        let column = columns.get(column).unwrap_or(&column);
        let fault = message!["row {row}, column {column} (counting from 0) is {value}; "];
        Err(Error::input(message![fault, options.cure_for(value)]))
    }

    pub fn features(self, options: &ReadOptions) -> Result<PointTable<Features>> {
        let Self { matrix, names, identifiers } = self.chosen(options)?;
        if options.measurements_only && options.columns.is_empty() {
            screen::refuse_sparse_graph(&matrix)?;
        }
        Ok(PointTable::new(Features::Sparse(matrix), names, identifiers, Vec::new()))
    }

    pub fn dense_features(self, options: &ReadOptions) -> Result<PointTable> {
        // Categorical columns are chosen too, but by the dense table.
        let (sparse, rest) = match options.categories.is_empty() {
            true => (self.chosen(options)?, options.clone().with_columns(Vec::new())),
            false => (self, options.clone()),
        };
        let (rows, columns) = sparse.matrix.shape();
        if rows.saturating_mul(columns) > limits::DENSIFIED {
            let reduce = message!["reduce it with ", Setting::new("pca").at(50), ", or "].offered();
            let limit = limits::DENSIFIED;
            return Err(Error::input(message![
                "it is a sparse matrix of {rows} × {columns}, which in full has more than the limit of {limit} numbers; ",
                reduce,
                "use a part of it"
            ]));
        }
        let mut values = crate::sparse::zeros(rows, columns)?;
        for (i, mut row) in values.rows_mut().into_iter().enumerate() {
            sparse.matrix.entries(i).for_each(|(j, value)| row[j] = value);
        }
        Array::new(values.into(), sparse.names, sparse.identifiers)?
            .features(&rest, Precision::Double)
    }
}
