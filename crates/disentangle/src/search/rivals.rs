//! What the outputs leave open: other tables that fit as well, names that could be swapped, and single cells.

use levelset_core::{Context, Matrix, Result};
use levelset_optim::assign;

use super::prior::{Prior, Table, weakens};
use super::trial::{Bench, Trial};
use crate::table::FactorSet;

/// A table with other factors is a rival if it is within so many claims of the best.
/// Without names, and with at most two claims for each factor, one claim more does not decide: real tasks often
/// obey relations that no factor stands for.
const AS_GOOD: (f64, f64) = (0.5, 1.25);
/// But a rival's misfit must then be within so many claims of the best table's.
const AS_CLOSE: f64 = 0.4;
/// A cell is undecided if flipping it costs fewer claims than this.
const TOO_CLOSE: f64 = 0.15;
const MAX_RIVALS: usize = 6;
/// Stands in for an infinite cost, which an assignment cannot take.
const FORBIDDEN: f64 = 1e6;

/// Another table, with the factors that it makes something else of.
#[derive(Clone)]
pub(crate) struct Rival {
    pub(crate) table: Table,
    pub(crate) differing: FactorSet,
}

/// `table` with its column `from[k]` in place k.
fn reordered(table: &[FactorSet], from: &[usize]) -> Table {
    table.iter().map(|row| (0..from.len()).filter(|&k| row.contains(from[k])).collect()).collect()
}

/// The namings of the columns of `table` that suit the given cells best: the best of all, and then
/// those that are as good and give some name to another column.
fn namings(prior: &Prior, table: &[FactorSet], moving: FactorSet) -> Vec<Vec<usize>> {
    let count = prior.factors();
    let costs = Matrix::from_shape_fn((count, count), |(name, column)| {
        let is_alike = moving.contains(name)
            && moving.contains(column)
            && prior.dimensions[name] == prior.dimensions[column];
        let cost = prior.cost_of_column(name, |i| !table[i].contains(column)).min(FORBIDDEN);
        // Of equal namings, the present one is kept.
        if name == column {
            cost
        } else if is_alike {
            cost + 1e-6
        } else {
            FORBIDDEN
        }
    });
    let total = |from: &[usize]| (0..count).map(|name| costs[[name, from[name]]]).sum::<f64>();
    let best = assign(count, count, |name, column| costs[[name, column]]);
    let without = |moved: usize| {
        assign(count, count, |name, column| {
            if name == moved && column == best[moved] { FORBIDDEN } else { costs[[name, column]] }
        })
    };
    let others = (0..count)
        .map(without)
        .filter(|from| *from != best && total(from) < total(&best) + TOO_CLOSE);
    [best.clone()].into_iter().chain(others).collect()
}

/// The `best` table, its rivals among the `trials`, and each output's undecided cells. Columns with names are also
/// tried under each other's.
pub(super) fn weigh(
    bench: &Bench,
    best: &Trial,
    trials: &[Trial],
    moving: FactorSet,
    cx: &Context,
) -> Result<(Table, Vec<Rival>, Vec<FactorSet>)> {
    let (prior, count) = (bench.prior, bench.prior.factors());
    // The coordinates of a block are arbitrary, so other tables cannot differ in them.
    let is_in_block = |j: usize| {
        (0..count)
            .any(|k| k != j && best.table.iter().all(|row| row.contains(j) == row.contains(k)))
    };
    let mut undecided = vec![FactorSet::default(); best.table.len()];
    let mut rivals: Vec<Rival> = Vec::new();
    let (has_names, structure) = (prior.has_names, prior.structure(&best.table));
    let is_thin =
        !prior.is_users && (0..count).map(|k| structure.surplus(k)).sum::<usize>() <= 2 * count;
    let margin = if is_thin { AS_GOOD.1 } else { AS_GOOD.0 };
    let near = trials
        .iter()
        .filter(|other| other.table != best.table && other.score < best.score + margin);
    for other in near.filter(|other| {
        prior.is_users
            || other.excess < best.excess + AS_CLOSE
            || other.score < best.score + TOO_CLOSE
    }) {
        let (mut table, mut differing) = (other.table.clone(), FactorSet::default());
        if has_names {
            differing = bench.differing(best, other, cx)?;
        } else {
            let pairs = (0..count * count)
                .map(|at| bench.likeness((best, at / count), (other, at % count), cx));
            let likeness: Vec<f64> = pairs.collect::<Result<_>>()?;
            let from = assign(count, count, |j, k| -likeness[j * count + k]);
            differing = (0..count)
                .filter(|&j| {
                    !is_in_block(j) && likeness[j * count + from[j]] < super::trial::SAME_FACTOR
                })
                .fold(differing, FactorSet::with);
            table = reordered(&table, &from);
        }
        // A correction has a rival in any other that would do in its place.
        let (ours, theirs) = (prior.changes(&best.table), prior.changes(&table));
        let corrects_otherwise = !weakens(&ours, &theirs) && !weakens(&theirs, &ours);
        if (!differing.is_empty() && !weakens(&table, &best.table)) || corrects_otherwise {
            rivals.push(Rival { table, differing });
        } else if (best.score..best.score + TOO_CLOSE).contains(&other.score) {
            for ((open, own), theirs) in undecided.iter_mut().zip(&best.table).zip(table) {
                *open = *open | (*own ^ theirs);
            }
        }
    }
    // A 0 that would be idle could not be told from a 1.
    for k in (0..count).filter(|&k| !is_in_block(k)) {
        for i in structure.beyond_view(k, &best.table) {
            undecided[i] = undecided[i].with(k);
        }
    }
    let mut table = best.table.clone();
    if prior.is_users {
        let namings = namings(prior, &best.table, moving);
        let first = &namings[0];
        (table, undecided) = (reordered(&table, first), reordered(&undecided, first));
        for rival in &mut rivals {
            *rival = Rival {
                table: reordered(&rival.table, first),
                differing: reordered(&[rival.differing], first)[0],
            };
        }
        rivals.extend(namings[1..].iter().map(|from| Rival {
            table: reordered(&best.table, from),
            differing: (0..count).filter(|&name| from[name] != first[name]).collect(),
        }));
    }
    let mut seen = std::collections::HashSet::from([table.clone()]);
    rivals.retain(|rival| seen.insert(rival.table.clone()));
    rivals.truncate(MAX_RIVALS);
    undecided
        .iter_mut()
        .zip(&prior.outputs)
        .for_each(|(open, output)| *open = *open & output.given.unknown());
    Ok((table, rivals, undecided))
}
