//! A whole fit, from rows and tasks to calibrated factors.

use levelset_core::batch::{check_shape, map_chunks};
use levelset_core::{Context, Error, Matrix, Result, Row, TrainedModel, View, message};
use ndarray::Axis;

use crate::audit::verdict;
use crate::calibrate::calibrate;
use crate::design::Design;
use crate::signals::{Signals, check_input};
use crate::table::factor_index;
use crate::{Disentangler, Doubt, Factors, Findings, Method, Model, Tasks};

/// The least cross-validated R² on labelled rows for a factor to stay trusted.
const LEAST_CALIBRATED_R2: f64 = 0.5;

/// Recovered factors, a model for new rows, and the evidence.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DisentanglerFit {
    /// One row per row of the data, and one column per factor. Until it is calibrated, a factor has
    /// mean 0, variance 1 and an arbitrary sign, and an angle an arbitrary origin and sense.
    pub values: Matrix,
    /// The same map, for new rows.
    pub model: Factors,
    /// How far to trust each factor.
    pub findings: Findings,
    signals: Signals,
    design: Design,
}

impl Disentangler {
    /// Recovers the factors of `tasks` from the rows `x` that their models read.
    ///
    /// Time is linear in the rows. The fit itself uses at most [`fit_rows`](Self::fit_rows) of them,
    /// and holds `fit_rows × landmarks` numbers per factor.
    ///
    /// # Errors
    /// If the table or a setting is invalid, a model cannot take the data or gives a non-finite
    /// output, a factor has only constant outputs, fewer than 30 distinct rows are complete, or the paper's method lacks gradients.
    pub fn fit(&self, x: View, tasks: &Tasks, cx: &Context) -> Result<DisentanglerFit> {
        let table = tasks.table().pattern()?;
        let choices = self.validate(&table)?;
        let models: Vec<Model> = tasks.tasks.iter().map(|task| task.model.clone()).collect();
        check_input(&models, x, |row| row)?;
        if self.method == Method::Paper {
            let cure = |error: Error| {
                Error::input(message![
                    error.message(),
                    ". The paper's method needs them; use the joint method"
                ])
            };
            models.iter().try_for_each(|model| model.gradients().map(|_| ())).map_err(cure)?;
        }
        let (observed, design) = self.observe(x, &tasks.tasks, &table, cx)?;
        let (model, mut findings) = self.recover(&observed, design.clone(), &choices, cx)?;

        let signals = observed.signals;
        findings.rows = x.nrows();
        if models.iter().any(Model::is_predictions) {
            let missing =
                |_, x: View| Ok(signals.eval(x, cx)?.sum_axis(Axis(1)).insert_axis(Axis(1)));
            let sums = map_chunks(x, 4096, 1, "finding incomplete rows", cx, missing)?;
            findings.incomplete_rows =
                (0..x.nrows()).filter(|&row| sums[[row, 0]].is_nan()).collect();
        }
        let values = model.eval(x, cx)?;
        let mut fit = DisentanglerFit { values, model, findings, signals, design };
        fit.write_verdicts();
        Ok(fit)
    }
}

impl DisentanglerFit {
    fn write_verdicts(&mut self) {
        for j in 0..self.findings.factors.len() {
            self.findings.factors[j].verdict = verdict(&self.findings.factors[j], &self.findings);
        }
    }

    /// Gives `factor` the sign and units of a few `labels`, each a row of the data and its value.
    /// An angle's labels are in units of `period`, or else of the period that it has now.
    ///
    /// # Errors
    /// If the factor or a row is unknown, it is already calibrated, or fewer than four labels are usable.
    pub fn calibrate(
        &mut self,
        factor: &str,
        labels: &[(usize, f64)],
        period: Option<f64>,
        cx: &Context,
    ) -> Result<()> {
        let j = factor_index(&self.model.0.names, factor)?;
        let findings = &mut self.findings.factors[j];
        if findings.calibration.is_some() {
            return Err(Error::input(format!(
                "{factor} is already calibrated; calibrate a copy of the fit"
            )));
        }
        if let Some((row, value)) =
            labels.iter().find(|(row, value)| *row >= self.values.nrows() || value.is_infinite())
        {
            return Err(Error::input(message![
                "{factor} has the label {value} for row ",
                Row(*row),
                format!("; labels must be finite, and rows from 0 to {}", self.values.nrows() - 1)
            ]));
        }
        let kind = self.model.0.coordinates[j].kind();
        let kind_of_labels = kind.of_labels(period)?;
        let pairs =
            labels.iter().map(|&(row, label)| (kind.as_fitted(self.values[[row, j]]), label));
        let pairs: Vec<(f64, f64)> =
            pairs.filter(|pair| !pair.0.is_nan() && !pair.1.is_nan()).collect();
        let (units, calibration) = calibrate(factor, &pairs, kind_of_labels, cx)?;
        self.values.column_mut(j).mapv_inplace(|value| units.at(kind.as_fitted(value)).0);
        if let Some(output) = findings.closest_output.as_mut().filter(|_| units.at(0.0).1 < 0.0) {
            output.spearman *= -1.0;
        }
        if calibration.r2 < LEAST_CALIBRATED_R2 {
            findings.doubts.push(Doubt::Calibration);
            findings.trusted = false;
        }
        (findings.period, findings.calibration) = (kind_of_labels.period(), Some(calibration));
        self.model.0.coordinates[j].units = Some(units);
        self.write_verdicts();
        Ok(())
    }

    /// The standardised value of each of [`Findings::outputs`] for the rows `x`, as the methods read
    /// it. For unordered classes it is that of the first class.
    #[doc(hidden)]
    pub fn outputs(&self, x: View, cx: &Context) -> Result<Matrix> {
        check_shape("the data", x.dim(), (x.nrows(), self.signals.input_dim()))?;
        let firsts: Vec<usize> =
            self.design.measurements.iter().map(|measurement| measurement.signals.start).collect();
        Ok(self.signals.of_rows(x, 0, cx)?.select(Axis(1), &firsts))
    }
}
