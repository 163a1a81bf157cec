//! Sign, units and an error bar for a line or an angle, from a few labelled rows.

use levelset_core::{Context, Result, Vector};

use super::{FOLDS, MIN_LABELS, too_few};
use crate::Calibration;
use crate::kind::{FactorKind, Units};

/// The candidate with the least corrected Akaike criterion.
fn best(pairs: &[(f64, f64)], kind: FactorKind, cx: &Context) -> Result<Units> {
    let candidates = kind.calibrations(pairs, cx)?;
    let n = pairs.len() as f64;
    let criterion = |(units, cost): &(Units, usize)| {
        let squares: f64 = pairs.iter().map(|&pair| units.miss(pair).powi(2)).sum();
        let k = *cost as f64 + 1.0;
        n * squares.max(f64::MIN_POSITIVE).ln() + 2.0 * k * n / (n - k - 1.0).max(1e-3)
    };
    let best = candidates.into_iter().min_by(|a, b| criterion(a).total_cmp(&criterion(b)));
    Ok(best.expect("one shape alone, and a plain rotation, are always monotone").0)
}

/// Calibrates the factor `name` on pairs (factor, label). The error is that of the whole procedure,
/// choice of shape included, on labels that it did not see.
pub(super) fn calibrate(
    name: &str,
    pairs: &[(f64, f64)],
    kind: FactorKind,
    cx: &Context,
) -> Result<(Units, Calibration)> {
    if pairs.len() < MIN_LABELS || pairs.iter().all(|pair| pair.1 == pairs[0].1) {
        return Err(too_few(name, pairs.len(), MIN_LABELS));
    }
    let folds = FOLDS.min(pairs.len());
    let mut squares = 0.0;
    for fold in 0..folds {
        let seen: Vec<(f64, f64)> =
            (0..pairs.len()).filter(|i| i % folds != fold).map(|i| pairs[i]).collect();
        let units = best(&seen, kind, cx)?;
        squares += pairs
            .iter()
            .skip(fold)
            .step_by(folds)
            .map(|&pair| units.miss(pair).powi(2))
            .sum::<f64>();
    }
    let labels: Vector = pairs.iter().map(|pair| pair.1).collect();
    let centre = kind.mean(&labels);
    let deviations = labels.mapv(|label| kind.shortest(label - centre));
    let r2 = 1.0 - squares / deviations.dot(&deviations).max(f64::MIN_POSITIVE);
    let calibration =
        Calibration { labels: pairs.len(), error: (squares / pairs.len() as f64).sqrt(), r2 };
    Ok((best(pairs, kind, cx)?, calibration))
}
