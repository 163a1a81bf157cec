//! Giving a fitted factor the units or the names of a few labelled rows.

mod block;
mod classes;
mod path;

use levelset_core::{Context, Error, Matrix, Result, Row, View, message};
use ndarray::{Axis, s};

use crate::kind::{FactorKind, Units};
use crate::table::factor_index;
use crate::{Calibration, DisentanglerFit, Doubt};

/// A straight line through fewer leaves nothing to check it with.
const MIN_LABELS: usize = 4;
const FOLDS: usize = 20;
/// The least cross-validated R² on labelled rows for a factor to stay trusted.
const LEAST_R2: f64 = 0.5;

fn too_few(factor: &str, count: usize, least: usize) -> Error {
    Error::input(format!(
        "{factor} has {count} usable labels; calibration needs at least {least}, not all equal, and \
         10 or more for a useful error"
    ))
}

impl DisentanglerFit {
    /// The place and the kind of `factor`, which is to be calibrated on these `rows`.
    fn uncalibrated(
        &self,
        factor: &str,
        mut rows: impl Iterator<Item = usize>,
    ) -> Result<(usize, FactorKind)> {
        let j = factor_index(&self.model.parts.names, factor)?;
        if self.findings.factors[j].calibration.is_some() {
            return Err(Error::input(format!(
                "{factor} is already calibrated; calibrate a copy of the fit"
            )));
        }
        match rows.find(|&row| row >= self.values.nrows()) {
            None => Ok((j, self.model.parts.coordinates[j].kind())),
            Some(row) => Err(Error::input(format!(
                "{factor} has a label for row {row}; rows are from 0 to {}",
                self.values.nrows() - 1
            ))),
        }
    }

    fn record(&mut self, j: usize, calibration: Calibration) {
        let findings = &mut self.findings.factors[j];
        if calibration.r2 < LEAST_R2 {
            findings.doubts.push(Doubt::Calibration);
            findings.trusted = false;
        }
        findings.calibration = Some(calibration);
        self.write_verdicts();
    }

    /// `fitted` are the factor's values as its head gives them.
    fn convert(&mut self, j: usize, fitted: View, units: Units) {
        self.values.slice_mut(s![.., self.model.columns_of(j)]).assign(&units.apply(fitted));
        self.model.parts.coordinates[j].units = Some(units);
    }

    /// Gives `factor` the sign and units of a few `labels`, each a row of the data and its value.
    /// An angle's labels are in units of `period`, or else of the period that it has now. Classes take
    /// the median of their labels in place of their numbers, if each has one.
    ///
    /// # Errors
    /// If the factor or a row is unknown, it is a block or already calibrated, or fewer than four labels are usable.
    pub fn calibrate(
        &mut self,
        factor: &str,
        labels: &[(usize, f64)],
        period: Option<f64>,
        cx: &Context,
    ) -> Result<()> {
        let (j, kind) = self.uncalibrated(factor, labels.iter().map(|label| label.0))?;
        if let Some((row, value)) = labels.iter().find(|(_, value)| value.is_infinite()) {
            return Err(Error::input(message![
                "{factor} has the label {value} for row ",
                Row(*row),
                "; labels must be finite"
            ]));
        }
        let fitted =
            self.values.slice(s![.., self.model.columns_of(j)]).mapv(|value| kind.as_fitted(value));
        let pairs = labels.iter().map(|&(row, label)| (fitted[[row, 0]], label));
        let pairs = pairs.filter(|pair| !pair.0.is_nan() && !pair.1.is_nan());
        let calibration = match kind {
            FactorKind::Block { dimension } => {
                return Err(Error::input(format!(
                    "{factor} is a block of {dimension} dimensions, and needs as many numbers in each label"
                )));
            }
            FactorKind::Classes { .. } => {
                let pairs = Vec::from_iter(pairs.map(|(class, label)| (class as usize, label)));
                let classes = &mut self.findings.factors[j].classes;
                let (numbers, calibration) = classes::numbers(factor, classes.len(), &pairs)?;
                classes
                    .iter_mut()
                    .zip(&numbers)
                    .for_each(|(class, number)| class.name = number.map(|own| own.to_string()));
                match numbers.into_iter().collect::<Option<Vec<f64>>>() {
                    Some(values) => {
                        classes.iter_mut().zip(&values).for_each(|(class, &value)| class.value = value);
                        self.convert(j, fitted.view(), Units::Classes { values });
                    }
                    None => self.findings.notes.push(message![
                        "Some class of {factor} has no labelled row, so its column keeps the classes' numbers."
                    ]),
                }
                calibration
            }
            _ => {
                let kind_of_labels = kind.of_labels(period)?;
                let (units, calibration) =
                    path::calibrate(factor, &Vec::from_iter(pairs), kind_of_labels, cx)?;
                let findings = &mut self.findings.factors[j];
                if let Some(output) =
                    findings.closest_output.as_mut().filter(|_| units.at(0.0).1 < 0.0)
                {
                    output.spearman *= -1.0;
                }
                findings.period = kind_of_labels.period();
                self.convert(j, fitted.view(), units);
                calibration
            }
        };
        self.record(j, calibration);
        Ok(())
    }

    /// Names the classes of `factor` after a few `labels`, each a row of the data and the name of its class.
    /// The factor's column keeps the classes' numbers.
    ///
    /// # Errors
    /// As [`calibrate`](Self::calibrate), or if the factor is not classes.
    pub fn name_classes(&mut self, factor: &str, labels: &[(usize, &str)]) -> Result<()> {
        let (j, kind) = self.uncalibrated(factor, labels.iter().map(|label| label.0))?;
        let FactorKind::Classes { count: Some(count) } = kind else {
            return Err(Error::input(message![
                "the labels of {factor} are names, but it was not recovered as classes; pass ",
                levelset_core::Setting::new("classes").at(factor),
                ", or give numbers"
            ]));
        };
        let column = self.values.column(self.model.columns_of(j).start);
        let known = labels.iter().filter(|(row, _)| !column[*row].is_nan());
        let pairs = Vec::from_iter(known.map(|&(row, name)| (column[row] as usize, name)));
        let (names, calibration) = classes::names(factor, count, &pairs)?;
        self.findings.factors[j]
            .classes
            .iter_mut()
            .zip(&names)
            .for_each(|(class, name)| class.name.clone_from(name));
        self.model.parts.coordinates[j].class_names = names;
        self.record(j, calibration);
        Ok(())
    }

    /// Gives the block `factor` the axes and units of its `labels` on a few `rows`, by an affine map. There is
    /// a column of labels for each dimension.
    ///
    /// # Errors
    /// As [`calibrate`](Self::calibrate), or if the labels have another shape.
    pub fn calibrate_block(
        &mut self,
        factor: &str,
        rows: &[usize],
        labels: View,
        cx: &Context,
    ) -> Result<()> {
        let (j, kind) = self.uncalibrated(factor, rows.iter().copied())?;
        if kind != (FactorKind::Block { dimension: labels.ncols() }) || rows.len() != labels.nrows()
        {
            return Err(Error::input(format!(
                "{factor} has {} dimensions and {} labelled rows, but its labels are {} by {}; give a column for each dimension",
                kind.columns(),
                rows.len(),
                labels.nrows(),
                labels.ncols()
            )));
        }
        let fitted: Matrix = self.values.slice(s![.., self.model.columns_of(j)]).to_owned();
        let is_usable =
            |&at: &usize| (fitted.row(rows[at]).sum() + labels.row(at).sum()).is_finite();
        let usable = Vec::from_iter((0..rows.len()).filter(is_usable));
        let values = fitted.select(Axis(0), &Vec::from_iter(usable.iter().map(|&at| rows[at])));
        let (units, calibration) =
            block::calibrate(factor, values.view(), labels.select(Axis(0), &usable).view(), cx)?;
        self.convert(j, fitted.view(), units);
        self.record(j, calibration);
        Ok(())
    }
}
