//! The cheapest ways to prove that the eigenvalues after the K-th are about as small as their estimate.

use levelset_check::network::inertia::Plan;
use levelset_check::network::{Ceiling, MAX_BYTES, MAX_DEGREE};
use levelset_core::{Csr, Result};

use super::dissection::dissect;
use super::spectrum::Spectrum;

/// Multiply-adds of a factorisation that are too few to be worth saving.
const CHEAP: f64 = 5e10;
/// How many of those take as long as one in a sparse product.
const SPARSE_COST: f64 = 6.0;
/// The shares by which the gap may grow, so that the shift clears the next eigenvalue.
const CONCESSIONS: [f64; 4] = [1e-5, 0.01, 0.1, 1.0];
/// The same, so that a polynomial can be short.
const POLYNOMIAL_CONCESSION: f64 = 0.25;

/// The last point from `low` to `high` at which `holds` does, if it does up to some point.
pub(super) fn last_where(mut low: f64, mut high: f64, holds: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..80 {
        let middle = (low + high) / 2.0;
        *(if holds(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}

/// The ceilings to try in turn. K eigenvalues reach `floor`, and a ceiling gives the `gap`, which at best is `hoped`.
/// `None` if each would take more multiply-adds than `most_work`, or more than `most_bytes`.
pub(super) fn ceilings(
    matrix: &Csr,
    spectrum: &Spectrum,
    (floor, hoped): (f64, f64),
    gap: impl Fn(f64) -> Option<f64>,
    (most_work, most_bytes): (f64, f64),
) -> Result<Option<Vec<Ceiling>>> {
    let next = spectrum.next;
    let affordable = |concession: f64| {
        let most = (hoped * (1.0 + concession)).min(hoped + (1.0 - hoped) * concession.min(0.5));
        last_where(next, floor, |ceiling| gap(ceiling).is_some_and(|gap| gap <= most))
    };
    let (n, k) = (matrix.shape().0 as f64, spectrum.values.len() as f64);
    let target = affordable(POLYNOMIAL_CONCESSION);
    let width = (next + 0.02 * (target - next)).max(0.1 * target).max(1e-9);
    let degree = ((2.5 * n.sqrt()).ln() / (target / width).acosh()).ceil();
    let by_polynomial = match degree <= MAX_DEGREE as f64 {
        true => SPARSE_COST * degree * n * (matrix.nnz() as f64 + 2.0 * k * n),
        false => f64::INFINITY,
    };
    let blocks = dissect(matrix);
    let plan = Plan::new(matrix, &blocks, most_bytes.min(MAX_BYTES))?;
    let by_inertia = plan.map_or(f64::INFINITY, |plan| 2.0 * plan.work);
    if by_inertia.min(by_polynomial) > most_work {
        return Ok(None);
    }
    if by_inertia > by_polynomial.max(CHEAP) {
        return Ok(Some(vec![Ceiling::Polynomial { width, degree: degree as usize }]));
    }
    let inertia = |&share| Ceiling::Inertia { shift: affordable(share), blocks: blocks.clone() };
    Ok(Some(CONCESSIONS[usize::from(!spectrum.settled)..].iter().map(inertia).collect()))
}
