//! One round of the fit: the surfaces, and then each row's step.

use levelset_core::small::{cholesky, cholesky_solve};
use levelset_core::{Context, Matrix, Result, Seed, View};
use ndarray::{Axis, s};

use super::surface::{Surface, factorise};
use super::{Account, Family, Sample};

const LEAST_NOISE: f64 = 3e-4;
/// Added to the variances in R, so that it has an inverse.
const PRIOR_FLOOR: f64 = 0.01;

/// One round's surfaces, by family.
pub(super) struct Round<'a> {
    families: &'a [Family],
    surfaces: Vec<Surface>,
    noise: Vec<f64>,
    /// R⁻¹.
    precision: Matrix,
    moving: usize,
}

impl Round<'_> {
    /// Calls `visit` with each signal, its moving variables, its surface, and its place there.
    fn each_signal(&self, mut visit: impl FnMut(usize, &[usize], &Surface, usize)) {
        for (family, surface) in self.families.iter().zip(&self.surfaces) {
            let moving = family.variables.partition_point(|&variable| variable < self.moving);
            for (place, &signal) in family.signals.iter().enumerate() {
                visit(signal, &family.variables[..moving], surface, place);
            }
        }
    }

    /// For each row of the data, the lower triangle of Σ⁻¹ and then the gradient.
    pub(super) fn equations(&self, z: View, cx: &Context) -> Result<Matrix> {
        let size = self.moving;
        let mut equations = Matrix::zeros((size * (size + 1), z.ncols()));
        let prior = self.precision.slice(s![..size, ..]);
        cx.backend().gemm(-1.0, prior, z, 0.0, equations.slice_mut(s![size * size.., ..]))?;
        for (at, mut entry) in equations.rows_mut().into_iter().enumerate().take(size * size) {
            entry.fill(prior[[at / size, at % size]]);
        }
        self.each_signal(|signal, variables, surface, place| {
            let first = place * (surface.slopes.nrows() / surface.residuals.nrows());
            for (a, &one) in variables.iter().enumerate() {
                let weighted = &surface.slopes.row(first + a) / self.noise[signal];
                let mut add = |at: usize, other| {
                    let sums = ndarray::Zip::from(equations.row_mut(at)).and(&weighted).and(other);
                    sums.for_each(|sum, a, b: &f64| *sum += a * b);
                };
                add(size * size + one, surface.residuals.row(place));
                for (b, &other) in variables[..=a].iter().enumerate() {
                    add(one * size + other, surface.slopes.row(first + b));
                }
            }
        });
        Ok(equations.t().as_standard_layout().into_owned())
    }

    /// Each row's step and its draw, as variables × rows. `equations` is left holding the factors of Σ⁻¹.
    pub(super) fn steps(&self, equations: &mut Matrix, seed: Seed) -> (Matrix, Matrix) {
        let size = self.moving;
        let mut draws = seed.random().normal_matrix(equations.nrows(), size);
        for (mut row, mut draw) in equations.rows_mut().into_iter().zip(draws.rows_mut()) {
            let (factor, step) =
                row.as_slice_mut().expect("a row is contiguous").split_at_mut(size * size);
            // The prior makes the matrix positive definite.
            cholesky(factor, size);
            cholesky_solve(factor, step);
            let longest = step.iter().fold(1.0, |most: f64, entry| most.max(entry.abs()));
            step.iter_mut().for_each(|entry| *entry /= longest);
            for i in (0..size).rev() {
                let known: f64 = (i + 1..size).map(|j| factor[j * size + i] * draw[j]).sum();
                draw[i] = (draw[i] - known) / factor[i * size + i];
            }
        }
        let by_rows = |rows: View| rows.t().as_standard_layout().into_owned();
        (by_rows(equations.slice(s![.., size * size..])), by_rows(draws.view()))
    }

    /// `factors` is what [`steps`](Self::steps) left.
    pub(super) fn accounts(&self, factors: &Matrix, steps: &Matrix) -> Vec<Account> {
        let (size, rows) = (self.moving, steps.ncols());
        let mut covariances = Matrix::zeros((rows, size * size));
        for (mut covariance, factor) in covariances.rows_mut().into_iter().zip(factors.rows()) {
            let factor = factor.as_slice().expect("a row is contiguous");
            let covariance = covariance.as_slice_mut().expect("a row is contiguous");
            for (variable, column) in covariance.chunks_exact_mut(size.max(1)).enumerate() {
                column[variable] = 1.0;
                cholesky_solve(factor, column);
            }
        }
        let covariances = covariances.t().as_standard_layout().into_owned();
        let mut accounts = vec![Account::default(); self.noise.len()];
        self.each_signal(|signal, variables, surface, place| {
            let count = surface.slopes.nrows() / surface.residuals.nrows();
            let slopes = surface.slopes.slice(s![place * count..(place + 1) * count, ..]);
            let mut residuals = surface.residuals.row(place).to_owned();
            let mut leverage = levelset_core::Vector::zeros(rows);
            for (a, &one) in variables.iter().enumerate() {
                residuals -= &(&slopes.row(a) * &steps.row(one));
                for (b, &other) in variables.iter().enumerate() {
                    ndarray::Zip::from(&mut leverage)
                        .and(slopes.row(a))
                        .and(slopes.row(b))
                        .and(covariances.row(one * size + other))
                        .for_each(|sum, a, b, covariance| *sum += a * b * covariance);
                }
            }
            leverage /= self.noise[signal];
            let unseen = &residuals / &leverage.mapv(|leverage| (1.0 - leverage).max(1e-6));
            accounts[signal] = Account {
                noise: surface.noise[place].max(LEAST_NOISE),
                left: residuals.dot(&residuals) / rows as f64,
                unpredicted: unseen.dot(&unseen) / rows as f64,
                leverage: leverage.sum() / rows as f64,
                freedom: surface.freedom / rows as f64,
                variables: Vec::new(),
                slopes: slopes.to_owned(),
                residuals: residuals.to_vec(),
            };
        });
        for family in self.families {
            family
                .signals
                .iter()
                .for_each(|&signal| accounts[signal].variables = family.variables.clone());
        }
        accounts
    }
}

impl Sample {
    pub(super) fn round<'a>(
        &self,
        families: &'a [Family],
        (z, spread): (&Matrix, &Matrix),
        noise: Option<&[f64]>,
        is_last: bool,
        cx: &Context,
    ) -> Result<Round<'a>> {
        let (moving, rows) = (spread.nrows(), self.rows());
        let covariance = cx.backend().gram(z.t())? / rows as f64;
        let mut draws = Matrix::zeros((z.nrows(), 2 * rows));
        for (sign, mut half) in
            [1.0, -1.0].into_iter().zip(draws.axis_chunks_iter_mut(Axis(1), rows))
        {
            half.assign(z);
            half.slice_mut(s![..moving, ..]).scaled_add(sign, spread);
        }
        let fit = |Family { variables, signals }: &Family| {
            let covariance = covariance.select(Axis(0), variables).select(Axis(1), variables);
            let (draws, y) = (draws.select(Axis(0), variables), self.y.select(Axis(0), signals));
            Surface::fit(draws.view(), covariance.view(), y.view(), is_last, cx)
        };
        let surfaces: Vec<Surface> = families.iter().map(fit).collect::<Result<_>>()?;
        let mut found = vec![LEAST_NOISE; self.y.nrows()];
        for (family, surface) in families.iter().zip(&surfaces) {
            for (&signal, noise) in family.signals.iter().zip(&surface.noise) {
                found[signal] = noise.max(LEAST_NOISE);
            }
        }
        let mut factor = covariance + Matrix::eye(z.nrows()) * PRIOR_FLOOR;
        factorise(&mut factor)?;
        let mut precision = Matrix::eye(z.nrows());
        for mut row in precision.rows_mut() {
            let factor = factor.as_slice().expect("the layout is standard");
            cholesky_solve(factor, row.as_slice_mut().expect("a row is contiguous"));
        }
        Ok(Round {
            families,
            surfaces,
            noise: noise.map_or(found, <[f64]>::to_vec),
            precision,
            moving,
        })
    }
}
