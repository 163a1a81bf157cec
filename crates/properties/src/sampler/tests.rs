//! Each lemma on its own: where it holds, where it does not, and that it can fail.

use levelset_core::{Result, Samples, Vector, View};
use levelset_disentangle::LevelSetSampler;

use super::*;

/// Works in the chart, from the coordinates of `on`, of `near`, and of the paper's exact sample.
struct InChart {
    world: World,
    role: Role,
    choose: Choice,
}

type Choice = fn(Matrix, Matrix, Matrix) -> Matrix;

impl Sampler for InChart {
    fn sample(&self, on: View, near: View, _: &Context) -> Result<Samples> {
        let (on, near) = (self.world.coordinates(on), self.world.coordinates(near));
        let exact = self.world.spliced(self.role, &on, &near);
        let points = self.world.points((self.choose)(on, near, exact).view());
        let residuals = Vector::zeros(points.nrows());
        Ok(Samples::new(points, residuals))
    }
}

/// The names of the laws that fail.
fn broken(
    geometries: &'static [Geometry],
    make: &dyn Fn(&World, Role) -> Box<dyn Sampler>,
) -> Vec<&'static str> {
    let cx = Context::new(Arc::new(levelset_linalg::Faer));
    let laws = LEVEL_LAWS.into_iter().chain(NEARNESS_LAWS);
    let outcomes = laws.map(|law| Laws::default().in_worlds(law, geometries, make, &cx));
    outcomes.filter_map(|outcome| Some(outcome.err()?.law)).collect()
}

fn broken_in_chart(geometries: &'static [Geometry], choose: Choice) -> Vec<&'static str> {
    broken(geometries, &|world, role| Box::new(InChart { world: world.clone(), role, choose }))
}

#[test]
fn the_sampler_of_lemma_3_obeys_every_lemma_in_every_chart() {
    for geometries in [ORTHOGONAL, &[Geometry::Skewed]] {
        assert_eq!(broken_in_chart(geometries, |_, _, exact| exact), [""; 0]);
    }
}

#[test]
fn every_lemma_catches_a_sampler_that_stays_at_one_of_its_arguments() {
    let at_on = broken_in_chart(ORTHOGONAL, |on, _, _| on);
    let at_near = broken_in_chart(ORTHOGONAL, |_, near, _| near);
    for (law, _) in LEVEL_LAWS {
        assert!(at_near.contains(&law) && !at_on.contains(&law), "{law}");
    }
    for (law, _) in NEARNESS_LAWS {
        // In Lemma 5's pairs, `on` is the right answer.
        let caught = if law.starts_with("Lemma 5") { &at_near } else { &at_on };
        assert!(caught.contains(&law), "{law}");
    }
}

#[test]
fn in_a_skewed_chart_the_euclidean_sampler_keeps_the_level_but_not_the_rest() {
    let broken = broken(&[Geometry::Skewed], &|world, role| {
        Box::new(LevelSetSampler::new(world.models(role), 1e-6))
    });
    // Lemma 4 survives: its pairs already share their level, so the sampler has nothing to move.
    let expected =
        NEARNESS_LAWS.map(|(law, _)| law).into_iter().filter(|law| !law.starts_with("Lemma 4"));
    assert_eq!(broken, expected.collect::<Vec<_>>());
}
