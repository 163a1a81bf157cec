//! Tables that are incomplete, wrong or missing.

use levelset_disentangle::{Decision, Disentangler, DisentanglerFit, Doubt, Model, Task, Tasks};
use ndarray::Axis;

use crate::predictions::*;
use crate::world::context;

fn name(j: usize) -> String {
    format!("z{j}")
}

/// With the cells (output, factor) that pass `is_unknown` left open. A table of no `factors` lists the outputs.
fn fit_knowing(
    problem: &Problem,
    factors: usize,
    is_unknown: impl Fn(usize, usize) -> bool,
) -> DisentanglerFit {
    let (model, mut tasks) =
        (Model::predictions(problem.outputs.len()), Tasks::new((0..factors).map(name)));
    for (i, (_, row)) in problem.outputs.iter().enumerate() {
        let known = (0..factors).filter(|&j| row.contains(&j) && !is_unknown(i, j));
        let task =
            Task::new(model.clone(), known.map(name)).with_name(format!("y{i}")).with_columns([i]);
        tasks = tasks.with(task.with_unknown((0..factors).filter(|&j| is_unknown(i, j)).map(name)));
    }
    Disentangler::default().fit(problem.x().view(), &tasks, &context()).unwrap()
}

/// The true factor that each recovered one follows closely.
fn matched(problem: &Problem, fit: &DisentanglerFit) -> Vec<usize> {
    let truth =
        |column| (0..problem.factors.ncols()).find(|&j| problem.score(column, j) > 0.97).unwrap();
    fit.values.columns().into_iter().map(truth).collect()
}

fn assert_true_table(problem: &Problem, fit: &DisentanglerFit) {
    let (truths, names) = (matched(problem, fit), &fit.findings.table_factors);
    for (row, (_, truth)) in fit.findings.table.rows.iter().zip(&problem.outputs) {
        let used =
            (0..names.len()).filter(|&j| row.depends_on.contains(&names[j])).map(|j| truths[j]);
        let (mut used, mut truth) = (Vec::from_iter(used), truth.clone());
        used.sort_unstable();
        truth.sort_unstable();
        assert_eq!((used, row.unknown.len()), (truth, 0), "{}", row.name);
    }
    assert_eq!(trusted(fit), vec![true; problem.factors.ncols()]);
}

fn spelled(cells: &[Decision]) -> Vec<(&str, &str, bool)> {
    cells.iter().map(|cell| (&*cell.output, &*cell.factor, cell.depends)).collect()
}

#[test]
fn a_third_of_the_cells_are_filled_in() {
    let problem = Problem::ring(normal(800, 4, 1), 4, 0.1, 1);
    let fit = fit_knowing(&problem, 4, |i, j| (i + j) % 3 == 0);
    assert_true_table(&problem, &fit);
    assert_eq!(matched(&problem, &fit), [0, 1, 2, 3]);
    assert_eq!((fit.findings.table.filled.len(), fit.findings.table.corrected.len()), (22, 0));
}

#[test]
fn a_cell_that_no_output_could_contradict_stays_undecided() {
    let fit =
        fit_knowing(&Problem::ring(normal(600, 3, 2), 2, 0.05, 2), 3, |i, j| (i, j) == (0, 2));
    let open = &fit.findings.table.undecided;
    assert_eq!((open.len(), &*open[0].output, &*open[0].factor), (1, "y0", "z2"));
    assert_eq!(trusted(&fit), [false; 3]);
}

#[test]
fn names_that_the_given_cells_cannot_tell_apart_are_rivals() {
    let problem = Problem::ring(normal(600, 3, 3), 4, 0.05, 3);
    let fit = fit_knowing(&problem, 3, |_, j| j > 0);
    assert_eq!(trusted(&fit), [true, false, false]);
    assert_eq!(fit.findings.table.rivals[0].factors, ["z1", "z2"]);
    let cell = fit.findings.table.deciding_cell.unwrap();
    let is_deciding = |i: usize, j: usize| format!("y{i}") == cell.output && name(j) == cell.factor;
    let decided = fit_knowing(&problem, 3, |i, j| j > 0 && !is_deciding(i, j));
    assert_true_table(&problem, &decided);
    assert_eq!(matched(&problem, &decided), [0, 1, 2]);
}

#[test]
fn a_wrong_zero_and_a_wrong_one_are_corrected_unless_the_table_is_held() {
    let problem = || Problem::ring(normal(800, 3, 4), 4, 0.05, 4);
    let mut wrong = problem();
    assert!(wrong.fit().findings.table.corrected.is_empty());
    (wrong.outputs[1].1, wrong.outputs[6].1) = (vec![0], vec![0, 1, 2]);
    let fit = wrong.fit();
    assert_true_table(&problem(), &fit);
    let mut corrected = spelled(&fit.findings.table.corrected);
    corrected.sort_unstable();
    assert_eq!(corrected, [("y1", "z1", true), ("y6", "z0", false)]);

    let held = wrong.fit_held();
    assert!(held.findings.table.corrected.is_empty() && trusted(&held).contains(&false));
    assert_eq!(held.findings.table.rows[1].depends_on, ["z0"]);
    assert_eq!(held.findings.repair.unwrap().depends_on, ["z0", "z1"]);
}

#[test]
fn the_number_of_factors_and_the_table_are_learned() {
    for count in [3, 5] {
        let problem = Problem::ring(normal(700, count, 5), 4, 0.1, 5);
        let fit = fit_knowing(&problem, 0, |_, _| false);
        assert!(fit.findings.table.learned && fit.findings.table.rivals.is_empty());
        assert_true_table(&problem, &fit);
    }
}

#[test]
fn nothing_is_trusted_where_no_table_could_be_learned() {
    let thin = Problem::ring(normal(600, 3, 6), 2, 0.05, 6);
    let mut dense = Problem::new(normal(600, 3, 6), 6);
    for _ in 0..9 {
        let [straight, bent] = [(); 2]
            .map(|()| dense.factors.dot(&dense.random.normal_matrix(3, 1)).remove_axis(Axis(1)));
        dense.add(straight + bent.tanh(), 0.05, &[0, 1, 2]);
    }
    for problem in [thin, dense] {
        assert!(!trusted(&fit_knowing(&problem, 0, |_, _| false)).contains(&true));
    }
}

#[test]
fn products_and_ratios_allow_several_tables() {
    // In logarithms these are sums and differences. a − b, b − c and a − c lie in a plane, as a pair's outputs do.
    let mut problem = Problem::new(normal(600, 3, 7), 7);
    for (p, q) in [(0, 1), (1, 2), (0, 2)] {
        for slope in [1.0, -1.0, 3.0] {
            problem.add(problem.factor(p) + slope * problem.factor(q), 0.03, &[p, q]);
        }
    }
    let fit = fit_knowing(&problem, 0, |_, _| false);
    assert!(all_have(&fit, Doubt::Rivals) && fit.findings.table.deciding_cell.is_some());
}

#[test]
fn a_nuisance_that_all_models_share_is_a_missing_factor() {
    let mut problem = Problem::ring(normal(1000, 3, 8), 4, 0.05, 8);
    assert_eq!(problem.fit().findings.missing_factors, 0);
    let nuisance = problem.noise(1.0);
    for (output, slope) in
        problem.outputs.iter_mut().zip([0.7, -0.5, 0.9, -0.8, 0.4].into_iter().cycle())
    {
        output.0.scaled_add(slope, &nuisance);
    }
    let fit = problem.fit();
    assert!(fit.findings.missing_factors == 1 && all_have(&fit, Doubt::MissingFactor));
    assert!(fit.findings.table.corrected.is_empty());
}
