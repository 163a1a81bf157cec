//! Known values of the factors: a whole table to score against, or a few rows to calibrate with.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::path::PathBuf;

use levelset_core::{Context, Error, Matrix, Result, Setting, Vector, Within, find_name, message};
use levelset_disentangle::{Disentangler, DisentanglerFit, Doubt, FactorFindings, Kind};
use levelset_io::{Dataset, Input, read_dataset};
use ndarray::{ArrayView1, Axis, concatenate};

use crate::job::{Rows, column_names, notes_on, side_options};

/// A column of text with more distinct cells than this is not taken for a factor that has no name.
const MOST_CLASSES: usize = 40;

/// True factors, by row of the data. An unknown value is NaN.
pub(super) struct Labels {
    pub(super) path: PathBuf,
    pub(super) names: Vec<String>,
    /// A column of text holds each cell's place among its `words`.
    pub(super) values: Matrix,
    /// For each column of text, its distinct cells. A column of numbers has none.
    words: Vec<Vec<String>>,
    /// The rows for which the file lists only some of its factors, or none.
    pub(super) gaps: Vec<usize>,
    /// What was skipped or left unused.
    pub(super) notes: Vec<String>,
}

/// The data's row for each row of `labels`, if a shared identifier or a `row` column tells.
fn rows_of(labels: &Dataset, data: &Rows) -> Result<Option<Vec<usize>>> {
    let rows = data.total();
    let unknown = |cell: &String, what: &str| {
        Error::input(format!("'{cell}' is not {what}; correct it or remove its row"))
    };
    for key in &labels.identifiers {
        let Some(own) =
            data.identifiers.iter().find(|own| own.name.eq_ignore_ascii_case(&key.name))
        else {
            continue;
        };
        if let Some(index) = data.index(own) {
            let what = format!("in the data's column '{}'", own.name);
            return key
                .cells
                .iter()
                .map(|cell| index.get(cell).copied().ok_or_else(|| unknown(cell, &what)).map(Some))
                .collect();
        }
    }
    if let Some(key) = labels.identifiers.iter().find(|key| key.name.eq_ignore_ascii_case("row")) {
        let what = format!("a row of the data, from 0 to {}", rows.saturating_sub(1));
        let row = |cell: &String| {
            // A column with gaps leaves pandas as 7.0.
            let whole = |row: &f64| row.fract() == 0.0 && (0.0..rows as f64).contains(row);
            cell.parse()
                .ok()
                .filter(whole)
                .map(|row| row as usize)
                .ok_or_else(|| unknown(cell, &what))
        };
        return key.cells.iter().map(row).collect::<Result<_>>().map(Some);
    }
    Ok(None)
}

/// Each row of `labels` with its row of the data: as [`rows_of`] tells, or else by position.
fn pairs(labels: &Dataset, data: &Rows) -> Result<Vec<(Option<usize>, usize)>> {
    if let Some(rows) = rows_of(labels, data)? {
        return Ok((0..).map(Some).zip(rows).collect());
    }
    let count = labels.values.nrows();
    let places = data.places_in(count, &labels.identifiers, &labels.empty_rows).ok_or_else(|| {
        Error::input(format!(
            "there are {count} rows, but the data has {}; add a column 'row' that counts the data's rows from 0, \
             or give one row for each",
            data.total()
        ))
    })??;
    Ok(places.into_iter().zip(0..).collect())
}

/// The period of an angle's labels: as declared, or 2π or 360 if they span one of those.
pub(super) fn period_of(
    factor: &FactorFindings,
    labels: ArrayView1<f64>,
    settings: &Disentangler,
) -> Result<Option<f64>> {
    let declared = settings
        .periodic
        .iter()
        .find(|(name, _)| name.to_lowercase() == factor.name.to_lowercase());
    let (least, most) = labels.fold((f64::MAX, f64::MIN), |(a, b), &v| (a.min(v), b.max(v)));
    let declared = declared.map(|(_, &period)| period);
    let spans = |period: &f64| most - least > period / 2.0 && most - least <= period * 1.001;
    if factor.period.is_none() {
        return Ok(None);
    }
    let period = (declared.filter(|&period| period != TAU))
        .or_else(|| [TAU, 360.0].into_iter().find(spans))
        .or(declared.filter(|_| most - least <= TAU));
    let otherwise = if declared.is_some() {
        message!["do not declare it"]
    } else {
        Setting::new("detect_periodic").off().into()
    };
    period.map(Some).ok_or_else(|| {
        Error::input(message![
            &factor.name,
            " was recovered as an angle, but its labels span neither radians nor degrees; pass ",
            Setting::new("periodic").at(format!("{}=PERIOD", factor.name)),
            ", or if it is no angle, ",
            otherwise
        ])
    })
}

/// The name under which the column `name` is kept, if it is one of `factors` or a coordinate of one.
/// Factors that are yet to be found may have any.
fn known_as(name: &str, factors: &[String]) -> Option<String> {
    let coordinate = || {
        let (stem, axis) = name.rsplit_once('_')?;
        Some(format!("{}_{}", factors[find_name(factors, stem)?], axis.parse::<usize>().ok()?))
    };
    let own = find_name(factors, name).map(|j| factors[j].clone());
    own.or_else(coordinate).or_else(|| factors.is_empty().then(|| name.to_owned()))
}

/// Moves the text columns that hold classes from the identifiers to the values, and returns each column's words.
fn number_classes(labels: &mut Dataset, data: &Rows, factors: &[String]) -> Vec<Vec<String>> {
    let mut all = vec![Vec::new(); labels.values.ncols()];
    for column in std::mem::take(&mut labels.identifiers) {
        let cells = column.cells.iter().map(|cell| cell.trim());
        let is_missing = |cell: &str| ["", "NA", "N/A", "NaN", "nan", "?"].contains(&cell);
        // Names that differ only in case are one, under its first spelling.
        let present = cells.clone().filter(|cell| !is_missing(cell)).rev();
        let spellings = BTreeMap::from_iter(present.map(|cell| (cell.to_lowercase(), cell)));
        let (keys, words): (Vec<String>, Vec<&str>) = spellings.into_iter().unzip();
        let is_key = data
            .identifiers
            .iter()
            .map(|own| own.name.as_str())
            .chain(["row", ""])
            .any(|name| name.eq_ignore_ascii_case(&column.name));
        let is_factor = match factors {
            [] => !is_key && (2..=MOST_CLASSES).contains(&words.len()),
            _ => find_name(factors, &column.name).is_some(),
        };
        if !is_factor {
            labels.identifiers.push(column);
            continue;
        }
        // Whole numbers under a name such as `batch_id` are read as text too.
        let numbers: Option<Vec<f64>> = words.iter().map(|word| word.parse().ok()).collect();
        let value = |at: usize| numbers.as_ref().map_or(at as f64, |numbers| numbers[at]);
        let values = Vector::from_iter(
            cells.map(|cell| keys.binary_search(&cell.to_lowercase()).map_or(f64::NAN, value)),
        );
        labels.values = concatenate![Axis(1), labels.values, values.insert_axis(Axis(1))];
        all.push(if numbers.is_some() {
            Vec::new()
        } else {
            words.into_iter().map(str::to_owned).collect()
        });
        labels.names.get_or_insert_default().push(column.name);
        // The reader has called it an identifier.
        labels.notes.retain(|note| !note.starts_with(levelset_io::SET_ASIDE));
    }
    all
}

impl Labels {
    pub(super) fn read(
        input: &Input,
        data: &Rows,
        factors: &[String],
        cx: &Context,
    ) -> Result<Self> {
        let mut labels = read_dataset(input, &side_options(&[]).with_text_sufficient(), cx)?;
        let words = number_classes(&mut labels, data, factors);
        // A column that numbers the rows is expected here, so it is no news that it was set aside.
        if labels.identifiers.iter().all(|column| column.name.eq_ignore_ascii_case("row")) {
            labels.notes.retain(|note| !note.starts_with(levelset_io::SET_ASIDE));
        }
        let aligned = || {
            let own = match &labels.names {
                Some(names) => names.clone(),
                None if labels.values.ncols() == factors.len() => factors.to_vec(),
                None if factors.is_empty() => column_names(None, labels.values.ncols()),
                None => Vec::new(),
            };
            let found =
                own.iter().zip(0..).filter_map(|(name, at)| Some((known_as(name, factors)?, at)));
            let mut found: Vec<(String, usize)> = found.collect();
            let place = |name: &str| {
                find_name(factors, name).or_else(|| find_name(factors, name.rsplit_once('_')?.0))
            };
            found.sort_by_key(|(name, _)| place(name));
            if found.is_empty() {
                return Err(Error::input(format!(
                    "no column is named after a factor; use the names {}",
                    factors.join(", ")
                )));
            }
            let labelled = |column: usize| labels.values.column(column).iter().any(|v| !v.is_nan());
            // An empty column would leave no row on which everything is known.
            if found.iter().any(|own| labelled(own.1)) {
                found.retain(|own| labelled(own.1));
            }
            let mut values = Matrix::from_elem((data.total(), found.len()), f64::NAN);
            let pairs = pairs(&labels, data)?;
            for &(own, row) in &pairs {
                let Some(label) = own.map(|own| labels.values.row(own)) else { continue };
                for (target, (name, column)) in values.row_mut(row).iter_mut().zip(&found) {
                    if (*target - label[*column]).abs() > 0.0 {
                        return Err(Error::input(format!(
                            "row {row} has two different labels for {name}; keep one"
                        )));
                    }
                    *target = target.max(label[*column]);
                }
            }
            let used =
                |column: usize| found.iter().any(|(_, own)| *own == column) && labelled(column);
            let unused = own.iter().enumerate().filter(|&(column, _)| !used(column));
            let unused: Vec<&str> = unused.map(|(_, name)| name.as_str()).collect();
            let note = (!unused.is_empty()).then(|| {
                format!(
                    "These columns of {} are empty or name no factor, and were not used: {}.",
                    input.display(),
                    unused.join(", ")
                )
            });
            let wanted: Vec<usize> = (0..found.len()).filter(|&at| labelled(found[at].1)).collect();
            let has_gap = |&row: &usize| wanted.iter().any(|&at| values[[row, at]].is_nan());
            Ok(Self {
                gaps: pairs.into_iter().map(|pair| pair.1).filter(has_gap).collect(),
                notes: notes_on(input.name(), &labels.notes).into_iter().chain(note).collect(),
                path: input.name().to_owned(),
                words: found.iter().map(|own| words[own.1].clone()).collect(),
                names: found.into_iter().map(|(name, _)| name).collect(),
                values,
            })
        };
        aligned().within(input.display())
    }

    /// Those of the rows that were not dropped.
    pub(super) fn kept(self, rows: &Rows) -> Self {
        Self { values: rows.keep(self.values), ..self }
    }

    /// Its columns that hold names.
    pub(super) fn of_names(&self) -> impl Iterator<Item = &String> {
        self.names.iter().zip(&self.words).filter(|(_, words)| !words.is_empty()).map(|own| own.0)
    }

    /// Its columns that belong to `factor`: that of its name, or a block's coordinates.
    pub(super) fn columns_of(&self, factor: &FactorFindings) -> Vec<usize> {
        let is_own = |name: &String| match name.strip_prefix(&factor.name) {
            Some("") => true,
            Some(rest) => {
                factor.kind == Kind::Block
                    && rest.strip_prefix('_').is_some_and(|axis| axis.parse::<usize>().is_ok())
            }
            None => false,
        };
        let mut columns =
            Vec::from_iter((0..self.names.len()).filter(|&at| is_own(&self.names[at])));
        columns.sort_by_key(|&at| &self.names[at]);
        columns
    }

    /// Calibrates each factor that has labels.
    pub(super) fn calibrate(
        &self,
        fit: &mut DisentanglerFit,
        settings: &Disentangler,
        cx: &Context,
    ) -> Result<()> {
        let factors = fit.findings.factors.clone();
        if fit.findings.table.learned
            && factors.iter().all(|factor| self.columns_of(factor).is_empty())
        {
            let names = fit.findings.table_factors.join(", ");
            let fault =
                format!("no column is named after a factor; those that were found are {names}");
            return Err(Error::input(fault).within(self.path.display()));
        }
        for factor in &factors {
            let (name, columns) = (&factor.name, self.columns_of(factor));
            let values = self.values.select(Axis(1), &columns);
            let rows = Vec::from_iter(
                (0..values.nrows())
                    .filter(|&row| values.row(row).iter().any(|label| !label.is_nan())),
            );
            let Some(&first) = columns.first().filter(|_| !rows.is_empty()) else { continue };
            let labels = rows.iter().map(|&row| (row, values[[row, 0]]));
            let calibrated = if !self.words[first].is_empty() {
                let names = labels.map(|(row, at)| (row, self.words[first][at as usize].as_str()));
                fit.name_classes(name, &Vec::from_iter(names))
            } else if factor.doubts.contains(&Doubt::UndeclaredBlock)
                && columns.len() != factor.columns.len()
            {
                let count = factor.columns.len();
                fit.findings.notes.push(message![
                    "{name} came out as a block of {count} dimensions, so its labels were not used."
                ]);
                Ok(())
            } else if factor.kind == Kind::Block {
                fit.calibrate_block(name, &rows, values.select(Axis(0), &rows).view(), cx)
            } else {
                let period = period_of(factor, values.column(0), settings);
                period.and_then(|period| fit.calibrate(name, &Vec::from_iter(labels), period, cx))
            };
            calibrated.within(self.path.display())?;
        }
        Ok(())
    }
}
