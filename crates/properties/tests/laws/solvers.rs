use levelset_core::{Context, Result, Solved, Solver, Stop};
use levelset_optim::{Adam, GaussNewton, GradientDescent, Lbfgs};
use levelset_properties::Laws;

use crate::{assert_breaks, context};

#[test]
fn objective_solvers_obey_the_laws() {
    let (laws, cx) = (Laws::default(), context());
    laws.objective_solver(&Lbfgs::default(), &cx).unwrap();
    laws.objective_solver(&GradientDescent::default(), &cx).unwrap();
    laws.objective_solver(&Adam::default().with_learning_rate(0.05), &cx).unwrap();
}

#[test]
fn projection_solvers_obey_the_laws() {
    let (laws, cx) = (Laws::default(), context());
    laws.projection_solver(&GaussNewton::default(), &cx).unwrap();
    laws.projection_solver(&Lbfgs::default(), &cx).unwrap();
    laws.projection_solver(&GradientDescent::default(), &cx).unwrap();
}

/// L-BFGS, with one fault.
#[derive(PartialEq)]
enum Faulty {
    StopsEarly,
    IgnoresTheWarmStart,
    AlwaysClaimsSuccess,
}

impl<P: ?Sized> Solver<P> for Faulty
where
    Lbfgs: Solver<P>,
{
    type Solution = <Lbfgs as Solver<P>>::Solution;

    fn solve(
        &self,
        problem: &P,
        warm: Option<&Self::Solution>,
        cx: &Context,
    ) -> Result<Solved<Self::Solution>> {
        let solver =
            Lbfgs::default().with_max_iterations(if *self == Self::StopsEarly { 2 } else { 200 });
        let mut solved =
            solver.solve(problem, warm.filter(|_| *self != Self::IgnoresTheWarmStart), cx)?;
        if *self == Self::AlwaysClaimsSuccess {
            solved.stop = Stop::Converged;
        }
        Ok(solved)
    }
}

#[test]
fn faulty_solvers_are_caught() {
    for (solver, objective_law, projection_law) in [
        (
            Faulty::StopsEarly,
            "it finds the minimum of a convex function",
            "it solves linear problems",
        ),
        (
            Faulty::IgnoresTheWarmStart,
            "it starts from the warm start",
            "it starts from the warm start",
        ),
        (
            Faulty::AlwaysClaimsSuccess,
            "it does not converge without a minimum",
            "a row without a derivative stays, and spoils no other",
        ),
    ] {
        assert_breaks(Laws::default().objective_solver(&solver, &context()), objective_law);
        assert_breaks(Laws::default().projection_solver(&solver, &context()), projection_law);
    }
}
