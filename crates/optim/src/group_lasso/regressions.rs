use levelset_core::small::{add_scaled, cholesky, cholesky_solve, dot};
use levelset_core::{Error, Result};
use ndarray::{Array3, ArrayView3, Axis};

use super::GroupLassoSolution;

/// Many small regressions `Yᵢ ≈ XᵢBᵢ` on the same p groups: Xᵢ is d × p and Yᵢ is d × m.
#[derive(Debug, Clone)]
pub struct Regressions {
    /// (p, d, n). The points come last, so that loops over them vectorise.
    design: Array3<f64>,
    /// (n, m, d).
    response: Array3<f64>,
}

/// What the norms η imply at each point, with `M = λI + X·diag(η)·Xᵀ`. Matrices are (d, d, n).
pub(super) struct State {
    /// `mean tr(YᵀM⁻¹Y)`.
    pub(super) fit: f64,
    /// `mean |M⁻¹Y|²`.
    pub(super) squares: f64,
    inverse: Vec<f64>,
    /// `M⁻¹YYᵀM⁻¹`.
    outer: Vec<f64>,
}

fn add_product(sum: &mut [f64], a: &[f64], b: &[f64]) {
    sum.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
}

impl Regressions {
    /// `design[i, j]` is column j of Xᵢ, and `response[i, k]` is column k of Yᵢ.
    ///
    /// # Errors
    /// If an array is empty, the two disagree in n or d, or an entry is not finite or beyond 1e50.
    pub fn new(design: ArrayView3<f64>, response: ArrayView3<f64>) -> Result<Self> {
        let ((n, _, d), (rows, _, width)) = (design.dim(), response.dim());
        if design.is_empty() || response.is_empty() || (n, d) != (rows, width) {
            return Err(Error::input(format!(
                "the design is {:?} and the response {:?}, but they must be (n, p, d) and (n, m, d), \
                 with no size of 0",
                design.shape(),
                response.shape()
            )));
        }
        for (what, array) in [("design", design.view()), ("response", response.view())] {
            let usable = |value: &f64| value.abs() <= 1e50;
            if !array.iter().all(usable)
                && let Some((at, value)) = array.indexed_iter().find(|(_, value)| !usable(value))
            {
                let name = format!("entry {at:?} of the {what}");
                return Err(Error::parameter(name, value, "finite, and at most 1e50 in size"));
            }
        }
        Ok(Self {
            design: design.permuted_axes([1, 2, 0]).as_standard_layout().into_owned(),
            response: response.as_standard_layout().into_owned(),
        })
    }

    /// The number of groups, p.
    pub fn groups(&self) -> usize {
        self.design.dim().0
    }

    /// The same regressions on these groups alone.
    ///
    /// # Panics
    /// If there is no such group.
    #[must_use]
    pub(crate) fn restricted(&self, groups: &[usize]) -> Self {
        let design = self.design.select(Axis(0), groups).as_standard_layout().into_owned();
        Self { design, response: self.response.clone() }
    }

    /// The least penalty at which every group is zero.
    pub fn largest_penalty(&self) -> f64 {
        let state = self.state(&[], 1.0).expect("the identity has an inverse");
        self.pulls(&state).into_iter().fold(0.0, f64::max).sqrt()
    }

    /// The coefficients of a solution, as (n, p, m).
    ///
    /// # Errors
    /// If the solution is of another problem.
    pub fn coefficients(&self, solution: &GroupLassoSolution) -> Result<Array3<f64>> {
        let ((n, m, d), norms) = (self.response.dim(), &solution.norms);
        let state = (norms.len() == self.groups()).then(|| self.state(norms, solution.penalty));
        let state =
            state.flatten().ok_or_else(|| Error::input("the solution is of another problem"))?;
        let mut coefficients = Array3::zeros((n, norms.len(), m));
        for j in solution.support() {
            let solved = self.apply(&state.inverse, j);
            for ((i, k), out) in coefficients.index_axis_mut(Axis(1), j).indexed_iter_mut() {
                let terms = (0..d).map(|a| solved[a * n + i] * self.response[[i, k, a]]);
                *out = norms[j] * terms.sum::<f64>();
            }
        }
        Ok(coefficients)
    }

    fn sizes(&self) -> (usize, usize) {
        (self.design.dim().1, self.design.dim().2)
    }

    /// Coordinate `a` of group `j`, at every point.
    fn lane(&self, j: usize, a: usize) -> &[f64] {
        let (d, n) = self.sizes();
        &self.design.as_slice().expect("a standard layout")[(j * d + a) * n..][..n]
    }

    /// There is none if rounding has made an M singular.
    pub(super) fn state(&self, norms: &[f64], penalty: f64) -> Option<State> {
        let (d, n) = self.sizes();
        let (mut inverse, mut outer) = (vec![0.0; d * d * n], vec![0.0; d * d * n]);
        let mut scaled = vec![0.0; n];
        for (j, &norm) in norms.iter().enumerate().filter(|(_, norm)| **norm > 0.0) {
            for a in 0..d {
                scaled.fill(0.0);
                add_scaled(&mut scaled, norm, self.lane(j, a));
                for b in 0..=a {
                    add_product(&mut inverse[(a * d + b) * n..][..n], &scaled, self.lane(j, b));
                }
            }
        }
        let (mut fit, mut squares) = (0.0, 0.0);
        let (mut factor, mut solved) = (vec![0.0; d * d], vec![0.0; d]);
        let response = self.response.as_slice().expect("a standard layout");
        for (i, columns) in response.chunks_exact(response.len() / n).enumerate() {
            (0..d * d).for_each(|entry| factor[entry] = inverse[entry * n + i]);
            (0..d).for_each(|a| factor[a * d + a] += penalty);
            cholesky(&mut factor, d).then_some(())?;
            for a in 0..d {
                (0..d).for_each(|b| solved[b] = f64::from(a == b));
                cholesky_solve(&factor, &mut solved);
                (0..d).for_each(|b| inverse[(a * d + b) * n + i] = solved[b]);
            }
            for column in columns.chunks_exact(d) {
                solved.copy_from_slice(column);
                cholesky_solve(&factor, &mut solved);
                fit += dot(column, &solved);
                squares += dot(&solved, &solved);
                for a in 0..d {
                    (0..d).for_each(|b| outer[(a * d + b) * n + i] += solved[a] * solved[b]);
                }
            }
        }
        Some(State { fit: fit / n as f64, squares: squares / n as f64, inverse, outer })
    }

    /// `mean |xⱼᵀM⁻¹Y|²` for each group. At the optimum it is 1 on the support, and at most 1 off it.
    pub(super) fn pulls(&self, state: &State) -> Vec<f64> {
        let (d, n) = self.sizes();
        let mut row = vec![0.0; n];
        let pull = |j: usize| {
            let mut sum = 0.0;
            for a in 0..d {
                row.fill(0.0);
                for b in 0..d {
                    add_product(&mut row, &state.outer[(a * d + b) * n..][..n], self.lane(j, b));
                }
                sum += dot(&row, self.lane(j, a));
            }
            sum.max(0.0) / n as f64
        };
        (0..self.groups()).map(pull).collect()
    }

    /// Each point's matrix times its column `j`, as (d, n).
    fn apply(&self, matrices: &[f64], j: usize) -> Vec<f64> {
        let (d, n) = self.sizes();
        let mut out = vec![0.0; d * n];
        for (entry, lane) in matrices.chunks_exact(n).enumerate() {
            add_product(&mut out[entry / d * n..][..n], lane, self.lane(j, entry % d));
        }
        out
    }

    /// `2·mean (xⱼᵀM⁻¹xₖ)(xⱼᵀM⁻¹YYᵀM⁻¹xₖ)` among `groups`.
    pub(super) fn hessian(&self, state: &State, groups: &[usize]) -> Vec<f64> {
        let ((d, n), size) = (self.sizes(), groups.len());
        let mut hessian = vec![0.0; size * size];
        let mut forms = [vec![0.0; n], vec![0.0; n]];
        for (row, &j) in groups.iter().enumerate() {
            let images = [self.apply(&state.inverse, j), self.apply(&state.outer, j)];
            for (column, &k) in groups[..=row].iter().enumerate() {
                for (form, image) in forms.iter_mut().zip(&images) {
                    form.fill(0.0);
                    (0..d).for_each(|a| add_product(form, &image[a * n..][..n], self.lane(k, a)));
                }
                let entry = 2.0 * dot(&forms[0], &forms[1]) / n as f64;
                (hessian[row * size + column], hessian[column * size + row]) = (entry, entry);
            }
        }
        hessian
    }
}
