//! Values and derivatives of a model, chunk by chunk.

use std::sync::Mutex;
use std::sync::atomic::Ordering;

use levelset_core::batch::{check_finite, check_shape, check_width, first_non_finite};
use levelset_core::{
    Context, Differentiable, Error, Matrix, Result, Row, TrainedModel, View, ViewMut, message,
};
use ndarray::{Array3, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::OnnxModel;
use super::engine::{Element, Kind, Run, Tensor};
use super::fused::{Plan, Spare};

/// One chunk of rows after it has gone through the graph.
struct Pass<'a> {
    model: &'a OnnxModel,
    run: Run<'a>,
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    first_row: usize,
    /// Rows with the padding.
    rows: usize,
}

/// Copies the first rows of `tensor` to `target`, and says whether all are finite.
fn write(tensor: &Tensor, mut target: ViewMut) -> Result<bool> {
    with_real!(tensor.kind(), {
        let values = &tensor.values::<T>()?[..target.len()];
        let source = ArrayView2::from_shape(target.dim(), values).expect("the sizes agree");
        target.zip_mut_with(&source, |target, value| *target = value.as_f64());
        Ok(values.iter().fold(true, |all, value| all & value.is_finite()))
    })
}

impl<'a> Pass<'a> {
    fn new(
        model: &'a OnnxModel,
        x: View,
        first_row: usize,
        differentiate: bool,
        spare: &mut Spare,
        cx: &'a Context,
    ) -> Result<Self> {
        cx.check_cancelled()?;
        let (run, rows) = (Run::new(cx), x.nrows().max(model.batching.least_rows));
        let mut inputs = Vec::new();
        for feed in &model.feeds {
            let input = feed.tensor(x, rows)?;
            let plainly_fine = input.is_real()
                && with_real!(input.kind(), {
                    input.values::<T>()?.iter().fold(true, |all, value| all & value.is_finite())
                });
            if !plainly_fine {
                model.check_values(feed, x, first_row)?;
            }
            inputs.push(if differentiate { run.watch(input) } else { input });
        }
        let program = &model.program;
        let outputs = match differentiate {
            true => program.run(&run, &inputs)?,
            false => model.plan().run(program, &run, &inputs, spare)?,
        };
        for (output, tensor) in model.outputs.iter().zip(&outputs) {
            if tensor.count() != rows * output.columns.len() {
                let fault =
                    format!("the size of the output {:?} varies with the data", output.name);
                return Err(super::unusable(fault));
            }
        }
        Ok(Self { model, run, inputs, outputs, first_row, rows })
    }

    fn not_finite(&self, what: &str, found: View) -> Error {
        let (row, column) = first_non_finite(found).unwrap_or_default();
        let value = found[[row, column]];
        Error::numerical(message![
            "the model's {what} is {value} at row ",
            Row(self.first_row + row),
            " (counting from 0); check that the row is in the range that the model was made for"
        ])
    }

    fn write_values(&self, mut target: ViewMut) -> Result<()> {
        for (output, tensor) in self.model.outputs.iter().zip(&self.outputs) {
            if !write(tensor, target.slice_mut(s![.., output.columns.clone()]))?
                && !self.model.allows_non_finite
            {
                return Err(self.not_finite(&format!("output {:?}", output.name), target.view()));
            }
        }
        Ok(())
    }

    /// Writes each row's `cotangent` times its Jacobian to `target`, which holds zeros.
    fn write_gradient(&self, cotangent: View, mut target: ViewMut) -> Result<()> {
        let Some(selection) = &self.model.selection else {
            return self.write_graph_gradient(cotangent, target);
        };
        let mut own = Matrix::zeros((target.nrows(), selection.columns.len()));
        self.write_graph_gradient(cotangent, own.view_mut())?;
        for (slopes, &column) in own.columns().into_iter().zip(&selection.columns) {
            target.column_mut(column).assign(&slopes);
        }
        Ok(())
    }

    /// The same, with a column for each number that the graph takes.
    fn write_graph_gradient(&self, cotangent: View, mut target: ViewMut) -> Result<()> {
        let mut seeds = Vec::new();
        for (output, tensor) in self.model.outputs.iter().zip(&self.outputs) {
            let block = cotangent.slice(s![.., output.columns.clone()]);
            if block.iter().any(|&weight| weight != 0.0) {
                let mut seed: Vec<f64> = block.iter().copied().collect();
                seed.resize(self.rows * block.ncols(), 0.0);
                seeds.push((tensor, self.run.cast(&Tensor::vector(&seed)?, tensor.kind())?));
            }
        }
        let gradients = self.run.gradients(&seeds, &self.inputs)?;
        for (feed, gradient) in self.model.feeds.iter().zip(gradients) {
            if let Some(gradient) = gradient
                && !write(&gradient, target.slice_mut(s![.., feed.columns.clone()]))?
                && !self.model.allows_non_finite
            {
                return Err(self.not_finite("derivative", target.view()));
            }
        }
        Ok(())
    }
}

impl OnnxModel {
    /// Returns a NaN or an infinity outside the model's domain, in place of an error. A solver needs
    /// that, to reject one row's trial point and go on.
    #[must_use]
    pub fn with_non_finite_allowed(mut self, allowed: bool) -> Self {
        self.allows_non_finite = allowed;
        self
    }

    fn plan(&self) -> &Plan {
        self.plan.get_or_init(|| Plan::new(&self.program))
    }

    /// The rows of one pass, at most.
    fn chunk_rows(&self, differentiate: bool) -> usize {
        let is_fused = !differentiate && self.plan().has_convolutions();
        if is_fused { self.batching.fused_rows } else { self.batching.chunk_rows }
    }

    fn check_values(&self, feed: &super::Feed, x: View, first_row: usize) -> Result<()> {
        for ((row, column), &value) in x.slice(s![.., feed.columns.clone()]).indexed_iter() {
            let objection = if value.is_nan() {
                let routed = self.routes_nan_at(feed.columns.start + column);
                (!routed).then_some("this model takes no missing value there")
            } else {
                feed.objection(value)
            };
            if let Some(objection) = objection {
                let column = self.column_of(feed.columns.start + column);
                return Err(Error::input(message![
                    "the data has {value:?} at row ",
                    Row(first_row + row),
                    ", column {column} (counting from 0), and {objection}; replace that value or \
                     remove the row"
                ]));
            }
        }
        Ok(())
    }

    fn check_rows(&self, x: View) -> Result<()> {
        ensure!(
            !self.has_open_sizes(),
            "the model leaves the sizes of its inputs open; give them with `with_width` or `with_row_shapes`"
        );
        check_width(x, self.input_dim())
    }

    fn check_differentiable(&self) -> Result<()> {
        self.gradient_obstacle().map_or(Ok(()), |operator| {
            Err(fault!(
                "the model has no useful gradient, because its {operator} is constant between \
                 steps; use a method that needs only the model's values, or a smooth model"
            ))
        })
    }

    /// Fails if changing the first or last of some made-up rows changes another row's outputs.
    /// Products need a backend, so this cannot be seen at load.
    fn check_rows_separate(&self, cx: &Context) -> Result<()> {
        if self.rows_separate.load(Ordering::Relaxed) {
            return Ok(());
        }
        let rows = self.batching.least_rows.max(2);
        let outputs = |changed: Option<usize>| {
            let mut x = Matrix::zeros((rows, self.graph_width()));
            for feed in &self.feeds {
                for ((row, column), value) in
                    x.slice_mut(s![.., feed.columns.clone()]).indexed_iter_mut()
                {
                    let is_changed = changed == Some(row);
                    *value = if feed.kind >= Kind::F32 {
                        0.5 + 0.4 * ((row + 3 * column) as f64 + f64::from(is_changed)).sin()
                    } else {
                        // Mostly ones, since a mask of zeros leaves nothing to compare.
                        f64::from(!is_changed || column + 1 < feed.columns.len())
                    };
                }
            }
            let mut values = Matrix::zeros((rows, self.output_dim()));
            Pass::new(self, x.view(), 0, false, &mut Spare::default(), cx)?
                .write_values(values.view_mut())?;
            Result::<_>::Ok(values)
        };
        // A model may reject made-up rows, and then they show nothing.
        if let [Ok(plain), Ok(first), Ok(last)] = [None, Some(0), Some(rows - 1)].map(outputs) {
            let (later, earlier) = (s![1.., ..], s![..-1, ..]);
            // A made-up row may be outside the model's domain, and then gives NaN both times.
            let same = |a: View, b: View| {
                a.iter().zip(b).all(|(a, b)| a == b || (a.is_nan() && b.is_nan()))
            };
            ensure!(
                same(plain.slice(later), first.slice(later))
                    && same(plain.slice(earlier), last.slice(earlier)),
                "the model's output for one row depends on the other rows; export it in evaluation mode, \
 with the rows as the first axis of its input and outputs"
            );
        }
        cx.check_cancelled()?;
        self.rows_separate.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Runs the chunks of `x` in parallel, and hands each pass its item of `targets`.
    fn for_each_pass<Target: Send>(
        &self,
        x: View,
        targets: impl IndexedParallelIterator<Item = Target>,
        differentiate: bool,
        cx: &Context,
        finish: impl Fn(&Pass, Target) -> Result<()> + Sync,
    ) -> Result<()> {
        self.check_rows_separate(cx)?;
        let chunk_rows = self.chunk_rows(differentiate);
        let chunks = x.axis_chunks_iter(Axis(0), chunk_rows).into_par_iter().zip(targets);
        // One set of buffers for each pass that runs at a time.
        let spares = Mutex::new(Vec::new());
        let spares = || spares.lock().expect("nothing panics while it holds the lock");
        let failure = chunks.enumerate().find_map_first(|(index, (rows, target))| {
            let selected = self.selection.as_ref().map(|own| rows.select(Axis(1), &own.columns));
            let rows = selected.as_ref().map_or(rows.view(), |own| own.view());
            let mut spare = spares().pop().unwrap_or_default();
            let pass = Pass::new(self, rows, index * chunk_rows, differentiate, &mut spare, cx);
            spares().push(spare);
            pass.and_then(|pass| finish(&pass, target)).err()
        });
        failure.map_or(Ok(()), Err)
    }
}

impl TrainedModel for OnnxModel {
    fn input_dim(&self) -> usize {
        self.selection.as_ref().map_or(self.graph_width(), |selection| selection.width)
    }

    fn output_dim(&self) -> usize {
        self.outputs.last().map_or(0, |output| output.columns.end)
    }

    fn eval(&self, x: View, cx: &Context) -> Result<Matrix> {
        self.check_rows(x)?;
        let mut values = Matrix::zeros((x.nrows(), self.output_dim()));
        let targets = values.axis_chunks_iter_mut(Axis(0), self.chunk_rows(false));
        self.for_each_pass(x, targets.into_par_iter(), false, cx, |pass, target| {
            pass.write_values(target)
        })?;
        Ok(values)
    }
}

impl Differentiable for OnnxModel {
    fn jacobian(&self, x: View, cx: &Context) -> Result<(Matrix, Array3<f64>)> {
        self.check_differentiable()?;
        self.check_rows(x)?;
        let shape = [x.nrows(), self.output_dim(), self.input_dim()];
        ensure!(
            shape.iter().fold(1, |count: u64, &size| count.saturating_mul(size as u64)) <= 1 << 31,
            "Jacobians of shape {shape:?} are past the limit of 2^31 entries; pass fewer rows at once"
        );
        let (mut values, mut jacobian) =
            (Matrix::zeros((shape[0], shape[1])), Array3::zeros(shape));
        let chunk_rows = self.chunk_rows(true);
        let targets = values.axis_chunks_iter_mut(Axis(0), chunk_rows).into_par_iter();
        let targets = targets.zip(jacobian.axis_chunks_iter_mut(Axis(0), chunk_rows));
        self.for_each_pass(x, targets, true, cx, |pass, (values, mut jacobian)| {
            let mut cotangent = Matrix::zeros(values.dim());
            pass.write_values(values)?;
            for (column, target) in jacobian.axis_iter_mut(Axis(1)).enumerate() {
                cotangent.column_mut(column).fill(1.0);
                pass.write_gradient(cotangent.view(), target)?;
                cotangent.column_mut(column).fill(0.0);
            }
            Ok(())
        })?;
        Ok((values, jacobian))
    }

    fn vjp(&self, x: View, cotangent: View, cx: &Context) -> Result<Matrix> {
        self.check_differentiable()?;
        self.check_rows(x)?;
        check_shape("the cotangent", cotangent.dim(), (x.nrows(), self.output_dim()))?;
        check_finite("the cotangent", cotangent)?;
        let (mut gradient, chunk_rows) = (Matrix::zeros(x.dim()), self.chunk_rows(true));
        let targets = gradient.axis_chunks_iter_mut(Axis(0), chunk_rows).into_par_iter();
        let targets = targets.zip(cotangent.axis_chunks_iter(Axis(0), chunk_rows));
        self.for_each_pass(x, targets, true, cx, |pass, (target, cotangent)| {
            pass.write_gradient(cotangent, target)
        })?;
        Ok(gradient)
    }
}
