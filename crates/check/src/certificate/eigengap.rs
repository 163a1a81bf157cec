//! The check of a Normalized Cut by its graph's eigengap, in memory that is linear in the edges.
//!
//! The loss is K − ⟨N, X′⟩ for N = D^(−½)SD^(−½). Let K eigenvalues of N be at least `floor`, and the others
//! at most `ceiling`. If δ of a rival's trace lies outside their eigenvectors, ⟨N, X′⟩ is at most their sum
//! less δ(floor − ceiling), so the loss bounds δ. If the clustering is at most a from those eigenvectors,
//! the gap is at most (a + √δ)² ≤ (1 + 1/η)a² + (1 + η)δ for any η > 0, which is linear in the slack.

use levelset_core::{Context, Error, Result};

use super::Instance;
use crate::losses::normalized_cut;
use crate::network::{Checker, Leading, Network, NetworkModel, Witness};
use crate::rounding::gamma;

/// A lower bound on ⟨X, X′⟩ + vα as computed, and the allowance to subtract from it. `None` if the
/// witness shows no eigengap, or v is too small for it.
pub(super) fn lower_bound(
    instance: &Instance,
    v: f64,
    witness: &Witness,
    issuing: bool,
    cx: &Context,
) -> Result<Option<(f64, f64)>> {
    let graph = instance.problem().cut_graph();
    let graph = graph.ok_or_else(|| Error::input("an eigengap only bounds a Normalized Cut"))?;
    let network = Network::degree_corrected(graph.clone(), NetworkModel::BlockModel)?;
    let checker = Checker::new(&network, &instance.partition, issuing, cx)?;
    let Some(leading) = checker.leading(&witness.values, &witness.vectors, cx)? else {
        return Ok(None);
    };
    let Some(ceiling) = checker.ceiling(witness, cx)? else { return Ok(None) };
    let cut = normalized_cut(graph, &instance.partition)?;
    let Some([apart, outside, spare]) = terms(&leading, &witness.values, ceiling, cut) else {
        return Ok(None);
    };
    // Each cut and volume is a sum of positive terms, so ⟨N, X⟩ is as accurate as the checker's other sums.
    let (k, unit) = (witness.values.len() as f64, checker.unit);
    let eta = v * apart * (1.0 - gamma(4)) - 1.0;
    let gap = (1.0 + 1.0 / eta) * outside * outside + v * spare;
    Ok((eta > 0.0).then_some((k - gap, 4.0 * unit * (k + gap.abs() + v * k))))
}

/// floor − ceiling, a, and the sum of the K eigenvalues less ⟨N, X⟩, for a clustering with this `cut`.
/// `None` unless those eigenvalues are positive, and beyond the `ceiling`.
pub fn terms(leading: &Leading, values: &[f64], ceiling: f64, cut: f64) -> Option<[f64; 3]> {
    let apart = leading.floor - ceiling;
    let most: f64 = values.iter().map(|value| value + leading.residual).sum();
    (apart > 0.0 && values.iter().all(|&value| value > 0.0)).then_some([
        apart,
        leading.outside + leading.residual / apart,
        most - (values.len() as f64 - cut),
    ])
}
