//! Multipliers v and B with any B, and the witness that they complete to.

use levelset_check::certificate::{
    Checker, Dense, Family, Form, Instance, Line, SPLIT_CHARGE, Target, Witness,
};
use levelset_core::{Context, Eigh, LinearOperator, Matrix, Result, Solver, Vector, View, ViewMut};
use levelset_optim::{Eigenproblem, Lobpcg};
use ndarray::{Array2, ArrayView1, Axis, s};
use rayon::prelude::*;

use super::triangles::Triangles;

/// Rows of an n × n matrix worked on together.
pub(super) const ROWS: usize = 48;

/// The target and the loss, as operators on blocks of columns.
#[derive(Clone, Copy)]
pub(super) struct Setting<'a> {
    pub(super) instance: &'a Instance<'a>,
    pub(super) target: Target,
    /// ⟨L, X⟩ + α.
    pub(super) level: f64,
}

impl<'a> Setting<'a> {
    pub(super) fn new(
        instance: &'a Instance<'a>,
        target: Target,
        slack: f64,
        cx: &Context,
    ) -> Result<Self> {
        let indicators = Self::indicators(instance);
        let own = (instance.problem().apply(indicators.view(), cx)? * indicators).sum();
        Ok(Self { instance, target, level: own + if target == Target::Loss { 0.0 } else { slack } })
    }

    /// The orthonormal Y with X(C) = YYᵀ.
    pub(super) fn indicators(instance: &Instance) -> Matrix {
        let labels = instance.partition.labels();
        Matrix::from_shape_fn((labels.len(), instance.volumes.len()), |(i, k)| {
            if labels[i] as usize == k {
                instance.roots[i] / instance.volumes[k].sqrt()
            } else {
                0.0
            }
        })
    }

    /// The unit vector o that every X′ keeps, as a column.
    pub(super) fn fixed(&self) -> Matrix {
        (&self.instance.roots / self.instance.volumes.iter().sum::<f64>().sqrt())
            .insert_axis(Axis(1))
    }

    pub(super) fn rank(&self) -> usize {
        self.instance.volumes.len() - 1
    }

    /// The least bound on ⟨A, X′⟩ that says anything, and the greatest that can hold.
    pub(super) fn useful_range(&self) -> (f64, f64) {
        match self.target {
            Target::Clustering => (self.rank() as f64, self.rank() as f64 + 1.0),
            Target::Cluster(_) => (1.0 - SPLIT_CHARGE, 1.0),
            Target::Overlap => (1.0 / self.instance.volumes.len() as f64, 1.0),
            Target::Loss => (f64::NEG_INFINITY, 0.0),
        }
    }

    /// A·x.
    pub(super) fn apply_target(&self, x: View) -> Matrix {
        let Instance { partition, roots, volumes, .. } = self.instance;
        let mut sums = Matrix::zeros((volumes.len(), x.ncols()));
        for ((row, &k), &root) in x.rows().into_iter().zip(partition.labels()).zip(roots) {
            sums.row_mut(k as usize).scaled_add(root / volumes[k as usize], &row);
        }
        let mut out = x.as_standard_layout().into_owned();
        for ((mut row, &k), &root) in out.rows_mut().into_iter().zip(partition.labels()).zip(roots)
        {
            let (block, diagonal) = self.target.on_cluster(k as usize, volumes);
            row.zip_mut_with(&sums.row(k as usize), |x, sum| {
                *x = diagonal * *x + block * root * sum
            });
        }
        out
    }
}

/// B = ρ·(max(−T, 0) + Σ λG).
#[derive(Clone, Default)]
pub(super) struct Entries {
    pub(super) t: Array2<f32>,
    pub(super) triangles: Triangles,
    pub(super) rho: f64,
}

/// Σ min(t, 0)·x.
struct NegativeDot<'a>(&'a [f32], &'a [f32]);

impl pulp::WithSimd for NegativeDot<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) -> f32 {
        let ((t, t_rest), (x, x_rest)) = (S::as_simd_f32s(self.0), S::as_simd_f32s(self.1));
        let zero = simd.splat_f32s(0.0);
        let lanes = t
            .iter()
            .zip(x)
            .fold(zero, |sum, (&t, &x)| simd.mul_add_e_f32s(simd.min_f32s(t, zero), x, sum));
        t_rest
            .iter()
            .zip(x_rest)
            .fold(simd.reduce_sum_f32s(lanes), |sum, (t, x)| sum + t.min(0.0) * x)
    }
}

impl Entries {
    /// Makes B this `share` of the `other`'s, and the rest of its own.
    pub(super) fn mix(&mut self, other: &Self, share: f64, roots: &Vector) {
        let [own, added] = [(1.0 - share) * self.rho, share * other.rho].map(|scale| scale as f32);
        if self.t.is_empty() {
            self.t = Array2::zeros(other.t.dim());
        }
        self.t.zip_mut_with(&other.t, |t, other| *t = own * t.min(0.0) + added * other.min(0.0));
        let both = [self.triangles.active(own), other.triangles.active(added)].concat();
        (self.triangles, self.rho) = (Triangles::summed(both, roots), 1.0);
    }

    /// B·x, in single precision.
    fn roughly_times(&self, x: ArrayView1<f64>) -> Vector {
        let (x, arch) = (x.iter().map(|&x| x as f32).collect::<Vec<f32>>(), pulp::Arch::new());
        let rows = self.t.as_slice().expect("whole rows").par_chunks(x.len()).enumerate();
        let products = rows.with_min_len(256).map(|(i, row)| {
            self.rho
                * f64::from(self.triangles.row_times(i, &x) - arch.dispatch(NegativeDot(row, &x)))
        });
        products.collect::<Vec<f64>>().into()
    }
}

/// M = A + vL − B.
#[derive(Clone, Copy)]
pub(super) struct Dual<'a> {
    pub(super) setting: Setting<'a>,
    pub(super) v: f64,
    pub(super) b: Option<&'a Entries>,
    /// The eigenvalue given to o, which must be above the K − 1 least.
    pub(super) aside: f64,
    /// Whether a product with one vector may be in single precision.
    pub(super) is_rough: bool,
}

/// The least eigenpairs of M off o, and the bound that they suggest. Ritz values make it optimistic.
pub(super) struct Estimate {
    pub(super) bound: f64,
    pub(super) pairs: Eigh,
}

/// M on a subspace.
pub(super) struct Restricted {
    matrix: Matrix,
    constant: f64,
}

impl Restricted {
    /// That of the multipliers which have this `share` of these, and the rest of the `other`.
    pub(super) fn mixed(&self, other: &Self, share: f64) -> Self {
        Self {
            matrix: &self.matrix * share + &other.matrix * (1.0 - share),
            constant: self.constant * share + other.constant * (1.0 - share),
        }
    }

    /// The bound that its `rank` least eigenvalues suggest, and its eigenvectors.
    pub(super) fn bound(&self, rank: usize, cx: &Context) -> Result<(f64, Matrix)> {
        let Eigh { values, vectors, .. } = cx.backend().eigh(self.matrix.view())?;
        Ok((self.constant + values.iter().take(rank).sum::<f64>(), vectors))
    }
}

impl Dual<'_> {
    fn times(&self, x: View, cx: &Context) -> Result<Matrix> {
        let mut out =
            self.setting.instance.problem().apply(x, cx)? * self.v + self.setting.apply_target(x);
        if let Some(entries) = self.b.filter(|_| self.is_rough && x.ncols() == 1) {
            out.column_mut(0).scaled_add(-1.0, &entries.roughly_times(x.column(0)));
        } else if let Some(Entries { t, triangles, rho }) = self.b {
            let scale = *rho as f32;
            let blocks = out
                .axis_chunks_iter_mut(Axis(0), ROWS)
                .into_par_iter()
                .zip(t.axis_chunks_iter(Axis(0), ROWS));
            blocks.enumerate().with_min_len(4).try_for_each(|(index, (out, t))| {
                let mut b = t.mapv(|t| f64::from(if t < 0.0 { -scale * t } else { 0.0 }));
                triangles.add_to(index * ROWS, scale, b.view_mut());
                cx.backend().gemm(-1.0, b.view(), x, 1.0, out)
            })?;
        }
        Ok(out)
    }

    /// oᵀMo − v(⟨L, X⟩ + α), to which M's K − 1 least eigenvalues off o add to give the bound.
    fn constant(&self, cx: &Context) -> Result<f64> {
        let o = self.setting.fixed();
        Ok((self.times(o.view(), cx)? * o).sum() - self.v * self.setting.level)
    }

    /// M on the `basis`, which is orthonormal and off o.
    pub(super) fn restricted(&self, basis: View, cx: &Context) -> Result<Restricted> {
        let small = cx.product(basis.t(), self.times(basis, cx)?.view())?;
        Ok(Restricted { matrix: (&small + &small.t()) / 2.0, constant: self.constant(cx)? })
    }

    /// The K − 1 least pairs, from the `warm` vectors.
    pub(super) fn estimate(&self, warm: View, solver: &Lobpcg, cx: &Context) -> Result<Estimate> {
        let warm = Eigh::new(Vector::zeros(warm.ncols()), warm.to_owned());
        let count = self.setting.rank().min(self.shape().0 - 1);
        let pairs =
            solver.solve(&Eigenproblem::new(self, count), Some(&warm), &cx.silent())?.solution;
        Ok(Estimate { bound: self.constant(cx)? + pairs.values.sum(), pairs })
    }

    /// Completes the multipliers to a witness that passes the checker, if one does.
    pub(super) fn prove(
        &self,
        checker: &Checker,
        warm: View,
        cx: &Context,
    ) -> Result<Option<(Witness, Line)>> {
        let (rank, roots) = (self.setting.rank(), &self.setting.instance.roots);
        let solver = Lobpcg::default()
            .with_tolerance(2e-7)
            .with_max_iterations(150)
            .with_spare_vectors(warm.ncols().saturating_sub(rank).max(4));
        let Eigh { values, vectors, .. } = self.estimate(warm, &solver, cx)?.pairs;
        // Ky Fan's dual: τ is the last eigenvalue counted, and F lifts the others to it.
        let level = values[rank - 1];
        let f = &vectors * &values.mapv(|value| (level - value).sqrt());
        let mut image = Matrix::zeros(vectors.dim());
        self.apply(vectors.view(), image.view_mut(), cx)?;
        let residual = (image - &vectors * &values).pow2().sum().sqrt();
        let o = self.setting.fixed();
        let pushed = self.times(o.view(), cx)? + f.dot(&f.t().dot(&o));
        let (mut b, mut cuts) = (Vec::new(), Vec::new());
        if let Some(Entries { t, triangles, rho }) = self.b {
            let scale = *rho as f32;
            cuts = triangles.active(scale);
            b.reserve_exact(t.nrows() * (t.nrows() + 1) / 2);
            for (i, row) in t.rows().into_iter().enumerate() {
                b.extend(row.slice(s![..=i]).iter().map(|t| scale * (-t).max(0.0)));
            }
        }
        let mut families = vec![Family::Nonnegativity(b)];
        families.extend((!cuts.is_empty()).then_some(Family::Triangles(cuts)));
        let dense = Dense { tau: level, f, y: Vec::new(), families };
        let mut witness =
            Witness { target: self.setting.target, v: self.v, form: Form::Dense(dense) };
        // Far above rounding, so that the factorisation succeeds on any processor if it does here.
        let floor = 2e-7 * (1.0 + level.abs()) + 1e-10 * self.v * self.setting.level.abs();
        let mut margin = (0.25 * residual).max(floor);
        for _ in 0..10 {
            if let Form::Dense(dense) = &mut witness.form {
                // This y makes o an eigenvector of the checker's matrix, with the margin as its value.
                dense.tau = level - margin;
                let pushed = &pushed - &(&o * dense.tau);
                let y = &pushed - &(&o * (0.5 * ((&pushed * &o).sum() + margin)));
                dense.y = (y / roots.dot(roots).sqrt()).into_iter().collect();
            }
            if let Some(line) = checker.line(&witness, cx)? {
                return Ok(Some((witness, line)));
            }
            margin *= 8.0;
        }
        Ok(None)
    }
}

/// PMP, with o set aside.
impl LinearOperator for Dual<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.setting.instance.roots.len(), self.setting.instance.roots.len())
    }

    fn apply(&self, x: View, mut out: ViewMut, cx: &Context) -> Result<()> {
        let o = self.setting.fixed();
        let along = cx.product(o.t(), x)?;
        out.assign(&self.times((&x - &(&o * &along)).view(), cx)?);
        let correction = along * self.aside - cx.product(o.t(), out.view())?;
        cx.backend().gemm(1.0, o.view(), correction.view(), 1.0, out)
    }
}
