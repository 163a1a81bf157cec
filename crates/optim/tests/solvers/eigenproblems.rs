use std::f64::consts::TAU;

use levelset_core::{Csr, Eigh, LinearOperator, Matrix, Solved, Solver, Stop};
use levelset_optim::{Eigenproblem, Lobpcg};

use super::context;

/// `scale` times the Laplacian of disjoint rings, less `shift`, and its eigenvalues in order.
fn rings(count: u32, size: u32, scale: f64, shift: f64) -> (Csr, Vec<f64>) {
    let n = count * size;
    let entries = (0..n).flat_map(|i| {
        let j = i / size * size + (i + 1) % size;
        [(i, i, scale * (2.0 - shift)), (i, j, -scale), (j, i, -scale)]
    });
    let value = |i: u32| scale * (2.0 - shift - 2.0 * (TAU * f64::from(i) / f64::from(size)).cos());
    let mut values: Vec<f64> = (0..n).map(value).collect();
    values.sort_by(f64::total_cmp);
    (Csr::from_triplets(n as usize, n as usize, entries).unwrap(), values)
}

fn solve(solver: Lobpcg, problem: Eigenproblem, warm: Option<&Eigh>) -> Solved<Eigh> {
    solver.solve(&problem, warm, &context()).unwrap()
}

fn diagonal(values: impl Iterator<Item = f64>) -> Csr {
    let entries: Vec<_> = values.zip(0..).map(|(value, i)| (i, i, value)).collect();
    Csr::from_triplets(entries.len(), entries.len(), entries).unwrap()
}

#[test]
fn every_copy_of_a_repeated_eigenvalue_is_found() {
    let cases = [
        (4, 70, 1.0, 0.0),
        (1, 300, 1e-200, 0.0),
        (4, 70, 1e200, 3.0),
        (100, 3, 1.0, 0.0),
        (2, 9, 1.0, 0.0),
    ];
    for (count, size, scale, shift) in cases {
        let (matrix, expected) = rings(count, size, scale, shift);
        let solved = solve(Lobpcg::default(), Eigenproblem::new(&matrix, 7), None);
        assert_eq!(solved.stop, Stop::Converged);
        let Eigh { values, vectors, .. } = solved.solution;
        // A value errs by the square of its residual over the gap.
        assert!(
            values.iter().zip(expected).all(|(found, value)| (found - value).abs() < 1e-11 * scale)
        );
        assert!(
            (vectors.t().dot(&vectors) - Matrix::eye(7)).iter().all(|error| error.abs() < 1e-11)
        );
        let mut image = Matrix::zeros(vectors.dim());
        matrix.apply(vectors.view(), image.view_mut(), &context()).unwrap();
        let residuals = ((image - &vectors * &values) / scale).pow2().sum_axis(ndarray::Axis(0));
        assert!(residuals.iter().all(|squared| squared.sqrt() <= 4e-8), "the norm is at most 4");
    }
}

#[test]
fn a_preconditioner_or_a_warm_start_saves_iterations() {
    let matrix = diagonal((1..=1000).map(f64::from));
    let inverse = diagonal((1..=1000).map(|i| 1.0 / f64::from(i)));
    let problem = Eigenproblem::new(&matrix, 3);
    let plain = solve(Lobpcg::default(), problem, None);
    let helped = solve(Lobpcg::default(), problem.with_preconditioner(&inverse), None);
    assert!(helped.stop == Stop::Converged && 5 * helped.iterations < plain.iterations);
    assert!((helped.solution.values[2] - 3.0).abs() < 1e-9);
    assert!(solve(Lobpcg::default(), problem, Some(&helped.solution)).iterations < 3);
}

#[test]
fn an_unfinished_search_says_so_and_stays_sound() {
    let (matrix, expected) = rings(3, 80, 1.0, 0.0);
    let problem = Eigenproblem::new(&matrix, 4);
    let early = solve(Lobpcg::default().with_max_iterations(3), problem, None);
    assert!(early.stop == Stop::IterationLimit && early.residual > 1e-4);
    // Nine vectors hold the three zeros and all six copies of the next value.
    let endless = solve(Lobpcg::default().with_tolerance(0.0).with_spare_vectors(5), problem, None);
    assert!(endless.stop != Stop::Converged && endless.residual < 1e-12, "{}", endless.residual);
    assert!((endless.solution.values[3] - expected[3]).abs() < 1e-12);
}

#[test]
fn bad_problems_are_refused() {
    let refusal = |matrix: &Csr, count| {
        let solved = Lobpcg::default().solve(&Eigenproblem::new(matrix, count), None, &context());
        solved.unwrap_err().to_string()
    };
    assert!(refusal(&diagonal([1.0, 2.0].into_iter()), 3).contains("1 to 2"));
    assert!(refusal(&diagonal([1.0, f64::NAN].into_iter()), 1).contains("not finite in row 1"));
    assert!(refusal(&Csr::from_triplets(2, 3, []).unwrap(), 1).contains("2 × 3"));
}
