//! The best use of the outputs.

use levelset_core::{Message, TrainedModel};

use crate::predictions::*;
use crate::world::context;

#[test]
fn a_factor_is_as_good_as_a_model_of_it_alone_and_better_than_a_noisy_one() {
    for (models, noise, of_gauge, least) in
        [(2, 0.4, 0.02, 0.999), (3, 0.4, 0.02, 0.999), (3, 0.05, 0.5, 0.99)]
    {
        let mut problem = Problem::ring(normal(1200, 3, 0), models, noise, 0);
        problem.add(problem.factor(0), of_gauge, &[0]);
        let fit = problem.fit();
        assert!(trusted(&fit)[0] && problem.score(fit.values.column(0), 0) > least, "{noise}");

        let mut lacking = problem.x();
        lacking.column_mut(3 * models).fill(f64::NAN);
        let values = fit.model.eval(lacking.view(), &context()).unwrap();
        assert!(problem.score(values.column(0), 0) > 0.85);
    }
}

#[test]
fn of_two_models_of_a_factor_alone_the_accurate_one_leads() {
    let mut problem = Problem::new(normal(1200, 2, 1), 1);
    problem.add(problem.factor(0), 0.3, &[0]);
    problem.add(problem.factor(0), 0.02, &[0]);
    problem.add(problem.factor(0) + problem.factor(1), 0.1, &[0, 1]);
    let fit = problem.fit();
    assert!(trusted(&fit)[0] && problem.score(fit.values.column(0), 0) > 0.995);
}

#[test]
fn an_exact_model_that_folds_the_factor_does_not_fold_the_answer() {
    let mut problem = Problem::ring(normal(1200, 3, 2), 3, 0.1, 2);
    problem.add((problem.factor(0) + 1.0).abs(), 0.0, &[0]);
    assert!(problem.score(problem.fit().values.column(0), 0) > 0.99);
}

#[test]
fn a_plain_output_is_taken_only_when_the_other_view_errs_with_a_factor_that_it_ignores() {
    let fitted = |follows: f64| {
        let mut problem = Problem::ring(normal(3000, 3, 3), 3, 0.02, 3);
        problem.outputs.retain(|(_, row)| !row.contains(&0));
        let [a, b, c] = [0, 1, 2].map(|j| problem.factor(j));
        for exact in [&a + 0.1 * &b, &a - &b, &b + 0.3 * &a] {
            problem.add(exact, 0.02, &[0, 1]);
        }
        // These models underrate the factor, and at low values of b by more.
        let seen = &a - problem.noise(0.5).abs() * (-follows * b.tanh()).exp();
        for exact in [&seen + &c, &seen - &c, &c + 0.3 * &seen] {
            problem.add(exact, 0.2, &[0, 2]);
        }
        let fit = problem.fit();
        (problem.score(fit.values.column(0), 0), Message::join(&fit.findings.notes, ""))
    };
    // The plain output has 1/1.01 at best, and what the views agree on has 0.97.
    let (score, notes) = fitted(0.7);
    assert!(score > 0.985 && notes.contains("z0 is taken from y3"), "{score} {notes}");
    assert!(!fitted(0.0).1.contains("z0 is taken"));
}
