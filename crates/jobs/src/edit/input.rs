//! A representation, and the factors of its rows.

use std::collections::{BTreeMap, BTreeSet};

use levelset_core::{Context, Error, Matrix, Message, Result, Vector, Within, find_name};
use levelset_edit::KnownFactors;
use levelset_io::{Dataset, Input, read_dataset};
use ndarray::{Axis, concatenate};

use crate::job::{DataOptions, Rows, column_names, messages, side_options};

/// What `erase` and `traverse` read.
#[derive(Debug, Clone, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(super) struct Files {
    /// Any representation of the rows, such as the data, an embedding or a hidden layer: a table or an array.
    #[cfg_attr(feature = "cli", arg(value_name = "ROWS"))]
    pub(super) data: Input,
    /// The factors of the same rows, such as the factors.csv of disentangle.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub(super) factors: Input,
    /// Takes this factor for an angle, in radians unless a period is given.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME[=PERIOD]", value_parser = crate::request::values::period, value_delimiter = ','))]
    pub(super) periodic: Vec<(String, f64)>,
    /// Takes each value of this factor for a class. Names, and the numbers 0, 1, 2 and so on, are classes anyway.
    #[cfg_attr(feature = "cli", arg(long, value_name = "NAME", value_parser = crate::request::values::count, value_delimiter = ','))]
    pub(super) classes: Vec<(String, Option<usize>)>,
}

/// The kept rows of both files.
pub(super) struct Read {
    pub(super) values: Matrix,
    /// The columns' names, if the file has any.
    pub(super) columns: Option<Vec<String>>,
    pub(super) factors: KnownFactors,
    pub(super) rows: Rows,
    pub(super) notes: Vec<Message>,
}

impl Read {
    pub(super) fn names(&self) -> Vec<String> {
        column_names(self.columns.as_deref(), self.values.ncols())
    }
}

/// Moves the columns of text that are `wanted` from the identifiers to the values, as numbered classes. Returns their names.
fn number_classes(table: &mut Dataset, wanted: &[String]) -> Result<Vec<String>> {
    let columns =
        table.identifiers.extract_if(.., |column| find_name(wanted, &column.name).is_some());
    let number = |column: levelset_io::TextColumn| {
        let cells = Vec::from_iter(column.cells.iter().map(|cell| cell.trim().to_lowercase()));
        let words =
            Vec::from_iter(BTreeSet::from_iter(cells.iter().filter(|cell| !cell.is_empty())));
        let mut counts = BTreeMap::new();
        cells.iter().for_each(|cell| *counts.entry(cell).or_insert(0) += 1);
        if let Some(row) = cells.iter().position(|cell| !cell.is_empty() && counts[cell] == 1) {
            let (name, lone) = (&column.name, &column.cells[row]);
            return Err(Error::input(format!(
                "the class {lone:?} of {name} has only row {row} (counting from 0); correct its spelling, or remove the row"
            )));
        }
        let values = Vector::from_iter(
            cells.iter().map(|cell| words.binary_search(&cell).map_or(f64::NAN, |at| at as f64)),
        );
        table.values = concatenate![Axis(1), table.values, values.insert_axis(Axis(1))];
        table.names.get_or_insert_default().push(column.name.clone());
        Ok(column.name)
    };
    columns.map(number).collect()
}

impl Files {
    pub(super) fn inputs(&self) -> Vec<&Input> {
        vec![&self.data, &self.factors]
    }

    /// The names of the files, for a message.
    pub(super) fn subject(&self) -> String {
        format!("{} with {}", self.data.display(), self.factors.display())
    }

    /// `factor` is the one that is worked on.
    pub(super) fn read(&self, factor: &str, options: &DataOptions, cx: &Context) -> Result<Read> {
        let mut data = read_dataset(&self.data, &options.for_reader(), cx)?;
        let mut rows = Rows::of(self.data.name(), &mut data, options.drop_incomplete)?;
        let mut known =
            rows.read_beside(&self.factors, &side_options(&[]).with_text_sufficient(), cx)?;
        if self.classes.iter().any(|(_, count)| count.is_some()) {
            return Err(Error::input(
                "the classes are the factor's distinct values, so give its name without a number",
            ));
        }
        let declared = Vec::from_iter(self.classes.iter().map(|(name, _)| name.clone()));
        let named = number_classes(&mut known, &[&declared[..], &[factor.to_owned()]].concat())
            .within(self.factors.display())?;
        known.notes.retain(|note| named.is_empty() || !note.contains(levelset_io::SET_ASIDE));
        let names = column_names(known.names.as_deref(), known.values.ncols());
        rows.require_all(self.factors.name(), known.values.view(), &names)?;
        let mut factors = KnownFactors::new(names, rows.keep(known.values));
        factors = declared.into_iter().chain(named).fold(factors, KnownFactors::with_classes);
        factors = self
            .periodic
            .iter()
            .fold(factors, |factors, (name, period)| factors.with_periodic(name, *period));
        let notes = messages(data.notes.into_iter().chain(known.notes).chain(rows.note()));
        Ok(Read { values: rows.keep(data.values), columns: data.names, factors, rows, notes })
    }
}
