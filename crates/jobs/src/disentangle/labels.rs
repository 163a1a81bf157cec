//! Known values of the factors: a whole table to score against, or a few rows to calibrate with.

use std::f64::consts::TAU;
use std::path::PathBuf;

use levelset_core::{Context, Error, Matrix, Result, Setting, Within, find_name, message};
use levelset_disentangle::{Disentangler, DisentanglerFit, FactorFindings};
use levelset_io::{Dataset, Input, read_dataset};
use levelset_validate::Scoring;
use ndarray::{ArrayView1, Axis};

use super::TruthScores;
use crate::job::{Rows, notes_on, side_options};

/// Rows on which the existing outputs are scored, at most.
const OUTPUT_ROWS: usize = 20_000;

/// True factors, by row of the data. An unknown value is NaN.
pub(super) struct Labels {
    path: PathBuf,
    pub(super) names: Vec<String>,
    pub(super) values: Matrix,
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
fn period_of(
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

impl Labels {
    pub(super) fn read(
        input: &Input,
        data: &Rows,
        factors: &[String],
        cx: &Context,
    ) -> Result<Self> {
        let labels = read_dataset(input, &side_options(&[]), cx)?;
        let aligned = || {
            let own = match &labels.names {
                Some(names) => names.clone(),
                None if labels.values.ncols() == factors.len() => factors.to_vec(),
                None => Vec::new(),
            };
            let mut found: Vec<(String, usize)> = factors
                .iter()
                .filter_map(|name| Some((name.clone(), find_name(&own, name)?)))
                .collect();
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

    /// Calibrates each factor that has labels.
    pub(super) fn calibrate(
        &self,
        fit: &mut DisentanglerFit,
        settings: &Disentangler,
        cx: &Context,
    ) -> Result<()> {
        for (name, column) in self.names.iter().zip(self.values.columns()) {
            let labels: Vec<(usize, f64)> =
                column.iter().copied().enumerate().filter(|(_, label)| !label.is_nan()).collect();
            if let Some(factor) = fit
                .findings
                .factors
                .iter()
                .find(|factor| factor.name == *name && !labels.is_empty())
            {
                let period = period_of(factor, column, settings).within(self.path.display())?;
                fit.calibrate(name, &labels, period, cx).within(self.path.display())?;
            }
        }
        Ok(())
    }

    /// Scores the factors, and the existing outputs, on the rows where everything is known.
    pub(super) fn score(
        &self,
        fit: &DisentanglerFit,
        data: &Dataset,
        settings: &Disentangler,
        cx: &Context,
    ) -> Result<TruthScores> {
        let scored = || {
            let mut known: Vec<bool> =
                self.values.rows().into_iter().map(|row| !row.sum().is_nan()).collect();
            fit.findings.incomplete_rows.iter().for_each(|&row| known[row] = false);
            let rows: Vec<usize> = (0..known.len()).filter(|&row| known[row]).collect();
            let periods = self.names.iter().zip(self.values.columns()).map(|(name, column)| {
                let factor = fit.findings.factors.iter().find(|factor| factor.name == *name);
                factor.map_or(Ok(None), |factor| period_of(factor, column, settings))
            });
            let scoring = Scoring::default()
                .with_seed(settings.seed)
                .with_factor_periods(periods.collect::<Result<_>>()?);
            let of = |values: &Matrix, rows: &[usize]| values.select(Axis(0), rows);
            let scores = scoring.clone().with_code_periods(fit.model.periods());
            let scores =
                scores.score(of(&fit.values, &rows).view(), of(&self.values, &rows).view(), cx)?;

            // Every k-th row of a sorted grid could miss most levels of a factor.
            let sample = settings.seed.random().distinct(rows.len(), OUTPUT_ROWS);
            let rows: Vec<usize> = sample.into_iter().map(|place| rows[place]).collect();
            let outputs = fit.outputs(of(&data.values, &rows).view(), cx)?;
            let r2 = scoring.r2_matrix(outputs.view(), of(&self.values, &rows).view(), cx)?;
            let best = r2.columns().into_iter().filter_map(|column| {
                let (output, r2) =
                    fit.findings.outputs.iter().zip(column).max_by(|a, b| a.1.total_cmp(b.1))?;
                Some((output.name.clone(), *r2))
            });
            let (best_output, best_output_r2) = best.unzip();
            Ok(TruthScores { factors: self.names.clone(), scores, best_output, best_output_r2 })
        };
        scored().within(self.path.display())
    }
}
