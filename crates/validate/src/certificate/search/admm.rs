//! The full semidefinite program, by ADMM on one n × n matrix T.
//!
//! max(T, 0) is the copy of X with no negative entry, and ρ·max(−T, 0) is its multiplier B. X itself
//! has low rank, so it lives in a small subspace that each step extends by its residual. At any time
//! (v, B) completes to a witness.

use levelset_check::certificate::Target;
use levelset_core::{Context, Matrix, Result, Seed, Vector, View};
use ndarray::{Array2, Axis, concatenate, s};
use rayon::prelude::*;

use super::dual::{Dual, ROWS, Setting};

const OVER_RELAXATION: f32 = 1.7;
/// Ritz vectors kept beyond those in X.
const SPARE: usize = 5;
/// The most that v changes by in a step.
const V_STEP: f64 = 3.5;

pub(super) struct Admm<'a> {
    setting: Setting<'a>,
    pub(super) t: Array2<f32>,
    /// The norm that L is measured in: v·scale is comparable with ρ.
    scale: f64,
    v: f64,
    start_v: f64,
    rho: f64,
    o: Matrix,
    /// oᵀAo and oᵀLo.
    along: (f64, f64),
    /// Orthonormal and orthogonal to o; then |T| and L times it.
    pub(super) basis: Matrix,
    t_basis: Matrix,
    l_basis: Matrix,
    /// The slope of ⟨L, X⟩ in log v, from the last step.
    slope: f64,
    pub(super) iterations: usize,
    /// ⟨A, X⟩ + v(⟨L, X⟩ − c), and what B charges for X's negative entries.
    pub(super) primal: (f64, f64),
}

/// An orthonormal basis of what `x` spans beyond the orthonormal `known`.
fn beyond(mut x: Matrix, known: View, cx: &Context) -> Result<Matrix> {
    x /= &x.pow2().sum_axis(Axis(0)).mapv(|squares| squares.sqrt().max(1e-150));
    for _ in 0..2 {
        if x.ncols() == 0 {
            break;
        }
        let overlap = cx.product(known.t(), x.view())?;
        cx.backend().gemm(-1.0, known, overlap.view(), 1.0, x.view_mut())?;
        let gram = cx.backend().eigh(cx.product(x.t(), x.view())?.view())?;
        let lost = gram.values.iter().filter(|&&value| value < 1e-10).count();
        x = cx.product(
            x.view(),
            (&gram.vectors.slice(s![.., lost..]) / &gram.values.slice(s![lost..]).sqrt()).view(),
        )?;
        if gram.values[0] > 1e-3 {
            break;
        }
    }
    Ok(x)
}

/// clip(value − shift, 0, 1) for the shift at which they sum to `total`.
fn occupations(values: &Vector, total: f64) -> Vector {
    let (mut low, mut high) = (values[0] - 1.0, values[values.len() - 1]);
    for _ in 0..50 {
        let shift = (low + high) / 2.0;
        *(if values.iter().map(|value| (value - shift).clamp(0.0, 1.0)).sum::<f64>() > total {
            &mut low
        } else {
            &mut high
        }) = shift;
    }
    values.mapv(|value| (value - high).clamp(0.0, 1.0))
}

fn symmetric(h: Matrix) -> Matrix {
    (&h + &h.t()) / 2.0
}

/// T ← T + 1.7(X − max(T, 0)), with negative entries then times `rescale`, and X ← |T|. It gives
/// Σ max(−T, 0)·max(−X, 0).
struct Relax<'a> {
    t: &'a mut [f32],
    x: &'a mut [f32],
    rescale: f32,
}

impl Relax<'_> {
    #[inline(always)]
    fn lanes<S: pulp::Simd>(simd: S, t: &mut [S::f32s], x: &mut [S::f32s], rescale: f32) -> f32 {
        let [zero, step, rescale] =
            [0.0, OVER_RELAXATION, rescale].map(|value| simd.splat_f32s(value));
        let mut charge = zero;
        for (t, x) in t.iter_mut().zip(x) {
            let next = simd.mul_add_e_f32s(step, simd.sub_f32s(*x, simd.max_f32s(*t, zero)), *t);
            let negative = simd.min_f32s(next, zero);
            charge = simd.mul_add_e_f32s(negative, simd.min_f32s(*x, zero), charge);
            *t = simd.mul_add_e_f32s(negative, rescale, simd.max_f32s(next, zero));
            *x = simd.abs_f32s(*t);
        }
        simd.reduce_sum_f32s(charge)
    }
}

impl pulp::WithSimd for Relax<'_> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, simd: S) -> f64 {
        let ((t, t_rest), (x, x_rest)) = (S::as_mut_simd_f32s(self.t), S::as_mut_simd_f32s(self.x));
        f64::from(
            Self::lanes(simd, t, x, self.rescale)
                + Self::lanes(pulp::Scalar, t_rest, x_rest, self.rescale),
        )
    }
}

impl<'a> Admm<'a> {
    /// Starts from X(C), the multiplier `v`, and B_ij = u_ib·u_ja if `u` is given.
    pub(super) fn new(
        setting: Setting<'a>,
        scale: f64,
        v: f64,
        u: Option<View>,
        seed: Seed,
        cx: &Context,
    ) -> Result<Self> {
        let (instance, rho) = (setting.instance, v * scale);
        let (labels, n) = (instance.partition.labels(), instance.roots.len());
        let mut t = Array2::zeros((n, n));
        t.axis_iter_mut(Axis(0)).into_par_iter().enumerate().for_each(|(i, mut row)| {
            let a = labels[i] as usize;
            for (j, (entry, &b)) in row.iter_mut().zip(labels).enumerate() {
                let across = || u.map_or(0.0, |u| -u[[i, b as usize]] * u[[j, a]] / rho);
                *entry = if b as usize == a {
                    instance.roots[i] * instance.roots[j] / instance.volumes[a]
                } else {
                    across()
                } as f32;
            }
        });
        let o = setting.fixed();
        let along = (
            (setting.apply_target(o.view()) * &o).sum(),
            (instance.problem().apply(o.view(), cx)? * &o).sum(),
        );
        // The indicators, and directions drawn towards L's least eigenvectors.
        let mut drawn = seed.random().normal_matrix(n, setting.rank() + SPARE);
        for _ in 0..if instance.problem().points().is_some() { 3 } else { 0 } {
            drawn = instance.problem().apply(drawn.view(), cx)? / scale;
        }
        let mut basis = beyond(Setting::indicators(instance), o.view(), cx)?;
        for columns in [drawn, seed.split(0).random().normal_matrix(n, 2)] {
            let known = concatenate![Axis(1), o, basis];
            basis = concatenate![Axis(1), basis, beyond(columns, known.view(), cx)?];
        }
        let (l_basis, t_basis) =
            (instance.problem().apply(basis.view(), cx)?, Matrix::zeros((0, 0)));
        let mut admm = Self {
            setting,
            t,
            scale,
            v,
            start_v: v,
            rho,
            o,
            along,
            basis,
            t_basis,
            l_basis,
            slope: 0.0,
            iterations: 0,
            primal: (f64::INFINITY, 0.0),
        };
        admm.t_basis = admm.pass(None, admm.basis.clone().view(), cx)?.0;
        Ok(admm)
    }

    /// One pass over T: updates it towards X = WWᵀ if `update` holds W and the rescaling, and returns
    /// |T|·x with the update's charge.
    fn pass(
        &mut self,
        update: Option<(View, f32)>,
        x: View,
        cx: &Context,
    ) -> Result<(Matrix, f64)> {
        let n = self.t.nrows();
        let single = |x: View| x.as_standard_layout().mapv(|value| value as f32);
        let (x, update) =
            (single(x), update.map(|(w, rescale)| (single(w), single(w.t()), rescale)));
        let mut out = Array2::zeros(x.dim());
        let blocks = self
            .t
            .axis_chunks_iter_mut(Axis(0), ROWS)
            .into_par_iter()
            .zip(out.axis_chunks_iter_mut(Axis(0), ROWS));
        let charges = blocks.enumerate().with_min_len(4).map_init(
            || Array2::zeros((ROWS, n)),
            |scratch, (index, (mut t, out))| {
                let (mut rows, mut charge) = (scratch.slice_mut(s![..t.nrows(), ..]), 0.0);
                if let Some((w, w_transposed, rescale)) = &update {
                    let own = w.slice(s![index * ROWS..index * ROWS + t.nrows(), ..]);
                    cx.backend().gemm_f32(1.0, own, w_transposed.view(), 0.0, rows.view_mut())?;
                    let (t, x) = (
                        t.as_slice_mut().expect("whole rows"),
                        rows.as_slice_mut().expect("whole rows"),
                    );
                    charge = pulp::Arch::new().dispatch(Relax { t, x, rescale: *rescale });
                } else {
                    rows.zip_mut_with(&t, |to, from| *to = from.abs());
                }
                cx.backend().gemm_f32(1.0, rows.view(), x.view(), 0.0, out).map(|()| charge)
            },
        );
        let charge = charges.collect::<Result<Vec<f64>>>()?.iter().sum();
        Ok((out.mapv(f64::from), charge))
    }

    /// The X nearest to |T| − (A + vL)/ρ in the subspace, at the v where ⟨L, X⟩ meets the level: its
    /// eigenvectors, ascending, with their weights and the excess of its loss.
    fn project(&mut self, h: &Matrix, l: &Matrix, cx: &Context) -> Result<(Matrix, Vector, f64)> {
        let at = |log_v: f64| -> Result<(Matrix, Vector, f64)> {
            let eigen = cx.backend().eigh((h - l * (log_v.exp() / self.rho)).view())?;
            let weights = occupations(&eigen.values, self.setting.rank() as f64);
            let used = eigen.vectors.slice(s![
                ..,
                weights.iter().filter(|&&weight| weight == 0.0).count().min(weights.len() - 1)..
            ]);
            let losses = (cx.product(l.view(), used)? * used).sum_axis(Axis(0));
            let excess = self.along.1
                + losses.dot(&weights.slice(s![weights.len() - used.ncols()..]))
                - self.setting.level;
            Ok((eigen.vectors, weights, excess))
        };
        let mut log_v = self.v.ln();
        let mut found = at(log_v)?;
        if self.setting.target == Target::Loss {
            return Ok(found);
        }
        // The excess falls as v rises. Secant steps, kept inside the bracket.
        let mut low = (log_v - V_STEP.ln()).max((1e-3 * self.start_v).ln());
        let mut high = (log_v + V_STEP.ln()).min((1e3 * self.start_v).ln());
        let (mut slope, first_excess) = (self.slope, found.2.abs());
        for _ in 0..12 {
            *(if found.2 > 0.0 { &mut low } else { &mut high }) = log_v;
            let secant = if slope < 0.0 { log_v - found.2 / slope } else { f64::NAN };
            let next = if secant > low && secant < high { secant } else { (low + high) / 2.0 };
            if (next - log_v).abs() < 1e-5
                || (found.2.abs() < 0.05 * first_excess && (next - log_v).abs() < 1e-2)
                || high - low < 1e-3
            {
                break;
            }
            let trial = at(next)?;
            slope = (trial.2 - found.2) / (next - log_v);
            (log_v, found) = (next, trial);
        }
        (self.v, self.slope) = (log_v.exp(), slope);
        Ok(found)
    }

    pub(super) fn step(&mut self, cx: &Context) -> Result<()> {
        let a_basis = self.setting.apply_target(self.basis.view());
        let image = &self.t_basis - &((&a_basis + &(&self.l_basis * self.v)) / self.rho);
        let known = concatenate![Axis(1), self.o, self.basis];
        let overlap = cx.product(known.t(), image.view())?;
        let new = beyond(image - cx.product(known.view(), overlap.view())?, known.view(), cx)?;
        let t_new = self.pass(None, new.view(), cx)?.0;
        let q = concatenate![Axis(1), self.basis, new];
        let l_q = concatenate![
            Axis(1),
            self.l_basis,
            self.setting.instance.problem().apply(new.view(), cx)?
        ];
        let a = symmetric(cx.product(
            q.t(),
            concatenate![Axis(1), a_basis, self.setting.apply_target(new.view())].view(),
        )?);
        let h = symmetric(cx.product(q.t(), concatenate![Axis(1), self.t_basis, t_new].view())?)
            - &a / self.rho;
        let (vectors, weights, excess) =
            self.project(&h, &symmetric(cx.product(q.t(), l_q.view())?), cx)?;

        let rank = weights.iter().filter(|&&weight| weight > 0.0).count();
        let first = weights.len().saturating_sub(rank + SPARE);
        let kept = vectors.slice(s![.., first..]);
        (self.basis, self.l_basis) = (cx.product(q.view(), kept)?, cx.product(l_q.view(), kept)?);
        let weights = weights.slice(s![weights.len() - rank..]);
        let scaled = &self.basis.slice(s![.., kept.ncols() - rank..]) * &weights.sqrt();
        let used = kept.slice(s![.., kept.ncols() - rank..]);
        let objective =
            self.along.0 + (cx.product(a.view(), used)? * used).sum_axis(Axis(0)).dot(&weights);

        self.iterations += 1;
        // ρ follows v, but under a cap: otherwise the two can diverge together.
        let rho = if self.iterations.is_multiple_of(10) {
            self.v.min(10.0 * self.start_v) * self.scale
        } else {
            self.rho
        };
        let update = (concatenate![Axis(1), self.o, scaled], (self.rho / rho) as f32);
        let charge;
        (self.t_basis, charge) =
            self.pass(Some((update.0.view(), update.1)), self.basis.clone().view(), cx)?;
        self.primal = (objective + self.v * excess, self.rho * charge);
        self.rho = rho;
        Ok(())
    }

    /// v, and ρ.
    pub(super) fn multipliers(&self) -> (f64, f32) {
        (self.v, self.rho as f32)
    }

    /// The multipliers that T and (v, ρ) stand for.
    pub(super) fn dual<'b>(&'b self, t: &'b Array2<f32>, (v, rho): (f64, f32)) -> Dual<'b> {
        Dual {
            setting: self.setting,
            v,
            b: Some((t, rho)),
            aside: aside(self.setting, v * self.scale),
        }
    }
}

/// An eigenvalue for o that is above the K − 1 least of M, when ‖vL‖ is about `size`.
pub(super) fn aside(setting: Setting, size: f64) -> f64 {
    // For points L is negative semidefinite, and M's least eigenvalues are below A's norm.
    2.0 + if setting.instance.problem().points().is_some() { 0.0 } else { 4.0 * size }
}
