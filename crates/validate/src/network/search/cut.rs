//! The search for a witness to a Normalized Cut, from its graph's eigengap.

use levelset_check::certificate::{self, Form, Instance, Target, eigengap};
use levelset_check::losses::normalized_cut;
use levelset_check::network::{Ceiling, Checker, Network, NetworkModel, Witness};
use levelset_core::{Context, Error, Result, Seed};

use super::ceiling::ceilings;
use super::spectrum::Spectrum;

/// The multiply-adds of a factorisation in a second on one core.
const RATE: f64 = 2e10;
/// The most seconds that such a proof takes, unless a time limit allows more.
pub(crate) const PATIENCE: f64 = 120.0;

/// Witnesses to try in turn for the cut of `instance` at `slack`, or why there is none. Their check takes no more than the
/// `seconds` and `bytes`.
pub(crate) fn eigengap_witnesses(
    instance: &Instance,
    slack: f64,
    (seconds, bytes): (f64, f64),
    seed: Seed,
    cx: &Context,
) -> Result<std::result::Result<Vec<certificate::Witness>, String>> {
    let graph = instance.problem().cut_graph().ok_or_else(|| Error::input("there is no graph"))?;
    let network = Network::degree_corrected(graph.clone(), NetworkModel::BlockModel)?;
    let k = instance.volumes.len();
    if network.check_clusters(k).is_err() {
        return Ok(Err(format!("The eigengap was not tried for as many as {k} clusters.")));
    }
    let checker = Checker::new(&network, &instance.partition, true, cx)?;
    let spectrum = Spectrum::new(&network, k, seed, cx)?;
    let (values, vectors) = (&spectrum.values, &spectrum.vectors);
    let cut = normalized_cut(graph, &instance.partition)?;
    let leading = checker.leading(values, vectors, cx)?;
    // The gap (a + √δ)², and the v at which the checker's line touches it.
    let tangent = |ceiling: f64| {
        let [apart, outside, spare] = eigengap::terms(leading.as_ref()?, values, ceiling, cut)?;
        let root = ((spare + slack).max(1e-12) / apart).sqrt();
        Some(((outside + root).powi(2), (1.0 + (outside / root).max(1e-3)) / apart))
    };
    let gap = |ceiling: f64| tangent(ceiling).map(|(gap, _)| gap);
    let (Some(leading), Some(hoped @ ..1.0)) = (&leading, gap(spectrum.next)) else {
        return Ok(Err(format!(
            "The eigengap is too narrow for a bound on this cut: eigenvalues {k} and {} have magnitudes of about \
             {:.5} and {:.5}.",
            k + 1,
            spectrum.sizes[k - 1],
            spectrum.next
        )));
    };
    let limits = (seconds * RATE, bytes);
    let Some(ceilings) =
        ceilings(network.matrix(), &spectrum, (leading.floor, hoped), gap, limits)?
    else {
        return Ok(Err(format!(
            "The eigenvalues suggest a gap of {hoped:.3}, but its proof would take over {seconds:.0} s on one core. \
             A longer time limit allows it."
        )));
    };
    let witness = |ceiling| {
        let expected = match ceiling {
            Ceiling::Inertia { shift, .. } => shift,
            Ceiling::Polynomial { width, degree } => {
                width * ((2.5 * (graph.len() as f64).sqrt()).ln() / degree as f64).cosh()
            }
        };
        let form =
            Form::Eigengap(Witness { values: values.clone(), vectors: vectors.clone(), ceiling });
        Some(certificate::Witness { target: Target::Clustering, v: tangent(expected)?.1, form })
    };
    Ok(Ok(ceilings.into_iter().filter_map(witness).collect()))
}
