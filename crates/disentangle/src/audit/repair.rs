//! The one-row change that would make a failing table consistent.

use levelset_core::{Context, Event, Result, View};

use super::infer::PRICE_OF_A_ONE;
use super::{CLEAN_CROSS, Explanation, Judge, worst};
use crate::design::Design;
use crate::recover::JointMethod;
use crate::regression::thinned;
use crate::table::{Cells, FactorSet};

/// The search refits once per row, so it uses a small fit, and gives up on very long tables.
const SEARCH_ROWS: usize = 1500;
const SEARCH_LANDMARKS: usize = 100;
const SEARCH_ROUNDS: usize = 12;
const MAX_MEASUREMENTS: usize = 64;

/// A measurement, the factors that it seems to depend on, and the cross check under that table, which passes.
///
/// A wrong 0 puts an output into a view where it does not belong. The conflict shows among the rows
/// with its factors, so each of those in turn is made unknown, which takes it out of every view. The
/// factors are refitted, and the row is read off them.
pub(crate) fn find_repair(
    joint: &JointMethod,
    explanation: &Explanation,
    cx: &Context,
) -> Result<Option<(usize, FactorSet, f64)>> {
    let design = joint.design;
    if design.measurements.len() > MAX_MEASUREMENTS {
        return Ok(None);
    }
    let (all, identified) = (design.structure().all(), design.structure().identifiable());
    let keeps_identified =
        |design: &Design| identified.is_within(design.structure().identifiable());
    let y = thinned(joint.smoothers.y(), SEARCH_ROWS);
    let small = joint.smoothers.beside(y.to_owned(), SEARCH_LANDMARKS);
    let conflicts = explanation.conflicts.iter().filter(|conflict| conflict.share > CLEAN_CROSS);
    let suspects: Vec<FactorSet> =
        conflicts.map(|conflict| design.measurements[conflict.measurement].factors()).collect();
    let settings = joint.settings.clone().with_max_iterations(SEARCH_ROUNDS);
    let mut best: Option<(f64, usize, Cells)> = None;
    for (measurement, row) in design.measurements.iter().enumerate() {
        cx.step(Event::new("looking for a wrong row", measurement, design.measurements.len()))?;
        let neutral = design.with_cells(measurement, row.cells.forgetting(all));
        if !suspects.contains(&row.factors())
            || !row.factors().is_within(identified)
            || !keeps_identified(&neutral)
        {
            continue;
        }
        let trial = JointMethod {
            design: &neutral,
            smoothers: &small,
            gradients: None,
            settings: &settings,
            ..*joint
        };
        let factors = trial.rough_factors(identified, &cx.silent())?;
        let factors: Vec<Option<View>> =
            factors.iter().map(|t| t.as_ref().map(|t| t.view())).collect();
        let (cells, own_cost) =
            Judge::new(&neutral, &small).infer_row(measurement, row.factors(), &factors, cx)?;
        let mut others = Judge::new(design, &small).explain(&factors, Some(all), cx)?;
        others.errors.remove(&measurement);
        let cost = others.total_error() + own_cost - PRICE_OF_A_ONE * row.factors().len() as f64;
        if cells != row.cells && best.is_none_or(|best| cost < best.0) {
            best = Some((cost, measurement, cells));
        }
    }
    let Some((_, measurement, cells)) = best else { return Ok(None) };
    let repaired = design.with_cells(measurement, cells);
    if !keeps_identified(&repaired) {
        return Ok(None);
    }
    let recovery = JointMethod { design: &repaired, ..*joint }.recover(identified, cx)?;
    let cross = worst(&recovery.explanation.conflicts).map_or(0.0, |conflict| conflict.share);
    Ok((cross <= CLEAN_CROSS).then_some((measurement, cells.possible(), cross)))
}
