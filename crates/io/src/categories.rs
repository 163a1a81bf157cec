//! Categorical columns as features: one indicator for each category.

use std::collections::{BTreeSet, HashMap};

use levelset_core::{Error, Matrix, Result, Setting, message};
use ndarray::s;
use serde::{Deserialize, Serialize};

use crate::names::{list, quote};
use crate::text::canonical_name;
use crate::{PointTable, ReadOptions, TextColumn, feature_names, is_missing, limits, text_name};

/// A categorical column, and its categories.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Categories {
    /// Its name, or without a header its position.
    pub column: String,
    /// If there are none, the reader finds them. Otherwise any other is an error.
    pub levels: Vec<String>,
}

impl Categories {
    /// The categories of `column`, which have yet to be found.
    pub fn of(column: impl Into<String>) -> Self {
        Self { column: column.into(), levels: Vec::new() }
    }

    /// The names of its indicators, such as `species=setosa`.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.levels.iter().map(|level| format!("{}={level}", self.column))
    }

    pub(crate) fn is_of(&self, name: &str) -> bool {
        let column = self.column.trim();
        name.eq_ignore_ascii_case(column) || name == text_name(column)
    }

    /// These, or those that `cells` hold, and each row's place among them.
    fn found(&self, cells: &[String], options: &ReadOptions) -> Result<(Self, Vec<Option<usize>>)> {
        let (mut own, column) = (self.clone(), quote(&self.column));
        if own.levels.is_empty() {
            let known = cells.iter().filter(|cell| !is_missing(cell));
            let levels: BTreeSet<_> = known.map(|cell| canonical_name(cell)).collect();
            own.levels = levels.into_iter().map(String::from).collect();
        }
        if own.levels.len() > limits::CATEGORIES {
            return Err(limits::exceeded(
                limits::CATEGORIES,
                &format!("categories in column {column}"),
            ));
        }
        let places: HashMap<&str, usize> = own.levels.iter().map(String::as_str).zip(0..).collect();
        let place = |(row, cell): (usize, &String)| {
            let fault = match places.get(&*canonical_name(cell)) {
                Some(&place) => return Ok(Some(place)),
                None if !is_missing(cell) => message![
                    quote(cell),
                    " is not among the categories of the fit, ",
                    list(&own.levels),
                    "; correct it or remove the row"
                ],
                None if options.missing_allowed => return Ok(None),
                None => message!["the value is missing; ", options.cure()],
            };
            Err(Error::input(message!["row {row} (counting from 0), column {column}: ", fault]))
        };
        let rows = cells.iter().enumerate().map(place).collect::<Result<_>>()?;
        Ok((own, rows))
    }
}

/// `table` with indicators in place of its categorical identifiers. Its features were read as `chosen`.
pub(crate) fn expanded(
    mut table: PointTable,
    chosen: &[String],
    options: &ReadOptions,
) -> Result<PointTable> {
    let (rows, width) = (table.points.view().nrows(), table.points.view().ncols());
    let mut names = feature_names(table.names.as_deref(), &table.identifiers, chosen, width);
    let mut coded = Vec::new();
    for wanted in &options.categories {
        let at =
            table.identifiers.iter().position(|own| wanted.is_of(&own.name)).ok_or_else(|| {
                let others =
                    table.identifiers.iter().map(|own| own.name.clone()).chain(names.clone());
                let expected = format!(
                    "one of the columns, each named once: {}",
                    list(&Vec::from_iter(others))
                );
                Error::parameter(Setting::new("categorical"), quote(&wanted.column), expected)
            })?;
        let TextColumn { cells, .. } = table.identifiers.remove(at);
        let (own, places) = wanted.found(&cells, options)?;
        table.notes.extend(crate::names::look_alikes(&own.levels));
        coded.push((names.len(), own.levels.len(), places));
        names.extend(own.names());
        table.categories.push(own);
    }
    limits::check_count::<f64>(rows.saturating_mul(names.len()))?;
    let mut values = Matrix::zeros((rows, names.len()));
    for (row, mut own) in values.rows_mut().into_iter().enumerate() {
        table.points.view().copy_row(row, own.as_slice_mut().expect("it is new"));
        for (first, count, places) in &coded {
            match places[row] {
                Some(place) => own[first + place] = 1.0,
                None => own.slice_mut(s![*first..first + count]).fill(f64::NAN),
            }
        }
    }
    Ok(PointTable { points: values.into(), names: Some(names), arrays: Vec::new(), ..table })
}
