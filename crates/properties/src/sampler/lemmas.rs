//! The statements of the Aux2samp paper's Appendix A, as tests of a pair of samplers.

use levelset_core::{Context, Matrix, Random, Sampler, Vector};
use ndarray::{Axis, s};

use super::world::{Role, World};
use crate::compare::{Outcome, close, ensure, shaped};

const PAIRS: usize = 6;
/// The step along a coordinate curve in Lemmas 4 and 5.
const CURVE_STEP: f64 = 0.1;

/// The samplers under test, in one world.
pub(super) struct Trial<'a> {
    pub(super) world: &'a World,
    pub(super) m1: &'a dyn Sampler,
    pub(super) m2: &'a dyn Sampler,
    pub(super) tolerance: f64,
    pub(super) cx: &'a Context,
}

pub(super) type Law = (&'static str, fn(&Trial, &mut Random) -> Outcome);

/// These hold in any chart, since they only ask for a point of the level set.
pub(super) const LEVEL_LAWS: [Law; 2] = [
    ("Z(M1(x1, x2)) = Z(x1)", |trial, random| trial.keeps_level(Role::M1, random)),
    ("Z̄(M2(x1, x2)) = Z̄(x1)", |trial, random| trial.keeps_level(Role::M2, random)),
];

/// These need the sampler's idea of nearness to agree with the chart's.
pub(super) const NEARNESS_LAWS: [Law; 9] = [
    ("Y(M1(x1, x2)) = Y(x2)", |trial, random| trial.takes_the_rest(Role::M1, random)),
    ("z₁ and Y of M2(x1, x2) are those of x2", |trial, random| {
        trial.takes_the_rest(Role::M2, random)
    }),
    ("Lemma 3: the coordinates define M1 and M2 as points", |trial, random| {
        trial.is_unique(random)
    }),
    ("Lemma 4: L1 measures the derivatives along Y", |trial, random| {
        trial.sees_derivatives(Role::M1, random)
    }),
    ("Lemma 5: L2 measures the derivatives along Z̄", |trial, random| {
        trial.sees_derivatives(Role::M2, random)
    }),
    ("Lemma 6: M1 is the nearest point in the chart", |trial, random| {
        trial.is_nearest(Role::M1, random)
    }),
    ("Lemma 7: M2 is the nearest point in the chart", |trial, random| {
        trial.is_nearest(Role::M2, random)
    }),
    ("Theorem 1: only a function of z₁ has no loss", |trial, random| {
        trial.punishes_leaks(random)
    }),
    ("Theorem 1, converse: every function of z₁ has no loss", |trial, random| {
        trial.spares_the_factor(random)
    }),
];

impl Trial<'_> {
    pub(super) fn sampler(&self, role: Role) -> &dyn Sampler {
        if role == Role::M1 { self.m1 } else { self.m2 }
    }

    /// `M(on, near)`, with arguments and result in the chart's coordinates.
    fn sample(&self, role: Role, on: &Matrix, near: &Matrix) -> Outcome<Matrix> {
        let [on, near] = [on, near].map(|coordinates| self.world.points(coordinates.view()));
        let points = self.sampler(role).sample(on.view(), near.view(), self.cx)?.points;
        shaped("the samples", points.shape(), on.shape())?;
        Ok(self.world.coordinates(points.view()))
    }

    fn pairs(&self, random: &mut Random) -> [Matrix; 2] {
        [(); 2].map(|()| self.world.draw(PAIRS, random))
    }

    /// The terms of L1 or L2 before squaring: `g(M1(x, other)) − g(x)` or `g(M2(other, x)) − g(x)`.
    fn gaps(
        &self,
        role: Role,
        g: &dyn Fn(&Matrix) -> Vector,
        x: &Matrix,
        other: &Matrix,
    ) -> Outcome<Vector> {
        let (on, near) = if role == Role::M1 { (x, other) } else { (other, x) };
        Ok(g(&self.sample(role, on, near)?) - g(x))
    }

    fn keeps_level(&self, role: Role, random: &mut Random) -> Outcome {
        let ([on, near], kept) = (self.pairs(random), s![.., self.world.kept(role)]);
        close(
            "the factors",
            &self.sample(role, &on, &near)?.slice(kept),
            &on.slice(kept),
            self.tolerance,
        )
    }

    fn takes_the_rest(&self, role: Role, random: &mut Random) -> Outcome {
        let [on, near] = self.pairs(random);
        let rest: Vec<usize> =
            (0..self.world.dim()).filter(|j| !self.world.kept(role).contains(j)).collect();
        let found = self.sample(role, &on, &near)?.select(Axis(1), &rest);
        close("the other coordinates", &found, &near.select(Axis(1), &rest), self.tolerance)
    }

    /// Each sample is the one point with the spliced coordinates, so `M(x1, M(x2, x1)) = x1`.
    fn is_unique(&self, random: &mut Random) -> Outcome {
        [Role::M1, Role::M2].into_iter().try_for_each(|role| {
            let [first, second] = self.pairs(random);
            let away = self.sample(role, &second, &first)?;
            close("the sample", &away, &self.world.spliced(role, &second, &first), self.tolerance)?;
            close("the way back", &self.sample(role, &first, &away)?, &first, 2.0 * self.tolerance)
        })
    }

    /// For a quadratic `g`, the gaps to neighbours on either side along a coordinate curve give the
    /// derivative along it exactly. So where they vanish, it does.
    fn sees_derivatives(&self, role: Role, random: &mut Random) -> Outcome {
        let [x, slopes] = self.pairs(random);
        let g = |c: &Matrix| (c * &slopes).sum_axis(Axis(1)) + 0.5 * c.pow2().sum_axis(Axis(1));
        self.world.erased(role).try_for_each(|j| {
            let gaps = |step: f64| {
                let mut neighbour = x.clone();
                neighbour.column_mut(j).mapv_inplace(|c| c + step);
                self.gaps(role, &g, &x, &neighbour)
            };
            let found = (gaps(CURVE_STEP)? - gaps(-CURVE_STEP)?) / (2.0 * CURVE_STEP);
            let allowed = self.tolerance * self.world.dim() as f64 / CURVE_STEP;
            close("the derivative", &found, &(&slopes.column(j) + &x.column(j)), allowed)
        })
    }

    /// The sample is on the level set, and a search of that set finds no nearer point.
    fn is_nearest(&self, role: Role, random: &mut Random) -> Outcome {
        let [on, near] = self.pairs(random);
        let found = self.sample(role, &on, &near)?;
        let models = self.world.models(role);
        let levels = |c: &Matrix| models.eval(self.world.points(c.view()).view(), self.cx);
        let allowed = self.tolerance * self.world.dim() as f64;
        close("the models' output", &levels(&found)?, &levels(&on)?, allowed)?;
        let distances = |c: &Matrix| (c - &near).pow2().sum_axis(Axis(1)).sqrt();
        (0..40).try_for_each(|attempt| {
            let moved = self.world.draw(PAIRS, random) * 0.85_f64.powi(attempt) + &found;
            let saving = distances(&found) - distances(&self.world.spliced(role, &on, &moved));
            let fault = format!("other points of the level sets are nearer by {saving}");
            ensure(saving.iter().all(|&saving| saving <= allowed), fault)
        })
    }

    /// With `g = z₁ + c` for any other coordinate `c`, the matching loss is that of `c` itself.
    fn punishes_leaks(&self, random: &mut Random) -> Outcome {
        for role in [Role::M1, Role::M2] {
            for j in self.world.erased(role) {
                let [x, other] = self.pairs(random);
                let gaps = self.gaps(role, &|c| &c.column(0) + &c.column(j), &x, &other)?;
                let leak = &other.column(j) - &x.column(j);
                close("the loss's terms", &gaps, &leak, 2.0 * self.tolerance)?;
            }
        }
        Ok(())
    }

    /// That includes functions that fold, such as z₁²: the losses do not make `g` invertible.
    fn spares_the_factor(&self, random: &mut Random) -> Outcome {
        let shapes: [fn(f64) -> f64; 3] = [|z| z, f64::tanh, |z| z * z];
        for role in [Role::M1, Role::M2] {
            for shape in shapes {
                let [x, other] = self.pairs(random);
                let gaps = self.gaps(role, &|c| c.column(0).mapv(shape), &x, &other)?;
                close("the loss's terms", &gaps, &Vector::zeros(PAIRS), self.tolerance)?;
            }
        }
        Ok(())
    }
}
