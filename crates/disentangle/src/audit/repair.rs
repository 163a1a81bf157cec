//! The one-row change that would make a failing table consistent.

use levelset_core::{Context, Event, Result, View};

use super::{CLEAN_CROSS, Explanation, Judge, worst};
use crate::design::Design;
use crate::recover::JointMethod;
use crate::regression::thinned;
use crate::table::FactorSet;

/// The search refits once per row, so it uses a small fit, and gives up on very long tables.
const SEARCH_ROWS: usize = 1500;
const SEARCH_LANDMARKS: usize = 100;
const SEARCH_ROUNDS: usize = 12;
const MAX_SOURCES: usize = 64;
/// The share of an output's variance that a factor must explain to earn a 1.
const PRICE_OF_A_ONE: f64 = 0.02;

fn edited(design: &Design, source: usize, depends_on: FactorSet) -> Design {
    let mut design = design.clone();
    design.sources[source].depends_on = depends_on;
    design
}

/// The row's best set of factors, by adding or removing one at a time from the table's, and its cost.
fn best_row(
    judge: &Judge,
    factors: &[Option<View>],
    source: usize,
    start: FactorSet,
    cx: &Context,
) -> Result<(FactorSet, f64)> {
    let mut set = start;
    loop {
        let flip = |j: usize| if set.contains(j) { set.without(j) } else { set.with(j) };
        let near = (0..factors.len()).filter(|&j| factors[j].is_some()).map(flip).chain([set]);
        let cost = |set: FactorSet| {
            let error = judge.on_factors(factors, &[source], set, false, cx)?.total_error();
            Ok((set, error + PRICE_OF_A_ONE * set.len() as f64))
        };
        let costs = near.map(cost).collect::<Result<Vec<_>>>()?.into_iter();
        let best = costs.min_by(|a, b| a.1.total_cmp(&b.1)).expect("the set itself is a candidate");
        if best.0 == set {
            return Ok(best);
        }
        set = best.0;
    }
}

/// A source, the factors that it seems to depend on, and the cross check under that table, which passes.
///
/// A wrong 0 puts an output into a view where it does not belong. The conflict shows among the rows
/// with its factors, so each of those in turn is set to all ones, which takes it out of every view; the factors are refitted, and the row is read off them.
pub(crate) fn find_repair(
    joint: &JointMethod,
    explanation: &Explanation,
    cx: &Context,
) -> Result<Option<(usize, FactorSet, f64)>> {
    let design = joint.design;
    if design.sources.len() > MAX_SOURCES {
        return Ok(None);
    }
    let (all, identified) = (design.structure().all(), design.structure().identifiable());
    let keeps_identified =
        |design: &Design| identified.is_within(design.structure().identifiable());
    let y = thinned(joint.smoothers.y(), SEARCH_ROWS);
    let small = joint.smoothers.beside(y.to_owned(), SEARCH_LANDMARKS);
    let judge = Judge::new(design, &small);
    let conflicts = explanation.conflicts.iter().filter(|conflict| conflict.share > CLEAN_CROSS);
    let suspects: Vec<FactorSet> =
        conflicts.map(|own| design.sources[own.source].depends_on).collect();
    let settings = joint.settings.clone().with_max_iterations(SEARCH_ROUNDS);
    let mut best: Option<(f64, usize, FactorSet)> = None;
    for (source, row) in design.sources.iter().enumerate() {
        cx.step(Event::new("looking for a wrong row", source, design.sources.len()))?;
        let neutral = edited(design, source, all);
        if !suspects.contains(&row.depends_on)
            || !row.depends_on.is_within(identified)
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
        let (set, own_cost) = best_row(&judge, &factors, source, row.depends_on, cx)?;
        let mut others = judge.explain(&factors, Some(all), cx)?;
        others.errors.remove(&source);
        let cost = others.total_error() + own_cost - PRICE_OF_A_ONE * row.depends_on.len() as f64;
        if set != row.depends_on && best.is_none_or(|best| cost < best.0) {
            best = Some((cost, source, set));
        }
    }
    let Some((_, source, set)) = best else { return Ok(None) };
    let repaired = edited(design, source, set);
    if !keeps_identified(&repaired) {
        return Ok(None);
    }
    let recovery = JointMethod { design: &repaired, ..*joint }.recover(identified, cx)?;
    let cross = worst(&recovery.explanation.conflicts).map_or(0.0, |conflict| conflict.share);
    Ok((cross <= CLEAN_CROSS).then_some((source, set, cross)))
}
