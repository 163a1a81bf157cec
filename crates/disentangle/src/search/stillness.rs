//! Sets of outputs that a move leaves still.
//!
//! Moving along factor k leaves still every output with a 0 in column k. So the zeros of a column are a
//! set of outputs whose Jacobian lacks rank at every row, in whatever coordinates it is taken.

use std::collections::BTreeMap;
use std::ops::Range;

use levelset_core::small::{add_scaled, cholesky, cholesky_solve, dot};
use levelset_core::stats::median;
use levelset_core::{Context, Matrix, Result, Seed};

use crate::latent::Fit;

/// Rows at which the Jacobian is taken.
const POINTS: usize = 40;
const INVERSE_ITERATIONS: usize = 4;
/// A climb ends before an output that takes more than this share of the movement.
const MOVES: f64 = 0.04;

/// For each output, whether it is in the set.
pub(super) type Members = Vec<bool>;

/// The free fit's Jacobian at some rows, with orthonormal columns. So all outputs together move by 1 in
/// any unit direction.
pub(super) struct Jacobians {
    /// For each point: signals × variables.
    points: Vec<Matrix>,
    /// For each point, the lower triangular L with J = Q·Lᵀ.
    factors: Vec<Vec<f64>>,
    /// Each output's signals.
    outputs: Vec<Range<usize>>,
    variables: usize,
    start: Vec<f64>,
}

/// How still a set of outputs can be kept.
#[derive(Clone)]
pub(super) struct Stillness {
    /// The set's share of all movement, summed over the directions.
    pub(super) share: f64,
    /// Each output's share.
    motion: Vec<f64>,
    /// For each point, the orthonormal directions, one after another.
    pub(super) directions: Vec<Vec<f64>>,
}

/// Makes each of the `vectors` of this `length` a unit vector at right angles to the earlier ones.
/// Returns the least length that one had left.
pub(super) fn orthonormalise(vectors: &mut [f64], length: usize, first: usize) -> f64 {
    let mut least = f64::INFINITY;
    for at in first..vectors.len() / length {
        let (earlier, rest) = vectors.split_at_mut(at * length);
        let vector = &mut rest[..length];
        earlier.chunks(length).for_each(|other| add_scaled(vector, -dot(vector, other), other));
        let size = dot(vector, vector).sqrt();
        vector.iter_mut().for_each(|entry| *entry /= size.max(1e-150));
        least = least.min(size);
    }
    least
}

impl Jacobians {
    /// `weights` are the signals' noise variances. A plane has one Jacobian for all rows.
    pub(super) fn of(
        free: &Fit,
        weights: &[f64],
        outputs: Vec<Range<usize>>,
        is_flat: bool,
        seed: Seed,
    ) -> Self {
        let (z, variables) = (&free.places.z, free.places.z.nrows());
        let radii = Vec::from_iter(z.columns().into_iter().map(|place| place.dot(&place)));
        let middle = median(radii.iter().copied());
        let central = (0..z.ncols()).filter(|&row| radii[row] <= middle);
        let (mut points, mut factors) = (Vec::new(), Vec::new());
        for row in central.take(if is_flat { 1 } else { POINTS }) {
            let mut jacobian =
                Matrix::from_shape_fn((weights.len(), variables), |(signal, variable)| {
                    free.accounts[signal].slopes[[variable, row]] / weights[signal].sqrt()
                });
            let mut factor =
                Vec::from_iter(jacobian.t().dot(&jacobian) + Matrix::eye(variables) * 1e-6);
            cholesky(&mut factor, variables);
            for mut slopes in jacobian.rows_mut() {
                for i in 0..variables {
                    let known: f64 = (0..i).map(|j| factor[i * variables + j] * slopes[j]).sum();
                    slopes[i] = (slopes[i] - known) / factor[i * variables + i];
                }
            }
            points.push(jacobian);
            factors.push(factor);
        }
        let start = Vec::from_iter(seed.random().normal_matrix(variables, variables));
        Self { points, factors, outputs, variables, start }
    }

    pub(super) fn variables(&self) -> usize {
        self.variables
    }

    pub(super) fn points(&self) -> usize {
        self.points.len()
    }

    /// The sine of the angle between the directions of two sets, as a root mean square.
    pub(super) fn sine(&self, one: &Stillness, other: &Stillness) -> f64 {
        let size = self.variables;
        let at_point = |(one, other): (&Vec<f64>, &Vec<f64>)| {
            let cosines =
                one.chunks(size).flat_map(|a| other.chunks(size).map(move |b| dot(a, b).powi(2)));
            (one.len() / size) as f64 - cosines.sum::<f64>()
        };
        let squares: f64 = one.directions.iter().zip(&other.directions).map(at_point).sum();
        (squares.max(0.0) / self.points.len() as f64).sqrt()
    }

    /// The `dimension` directions in which the outputs `set` move least.
    pub(super) fn stillness(&self, set: &[bool], dimension: usize) -> Stillness {
        let (size, mut motion) = (self.variables, vec![0.0; self.outputs.len()]);
        let members = self.outputs.iter().zip(set).filter(|(_, is_in)| **is_in);
        let members = Vec::from_iter(members.flat_map(|(signals, _)| signals.clone()));
        let mut factor = vec![0.0; size * size];
        let directions = self.points.iter().map(|jacobian| {
            let jacobian = jacobian.as_slice().expect("a new matrix is contiguous");
            let slopes = |signal: usize| &jacobian[signal * size..][..size];
            factor.fill(0.0);
            for slopes in members.iter().map(|&signal| slopes(signal)) {
                for i in 0..size {
                    add_scaled(&mut factor[i * size..][..=i], slopes[i], slopes);
                }
            }
            (0..size).for_each(|i| factor[i * (size + 1)] += 1e-5);
            cholesky(&mut factor, size);
            let mut directions = self.start[..dimension * size].to_vec();
            for _ in 0..INVERSE_ITERATIONS {
                directions
                    .chunks_mut(size)
                    .for_each(|direction| cholesky_solve(&factor, direction));
                orthonormalise(&mut directions, size, 0);
            }
            for (motion, signals) in motion.iter_mut().zip(&self.outputs) {
                for slopes in signals.clone().map(slopes) {
                    let squares =
                        directions.chunks(size).map(|direction| dot(slopes, direction).powi(2));
                    *motion += squares.sum::<f64>() / self.points.len() as f64;
                }
            }
            directions
        });
        let directions = directions.collect();
        let share = motion.iter().zip(set).filter(|(_, is_in)| **is_in).map(|own| own.0).sum();
        Stillness { share, motion, directions }
    }

    /// The directions of `stillness` in the free fit's variables, averaged over the points, as variables × directions.
    pub(super) fn mean_directions(&self, stillness: &Stillness, cx: &Context) -> Result<Matrix> {
        let size = self.variables;
        let mut moments = Matrix::zeros((size, size));
        for (factor, directions) in self.factors.iter().zip(&stillness.directions) {
            let mut directions = directions.clone();
            for direction in directions.chunks_mut(size) {
                for i in (0..size).rev() {
                    let known: f64 =
                        (i + 1..size).map(|j| factor[j * size + i] * direction[j]).sum();
                    direction[i] = (direction[i] - known) / factor[i * size + i];
                }
            }
            orthonormalise(&mut directions, size, 0);
            for direction in directions.chunks(size) {
                moments
                    .indexed_iter_mut()
                    .for_each(|((a, b), sum)| *sum += direction[a] * direction[b]);
            }
        }
        let count = stillness.directions[0].len() / size;
        Ok(cx
            .backend()
            .eigh(moments.view())?
            .vectors
            .slice(ndarray::s![.., size - count..])
            .to_owned())
    }
}

/// The sets that were tried, for each dimension of factor.
#[derive(Default)]
pub(super) struct Pool(pub(super) BTreeMap<(usize, Members), Stillness>);

impl Pool {
    /// Adds the stillest of the `allowed` outputs to `set`, again and again, and remembers each set on the way.
    pub(super) fn climb(
        &mut self,
        jacobians: &Jacobians,
        mut set: Members,
        dimension: usize,
        allowed: &[bool],
    ) {
        while !self.0.contains_key(&(dimension, set.clone())) {
            let stillness = jacobians.stillness(&set, dimension);
            let motion = stillness.motion.clone();
            self.0.insert((dimension, set.clone()), stillness);
            let open = Vec::from_iter((0..set.len()).filter(|&i| allowed[i] && !set[i]));
            let least = open.iter().map(|&i| motion[i]).fold(f64::INFINITY, f64::min);
            if least > MOVES * dimension as f64 {
                return;
            }
            // Outputs that are stiller than most members cannot be what turns the direction.
            let usual = median((0..set.len()).filter(|&i| set[i]).map(|i| motion[i]));
            open.into_iter().for_each(|i| set[i] = motion[i] <= least.max(usual));
        }
    }

    /// `set` without the member that moves most, if it has any.
    pub(super) fn shed(jacobians: &Jacobians, set: &[bool], dimension: usize) -> Option<Members> {
        let without = |gone: usize| Vec::from_iter((0..set.len()).map(|i| set[i] && i != gone));
        let motion = jacobians.stillness(set, dimension).motion;
        let mut members = Vec::from_iter((0..set.len()).filter(|&i| set[i]));
        members.sort_by(|&a, &b| motion[b].total_cmp(&motion[a]));
        // A wrong member turns the direction towards itself, so that others may move more than it does.
        let tried = members.into_iter().take(8).map(without);
        let tried = tried.map(|rest| (jacobians.stillness(&rest, dimension).share, rest));
        tried.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, rest)| rest)
    }
}
