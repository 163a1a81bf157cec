//! The laws of [`TrainedModel`] and [`Differentiable`].

use levelset_core::batch::check_finite;
use levelset_core::{Context, Differentiable, Matrix, Result, TrainedModel, View};
use ndarray::{Axis, s};
use proptest::prelude::*;

use crate::compare::{Outcome, close, ensure, largest, refused, same_on_any_threads, shaped};
use crate::dense::uniform;
use crate::layout::Layout;
use crate::{Laws, Violation};

/// Any of `count` rows, in any order and with repeats, and a layout to store them in.
fn batches(count: usize) -> impl Strategy<Value = (Vec<usize>, Layout)> {
    (proptest::collection::vec(0..count, 1..12), Layout::any())
}

fn wrong_widths(width: usize) -> impl Iterator<Item = Matrix> {
    [width.checked_sub(1), Some(width + 1)]
        .into_iter()
        .flatten()
        .map(|width| Matrix::ones((2, width)))
}

impl Laws {
    /// Checks shapes, errors, and that a row's output depends on that row alone.
    ///
    /// `x` holds some rows at which the model is finite.
    pub fn model(&self, model: &dyn TrainedModel, x: View, cx: &Context) -> Result<(), Violation> {
        self.once("the model maps its rows to finite outputs", |_| {
            ensure(x.nrows() > 0, "the laws need at least one row of data")?;
            for x in [x, x.slice(s![..0, ..])] {
                let outputs = model.eval(x, cx)?;
                shaped("the output", outputs.shape(), &[x.nrows(), model.output_dim()])?;
                check_finite("the output", outputs.view())?;
            }
            Ok(())
        })?;
        self.for_all("rows are independent", batches(x.nrows()), |(rows, layout), _| {
            let all = model.eval(x, cx)?;
            let some =
                model.eval(layout.store(x.select(Axis(0), &rows).view(), f64::NAN).view(), cx)?;
            close("the output", &some, &all.select(Axis(0), &rows), self.tolerance * largest(&all))
        })?;
        self.once("a wrong width is an error", |_| {
            wrong_widths(model.input_dim())
                .try_for_each(|x| refused("data of the wrong width", model.eval(x.view(), cx)))
        })?;
        self.once("threads change no bit", |_| {
            same_on_any_threads(|| Ok(model.eval(x, cx)?.into_iter().collect()))
        })
    }

    /// Checks [`model`](Self::model), the Jacobian against differences, and `vjp` against both.
    ///
    /// `x` holds a few rows, each more than a step inside the model's domain.
    pub fn differentiable(
        &self,
        model: &dyn Differentiable,
        x: View,
        cx: &Context,
    ) -> Result<(), Violation> {
        self.model(model, x, cx)?;
        let (inputs, outputs) = (model.input_dim(), model.output_dim());
        self.once("the Jacobian comes with the values", |_| {
            for x in [x, x.slice(s![..0, ..])] {
                let ((values, jacobians), expected) = (model.jacobian(x, cx)?, model.eval(x, cx)?);
                shaped("the Jacobians", jacobians.shape(), &[x.nrows(), outputs, inputs])?;
                close("the output", &values, &expected, self.tolerance * largest(&expected))?;
            }
            Ok(())
        })?;
        self.once("the Jacobian matches differences", |_| {
            self.match_differences(x, &model.jacobian(x, cx)?.1, |x| model.eval(x, cx))
        })?;
        self.for_all(
            "vjp is the cotangent times the Jacobian",
            batches(x.nrows()),
            |(rows, layout), random| {
                let all = model.jacobian(x, cx)?.1;
                let (expected, allowed) =
                    (all.select(Axis(0), &rows), self.tolerance * largest(&all));
                let x = layout.store(x.select(Axis(0), &rows).view(), f64::NAN);
                close(
                    "the batch's Jacobian",
                    &model.jacobian(x.view(), cx)?.1,
                    &expected,
                    allowed,
                )?;
                let cotangent = layout
                    .store(uniform((rows.len(), outputs), -1.0, 1.0, random).view(), f64::NAN);
                let expected = (expected * cotangent.view().insert_axis(Axis(2))).sum_axis(Axis(1));
                close("vjp", &model.vjp(x.view(), cotangent.view(), cx)?, &expected, allowed)
            },
        )?;
        self.once("derivatives refuse wrong shapes", |_| {
            for wrong in wrong_widths(inputs) {
                let cotangent = Matrix::ones((wrong.nrows(), outputs));
                refused("data of the wrong width", model.jacobian(wrong.view(), cx))?;
                refused("data of the wrong width", model.vjp(wrong.view(), cotangent.view(), cx))?;
            }
            [(x.nrows() + 1, outputs), (x.nrows(), outputs + 1)].into_iter().try_for_each(|shape| {
                refused(
                    "a cotangent of the wrong shape",
                    model.vjp(x, Matrix::ones(shape).view(), cx),
                )
            })
        })
    }

    /// Each derivative lies between the forward and the backward difference of `eval`. Unlike a
    /// central difference, that also holds beside a kink.
    pub(crate) fn match_differences(
        &self,
        x: View,
        jacobians: &ndarray::Array3<f64>,
        eval: impl Fn(View) -> Result<Matrix>,
    ) -> Outcome {
        let centre = eval(x)?;
        let steepest: Vec<f64> =
            jacobians.axis_iter(Axis(1)).map(|slopes| largest(&slopes)).collect();
        for input in 0..x.ncols() {
            let steps = x.column(input).mapv(|value| self.step * value.abs().max(1.0));
            let difference = |sign: f64| -> Result<Matrix> {
                let mut moved = x.to_owned();
                moved.column_mut(input).scaled_add(sign, &steps);
                Ok((eval(moved.view())? - &centre) / (sign * &steps).insert_axis(Axis(1)))
            };
            let (forward, backward) = (difference(1.0)?, difference(-1.0)?);
            for ((row, output), value) in centre.indexed_iter() {
                let found = jacobians[[row, output, input]];
                let (ahead, behind) = (forward[[row, output]], backward[[row, output]]);
                let rounding = 4.0 * f64::EPSILON * value.abs() / steps[row];
                let allowed = self.tolerance * steepest[output] + rounding;
                let gap = (found - 0.5 * (ahead + behind)).abs() - 0.5 * (ahead - behind).abs();
                if !(gap <= allowed && gap.is_finite()) {
                    return Err(TestCaseError::fail(format!(
                        "at row {row}, the derivative of output {output} by input {input} is \
                         {found:?}, but differences give {behind:?} and {ahead:?}"
                    )));
                }
            }
        }
        Ok(())
    }
}
