//! Neighbours that are near only through empty space, as on the next layer of a roll.
//!
//! Geometric consistency is an average, so it hardly notices a few such edges. The first eigenvectors
//! do: one weak edge between layers outweighs the long way round.

use levelset_core::stats::quantile;
use levelset_core::{Context, Result};
use levelset_graph::{Neighbors, components};
use rayon::prelude::*;

/// A list's rim may be joined only through rows outside it, so the gap is measured within this share
/// of its radius.
const INNER: f64 = 0.85;
/// The share of the rows that may see across a narrower gap than the one reported.
const RARE: f64 = 0.01;
/// Steps that reach fewer rows than this, on average, trace clumps of near repeats and not a shape.
const LEAST_SHAPE: usize = 50;

/// Drops each neighbour that cannot be reached, within its row's list, by steps to one of the few
/// nearest. Also returns the width of the gap that such edges cross, or infinity if few rows have one.
pub(super) fn without_shortcuts(
    lists: &Neighbors,
    dim: usize,
    cx: &Context,
) -> Result<(Neighbors, f64)> {
    // A random sample of a curve has a gap that k steps do not cross at about one row in 3ᵏ.
    let steps = lists.truncated(|_| if dim == 1 { 16 } else { 7 });
    if components(lists.len(), steps.pairs()).n_clusters() * LEAST_SHAPE > lists.len() {
        return Ok((lists.clone(), f64::INFINITY));
    }
    let steps = steps.graph()?;
    let scratch = || (vec![false; lists.len()], Vec::new());
    let unreached = |(waiting, stack): &mut (Vec<bool>, Vec<u32>), i: usize| {
        lists.row(i).0.iter().for_each(|&j| waiting[j as usize] = true);
        stack.push(i as u32);
        while let Some(from) = stack.pop() {
            let next = steps.row(from as usize).0.iter();
            stack.extend(next.filter(|&&j| std::mem::take(&mut waiting[j as usize])));
        }
        lists.entries(i).filter(|&(j, _)| std::mem::take(&mut waiting[j])).collect()
    };
    let rows = (0..lists.len()).into_par_iter().with_min_len(256);
    let cut: Vec<Vec<(usize, f64)>> = rows.map_init(scratch, unreached).collect();
    cx.check_cancelled()?;
    let gap = |i: usize| match (cut[i].first(), lists.row(i).1.last()) {
        (Some(&(_, gap)), Some(radius)) if gap < INNER * radius => gap,
        _ => f64::INFINITY,
    };
    let kept = lists.filtered(|i, j| cut[i].iter().all(|entry| entry.0 != j));
    Ok((kept, quantile((0..lists.len()).map(gap), RARE)))
}
