//! The data as a point cloud, and its neighbourhoods.

use levelset_core::small::dot;
use levelset_core::stats::Standardization;
use levelset_core::{Context, Matrix, Result, Vector, View};
use levelset_graph::{Index, LocalPca, Neighbors};
use ndarray::{ArrayView1, Axis, CowArray, Ix2, azip, s};

/// Directions found beyond those kept, which speed up the subspace iteration, and its passes.
const SPARE_DIRECTIONS: usize = 3;
const PASSES: usize = 5;

/// The rows that take part, in the units in which distances are taken.
pub(crate) struct Scene<'a> {
    pub(crate) data: View<'a>,
    pub(crate) points: CowArray<'a, f64, Ix2>,
    /// Each point's row in the data.
    pub(crate) rows: Vec<usize>,
    /// What each column was divided by.
    pub(crate) units: Vector,
    index: Index,
}

/// A weighted neighbourhood, with its tangent space.
pub(crate) struct Patch {
    /// The members' rows in the data.
    pub(crate) rows: Vec<usize>,
    /// They sum to 1.
    pub(crate) weights: Vector,
    /// One unit direction per row.
    pub(crate) tangent: Matrix,
    /// The members' coordinates along those directions, which are centred and uncorrelated.
    pub(crate) scores: Matrix,
    pub(crate) variances: Vector,
    /// The variance in all other directions.
    pub(crate) off_variance: f64,
}

impl<'a> Scene<'a> {
    pub(crate) fn new(data: View<'a>, standardize: bool, cx: &Context) -> Result<Self> {
        let (points, units) = if standardize {
            let scaling = Standardization::of(data);
            (scaling.apply(data).into(), scaling.scale.into())
        } else {
            (CowArray::from(data), Vector::ones(data.ncols()))
        };
        let index = Index::new(points.view().into(), &cx.silent())?;
        Ok(Self { data, points, rows: (0..data.nrows()).collect(), units, index })
    }

    /// A scene of all rows, cut down to `rows`.
    pub(crate) fn restricted(self, rows: Vec<usize>, cx: &Context) -> Result<Self> {
        let points = self.points.select(Axis(0), &rows);
        let index = Index::new(points.view().into(), &cx.silent())?;
        Ok(Self { points: points.into(), rows, index, ..self })
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn rows_of(&self, points: &[usize]) -> Vec<usize> {
        points.iter().map(|&point| self.rows[point]).collect()
    }

    /// The `k` nearest points to each of `centres`, itself among them.
    pub(crate) fn neighbors(&self, centres: &[usize], k: usize, cx: &Context) -> Result<Neighbors> {
        let queries = self.points.select(Axis(0), centres);
        self.index.nearest(self.points.view().into(), queries.view(), k, &cx.silent())
    }

    /// The patch of `members`, nearest first, with the weights `exp(−r²/r_k²)`.
    pub(crate) fn patch(
        &self,
        members: &[u32],
        distances: &[f64],
        dim: usize,
        cx: &Context,
    ) -> Result<Patch> {
        let reach = distances[distances.len() - 1].max(f64::MIN_POSITIVE);
        let mut weights: Vector = distances.iter().map(|r| (-(r / reach).powi(2)).exp()).collect();
        weights /= weights.sum();
        // Differences from one member come first, so that an offset costs no digits.
        let mut steps = Matrix::zeros((members.len(), self.points.ncols()));
        let (centre, mut mean) =
            (self.points.row(members[0] as usize), Vector::zeros(steps.ncols()));
        for ((mut step, &member), &weight) in steps.outer_iter_mut().zip(members).zip(&weights) {
            azip!((step in &mut step, x in self.points.row(member as usize), c in centre) *step = x - c);
            mean.scaled_add(weight, &step);
        }
        let roots = weights.sqrt();
        for (mut step, root) in steps.outer_iter_mut().zip(&roots) {
            azip!((step in &mut step, mean in &mean) *step = root * (*step - mean));
        }
        let (tangent, variances) = tangent_directions(&steps, dim, cx)?;
        Ok(Patch {
            rows: members.iter().map(|&member| self.rows[member as usize]).collect(),
            scores: cx.product(steps.view(), tangent.t())? / roots.insert_axis(Axis(1)),
            off_variance: (dot(flat(&steps), flat(&steps)) - variances.sum()).max(0.0),
            tangent,
            weights,
            variances,
        })
    }
}

fn flat(matrix: &Matrix) -> &[f64] {
    matrix.as_slice().expect("a standard layout")
}

/// The top `dim` eigenpairs of `stepsᵀ·steps`, with one direction per row. A few passes of subspace
/// iteration approximate them, since a full decomposition at every point would cost too much.
fn tangent_directions(steps: &Matrix, dim: usize, cx: &Context) -> Result<(Matrix, Vector)> {
    let leading = |factor: &Matrix, count: usize, passes: usize| {
        let (mut pca, width) = (LocalPca::approximate(passes), factor.ncols());
        pca.fit_factor(flat(factor), width, count);
        let axes = Matrix::from_shape_fn((count, width), |(a, j)| pca.directions()[a * width + j]);
        (axes, ArrayView1::from(pca.variances()).to_owned())
    };
    let ((rows, width), found) = (steps.dim(), dim + SPARE_DIRECTIONS);
    let (axes, variances) = if (2 * found..=rows).contains(&width) {
        // One large product is faster than many thin ones. A pass on the covariance counts twice.
        let covariance = cx.product(steps.t(), steps.view())?;
        let (span, _) = leading(
            &(&covariance / covariance.diag().sum().max(f64::MIN_POSITIVE)),
            found,
            PASSES / 2,
        );
        let (turn, variances) = leading(&cx.product(steps.view(), span.t())?, found, PASSES);
        (turn.dot(&span), variances)
    } else {
        leading(steps, found, PASSES)
    };
    Ok((axes.slice_move(s![..dim, ..]), variances.slice_move(s![..dim])))
}

impl Patch {
    /// Whether it spreads in every tangent direction. One made of repeated rows does not.
    pub(crate) fn is_full(&self) -> bool {
        self.variances[self.variances.len() - 1] > 1e-14 * self.variances[0]
    }

    /// The members' `values` less their weighted means.
    pub(crate) fn centred(&self, mut values: Matrix) -> Matrix {
        values -= &self.weights.dot(&values);
        values
    }

    /// `aᵀ·diag(weights)·b`.
    pub(crate) fn covariance(&self, a: View, b: View) -> Matrix {
        a.t().dot(&(&b * &self.weights.view().insert_axis(Axis(1))))
    }

    /// For each centred column, its least-squares slopes along the tangent, and the variance left.
    pub(crate) fn slopes(&self, centred: View) -> (Matrix, Vector) {
        let slopes = self.covariance(centred, self.scores.view()) / &self.variances;
        let left = self.weights.dot(&centred.pow2()) - slopes.pow2().dot(&self.variances);
        (slopes, left.mapv(|variance| variance.max(0.0)))
    }
}
