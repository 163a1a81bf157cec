//! A whole fit, from rows and tasks to factors.

use levelset_core::batch::{check_shape, map_chunks};
use levelset_core::{Context, Error, Matrix, Result, TrainedModel, View, message};
use ndarray::Axis;

use crate::audit::verdict;
use crate::design::Design;
use crate::signals::{Signals, check_input};
use crate::{Disentangler, Factors, Findings, Method, Model, Tasks};

/// Recovered factors, a model for new rows, and the evidence.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DisentanglerFit {
    /// One row per row of the data, and one column per factor, or for a block one per dimension. Until it is
    /// calibrated, a line has mean 0, variance 1 and an arbitrary sign, and an angle an arbitrary origin and sense.
    pub values: Matrix,
    /// For each factor that is classes, the probability of each row's class.
    pub confidence: Matrix,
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
        let rows = tasks.table();
        let table = rows.pattern()?;
        self.check()?;
        // The names of factors that are yet to be found are checked once they are.
        if !table.factors.is_empty() {
            self.validate(&table)?;
        }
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
        let (attempt, choices, settled) = self.settle(&observed, design.clone(), &rows, cx)?;
        let (model, mut findings) = attempt.finish(self, &observed, &choices, settled, cx)?;

        let signals = observed.signals;
        findings.rows = x.nrows();
        if models.iter().any(Model::is_predictions) {
            let missing =
                |_, x: View| Ok(signals.eval(x, cx)?.sum_axis(Axis(1)).insert_axis(Axis(1)));
            let sums = map_chunks(x, 4096, 1, "finding incomplete rows", cx, missing)?;
            findings.incomplete_rows =
                (0..x.nrows()).filter(|&row| sums[[row, 0]].is_nan()).collect();
        }
        let (values, confidence) = model.with_confidence(x, cx)?;
        let mut fit = DisentanglerFit { values, confidence, model, findings, signals, design };
        fit.write_verdicts();
        Ok(fit)
    }
}

impl DisentanglerFit {
    pub(crate) fn write_verdicts(&mut self) {
        for j in 0..self.findings.factors.len() {
            self.findings.factors[j].verdict = verdict(&self.findings.factors[j], &self.findings);
        }
    }

    /// The standardised value of each of [`Findings::outputs`] for the rows `x`, as the methods read
    /// it. For unordered classes it is that of the first class, and for an embedding its first direction.
    #[doc(hidden)]
    pub fn outputs(&self, x: View, cx: &Context) -> Result<Matrix> {
        check_shape("the data", x.dim(), (x.nrows(), self.signals.input_dim()))?;
        let firsts: Vec<usize> =
            self.design.measurements.iter().map(|measurement| measurement.signals.start).collect();
        Ok(self.signals.of_rows(x, 0, cx)?.select(Axis(1), &firsts))
    }
}
