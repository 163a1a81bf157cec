//! From the models' raw outputs to *signals*: one standardised column for each thing measured.

mod classes;
mod copies;
mod discover;
mod embedding;
mod reading;
mod readout;
mod scaling;

use levelset_core::batch::{check_width, first_non_finite};
use levelset_core::{
    Context, Differentiable, Error, Matrix, Result, Row, TrainedModel, View, message,
};
use levelset_models::writing::Value;
use ndarray::{Array3, Axis, s};
use serde::{Deserialize, Serialize};

use crate::Model;
pub(crate) use discover::{Discovery, discover};
use readout::Readout;
use scaling::LEAST_CODE;
pub(crate) use scaling::Scaling;

/// Models, and how to read the signals from them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Signals {
    input_dim: usize,
    models: Vec<Model>,
    signals: Vec<Signal>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Signal {
    model: usize,
    readout: Readout,
    scaling: Scaling,
    missing_value_codes: Vec<f64>,
}

/// Refuses a value that a model cannot take. `row` gives the user's number for a row of `x`.
pub(crate) fn check_input(models: &[Model], x: View, row: impl Fn(usize) -> usize) -> Result<()> {
    for model in models {
        check_width(x, model.input_dim()).map_err(|error| error.within(model.name()))?;
    }
    if first_non_finite(x).is_none() {
        return Ok(());
    }
    let strict = |column: usize| models.iter().find(|model| !model.takes_nan_in(column));
    let refused = |column: usize, value: f64| {
        value.is_infinite() || (value.is_nan() && strict(column).is_some())
    };
    let Some(((at, column), value)) =
        x.indexed_iter().find(|&((_, column), &value)| refused(column, value))
    else {
        return Ok(());
    };
    Err(Error::input(message![
        "the data has {value} at row ",
        Row(row(at)),
        ", column {column} (counting from 0), which ",
        strict(column).map_or("a model", Model::name),
        " cannot take; fill that value in or remove the row"
    ]))
}

/// Refuses an output that is not a number, apart from a missing prediction.
fn check_output(
    model: &Model,
    y: View,
    columns: &[usize],
    row: impl Fn(usize) -> usize,
) -> Result<()> {
    if model.is_predictions() {
        return Ok(());
    }
    match first_non_finite(y.select(Axis(1), columns).view()) {
        Some((at, column)) => Err(Error::input(message![
            format!("{} gives {} for row ", model.name(), y[[at, columns[column]]]),
            Row(row(at)),
            " (counting from 0); fill in that row's missing values, or remove the row if it is \
             outside the model's domain"
        ])),
        None => Ok(()),
    }
}

impl Signals {
    pub(crate) fn len(&self) -> usize {
        self.signals.len()
    }

    pub(crate) fn models(&self) -> &[Model] {
        &self.models
    }

    pub(crate) fn models_mut(&mut self) -> &mut [Model] {
        &mut self.models
    }

    /// Fails, naming the model, unless all have gradients.
    pub(crate) fn require_gradients(&self) -> Result<()> {
        self.models.iter().try_for_each(|model| model.gradients().map(|_| ()))
    }

    /// Only these signals. Models that none of them reads are not run.
    pub(crate) fn select(&self, signals: &[usize]) -> Self {
        Self { signals: signals.iter().map(|&i| self.signals[i].clone()).collect(), ..self.clone() }
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.models.iter().all(|model| model.input_dim() == self.input_dim)
            && self.signals.iter().all(|signal| {
                let model = self.models.get(signal.model);
                model.is_some_and(|model| signal.readout.is_sound(model.output_dim()))
            })
    }

    /// Each model that is read, with the positions of its signals.
    fn by_model(&self) -> impl Iterator<Item = (&Model, Vec<usize>)> {
        let signals_of =
            move |m: usize| (0..self.len()).filter(move |&i| self.signals[i].model == m).collect();
        let all = self.models.iter().enumerate().map(move |(m, model)| (model, signals_of(m)));
        all.filter(|(_, signals): &(_, Vec<usize>)| !signals.is_empty())
    }

    fn read(&self, x: View, first_row: Option<usize>, cx: &Context) -> Result<Matrix> {
        let mut out = Matrix::zeros((x.nrows(), self.len()));
        for (model, its_signals) in self.by_model() {
            let y = model.eval(x, cx)?;
            let first_row = first_row
                .filter(|_| !model.is_predictions() && first_non_finite(y.view()).is_some());
            for i in its_signals {
                if let Some(first) = first_row {
                    check_output(model, y.view(), self.signals[i].readout.columns(), |r| {
                        first + r
                    })?;
                }
                out.column_mut(i).assign(&y.map_axis(Axis(1), |row| self.signals[i].value(row)));
            }
        }
        Ok(out)
    }

    /// Whether rounding the predictions to single precision would blur a signal.
    pub(crate) fn needs_doubles(&self) -> bool {
        self.signals.iter().any(|signal| {
            self.models[signal.model].is_predictions() && signal.readout.takes_complement()
        })
    }

    /// The signals of the rows `x`, in a graph.
    pub(crate) fn written<'a>(&self, x: Value<'a>) -> Result<Value<'a>> {
        let mut columns = vec![None; self.len()];
        for (model, its_signals) in self.by_model() {
            let y = model.written(x)?;
            for i in its_signals {
                let Signal { readout, scaling, missing_value_codes: codes, .. } = &self.signals[i];
                let mut value = scaling.written(readout.written(y));
                if model.is_predictions() && !codes.is_empty() {
                    let read = y.columns(readout.columns().iter().copied());
                    value = codes.iter().fold(value, |value, &code| {
                        read.is(code).count().is(0.0).choose(value, f64::NAN)
                    });
                }
                columns[i] = Some(value);
            }
        }
        Ok(Value::join(columns.into_iter().flatten()))
    }

    /// The signals of the user's rows from `first_row` on. NaN is a missing prediction.
    pub(crate) fn of_rows(&self, x: View, first_row: usize, cx: &Context) -> Result<Matrix> {
        check_input(&self.models, x, |row| first_row + row)?;
        self.read(x, Some(first_row), cx)
    }
}

impl Signal {
    fn value(&self, row: ndarray::ArrayView1<f64>) -> f64 {
        let coded = |&column: &usize| {
            row[column].abs() >= LEAST_CODE && self.missing_value_codes.contains(&row[column])
        };
        if !self.missing_value_codes.is_empty() && self.readout.columns().iter().any(coded) {
            return f64::NAN;
        }
        self.scaling.at(self.readout.value(row)).0
    }
}

impl TrainedModel for Signals {
    fn input_dim(&self) -> usize {
        self.input_dim
    }

    fn output_dim(&self) -> usize {
        self.len()
    }

    /// Solvers try points outside a model's domain, so a NaN is passed on.
    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        self.read(x, None, cx)
    }
}

impl Differentiable for Signals {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        let mut values = Matrix::zeros((x.nrows(), self.len()));
        let mut jacobian = Array3::zeros((x.nrows(), self.len(), self.input_dim));
        for (model, its_signals) in self.by_model() {
            // A Jacobian costs one backward pass per output, and a product one per signal.
            let (y, whole) = if its_signals.len() >= model.output_dim() {
                model.jacobian(x, cx).map(|(y, whole)| (y, Some(whole)))?
            } else {
                (model.eval(x, cx)?, None)
            };
            for i in its_signals {
                let Signal { readout, scaling, .. } = &self.signals[i];
                let mut cotangent = Matrix::zeros(y.dim());
                for (r, mut weights) in cotangent.rows_mut().into_iter().enumerate() {
                    let (value, slope) =
                        scaling.at(readout.read(y.row(r), Some(weights.view_mut())));
                    values[[r, i]] = value;
                    weights *= slope;
                }
                let mut gradients = jacobian.slice_mut(s![.., i, ..]);
                let Some(whole) = &whole else {
                    gradients.assign(&model.vjp(x, cotangent.view(), cx)?);
                    continue;
                };
                for (r, mut gradient) in gradients.rows_mut().into_iter().enumerate() {
                    for &column in readout.columns() {
                        gradient
                            .scaled_add(cotangent[[r, column]], &whole.slice(s![r, column, ..]));
                    }
                }
            }
        }
        Ok((values, jacobian))
    }
}
