//! Sign, units and an error bar for a line or an angle, from a few labelled rows.

use levelset_core::{Context, Result, Vector};

use super::{FOLDS, MIN_LABELS, too_few};
use crate::Calibration;
use crate::kind::{FactorKind, Units};

/// A bent map can run away beyond its labels. It gives way where its error is this many times that of a plain one.
const WORSE: f64 = 2.0;

/// The maps among which one is chosen.
#[derive(Clone, Copy)]
enum Maps {
    All,
    /// A straight line, or a rotation or reflection.
    Plain,
}

/// The candidate with the least corrected Akaike criterion.
fn best(pairs: &[(f64, f64)], kind: FactorKind, maps: Maps, cx: &Context) -> Result<Units> {
    let mut candidates = kind.calibrations(pairs, cx)?;
    if let Maps::Plain = maps {
        let least = candidates.iter().map(|candidate| candidate.1).min();
        candidates.retain(|candidate| Some(candidate.1) == least);
    }
    let n = pairs.len() as f64;
    let criterion = |(units, cost): &(Units, usize)| {
        let squares: f64 = pairs.iter().map(|&pair| units.miss(pair).powi(2)).sum();
        let k = *cost as f64 + 1.0;
        n * squares.max(f64::MIN_POSITIVE).ln() + 2.0 * k * n / (n - k - 1.0).max(1e-3)
    };
    let best = candidates.into_iter().min_by(|a, b| criterion(a).total_cmp(&criterion(b)));
    Ok(best.expect("one shape alone, and a plain rotation, are always monotone").0)
}

/// The sum of the squared misses of each label, by a map that was chosen and fitted without it.
fn held_out_squares(
    pairs: &[(f64, f64)],
    kind: FactorKind,
    maps: Maps,
    cx: &Context,
) -> Result<f64> {
    let folds = FOLDS.min(pairs.len());
    let of_fold = |fold: usize| {
        let seen = Vec::from_iter((0..pairs.len()).filter(|i| i % folds != fold).map(|i| pairs[i]));
        let units = best(&seen, kind, maps, cx)?;
        Ok(pairs
            .iter()
            .skip(fold)
            .step_by(folds)
            .map(|&pair| units.miss(pair).powi(2))
            .sum::<f64>())
    };
    (0..folds).map(of_fold).sum()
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
    let of_all = held_out_squares(pairs, kind, Maps::All, cx)?;
    let of_plain = held_out_squares(pairs, kind, Maps::Plain, cx)?;
    let (maps, squares) = if of_all > WORSE.powi(2) * of_plain {
        (Maps::Plain, of_plain)
    } else {
        (Maps::All, of_all)
    };
    let labels: Vector = pairs.iter().map(|pair| pair.1).collect();
    let centre = kind.mean(&labels);
    let deviations = labels.mapv(|label| kind.shortest(label - centre));
    let r2 = 1.0 - squares / deviations.dot(&deviations).max(f64::MIN_POSITIVE);
    let calibration =
        Calibration { labels: pairs.len(), error: (squares / pairs.len() as f64).sqrt(), r2 };
    Ok((best(pairs, kind, maps, cx)?, calibration))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::{Context, FactorKind, calibrate};

    #[test]
    fn a_bend_that_would_miss_a_far_label_gives_way_to_a_line() {
        let cx = Context::new(Arc::new(levelset_linalg::Faer));
        let bent = |g: f64| (0.7 * g).exp() / 0.7;
        let mut pairs = Vec::from_iter((-9..=9).map(|k| f64::from(k) / 9.0).map(|g| (g, bent(g))));
        let (units, exact) = calibrate("a", &pairs, FactorKind::Line, &cx).unwrap();
        assert!(exact.error < 1e-9 && (units.at(2.0).0 - bent(2.0)).abs() < 1e-9);

        // The bend would put this label at 11.7, for an R² below 0.
        pairs.push((3.0, 4.7));
        let (units, found) = calibrate("a", &pairs, FactorKind::Line, &cx).unwrap();
        assert!(found.r2 > 0.95 && units.at(-1.0).1 == units.at(2.0).1, "{found:?}");
    }
}
