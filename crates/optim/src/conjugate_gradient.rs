use derive_setters::Setters;
use levelset_core::batch::{check_finite, check_shape};
use levelset_core::{
    Context, Error, Event, LinearOperator, Matrix, Result, Solved, Solver, Vector, View,
};
use ndarray::Zip;
use serde::{Deserialize, Serialize};

use crate::stopping::{check_tolerance, largest_entry, overall};
use crate::tall::{column_dots, fill_chunks, rows};

/// A residual this many times its least value shows that rounding, or a right-hand side outside the
/// range of a singular operator, has taken over.
const DIVERGED: f64 = 1e6;

/// The equations A·X = B, for a symmetric positive semidefinite operator A.
#[derive(Clone, Copy)]
pub struct LinearSystem<'a> {
    operator: &'a dyn LinearOperator,
    right_hand_sides: View<'a>,
    preconditioner: Option<&'a dyn LinearOperator>,
}

impl<'a> LinearSystem<'a> {
    /// Each column of `right_hand_sides` is one system.
    pub fn new<'b: 'a>(operator: &'a dyn LinearOperator, right_hand_sides: View<'b>) -> Self {
        Self { operator, right_hand_sides: right_hand_sides.reborrow(), preconditioner: None }
    }

    /// A positive definite operator near the inverse, such as [`Amg`](crate::Amg).
    #[must_use]
    pub fn with_preconditioner(mut self, preconditioner: &'a dyn LinearOperator) -> Self {
        self.preconditioner = Some(preconditioner);
        self
    }

    /// `out ← operator·x`, and the product of each column of `x` with that of `out`.
    fn apply(
        operator: &dyn LinearOperator,
        x: &Matrix,
        out: &mut Matrix,
        cx: &Context,
    ) -> Result<Vector> {
        operator.apply(x.view(), out.view_mut(), cx)?;
        let products = column_dots(x.view(), out.view())?;
        if products.iter().all(|product| product.is_finite()) {
            return Ok(products);
        }
        let fault = "the operator or the preconditioner of a linear system is not finite";
        Err(Error::numerical(fault))
    }
}

/// The preconditioned conjugate gradient method (Hestenes and Stiefel, 1952), in the flexible form
/// that tolerates a preconditioner in single precision (Notay, 2000).
///
/// The columns share each product, and are otherwise solved apart. The residual is the largest
/// ‖b − Ax‖/‖b‖, from a fresh product. A singular system converges if b lies in the range of A. From
/// zero and without a preconditioner the solution is then the shortest one; otherwise it has an
/// arbitrary part in the null space. A column that does not converge gets its best iterate.
///
/// An iteration takes one product. It reports progress as the stage `solving equations`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
pub struct ConjugateGradient {
    /// The most iterations; 10,000 by default.
    max_iterations: usize,
    /// Stops once the residual is no larger; 1e-8 by default.
    tolerance: f64,
}

impl Default for ConjugateGradient {
    fn default() -> Self {
        Self { max_iterations: 10_000, tolerance: 1e-8 }
    }
}

impl ConjugateGradient {
    /// Improves `best`, whose residuals are `r`, until the running residuals say to stop.
    fn descend(
        &self,
        system: &LinearSystem,
        best: &mut Matrix,
        mut r: Matrix,
        iterations: &mut usize,
        cx: &Context,
    ) -> Result<()> {
        let mut x = best.clone();
        let [mut z, mut p, mut ap] = std::array::from_fn(|_| Matrix::zeros(r.dim()));
        let mut least = column_lengths(&r)?;
        let mut active = least.mapv(|length| length > self.tolerance);
        let (ones, mut curvatures) = (Vector::ones(r.ncols()), Vector::ones(r.ncols()));
        while *iterations < self.max_iterations && active.iter().any(|&active| active) {
            let event = Event::new("solving equations", *iterations, self.max_iterations);
            cx.step(event.with_residual(largest_entry(least.view())))?;
            *iterations += 1;
            let energies = match system.preconditioner {
                Some(preconditioner) => LinearSystem::apply(preconditioner, &r, &mut z, cx)?,
                None => {
                    z.assign(&r);
                    column_dots(r.view(), r.view())?
                }
            };
            let ratios = |tops: &Vector, bottoms: &Vector, active: &ndarray::Array1<bool>| {
                let columns = Zip::from(tops).and(bottoms).and(active);
                columns.map_collect(|top, bottom, &active| if active { top / bottom } else { 0.0 })
            };
            let carried = -ratios(&column_dots(z.view(), ap.view())?, &curvatures, &active);
            mix(&mut p, &carried, &ones, &z)?;
            curvatures = LinearSystem::apply(system.operator, &p, &mut ap, cx)?;
            active.zip_mut_with(&curvatures, |active, &curvature| *active &= curvature > 0.0);
            let steps = ratios(&energies, &curvatures, &active);
            mix(&mut x, &ones, &steps, &p)?;
            mix(&mut r, &ones, &-steps, &ap)?;

            for (j, length) in column_lengths(&r)?.into_iter().enumerate() {
                if length < least[j] {
                    least[j] = length;
                    best.column_mut(j).assign(&x.column(j));
                }
                active[j] &=
                    length > self.tolerance.max(f64::EPSILON) && length < DIVERGED * least[j];
            }
        }
        Ok(())
    }
}

impl Solver<LinearSystem<'_>> for ConjugateGradient {
    type Solution = Matrix;

    fn solve(
        &self,
        system: &LinearSystem<'_>,
        warm: Option<&Matrix>,
        cx: &Context,
    ) -> Result<Solved<Matrix>> {
        let LinearSystem { operator, right_hand_sides, preconditioner } = *system;
        let (n, shape) = (right_hand_sides.nrows(), right_hand_sides.dim());
        check_tolerance(self.tolerance)?;
        check_shape("the operator", operator.shape(), (n, n))?;
        check_shape("the preconditioner", preconditioner.map_or((n, n), |p| p.shape()), (n, n))?;
        check_finite("the right-hand side", right_hand_sides)?;

        // Columns of unit length, reached in two steps so that no square overflows.
        let or_one = |size: f64| if size > 0.0 { size } else { 1.0 };
        let largest: Vector = right_hand_sides.columns().into_iter().map(largest_entry).collect();
        let b = right_hand_sides.as_standard_layout().into_owned() / &largest.mapv(or_one);
        let lengths = column_lengths(&b)?;
        let b = b / &lengths.mapv(or_one);
        let mut x = Matrix::zeros(shape);
        if let Some(warm) = warm {
            check_shape("the warm start", warm.dim(), shape)?;
            check_finite("the warm start", warm.view())?;
            let inverse = |size: f64| if size > 0.0 { size.recip() } else { 0.0 };
            x.assign(&(warm / &largest.mapv(or_one) * &lengths.mapv(inverse)));
        }

        // Each round starts from the true residuals, from which the running ones drift.
        let (mut iterations, mut before) = (0, f64::INFINITY);
        let (mut best, mut least) = (x.clone(), Vector::from_elem(shape.1, f64::INFINITY));
        loop {
            let mut r = Matrix::zeros(shape);
            LinearSystem::apply(operator, &x, &mut r, cx)?;
            r.zip_mut_with(&b, |r, b| *r = b - *r);
            for (j, length) in column_lengths(&r)?.into_iter().enumerate() {
                if length < least[j] {
                    least[j] = length;
                    best.column_mut(j).assign(&x.column(j));
                }
            }
            let residual = largest_entry(least.view());
            let (unmet, spent) = (residual > self.tolerance, iterations >= self.max_iterations);
            if !unmet || spent || residual > 0.5 * before {
                let stop = overall(unmet && spent, residual, self.tolerance);
                return Ok(Solved::new(best * &lengths * &largest, stop, iterations, residual));
            }
            before = residual;
            self.descend(system, &mut x, r, &mut iterations, cx)?;
        }
    }
}

fn column_lengths(x: &Matrix) -> Result<Vector> {
    Ok(column_dots(x.view(), x.view())?.sqrt())
}

/// `y ← keep·y + add·x`, with factors for each column.
fn mix(y: &mut Matrix, keep: &Vector, add: &Vector, x: &Matrix) -> Result<()> {
    fill_chunks(y.view_mut(), |span, mut y| {
        for (j, mut y) in y.columns_mut().into_iter().enumerate() {
            let (keep, add) = (keep[j], add[j]);
            y.zip_mut_with(&rows(x.view(), &span).column(j), |y, x| *y = keep * *y + add * x);
        }
        Ok(())
    })
}
