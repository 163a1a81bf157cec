//! The full semidefinite program, by ADMM on one n × n matrix T.
//!
//! max(T, 0) is the copy of X with no negative entry, and ρ·max(−T, 0) is its multiplier B. X itself
//! has low rank, so it lives in a small subspace that each step extends by its residual. At any time
//! (v, B) completes to a witness. Once triangle inequalities join, max(T, 0) is made to meet them too, and ρ times
//! their Σ λG is added to B.

use levelset_check::certificate::Target;
use levelset_core::{Context, Matrix, Result, Seed, Vector, View};
use ndarray::{Array2, Axis, concatenate, s};
use rayon::prelude::*;

use super::dual::{Dual, Entries, ROWS, Setting};
use super::triangles::Triangles;

const OVER_RELAXATION: f32 = 1.7;
/// With triangles the projection is not exact, and more makes the bound oscillate.
const GENTLE_RELAXATION: f32 = 1.15;
/// Iterations between searches for violated triangles.
const RENEWAL: usize = 10;
/// Ritz vectors kept beyond those in X. With triangles its rank changes faster, and there are twice as many.
const SPARE: usize = 5;
/// The most that v changes by in a step.
const V_STEP: f64 = 3.5;
/// The least and the greatest change in log v when it is steered.
const STEERING: (f64, f64) = (0.02, 0.35);
/// v rises only while the loss's overrun is above this share of the bound's lag.
const PATIENCE: f64 = 0.3;
/// ρ grows as this power of v. In full proportion, X would hardly move once v is large.
const STIFFNESS: f64 = 0.6;

pub(super) struct Admm<'a> {
    setting: Setting<'a>,
    pub(super) entries: Entries,
    /// Once triangles have joined, the last change in log v. From then on v changes only in [`steer`](Self::steer).
    steering: Option<f64>,
    /// The factor by which ρ is to change at the next step.
    stiffening: f64,
    /// v(⟨L, X⟩ − c).
    overrun: f64,
    seed: Seed,
    /// About the seconds that the steps have taken on one core, reckoned from their sizes.
    pub(super) seconds: f64,
    /// The norm that L is measured in: v·scale is comparable with ρ.
    scale: f64,
    v: f64,
    start_v: f64,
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
pub(super) fn beyond(mut x: Matrix, known: View, cx: &Context) -> Result<Matrix> {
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

/// T ← T + `step`·(X − max(T, 0)), with negative entries then times `rescale`, and X ← |T|. It gives
/// Σ max(−T, 0)·max(−X, 0).
struct Relax<'a> {
    t: &'a mut [f32],
    x: &'a mut [f32],
    step: f32,
    rescale: f32,
}

impl Relax<'_> {
    #[inline(always)]
    fn lanes<S: pulp::Simd>(
        simd: S,
        t: &mut [S::f32s],
        x: &mut [S::f32s],
        step: f32,
        rescale: f32,
    ) -> f32 {
        let [zero, step, rescale] = [0.0, step, rescale].map(|value| simd.splat_f32s(value));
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
            Self::lanes(simd, t, x, self.step, self.rescale)
                + Self::lanes(pulp::Scalar, t_rest, x_rest, self.step, self.rescale),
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
            entries: Entries { t, triangles: Triangles::default(), rho },
            steering: None,
            stiffening: 1.0,
            overrun: 0.0,
            seed,
            seconds: 0.0,
            scale,
            v,
            start_v: v,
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
    /// (|T| + Σ λG)·x with the update's charge.
    fn pass(
        &mut self,
        update: Option<(View, f32)>,
        x: View,
        cx: &Context,
    ) -> Result<(Matrix, f64)> {
        let Entries { t, triangles, .. } = &mut self.entries;
        let n = t.nrows();
        let step = if self.steering.is_some() { GENTLE_RELAXATION } else { OVER_RELAXATION };
        let single = |x: View| x.as_standard_layout().mapv(|value| value as f32);
        let (x, update) =
            (single(x), update.map(|(w, rescale)| (single(w), single(w.t()), rescale)));
        let mut out = Array2::zeros(x.dim());
        let blocks = t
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
                    charge = pulp::Arch::new().dispatch(Relax { t, x, step, rescale: *rescale });
                } else {
                    rows.zip_mut_with(&t, |to, from| *to = from.abs());
                }
                if x.ncols() == 0 {
                    return Ok(charge);
                }
                triangles.add_to(index * ROWS, 1.0, rows.view_mut());
                cx.backend().gemm_f32(1.0, rows.view(), x.view(), 0.0, out).map(|()| charge)
            },
        );
        let charge = charges.collect::<Result<Vec<f64>>>()?.iter().sum();
        Ok((out.mapv(f64::from), charge))
    }

    /// The X nearest to |T| − (A + vL)/ρ in the subspace, at the v where ⟨L, X⟩ meets the level: its
    /// eigenvectors, ascending, with their weights and the excess of its loss.
    fn project(&mut self, h: &Matrix, l: &Matrix, cx: &Context) -> Result<(Matrix, Vector, f64)> {
        let mut at = |log_v: f64| -> Result<(Matrix, Vector, f64)> {
            self.seconds += 1e-5 + (1e-7 + 3e-10 * h.nrows() as f64) * h.len() as f64;
            let eigen = cx.backend().eigh((h - l * (log_v.exp() / self.entries.rho)).view())?;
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
        if self.setting.target == Target::Loss || self.steering.is_some() {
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
        let image = &self.t_basis - &((&a_basis + &(&self.l_basis * self.v)) / self.entries.rho);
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
            - &a / self.entries.rho;
        let (vectors, weights, excess) =
            self.project(&h, &symmetric(cx.product(q.t(), l_q.view())?), cx)?;

        let rank = weights.iter().filter(|&&weight| weight > 0.0).count();
        let first = weights
            .len()
            .saturating_sub(rank + if self.has_triangles() { 2 * SPARE } else { SPARE });
        let kept = vectors.slice(s![.., first..]);
        (self.basis, self.l_basis) = (cx.product(q.view(), kept)?, cx.product(l_q.view(), kept)?);
        let weights = weights.slice(s![weights.len() - rank..]);
        let scaled = &self.basis.slice(s![.., kept.ncols() - rank..]) * &weights.sqrt();
        let used = kept.slice(s![.., kept.ncols() - rank..]);
        let objective =
            self.along.0 + (cx.product(a.view(), used)? * used).sum_axis(Axis(0)).dot(&weights);

        self.iterations += 1;
        // ρ follows v, but under a cap: otherwise the two can diverge together.
        let before = self.entries.rho;
        let rho = match self.steering.is_none() && self.iterations.is_multiple_of(10) {
            true => self.v.min(10.0 * self.start_v) * self.scale,
            false => before * std::mem::replace(&mut self.stiffening, 1.0),
        };
        let (w, rescale) = (concatenate![Axis(1), self.o, scaled], (before / rho) as f32);
        let (basis, n) = (self.basis.clone(), w.nrows() as f64);
        let charge;
        if self.steering.is_none() {
            (self.t_basis, charge) = self.pass(Some((w.view(), rescale)), basis.view(), cx)?;
        } else {
            charge = self.pass(Some((w.view(), rescale)), basis.slice(s![.., ..0]), cx)?.1;
            let Entries { t, triangles, .. } = &mut self.entries;
            if self.iterations % RENEWAL == 1 {
                triangles.renew(t, &self.setting.instance.roots, self.seed.split(self.iterations));
                self.seconds += 3e-8 * n * n / self.setting.instance.volumes.len() as f64
                    + 1e-7 * triangles.len() as f64;
            }
            triangles.project(t, rescale);
            self.seconds += 3e-8 * triangles.len() as f64;
            self.t_basis = self.pass(None, basis.view(), cx)?.0;
        }
        let width = basis.ncols() as f64;
        self.seconds += n * n * (1e-9 + 7e-11 * width) + n * width * (1e-7 + 1.5e-9 * width);
        self.primal = (objective + self.v * excess, before * charge);
        (self.entries.rho, self.overrun) = (rho, self.v * excess);
        Ok(())
    }

    /// From now on the copy of X also meets triangle inequalities, and ρ starts from `penalty` times v.
    pub(super) fn add_triangles(&mut self, penalty: f64) {
        self.steering = Some(STEERING.1);
        self.stiffening = penalty * self.v / self.entries.rho;
    }

    /// Raises v while X's loss is above the level by more than the `bound` still lags, and else lowers it. B changes
    /// in proportion, as it does along the valley of good witnesses.
    pub(super) fn steer(&mut self, bound: f64) {
        let Some(last) = &mut self.steering else { return };
        let lag = (self.primal.0 - bound).max(0.0);
        let excess = self.overrun.min((self.overrun - PATIENCE * lag).max(0.0));
        let pressure = excess / (self.overrun.abs() + lag + 1e-12);
        // The steps grow while they keep their direction, and are halved when they turn.
        let size = last.abs() * if pressure * *last < 0.0 { 0.5 } else { 1.3 };
        *last = size.clamp(STEERING.0, STEERING.1).copysign(pressure);
        let wanted = self.v * (*last * (2.0 * pressure.abs()).min(1.0)).exp();
        let factor = wanted.clamp(1e-3 * self.start_v, 1e5 * self.start_v) / self.v;
        // A bound above X's own value shows that X is far from meeting the inequalities.
        let urge = if bound > self.primal.0 && self.entries.rho < 10.0 * self.v * self.scale {
            1.25
        } else {
            1.0
        };
        self.stiffening = urge * factor.powf(STIFFNESS - 1.0);
        (self.v, self.entries.rho) = (self.v * factor, self.entries.rho * factor);
    }

    /// Adds to the subspace what it lacks of `vectors`. X would otherwise take many steps to find them.
    pub(super) fn widen(&mut self, vectors: Matrix, cx: &Context) -> Result<()> {
        let new = beyond(vectors, concatenate![Axis(1), self.o, self.basis].view(), cx)?;
        let l_new = self.setting.instance.problem().apply(new.view(), cx)?;
        let t_new = self.pass(None, new.view(), cx)?.0;
        self.basis = concatenate![Axis(1), self.basis, new];
        self.l_basis = concatenate![Axis(1), self.l_basis, l_new];
        self.t_basis = concatenate![Axis(1), self.t_basis, t_new];
        Ok(())
    }

    pub(super) fn has_triangles(&self) -> bool {
        self.steering.is_some()
    }

    pub(super) fn v(&self) -> f64 {
        self.v
    }

    /// The multipliers that `entries` and `v` stand for.
    pub(super) fn dual<'b>(&'b self, entries: &'b Entries, v: f64) -> Dual<'b> {
        let aside = aside(self.setting, v * self.scale);
        Dual { setting: self.setting, v, b: Some(entries), aside, is_rough: false }
    }
}

/// An eigenvalue for o that is above the K − 1 least of M, when ‖vL‖ is about `size`.
pub(super) fn aside(setting: Setting, size: f64) -> f64 {
    // For points L is negative semidefinite, and M's least eigenvalues are below A's norm.
    2.0 + if setting.instance.problem().points().is_some() { 0.0 } else { 4.0 * size }
}
