//! The semidefinite program for a loss in the space X̃, by ADMM.
//!
//! One copy Y of X̃′ has a unit diagonal, entries from 0 to 1 and a loss within the level. The other
//! has X ⪰ 11ᵀ/K. The multiplier of X = Y is positive semidefinite at every step, so its factor and
//! the level's multiplier v are a witness at any time.

use levelset_check::certificate::{Checker, Form, Line, Target, Witness};
use levelset_core::{Event, Matrix, Result, Stop};
use ndarray::{Zip, s};

use super::sdp::Outcome;
use super::{Certifier, Clock};
use crate::certificate::Bound;

/// An iteration decomposes an n × n matrix, so larger problems would take hours.
pub(super) const MAX_ROWS: usize = 2000;
/// Bytes per n²: the matrices here, and the eigensolver's.
pub(super) const BYTES: f64 = 100.0;
const OVER_RELAXATION: f64 = 1.6;
const LOOK_EVERY: usize = 10;
const LEAST_LOOKS: usize = 4;

/// The least μ ≥ 0 at which ⟨L, clip(T − μL)⟩ is within `level`, searched from `guess`. L has a
/// zero diagonal and entries of about 1.
fn multiplier(t: &Matrix, l: &Matrix, level: f64, guess: f64) -> f64 {
    let over = |mu: f64| {
        Zip::from(t).and(l).fold(0.0, |sum, t, l| sum + l * (t - mu * l).clamp(0.0, 1.0)) > level
    };
    if !over(0.0) {
        return 0.0;
    }
    let (mut low, mut high) = (0.0, guess.max(1e-3) * 1.5);
    while over(high) && high < 1e6 {
        (low, high) = (high, 4.0 * high);
    }
    for _ in 0..20 {
        let middle = (low + high) / 2.0;
        *(if over(middle) { &mut low } else { &mut high }) = middle;
    }
    high
}

/// Iterates until no row can move, more would not help, or the clock runs out.
pub(super) fn solve(checker: &Checker, settings: &Certifier, clock: &Clock) -> Result<Outcome> {
    let (instance, steady) = (&checker.instance, &clock.finishing.uncancellable());
    let (labels, n) = (instance.partition.labels(), instance.partition.len());
    let own = Matrix::from_shape_fn((n, n), |(i, j)| f64::from(labels[i] == labels[j]));
    let mut l = Matrix::zeros((n, n));
    instance.problem().fill(0, l.view_mut(), steady)?;
    l.diag_mut().fill(0.0);
    let scale = l.abs().mean().unwrap_or(0.0).max(1e-200);
    l /= scale;
    let level = (&l * &own).sum() + checker.slack / scale;
    let smallest = instance.least_volume();
    let (target, floor) = (2.0 * &own - 1.0, 1.0 / instance.volumes.len() as f64);

    let (mut x, mut u, mut rho, mut mu) = (own.clone(), Matrix::zeros((n, n)), 4.0, 0.0);
    let (mut best, mut stop, mut iterations): (Option<(f64, Witness, Line)>, _, _) =
        (None, Stop::IterationLimit, 0);
    let mut history = Vec::new();
    while iterations < settings.max_iterations && stop == Stop::IterationLimit {
        let t = &x + &u - &target / rho;
        mu = multiplier(&t, &l, level, mu);
        let mut y = (t - mu * &l).clamp(0.0, 1.0);
        y.diag_mut().fill(1.0);
        let rest = OVER_RELAXATION * &y + (1.0 - OVER_RELAXATION) * &x - &u;
        let pairs = steady.backend().eigh((&rest - floor).view())?;
        let negative = pairs.values.iter().filter(|&&value| value < 0.0).count();
        let root = &pairs.vectors.slice(s![.., ..negative])
            * &pairs.values.slice(s![..negative]).abs().sqrt();
        u = steady.product(root.view(), root.t())?;
        let before = std::mem::replace(&mut x, rest + &u);

        iterations += 1;
        let event = Event::new("solving the SDP", iterations, settings.max_iterations);
        if clock.searching.step(event).is_err() {
            stop = Stop::TimeLimit;
        } else if iterations % LOOK_EVERY != 0 && iterations < settings.max_iterations {
            continue;
        }
        let factor = root.iter().map(|entry| (rho.sqrt() * entry) as f32).collect();
        let witness = Witness {
            target: Target::Clustering,
            v: rho * mu / scale,
            form: Form::CoMembership(factor),
        };
        let line = checker.line(&witness, steady)?;
        if let Some((gap, line)) =
            line.and_then(|line| Some((checker.gap(&[line], checker.slack)?, line)))
            && best.as_ref().is_none_or(|best| gap < best.0)
        {
            best = Some((gap, witness, line));
        }
        // Y is far from feasible until late, so the dual's own progress must also have died down. The
        // rest of the run is expected to gain at most twice what the last half did.
        let (proved, apart) = (best.as_ref().map_or(f64::INFINITY, |best| best.0), &x - &y);
        history.push(proved);
        let reached = 2.0 * (&y - &own).abs().sum() / smallest.powi(2);
        let gained = history[(history.len() - 1) / 2] - proved;
        let hoped = (proved - 2.0 * gained).max(0.0).min(reached);
        let moved = |gap: f64| Bound::of_pairs(gap, &instance.volumes).moved;
        let settled = moved(proved) == moved(hoped) || proved - hoped <= settings.tolerance;
        if stop == Stop::IterationLimit
            && (moved(proved) == Some(0) || (settled && history.len() >= LEAST_LOOKS))
        {
            stop = Stop::Converged;
        }
        // ρ keeps the two residuals, each against its own matrix, about equal.
        let norm = |x: &Matrix| x.pow2().sum().sqrt().max(1e-12);
        let change =
            (norm(&apart) / norm(&x) * norm(&u) / norm(&(&x - &before))).sqrt().clamp(0.5, 2.0);
        let change = (rho * change).clamp(0.1, 1e4) / rho;
        (rho, mu, u) = (rho * change, mu / change, u / change);
    }
    Ok(Outcome {
        proof: best.map(|(_, witness, line)| (witness, line)),
        stop,
        iterations,
        used_triangles: false,
    })
}
