//! The check of an affine witness, in time linear in the rows.
//!
//! Here M = Z·C·Zᵀ, where Z holds the cluster indicators, the points and the vectors u_ab, and C is
//! small. A rival is X′ = ooᵀ + W, with o = 1/√n, Wo = 0, 0 ⪯ W ⪯ I and tr W = K − 1. If GGᵀ is at least
//! the Gram matrix of the centred Z, then ⟨M, W⟩ = ⟨GᵀCG, Ŵ⟩ for some 0 ⪯ Ŵ ⪯ I of trace at most K − 1.

use levelset_core::{Context, Error, Matrix, Result, Vector, View};
use ndarray::{Axis, s};
use rayon::prelude::*;

use super::{Instance, Target};
use crate::factor::factor_whole;
use crate::rounding::{BLOCK, UNDERFLOW, depth, dot, gamma, squares};

/// The most columns that Z may have.
const MAX_ORDER: usize = 2500;
/// The most numbers in the clusters' own Gram matrices: 800 MB.
const MAX_ENTRIES: usize = 100_000_000;

/// Whether a witness with so many planes, on `dim` coordinates, is small enough to check.
pub fn is_checkable(clusters: usize, dim: usize, planes: usize) -> bool {
    clusters + dim + planes <= MAX_ORDER
        && clusters * (1 + dim + planes / clusters).pow(2) <= MAX_ENTRIES
}

/// ZᵀZ. Its columns are K indicators, then d coordinates, then u_ab by a and b ≠ a.
pub struct Moments {
    /// ZᵀZ.
    pub gram: Matrix,
    /// K.
    pub clusters: usize,
    /// d.
    pub dim: usize,
    /// How many parts' Gram matrices were added up, beyond the sums within each.
    pub(crate) merges: usize,
}

/// The problem on the columns of Z, each scaled to length 1.
pub struct Reduced {
    /// The length of each column before scaling.
    pub lengths: Vector,
    /// Zᵀo.
    pub mean: Vector,
    /// GGᵀ is at least the Gram matrix of the centred columns.
    pub g: Matrix,
    /// −⟨L, X⟩: the sum of squares between clusters.
    pub between: f64,
}

/// The rows [1, x_i, u_i] of one cluster, given its planes.
pub fn lifted(points: View, rows: &[u32], planes: View) -> Matrix {
    let (dim, shape) = (points.ncols(), (rows.len(), 1 + points.ncols() + planes.nrows()));
    let points = points.as_slice().expect("an instance's points have the standard layout");
    let planes: Vec<f64> = planes.iter().copied().collect();
    let mut z = vec![1.0; shape.0 * shape.1];
    for (z, &row) in z.chunks_exact_mut(shape.1).zip(rows) {
        z[1..=dim].copy_from_slice(&points[row as usize * dim..][..dim]);
    }
    for z in z.chunks_exact_mut(shape.1) {
        let (known, u) = z.split_at_mut(1 + dim);
        for (u, plane) in u.iter_mut().zip(planes.chunks_exact(1 + dim)) {
            // Any u ≥ 0 is valid, so its rounding is no error, as long as every check gets the same
            // u. Tiny values would underflow when squared.
            *u = Some(dot(known, plane)).filter(|&u| u > 1e-100).unwrap_or(0.0);
        }
    }
    Matrix::from_shape_vec(shape, z).expect("the length is the shape's")
}

/// Each cluster's Gram matrix of [1, x, u].
pub fn cluster_grams(
    members: &[Vec<u32>],
    points: View,
    planes: View,
    cx: &Context,
) -> Result<Vec<Matrix>> {
    let own = planes.nrows() / members.len();
    let zeros = || Matrix::zeros((1 + points.ncols() + own, 1 + points.ncols() + own));
    let cluster = |(a, members): (usize, &Vec<u32>)| {
        let planes = planes.slice(s![a * own..(a + 1) * own, ..]);
        let groups = members.par_chunks(32 * BLOCK).map(|group| {
            cx.check_cancelled()?;
            group.chunks(BLOCK).try_fold(zeros(), |sum, rows| {
                let z = lifted(points, rows, planes);
                Ok(sum + cx.product(z.t(), z.view())?)
            })
        });
        Ok(groups.collect::<Result<Vec<Matrix>>>()?.iter().fold(zeros(), |sum, group| sum + group))
    };
    members.par_iter().enumerate().map(cluster).collect()
}

impl Moments {
    /// Where the columns [1, x, u] of cluster `a` stand in Z.
    pub fn columns_of(&self, a: usize) -> Vec<usize> {
        let (k, d) = (self.clusters, self.dim);
        let own = (self.gram.nrows() - k - d) / k;
        [a].into_iter().chain(k..k + d).chain((0..own).map(|i| k + d + a * own + i)).collect()
    }

    /// The columns of u_ab and u_ba, for every a ≠ b.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (k, first) = (self.clusters, self.clusters + self.dim);
        let column = move |a: usize, b: usize| first + a * (k - 1) + b - usize::from(b > a);
        let pairs = (0..k).flat_map(move |a| {
            (0..k).filter(move |&b| b != a).map(move |b| (column(a, b), column(b, a)))
        });
        pairs.take(self.gram.nrows() - first)
    }

    /// From each cluster's own Gram matrix.
    pub fn from_clusters(grams: &[Matrix], dim: usize) -> Self {
        let order = grams.len() * (grams[0].nrows() - dim) + dim;
        let mut moments =
            Self { gram: Matrix::zeros((order, order)), clusters: grams.len(), dim, merges: 0 };
        for (a, gram) in grams.iter().enumerate() {
            let columns = moments.columns_of(a);
            gram.indexed_iter()
                .for_each(|((i, j), entry)| moments.gram[[columns[i], columns[j]]] += entry);
        }
        moments
    }

    fn rounding(&self) -> f64 {
        gamma(
            depth(self.gram.diag().slice(s![..self.clusters]).sum() as usize)
                + self.merges
                + 2 * self.gram.nrows()
                + 16,
        )
    }

    /// Scales, centres and factors. `None` if the factorisation breaks down.
    pub fn reduce(&self, cx: &Context) -> Result<Option<Reduced>> {
        let (k, order) = (self.clusters, self.gram.nrows());
        let lengths = self.gram.diag().sqrt();
        let inverse = lengths.mapv(|length| if length > 0.0 { 1.0 / length } else { 0.0 });
        let count = self.gram.diag().slice(s![..k]).sum();
        // The indicators sum to the column of ones.
        let mean = self.gram.slice(s![..k, ..]).sum_axis(Axis(0)) * &inverse / count.sqrt();
        // Each entry is off by at most 4γ, and the factorisation by γ times the trace.
        let inflation = 6.0 * order as f64 * self.rounding();
        let centred = Matrix::from_shape_fn((order, order), |(i, j)| {
            self.gram[[i, j]] * inverse[i] * inverse[j] - mean[i] * mean[j]
                + if i == j { inflation } else { 0.0 }
        });
        let between = (0..k)
            .map(|a| self.gram.slice(s![a, k..k + self.dim]).pow2().sum() / self.gram[[a, a]])
            .sum();
        Ok(factor_whole(centred.view(), cx)?.map(|(g, _)| Reduced { lengths, mean, g, between }))
    }

    /// The entries of C for the scaled columns, with B multiplied by `strength`.
    pub fn coefficients(
        &self,
        lengths: &Vector,
        target: Target,
        v: f64,
        strength: f64,
    ) -> Vec<(usize, usize, f64)> {
        let blocks = (0..self.clusters).map(|a| (a, a, f64::from(target == Target::Clustering)));
        let coordinates =
            (self.clusters..self.clusters + self.dim).map(|j| (j, j, -v * lengths[j] * lengths[j]));
        blocks
            .chain(coordinates)
            .chain(self.pairs().map(|(i, j)| (i, j, -strength * lengths[i] * lengths[j])))
            .collect()
    }
}

impl Reduced {
    /// oᵀMo, and GᵀCG.
    pub fn project(
        &self,
        coefficients: &[(usize, usize, f64)],
        cx: &Context,
    ) -> Result<(f64, Matrix)> {
        let mut cg = Matrix::zeros(self.g.dim());
        coefficients.iter().for_each(|&(i, j, c)| cg.row_mut(i).scaled_add(c, &self.g.row(j)));
        let along_mean =
            coefficients.iter().map(|&(i, j, c)| c * self.mean[i] * self.mean[j]).sum();
        Ok((along_mean, cx.product(self.g.t(), cg.view())?))
    }
}

/// A lower bound on ⟨H, W⟩ over 0 ⪯ W ⪯ I with tr W ≤ `rank`: if H − τI + FFᵀ ⪰ 0 and τ ≤ 0, it is
/// τ·rank − ‖F‖². The eigensolver only proposes τ and F.
fn ky_fan(h: View, rank: usize, cx: &Context) -> Result<Option<f64>> {
    let (order, eigen) = (h.nrows(), cx.backend().eigh(h)?);
    let level = eigen.values[rank - 1].min(0.0);
    let f = &eigen.vectors.slice(s![.., ..rank])
        * &eigen.values.slice(s![..rank]).mapv(|value| (level - value).max(0.0).sqrt());
    let size =
        squares(h).sqrt() + squares(f.view()) + level.abs() * (order as f64).sqrt() + UNDERFLOW;
    let tau = level - 16.0 * gamma(order + 8) * size;
    let shifted = &h + &cx.product(f.view(), f.t())? - Matrix::eye(order) * tau;
    let rounding = gamma(2 * order + 8) * size;
    Ok(factor_whole(shifted.view(), cx)?
        .map(|(_, error)| rank as f64 * (tau - error - 2.0 * rounding) - squares(f.view())))
}

/// A lower bound on ⟨A, X′⟩ + vα as computed, and the allowance to subtract from it. `None` if a
/// factorisation breaks down.
pub(super) fn lower_bound(
    instance: &Instance,
    target: Target,
    v: f64,
    planes: View,
    cx: &Context,
) -> Result<Option<(f64, f64)>> {
    let k = instance.partition.n_clusters();
    let fits = |points: &View| {
        [0, k * (k - 1)].contains(&planes.nrows())
            && planes.ncols() == 1 + points.ncols()
            && is_checkable(k, points.ncols(), planes.nrows())
            // A multiple of I_k is not of the form ZCZᵀ.
            && matches!(target, Target::Clustering | Target::Loss)
    };
    let points = instance.problem().points().filter(fits);
    let points = points.ok_or_else(|| Error::input("an affine witness does not fit the data"))?;
    let grams = cluster_grams(&instance.members, points, planes, cx)?;
    let error = instance.problem().error();
    Moments::from_clusters(&grams, points.ncols()).lower_bound(target, v, 1.0, error, cx)
}

impl Moments {
    /// [`lower_bound`] with B multiplied by `strength` ≥ 0, for points whose L has this `error`.
    pub(super) fn lower_bound(
        &self,
        target: Target,
        v: f64,
        strength: f64,
        error: f64,
        cx: &Context,
    ) -> Result<Option<(f64, f64)>> {
        let k = self.clusters;
        let Some(reduced) = self.reduce(cx)? else { return Ok(None) };
        let coefficients = self.coefficients(&reduced.lengths, target, v, strength);
        let (along_mean, h) = reduced.project(&coefficients, cx)?;
        let Some(across) = ky_fan(h.view(), k - 1, cx)? else { return Ok(None) };
        // All scaled columns have length at most 1, so each of the three terms is off by at most 4γ·Σ|C|,
        // and H by twice that in norm, since only its lower triangle is read.
        let magnitude: f64 = coefficients.iter().map(|entry| entry.2.abs()).sum();
        let rounding = 16.0 * self.rounding() * magnitude + 2.0 * v * error;
        Ok(Some((
            along_mean + across + v * reduced.between,
            (k as f64).sqrt() * rounding + UNDERFLOW,
        )))
    }
}
