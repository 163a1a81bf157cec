//! Matches the rows of another file to those of the data.

use std::collections::HashMap;

use levelset_core::{Context, Error, Matrix, Result, Within};
use ndarray::s;

use super::{Rows, notes_on};
use crate::{Dataset, EmptyRows, Input, ReadOptions, TextColumn, read_dataset};

impl Rows {
    /// The row of each name in an identifier `column`, unless a name repeats or a kept row has none.
    pub fn index<'a>(&self, column: &'a TextColumn) -> Option<HashMap<&'a String, usize>> {
        let mut index = HashMap::new();
        let mut add = |(name, row): (&'a String, usize)| match name.is_empty() {
            true => !self.is_kept(row),
            false => index.insert(name, row).is_none(),
        };
        let is_key = column.cells.iter().zip(0..).all(&mut add);
        is_key.then_some(index)
    }

    /// The first of these identifiers and of `other` that name the same rows, where one of the two has no name,
    /// as a data frame's index has none. Numbers do not count, since they may only number the rows.
    pub fn same_rows<'a>(
        &'a self,
        other: &'a [TextColumn],
    ) -> Option<(&'a TextColumn, &'a TextColumn)> {
        let is_worded =
            |own: &&TextColumn| own.cells.iter().any(|cell| cell.parse::<f64>().is_err());
        let pairs = self
            .identifiers
            .iter()
            .filter(is_worded)
            .flat_map(|ours| other.iter().map(move |theirs| (ours, theirs)));
        pairs.filter(|(ours, theirs)| ours.name.is_empty() || theirs.name.is_empty()).find(
            |(ours, theirs)| {
                let is_there =
                    |index: HashMap<_, _>| theirs.cells.iter().any(|cell| index.contains_key(cell));
                let mut seen = std::collections::HashSet::new();
                theirs.cells.iter().all(|cell| seen.insert(cell))
                    && self.index(ours).is_some_and(is_there)
            },
        )
    }

    /// Fails if an identifier that the `other` file shares shows its rows to be in another order.
    fn check_order(&self, other: &[TextColumn]) -> Result<()> {
        let sorted = |column: &TextColumn| {
            let mut cells = column.cells.clone();
            cells.sort_unstable();
            cells
        };
        let unnamed = self.same_rows(other);
        for ours in &self.identifiers {
            let is_index = |theirs: &TextColumn| {
                unnamed.is_some_and(|own| std::ptr::eq(own.0, ours) && std::ptr::eq(own.1, theirs))
            };
            let is_shared = |theirs: &&TextColumn| {
                theirs.name.eq_ignore_ascii_case(&ours.name) || is_index(theirs)
            };
            for theirs in other.iter().filter(is_shared).filter(|own| own.cells != ours.cells) {
                let mut differing =
                    (0..self.total).filter(|&row| ours.cells[row] != theirs.cells[row]);
                // An unnamed index may count from 0 in one file, and from 1 in the other.
                let moved = match self
                    .index(ours)
                    .filter(|_| !ours.name.is_empty() || is_index(theirs))
                {
                    Some(index) => differing.find(|&row| index.contains_key(&theirs.cells[row])),
                    None => differing.next().filter(|_| sorted(ours) == sorted(theirs)),
                };
                if let Some(row) = moved {
                    return Err(Error::input(format!(
                        "row {row} (counting from 0) is '{}' in the data and '{}' here; put the rows \
                         in the same order",
                        ours.cells[row], theirs.cells[row]
                    )));
                }
            }
        }
        Ok(())
    }

    /// For each row, its row in another file of `count` rows in the same order.
    pub fn places_in(
        &self,
        count: usize,
        identifiers: &[TextColumn],
        empty: &EmptyRows,
    ) -> Option<Result<Vec<Option<usize>>>> {
        let places = self.empty.align(self.total, empty, count)?;
        let theirs: Vec<TextColumn> = identifiers.iter().map(|own| placed(own, &places)).collect();
        Some(self.check_order(&theirs).map(|()| places))
    }

    /// `table` with one row for each of these, dropped or not.
    pub fn matched(&self, mut table: Dataset) -> Result<Dataset> {
        // Saved without an index, pandas' names for two or three columns look like a row of data.
        let (count, width) = table.values.dim();
        let counts = || table.values.row(0).iter().zip(0..).all(|(&name, k)| name == f64::from(k));
        let is_bare = table.names.is_none() && table.identifiers.is_empty();
        let is_dense = [&self.empty, &table.empty_rows].iter().all(|own| own.count() == 0);
        if is_bare && is_dense && count == self.total + 1 && width > 1 && counts() {
            table.values = table.values.slice(s![1.., ..]).to_owned();
            table.notes = vec!["read 0, 1, … in its first row as the names of its columns".into()];
        }
        let count = table.values.nrows();
        let places = self.places_in(count, &table.identifiers, &table.empty_rows);
        let places = places.ok_or_else(|| {
            let (data, total) = (self.path.display(), self.total);
            Error::input(format!(
                "it has {count} rows, but {data} has {total}; give one row for each"
            ))
        })??;
        if !places.iter().copied().eq((0..count).map(Some)) {
            let value = |(row, column): (usize, usize)| {
                places[row].map_or(f64::NAN, |row| table.values[[row, column]])
            };
            table.values = Matrix::from_shape_fn((self.total, table.values.ncols()), value);
            table.identifiers.iter_mut().for_each(|own| *own = placed(own, &places));
        }
        Ok(table)
    }

    /// The table in `input`, [`matched`](Self::matched). Its notes name it.
    pub fn read_beside(
        &self,
        input: &Input,
        options: &ReadOptions,
        cx: &Context,
    ) -> Result<Dataset> {
        let mut table = self.matched(read_dataset(input, options, cx)?).within(input.display())?;
        table.notes = notes_on(input.name(), &table.notes);
        Ok(table)
    }
}

fn placed(column: &TextColumn, places: &[Option<usize>]) -> TextColumn {
    let cell =
        |place: &Option<usize>| place.map_or_else(String::new, |at| column.cells[at].clone());
    TextColumn::new(&column.name, places.iter().map(cell).collect())
}
