//! The search for an affine witness: L-BFGS on a smoothed bound, over a sample of the points.

use levelset_check::certificate::affine::{Moments, Reduced, cluster_grams, is_checkable, lifted};
use levelset_check::certificate::{Form, Instance, Target, Witness};
use levelset_check::factor::inverse_transpose;
use levelset_core::{Context, Error, Matrix, Result, Seed, Solver, Vector, View};
use levelset_optim::{Lbfgs, Objective};
use ndarray::{ArrayView1, Axis, s};
use rayon::prelude::*;

use super::maximise;
use super::sample::Sample;

/// The search decomposes a matrix of order K² + d at every step, so larger K get B = 0.
const MAX_SEARCH_ORDER: usize = 460;
const TEMPERATURES: [f64; 2] = [0.03, 0.005];

/// Proposes witnesses from the clusters' moments and a sample. Its v and planes are for the sample's
/// scaled coordinates.
pub(super) struct Proposer {
    /// Each cluster's Gram matrix of [1, x], over all its points.
    grams: Vec<Matrix>,
    sample: Sample,
}

/// The affine tier on points that are all at hand.
pub(super) struct Affine<'a> {
    instance: &'a Instance<'a>,
    points: View<'a>,
    pub(super) proposer: Proposer,
}

/// The sum of the `rank` least of `values` and zeros, smoothed at `temperature`, and each value's weight.
fn soft_least(values: &Vector, rank: usize, temperature: f64) -> (f64, Vector) {
    if temperature == 0.0 {
        return (values.iter().take(rank).map(|value| value.min(0.0)).sum(), Vector::zeros(0));
    }
    // Fermi-Dirac weights, at the level where they sum to the rank. M's null space adds zeros.
    let weight = |value: f64, level: f64| 1.0 / (1.0 + ((value - level) / temperature).exp());
    let all = || values.iter().copied().chain(std::iter::repeat_n(0.0, rank));
    let (mut low, mut high) = (values[0].min(0.0) - 1.0, 1.0);
    for _ in 0..48 {
        let level = (low + high) / 2.0;
        *(if all().map(|value| weight(value, level)).sum::<f64>() < rank as f64 {
            &mut low
        } else {
            &mut high
        }) = level;
    }
    let softplus = |x: f64| x.max(0.0) + (-x.abs()).exp().ln_1p();
    let value = low * rank as f64
        - temperature * all().map(|value| softplus((low - value) / temperature)).sum::<f64>();
    (value, values.mapv(|value| weight(value, low)))
}

/// The bound on ⟨A, X′⟩ for fixed moments, as a function of v and of a factor on B.
struct Fixed {
    moments: Moments,
    reduced: Reduced,
    target: Target,
    slack: f64,
}

impl Fixed {
    fn new(grams: &[Matrix], dim: usize, target: Target, slack: f64, cx: &Context) -> Result<Self> {
        let moments = Moments::from_clusters(grams, dim);
        let reduced =
            moments.reduce(cx)?.ok_or_else(|| Error::numerical("the data's moments overflow"))?;
        Ok(Self { moments, reduced, target, slack })
    }

    fn bound(&self, v: f64, strength: f64, cx: &Context) -> Result<f64> {
        let (along, h) = self.reduced.project(
            &self.moments.coefficients(&self.reduced.lengths, self.target, v, strength),
            cx,
        )?;
        let least =
            soft_least(&cx.backend().eigh(h.view())?.values, self.moments.clusters - 1, 0.0).0;
        Ok(along + least + v * (self.reduced.between - self.slack))
    }
}

/// Minus the smoothed bound, as a function of log(v/v₀) and the planes in their natural units.
struct Smoothed<'a> {
    sample: &'a Sample,
    target: Target,
    slack: f64,
    temperature: f64,
    v: f64,
    units: Matrix,
}

impl Smoothed<'_> {
    /// v, and the planes. B grows with v, as it does along the valley of good witnesses.
    fn witness(&self, parameters: ArrayView1<f64>) -> (f64, Matrix) {
        let growth =
            if self.target == Target::Loss { 1.0 } else { parameters[0].clamp(-12.0, 12.0).exp() };
        let planes = parameters
            .slice(s![1..])
            .to_shape(self.units.dim())
            .expect("one parameter per entry")
            .into_owned();
        (self.v * growth, planes * &self.units * growth.sqrt())
    }
}

impl Objective for Smoothed<'_> {
    fn dim(&self) -> usize {
        1 + self.units.len()
    }

    fn value_and_gradient(
        &self,
        parameters: ArrayView1<f64>,
        cx: &Context,
    ) -> Result<(f64, Vector)> {
        let (v, planes) = self.witness(parameters);
        let (rows, grams) = self.sample.lift(planes.view(), cx)?;
        let (k, d) = (rows.len(), self.sample.dim());
        let Fixed { moments, reduced, .. } = Fixed::new(&grams, d, self.target, self.slack, cx)?;
        let (along, h) =
            reduced.project(&moments.coefficients(&reduced.lengths, self.target, v, 1.0), cx)?;
        let eigen = cx.backend().eigh(h.view())?;
        let (least, weights) = soft_least(&eigen.values, k - 1, self.temperature);

        // The minimising X* is ooᵀ + Σ f·qqᵀ. Column c of `image` writes X*·z_c in the columns of Z.
        let lengths = reduced.lengths.view().insert_axis(Axis(1));
        let seen = cx.product(reduced.g.view(), eigen.vectors.view())? * lengths;
        let inverse_lengths = lengths.mapv(|length| if length > 0.0 { 1.0 / length } else { 0.0 });
        let made = cx.product(inverse_transpose(reduced.g.view()).view(), eigen.vectors.view())?
            * inverse_lengths
            * &weights;
        let mut image = cx.product(made.view(), seen.t())?;
        let count = self.sample.sizes.iter().sum::<f64>();
        let means = &reduced.mean * &reduced.lengths / count.sqrt();
        let constant = &means - &means.dot(&image);
        image.slice_mut(s![..k, ..]).rows_mut().into_iter().for_each(|mut row| row += &constant);

        let partners: Vec<usize> = moments.pairs().map(|(_, partner)| partner).collect();
        let by_cluster =
            rows.par_iter().enumerate().with_min_len(self.sample.clusters_per_task()).map(
                |(a, u)| {
                    let own = image
                        .select(Axis(0), &moments.columns_of(a))
                        .select(Axis(1), &partners[a * (k - 1)..(a + 1) * (k - 1)]);
                    self.sample.pull_back(a, u, (own * -2.0).view(), cx)
                },
            );
        let entries = by_cluster.collect::<Result<Vec<Matrix>>>()?.into_iter().flatten().collect();
        let by_planes =
            Matrix::from_shape_vec(planes.dim(), entries).expect("each cluster has K − 1 planes");
        let room = reduced.between - self.slack;
        let by_log_v = v * (room - (seen.slice(s![k..k + d, ..]).pow2() * &weights).sum())
            + 0.5 * (&by_planes * &planes).sum();
        let free = self.target != Target::Loss && parameters[0].abs() < 12.0;
        let by_parameters = by_planes * &self.units * (v / self.v).sqrt();
        let gradient = [if free { by_log_v } else { 0.0 }]
            .into_iter()
            .chain(by_parameters)
            .map(|slope| -slope)
            .collect();
        Ok((-(along + least + v * room), gradient))
    }
}

impl Proposer {
    pub(super) fn new(grams: Vec<Matrix>, chosen: &[Matrix], cx: &Context) -> Result<Self> {
        Ok(Self { sample: Sample::new(&grams, chosen, cx)?, grams })
    }

    /// The data's sum of squares.
    fn total(&self) -> f64 {
        self.sample.total
    }

    /// The best witness with B = 0.
    pub(super) fn spectral(&self, target: Target, slack: f64, cx: &Context) -> Result<Witness> {
        let mut v = 10.0;
        if target == Target::Clustering {
            let (_, grams) =
                self.sample.lift(Matrix::zeros((0, 1 + self.sample.dim())).view(), cx)?;
            let fixed = Fixed::new(&grams, self.sample.dim(), target, slack / self.total(), cx)?;
            v = maximise(|v| fixed.bound(v, 0.0, cx), 0.1, 1e7, 24)?.0;
        }
        Ok(Witness {
            target,
            v: v / self.total(),
            form: Form::Affine { planes: Matrix::zeros((0, self.grams[0].nrows())) },
        })
    }

    /// The best of a few witnesses in which u_ib is the margin of i towards b, less a threshold.
    fn start(&self, target: Target, slack: f64, cx: &Context) -> Result<(f64, Matrix)> {
        let separation = self.sample.separation();
        let mut best = (f64::NEG_INFINITY, 0.0, Matrix::zeros((0, 0)));
        for threshold in [0.1, 0.25, 0.4, 0.6, 0.8] {
            let planes = self.sample.margins(threshold * separation);
            let fixed = Fixed::new(
                &self.sample.lift(planes.view(), cx)?.1,
                self.sample.dim(),
                target,
                slack,
                cx,
            )?;
            let (v, bound) = match target {
                Target::Loss => {
                    (10.0 / separation, fixed.bound(10.0 / separation, 10.0 / separation, cx)?)
                }
                _ => maximise(|v| fixed.bound(v, v, cx), 1.0 / separation, 150.0 / separation, 8)?,
            };
            if bound > best.0 {
                best = (bound, v, planes * v.sqrt());
            }
        }
        Ok((best.1, best.2))
    }

    /// v and the planes of an affine B, after `iterations` steps at each temperature. `None` if K is too large.
    pub(super) fn propose(
        &self,
        target: Target,
        slack: f64,
        iterations: usize,
        cx: &Context,
    ) -> Result<Option<(f64, Matrix)>> {
        let k = self.grams.len();
        let order = k * k + self.sample.dim();
        if order > MAX_SEARCH_ORDER || !is_checkable(k, self.grams[0].nrows() - 1, k * (k - 1)) {
            return Ok(None);
        }
        let scaled_slack = if target == Target::Loss { 0.0 } else { slack / self.total() };
        let (mut v, mut planes) = self.start(target, scaled_slack, cx)?;
        let exact = |v: f64, planes: &Matrix| {
            Fixed::new(
                &self.sample.lift(planes.view(), cx)?.1,
                self.sample.dim(),
                target,
                scaled_slack,
                cx,
            )?
            .bound(v, 1.0, cx)
        };
        let mut best = exact(v, &planes)?;
        let solver = Lbfgs::default().with_max_iterations(if order > 200 {
            iterations / 3
        } else {
            iterations
        });
        let (start_v, units) = (v, self.sample.units());
        let mut parameters: Vector = [0.0].into_iter().chain(&planes / &units).collect();
        for temperature in TEMPERATURES {
            let smoothed = Smoothed {
                sample: &self.sample,
                target,
                slack: scaled_slack,
                temperature,
                v: start_v,
                units: units.clone(),
            };
            parameters = solver
                .solve(&smoothed as &dyn Objective, Some(&parameters), &cx.silent())?
                .solution;
            let (new_v, new_planes) = smoothed.witness(parameters.view());
            let bound = exact(new_v, &new_planes)?;
            if bound > best {
                (best, v, planes) = (bound, new_v, new_planes);
            }
        }
        Ok(Some((v / self.total(), self.sample.in_data_units(planes.view()))))
    }
}

/// The factor on v and B that suits all the points best, given their `grams` of [1, x, u].
pub(super) fn best_factor(
    grams: &[Matrix],
    dim: usize,
    v: f64,
    slack: f64,
    cx: &Context,
) -> Result<f64> {
    let fixed = Fixed::new(grams, dim, Target::Clustering, slack, cx)?;
    let steps = if grams[0].nrows() > 200 { 2 } else { 12 };
    Ok(maximise(|factor| fixed.bound(factor * v, factor, cx), 0.1, 2.0, steps)?.0)
}

impl<'a> Affine<'a> {
    /// `None` if the loss is not K-means, or the checker's matrix would be too large.
    pub(super) fn new(
        instance: &'a Instance<'a>,
        seed: Seed,
        cx: &Context,
    ) -> Result<Option<Self>> {
        let fits = |points: &View| is_checkable(instance.volumes.len(), points.ncols(), 0);
        let Some(points) = instance.problem().points().filter(fits) else { return Ok(None) };
        let members = &instance.members;
        let grams =
            cluster_grams(members, points, Matrix::zeros((0, 1 + points.ncols())).view(), cx)?;
        let drawn =
            Sample::draw(&Vec::from_iter(members.iter().map(Vec::len)), points.ncols(), seed);
        let rows = |(places, own): (&Vec<usize>, &Vec<u32>)| {
            points.select(Axis(0), &Vec::from_iter(places.iter().map(|&place| own[place] as usize)))
        };
        let proposer =
            Proposer::new(grams, &Vec::from_iter(drawn.iter().zip(members).map(rows)), cx)?;
        Ok(Some(Self { instance, points, proposer }))
    }

    /// A witness with affine B, as [`Proposer::propose`] finds it.
    pub(super) fn search(
        &self,
        target: Target,
        slack: f64,
        iterations: usize,
        cx: &Context,
    ) -> Result<Option<Witness>> {
        let Some((mut v, mut planes)) = self.proposer.propose(target, slack, iterations, cx)?
        else {
            return Ok(None);
        };
        if self.proposer.sample.is_partial && target == Target::Clustering {
            let grams = cluster_grams(&self.instance.members, self.points, planes.view(), cx)?;
            let factor = best_factor(&grams, self.points.ncols(), v, slack, cx)?;
            (v, planes) = (factor * v, planes * factor.sqrt());
        }
        Ok(Some(Witness { target, v, form: Form::Affine { planes } }))
    }

    /// Each point's u towards every cluster, 0 for its own.
    pub(super) fn factors(&self, planes: View) -> Matrix {
        let k = self.instance.volumes.len();
        let mut u = Matrix::zeros((self.points.nrows(), k));
        for (a, (members, planes)) in
            self.instance.members.iter().zip(planes.axis_chunks_iter(Axis(0), k - 1)).enumerate()
        {
            let z = lifted(self.points, members, planes);
            for ((i, b), &value) in z.slice(s![.., 1 + self.points.ncols()..]).indexed_iter() {
                u[[members[i] as usize, b + usize::from(b >= a)]] = value;
            }
        }
        u
    }
}
