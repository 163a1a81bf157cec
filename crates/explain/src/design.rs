//! The regressions: every function's gradient along the manifold, at each point drawn.

use levelset_core::small::eigh_descending;
use levelset_core::stats::{median, quantile};
use levelset_core::{Context, Error, Event, Matrix, Result, Setting, Vector, Within, message};
use levelset_optim::Regressions;
use ndarray::{Array3, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::Dictionary;
use crate::dictionary::{check_jacobians, checked_values, jacobians};
use crate::dimension::Scale;
use crate::scene::{Patch, Scene};
use crate::spread::{capped_mean, root_mean_square, wrapped};
use crate::target::Target;

/// The most numbers in the design (2 GB), and in the gradients at one point.
const MOST_ENTRIES: usize = 250_000_000;
const MOST_GRADIENT_ENTRIES: usize = 25_000_000;
/// Points whose neighbours are held at once, and gradient entries that a thread asks for at once.
const BLOCK: usize = 512;
const BATCH_ENTRIES: usize = 1 << 19;
/// Patches that are kept for the local fit.
const KEPT_PATCHES: usize = 200;
/// A direction of the embedding counts if it has this share of the largest squared gradient.
const RANK_SHARE: f64 = 0.02;

pub(crate) struct Design {
    /// (points, functions, dim), each function divided by the root mean square of its `lengths`.
    pub(crate) gradients: Array3<f64>,
    /// (points, coordinates, dim).
    pub(crate) response: Array3<f64>,
    /// The median length of each function's gradient, before it is projected.
    pub(crate) lengths: Vec<f64>,
    /// For a function without a gradient, the median variance that its slopes leave.
    pub(crate) misfits: Vec<f64>,
    /// The median deviation along the narrowest tangent direction.
    pub(crate) width: f64,
    /// The mean variance off the tangent space: the data's, or a given embedding's.
    pub(crate) noise: f64,
    pub(crate) patches: Vec<Patch>,
}

/// What one point contributes.
struct Local {
    gradients: Matrix,
    lengths: Vector,
    misfits: Vector,
    response: Matrix,
    response_lengths: Vector,
    noise: f64,
    patch: Patch,
}

struct Builder<'a> {
    scene: &'a Scene<'a>,
    dictionary: &'a dyn Dictionary,
    target: Option<&'a Target<'a>>,
    /// The functions that have a gradient, and the others.
    exact: Vec<usize>,
    fitted: Vec<usize>,
    cx: Context,
}

fn lengths(rows: ArrayView2<f64>) -> Vector {
    rows.map_axis(Axis(1), |row| row.dot(&row).sqrt())
}

/// A fitted gradient's length, with the misfit counted as a part that points off the manifold.
fn fitted_lengths(slopes: &Matrix, left: &Vector, patch: &Patch) -> Vector {
    let typical = patch.variances.sum() / patch.variances.len() as f64;
    (lengths(slopes.view()).pow2() + left / typical).sqrt()
}

impl Builder<'_> {
    /// Gradients along the patch's tangent, and their whole lengths. A kink gives no gradient.
    fn project(&self, gradients: ArrayView2<f64>, patch: &Patch) -> Result<(Matrix, Vector)> {
        let mut gradients = &gradients * &self.scene.units;
        let mut lengths = lengths(gradients.view());
        for (mut gradient, length) in gradients.rows_mut().into_iter().zip(&mut lengths) {
            if !length.is_finite() {
                gradient.fill(0.0);
                *length = 0.0;
            }
        }
        Ok((self.cx.product(gradients.view(), patch.tangent.t())?, lengths))
    }

    fn local(
        &self,
        patch: Patch,
        exact: ArrayView2<f64>,
        jacobian: Option<ArrayView2<f64>>,
    ) -> Result<Local> {
        let (functions, dim) = (self.dictionary.functions(), patch.variances.len());
        let mut gradients = Matrix::zeros((functions.len(), dim));
        let (mut lengths, mut misfits) =
            (Vector::zeros(functions.len()), Vector::zeros(functions.len()));
        let mut place = |which: &[usize], found: &Matrix, own_lengths: &Vector| {
            for (at, &j) in which.iter().enumerate() {
                gradients.row_mut(j).assign(&found.row(at));
                lengths[j] = own_lengths[at];
            }
        };
        if !self.exact.is_empty() {
            let (found, own_lengths) = self.project(exact, &patch)?;
            place(&self.exact, &found, &own_lengths);
        }
        if !self.fitted.is_empty() {
            let data = self.scene.data;
            let values =
                checked_values(self.dictionary, data, &patch.rows, &self.fitted, &self.cx)?;
            let steps = Matrix::from_shape_fn(values.dim(), |(i, at)| {
                wrapped(values[[i, at]] - values[[0, at]], functions[self.fitted[at]].period)
            });
            let (slopes, left) = patch.slopes(patch.centred(steps).view());
            place(&self.fitted, &slopes, &fitted_lengths(&slopes, &left, &patch));
            self.fitted.iter().zip(left).for_each(|(&j, left)| misfits[j] = left);
        }
        let (response, response_lengths, noise) = match self.target {
            None => (Matrix::eye(dim), Vector::ones(dim), patch.off_variance),
            Some(target) => {
                let (slopes, left) = target.pull_back(&patch);
                let noise = if target.is_given { left.sum() } else { patch.off_variance };
                let (response, lengths) = match jacobian {
                    Some(jacobian) => self.project(jacobian, &patch)?,
                    None => (slopes.clone(), fitted_lengths(&slopes, &left, &patch)),
                };
                (response, lengths, noise)
            }
        };
        Ok(Local { gradients, lengths, misfits, response, response_lengths, noise, patch })
    }

    fn batch(&self, rows: &[usize], patches: Vec<Patch>) -> Result<Vec<Local>> {
        let (data, cx) = (self.scene.data, &self.cx);
        cx.check_cancelled()?;
        let shape = (rows.len(), self.exact.len(), data.ncols());
        let exact = match self.exact.is_empty() {
            true => Array3::zeros(shape),
            false => self.dictionary.gradients(data, rows, &self.exact, cx)?,
        };
        check_jacobians(&exact, shape)?;
        let model = self.target.and_then(|target| target.model);
        let embedding = model
            .map(|model| jacobians(model, data, rows, cx).within("the embedding"))
            .transpose()?;
        let full = patches.into_iter().enumerate().filter(|(_, patch)| patch.is_full());
        full.map(|(i, patch)| {
            let jacobian = embedding.as_ref().map(|all| all.index_axis(Axis(0), i));
            self.local(patch, exact.index_axis(Axis(0), i), jacobian)
        })
        .collect()
    }
}

/// Scales each function or coordinate to unit length in the root mean square. Where `is_fitted`, a
/// jump in the values makes a few slopes huge, and those are cut down first.
fn normalise(gradients: &mut Array3<f64>, lengths: &Matrix, is_fitted: impl Fn(usize) -> bool) {
    for (j, mut gradients) in gradients.axis_iter_mut(Axis(1)).enumerate() {
        let lengths = lengths.column(j);
        let cap = if is_fitted(j) { 2.0 * quantile(lengths.iter().copied(), 0.9) } else { 0.0 };
        let capped = lengths.mapv(|length| if cap > 0.0 { length.min(cap) } else { length });
        let unit = root_mean_square(&capped.to_vec());
        for (i, mut gradient) in gradients.outer_iter_mut().enumerate() {
            let share = capped[i] / lengths[i] / unit;
            gradient.mapv_inplace(|entry| if share.is_finite() { entry * share } else { 0.0 });
        }
    }
}

impl Design {
    pub(crate) fn new<'a>(
        scene: &'a Scene<'a>,
        scale: &Scale,
        centres: &[usize],
        dictionary: &'a dyn Dictionary,
        target: Option<&'a Target<'a>>,
        cx: &Context,
    ) -> Result<Self> {
        let (functions, dim) = (dictionary.functions(), scale.dim);
        let (exact, fitted): (Vec<usize>, _) =
            (0..functions.len()).partition(|&j| functions[j].has_gradient);
        let outputs = target.map_or(dim, |target| target.coordinates.ncols());
        let entries = (exact.len() + outputs) * scene.data.ncols();
        if entries > MOST_GRADIENT_ENTRIES
            || centres.len() * (functions.len() + outputs) * (dim + 2) > MOST_ENTRIES
        {
            let (count, columns, points) = (functions.len(), scene.data.ncols(), centres.len());
            let lower =
                message![", or lower ", Setting::new("n_points"), " or ", Setting::new("draws")];
            return Err(Error::input(message![
                "the gradients of {count} functions of {columns} columns at {points} points take too \
                 much memory; shorten the dictionary",
                lower.offered()
            ]));
        }
        let builder = Builder { scene, dictionary, target, exact, fitted, cx: cx.silent() };
        let batch = (BATCH_ENTRIES / entries).clamp(1, 32);

        let table = |width: usize| Matrix::zeros((centres.len(), width));
        let mut gradients = Array3::zeros((centres.len(), functions.len(), dim));
        let mut response = Array3::zeros((centres.len(), outputs, dim));
        let [mut lengths, mut misfits, mut response_lengths] =
            [functions.len(), functions.len(), outputs].map(table);
        let (mut widths, mut noise, mut patches) = (Vec::new(), Vec::new(), Vec::new());
        for (index, block) in centres.chunks(BLOCK).enumerate() {
            cx.step(Event::new("finding tangent spaces", index * BLOCK, centres.len()))?;
            let lists = scene.neighbors(block, scale.neighbors, cx)?;
            let batches = block.par_chunks(batch).enumerate().map(|(at, points)| {
                let lists = (0..points.len()).map(|i| lists.row(at * batch + i));
                let patches =
                    lists.map(|(members, distances)| scene.patch(members, distances, dim, cx));
                builder.batch(&scene.rows_of(points), patches.collect::<Result<_>>()?)
            });
            for batch in batches.collect::<Vec<_>>() {
                for local in batch? {
                    let i = widths.len();
                    gradients.index_axis_mut(Axis(0), i).assign(&local.gradients);
                    response.index_axis_mut(Axis(0), i).assign(&local.response);
                    lengths.row_mut(i).assign(&local.lengths);
                    misfits.row_mut(i).assign(&local.misfits);
                    response_lengths.row_mut(i).assign(&local.response_lengths);
                    widths.push(local.patch.variances[dim - 1].sqrt());
                    noise.push(local.noise);
                    patches.extend((i < KEPT_PATCHES).then_some(local.patch));
                }
            }
        }
        let count = widths.len();
        if count < centres.len().div_ceil(10) {
            let (rows, plural) = (scale.neighbors, if dim == 1 { "" } else { "s" });
            return Err(Error::input(message![
                "neighbourhoods of {rows} rows do not spread in {dim} direction{plural}; remove \
                 repeated rows, raise ",
                Setting::new("n_neighbors"),
                " or lower ",
                Setting::new("intrinsic_dim")
            ]));
        }
        gradients.slice_collapse(s![..count, .., ..]);
        response.slice_collapse(s![..count, .., ..]);
        for table in [&mut lengths, &mut misfits, &mut response_lengths] {
            table.slice_collapse(s![..count, ..]);
        }
        normalise(&mut gradients, &lengths, |j| !functions[j].has_gradient);
        normalise(&mut response, &response_lengths, |_| target.is_some_and(|t| t.model.is_none()));
        let medians = |table: Matrix| table.map_axis(Axis(0), |all| median(all.to_vec())).to_vec();
        Ok(Self {
            gradients,
            response,
            lengths: medians(lengths),
            misfits: medians(misfits),
            width: median(widths),
            noise: capped_mean(noise, 0.0),
            patches,
        })
    }

    pub(crate) fn points(&self) -> usize {
        self.gradients.dim().0
    }

    pub(crate) fn regressions(&self, points: &[usize], functions: &[usize]) -> Result<Regressions> {
        let shape = (points.len(), functions.len(), self.gradients.dim().2);
        let design =
            Array3::from_shape_fn(shape, |(i, j, a)| self.gradients[[points[i], functions[j], a]]);
        Regressions::new(design.view(), self.response.select(Axis(0), points).view())
    }

    /// How much of the response function `j` reaches alone. A mean of lengths, not of their squares,
    /// favours the copy whose gradient is steadiest.
    pub(crate) fn alignment(&self, j: usize) -> f64 {
        let points = self.points().min(KEPT_PATCHES);
        let at = |i: usize| {
            let gradient = self.gradients.slice(s![i, j, ..]);
            let response = self.response.index_axis(Axis(0), i);
            response.outer_iter().map(|row| row.dot(&gradient).powi(2)).sum::<f64>().sqrt()
        };
        (0..points).map(at).sum::<f64>() / points as f64
    }

    /// The number of directions in which the response changes, at the median point.
    pub(crate) fn response_rank(&self) -> usize {
        let ranks = self.response.outer_iter().take(KEPT_PATCHES).map(|response| {
            let values = gram_eigenvalues(response.t());
            values.iter().filter(|&&value| value > RANK_SHARE * values[0]).count() as f64
        });
        (median(ranks) as usize).max(1)
    }
}

/// Those of `rows·rowsᵀ`, largest first.
pub(crate) fn gram_eigenvalues(rows: ArrayView2<f64>) -> Vec<f64> {
    let mut gram: Vec<f64> = rows.dot(&rows.t()).iter().copied().collect();
    let mut values = vec![0.0; rows.nrows()];
    eigh_descending(&mut gram, &mut values);
    values
}
