//! The laws of [`Sampler`].

mod lemmas;
#[cfg(test)]
mod tests;
mod world;

use std::sync::Arc;

use levelset_core::{Context, Differentiable, Matrix, Random, Sampler};
use levelset_models::Closure;
use ndarray::{Axis, array, s};

use self::lemmas::{LEVEL_LAWS, Law, NEARNESS_LAWS, Trial};
use self::world::{Geometry, ORTHOGONAL, Role, World, plans};
use crate::compare::{Outcome, close, refused, same_on_any_threads, shaped};
use crate::{Laws, Violation};

/// Makes a sampler for the level sets of a map.
pub type SamplerFactory<'a> = &'a dyn Fn(Arc<dyn Differentiable>) -> Box<dyn Sampler>;

impl Laws {
    /// Checks Lemmas 3 to 7 and Theorem 1 of Aux2samp in generated worlds, with M1 made from all of
    /// a world's models and M2 from those that ignore its first factor.
    ///
    /// The lemmas speak of exact level sets. A sampler that trades the level against closeness must
    /// weigh closeness well below the tolerance: 1e-6 suits the default. Nearness is tested only in
    /// orthogonal charts, where the Euclidean distance and the chart's choose the same point.
    pub fn sampler(&self, factory: SamplerFactory, cx: &Context) -> Result<(), Violation> {
        let make = |world: &World, role| factory(world.models(role));
        for law in LEVEL_LAWS {
            self.in_worlds(law, ORTHOGONAL, &make, cx)?;
            self.in_worlds(law, &[Geometry::Skewed], &make, cx)?;
        }
        for law in NEARNESS_LAWS {
            self.in_worlds(law, ORTHOGONAL, &make, cx)?;
        }
        self.once("residuals are distances from the level", |_| {
            // The map is flat around `near`, so a local search cannot reach the level.
            let ramp = Closure::new(1, 1, |x, out| out[0] = x[0].max(0.0))
                .with_jacobian(|x, out| out[0] = if x[0] > 0.0 { 1.0 } else { 0.0 });
            let (on, near) = (array![[2.0], [3.0]], array![[-5.0], [1.0]]);
            let samples = factory(Arc::new(ramp)).sample(on.view(), near.view(), cx)?;
            shaped("the samples", samples.points.shape(), on.shape())?;
            let distances = (samples.points.mapv(|x| x.max(0.0)) - on).abs().remove_axis(Axis(1));
            close("the residuals", &samples.residuals, &distances, self.tolerance)
        })?;
        let few = self.at_most(2);
        few.in_worlds(("wrong shapes are errors", respects_shapes), ORTHOGONAL, &make, cx)?;
        few.in_worlds(("threads change no bit", ignores_threads), ORTHOGONAL, &make, cx)
    }

    fn in_worlds(
        &self,
        (law, test): Law,
        geometries: &'static [Geometry],
        make: &dyn Fn(&World, Role) -> Box<dyn Sampler>,
        cx: &Context,
    ) -> Result<(), Violation> {
        self.for_all(law, plans(geometries), |plan, random| {
            let world = World::new(plan, random);
            let (m1, m2) = (make(&world, Role::M1), make(&world, Role::M2));
            test(
                &Trial { world: &world, m1: &*m1, m2: &*m2, tolerance: self.tolerance, cx },
                random,
            )
        })
    }
}

fn respects_shapes(trial: &Trial, random: &mut Random) -> Outcome {
    let x = trial.world.points(trial.world.draw(3, random).view());
    let (none, narrow) = (x.slice(s![..0, ..]), x.slice(s![.., 1..]));
    shaped("no samples", trial.m1.sample(none, none, trial.cx)?.points.shape(), none.shape())?;
    refused("unequal numbers of rows", trial.m1.sample(x.view(), x.slice(s![1.., ..]), trial.cx))?;
    refused("a narrow `on`", trial.m1.sample(narrow, x.view(), trial.cx))?;
    refused("a narrow `near`", trial.m1.sample(x.view(), narrow, trial.cx))
}

fn ignores_threads(trial: &Trial, random: &mut Random) -> Outcome {
    let [on, near]: [Matrix; 2] =
        [(); 2].map(|()| trial.world.points(trial.world.draw(600, random).view()));
    same_on_any_threads(|| {
        let samples = trial.sampler(Role::M2).sample(on.view(), near.view(), trial.cx)?;
        Ok(samples.points.into_iter().chain(samples.residuals).collect())
    })
}
